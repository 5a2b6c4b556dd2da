//! Telling the user of the files in a corpus that the agent cannot read.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const SAMPLE_BYTES: u64 = 4096;
const MAX_NAMED: usize = 3;

/// One warning for all of `files`, if there are any.
pub(super) fn warn(what: &str, mut files: Vec<PathBuf>) {
    files.sort_unstable();
    files.dedup();
    let named: Vec<_> = files.iter().take(MAX_NAMED).map(|it| it.display().to_string()).collect();
    let more = if files.len() > named.len() { ", …" } else { "" };
    match files.len() {
        0 => {}
        1 => tracing::warn!("1 corpus file is {what}: {}", named[0]),
        count => tracing::warn!("{count} corpus files are {what}: {}{more}", named.join(", ")),
    }
}

/// Whether a file begins as UTF-8, or as UTF-16 with its mark. Reading all would slow each start.
pub(super) fn is_text(path: &Path) -> bool {
    let mut start = Vec::new();
    if File::open(path).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut start)).is_err() {
        return false;
    }
    // The sample may end within a character.
    let is_utf8 = str::from_utf8(&start).map_or_else(|it| it.error_len().is_none(), |_| true);
    matches!(start[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) || (is_utf8 && !start.contains(&0))
}
