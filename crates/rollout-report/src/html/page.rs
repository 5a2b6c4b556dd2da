//! The page's file: fixed markup, fixed code, and the run as JSON that the code draws.
//!
//! No text of a run is ever written as markup, and the policy lets nothing else run or load.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::output::Sink;

const STYLE: &str = include_str!("../../assets/page.css");
const SCRIPT: &str = concat!(
    include_str!("../../assets/dom.js"),
    include_str!("../../assets/store.js"),
    include_str!("../../assets/address.js"),
    include_str!("../../assets/theme.js"),
    include_str!("../../assets/search.js"),
    include_str!("../../assets/overview.js"),
    include_str!("../../assets/code.js"),
    include_str!("../../assets/conversation.js"),
    include_str!("../../assets/difference.js"),
    include_str!("../../assets/grid.js"),
    include_str!("../../assets/episode.js"),
    include_str!("../../assets/filters.js"),
    include_str!("../../assets/listing.js"),
    include_str!("../../assets/panel.js"),
    include_str!("../../assets/app.js"),
);

/// Episodes are stored in parts of about this size, and a part is read only when it is needed.
const PART_BYTES: usize = 1 << 19;
/// Later parts are compressed, which keeps a large page quick to open and a small one greppable.
const PLAIN_PARTS: usize = 8;

pub(super) struct Page {
    /// The table's rows, as JSON with commas between.
    rows: String,
    /// The part being filled: a line of JSON for each row.
    part: String,
    lines: usize,
    /// The finished parts. They go last, so that the page works while a browser still reads them.
    spool: File,
    parts: usize,
}

impl Page {
    pub(super) fn new() -> Result<Self, Error> {
        let spool = tempfile::tempfile().map_err(spool_error)?;
        Ok(Self { rows: String::new(), part: String::new(), lines: 0, spool, parts: 0 })
    }

    /// Adds a row to the table, and what it opens: its episode, or each side's samples.
    pub(super) fn add(&mut self, mut row: Value, episodes: Vec<Value>) -> Result<(), Error> {
        row["at"] = [self.parts, self.lines].into();
        if !self.rows.is_empty() {
            self.rows.push(',');
        }
        self.rows += &row.to_string();
        self.part += &Value::from(episodes).to_string();
        self.part.push('\n');
        self.lines += 1;
        if self.part.len() >= PART_BYTES { self.close_part().map_err(spool_error) } else { Ok(()) }
    }

    /// Writes the page. `fallback` is what a reader without JavaScript sees.
    pub(super) fn write(
        mut self,
        sink: &mut Sink<'_>,
        summary: &Value,
        fallback: &impl Display,
    ) -> Result<(), Error> {
        self.close_part().and_then(|()| self.spool.rewind()).map_err(spool_error)?;
        // Browsers normalise line ends before hashing, and a checkout may have changed them to
        // CRLF.
        let [style, script] = [STYLE, SCRIPT].map(|text| text.replace('\r', ""));
        let [style_hash, script_hash] =
            [&style, &script].map(|text| BASE64.encode(Sha256::digest(text)));
        let fallback = fallback.to_string().replace('&', "&amp;").replace('<', "&lt;");
        let summary = data("summary", "application/json", &summary.to_string());
        let rows = data("rows", "application/json", &format!("[{}]", self.rows));
        sink.bytes(format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Rollout report</title>
<style>{style}</style>
</head>
<body>
<noscript><pre>{fallback}</pre></noscript>
{summary}{rows}<script>{script}</script>
"#
        ))?;
        sink.copy(&mut self.spool)?;
        sink.bytes("</body>\n</html>\n")
    }

    fn close_part(&mut self) -> io::Result<()> {
        let (id, part) = (format!("part-{}", self.parts), std::mem::take(&mut self.part));
        let element = if self.parts < PLAIN_PARTS {
            data(&id, "application/jsonl", &part)
        } else {
            let mut packer = GzEncoder::new(Vec::new(), Compression::new(3));
            packer.write_all(part.as_bytes())?;
            data(&id, "application/gzip", &BASE64.encode(packer.finish()?))
        };
        (self.parts, self.lines) = (self.parts + 1, 0);
        self.spool.write_all(element.as_bytes())
    }
}

/// In JSON a `<` can stand only inside a string, where its escape means the same.
fn data(id: &str, kind: &str, text: &str) -> String {
    format!("<script id=\"{id}\" type=\"{kind}\">{}</script>\n", text.replace('<', "\\u003c"))
}

fn spool_error(error: io::Error) -> Error {
    Error::io(&std::env::temp_dir(), error)
}
