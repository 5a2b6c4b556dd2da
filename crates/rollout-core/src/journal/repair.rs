//! Keeping the good records of a damaged journal.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::line::{self, Span};
use super::scan::read_span;
use super::{Contents, Event, Record};
use crate::folder::{self, Lock, replace_durably};
use crate::{Error, RunInfo};

/// What [`repair`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repaired {
    /// How many records the journal has now.
    pub kept: u64,
    /// The lines, from 1, that were damaged or out of order.
    pub damaged_lines: Vec<u64>,
    /// A copy of the journal as it was; `None` if it was sound and is unchanged.
    pub original: Option<PathBuf>,
}

/// Rewrites a damaged journal from its good records, and keeps a copy of the original. Blocks.
///
/// A resume then redoes only what the lost records held. An episode that still has its output or
/// its score is never rolled again.
pub fn repair(run: impl AsRef<Path>) -> Result<Repaired, Error> {
    let run = run.as_ref();
    let path = folder::journal_of(run)?;
    let _lock = Lock::take(run)?;
    match Contents::scan(&path) {
        Ok(sound) => {
            return Ok(Repaired { kept: sound.lines, damaged_lines: Vec::new(), original: None });
        }
        Err(Error::Damaged { .. }) => {}
        Err(error) => return Err(error),
    }
    let io = |error| Error::io(&path, error);
    let mut file = File::open(&path).map_err(io)?;
    let Salvage { spans, damaged_lines } = Salvage::from(&file).map_err(io)?;

    let free = (1..)
        .map(|n| path.with_extension(format!("damaged-{n}.jsonl")))
        .find(|copy| !copy.exists());
    let original = free.unwrap_or_default();
    replace_durably(&original, |out| std::io::copy(&mut File::open(&path)?, out).map(drop))?;

    // The lost line may be the run's settings, of which `run.json` has the latest.
    let info = fs::read(run.join(folder::RUN_FILE))
        .ok()
        .and_then(|json| serde_json::from_slice::<RunInfo>(&json).ok());
    let last = info.map(|info| Ok(Record::<Event>::Run(Box::new(info)).to_json()));
    replace_durably(&path, |out| {
        let mut text = Vec::new();
        for (number, json) in
            (1..).zip(spans.values().map(|&span| read_span(&mut file, span)).chain(last))
        {
            text.clear();
            line::encode(&mut text, number, &json?);
            out.write_all(&text)?;
        }
        Ok(())
    })?;

    let contents = Contents::scan(&path)?;
    if contents.index.info.is_some() {
        folder::derive_files(run, &contents)?;
    }
    Ok(Repaired { kept: contents.lines, damaged_lines, original: Some(original) })
}

#[derive(Default)]
struct Salvage {
    /// By the number that each record was written with.
    spans: BTreeMap<u64, Span>,
    damaged_lines: Vec<u64>,
}

impl Salvage {
    fn from(file: &File) -> std::io::Result<Self> {
        let (mut salvage, mut offset, mut expected) = (Self::default(), 0, Some(1));
        for (at, text) in (1..).zip(BufReader::new(file).split(b'\n')) {
            let text = text?;
            let whole = line::decode(&text);
            let number = whole.as_ref().map(|(number, _)| *number);
            if number.is_none() || expected.is_some_and(|expected| Some(expected) != number) {
                salvage.damaged_lines.push(at);
            }
            expected = number.map(|number| number.saturating_add(1));
            for (number, range) in whole.map_or_else(|| pieces(&text), |whole| vec![whole]) {
                salvage.spans.entry(number).or_insert(Span::new(offset, &range));
            }
            offset += text.len() as u64 + 1;
        }
        Ok(salvage)
    }
}

/// The intact records inside a damaged line. A damaged newline joins two good ones.
fn pieces(text: &[u8]) -> Vec<(u64, Range<usize>)> {
    let starts = (0..text.len()).filter(|&at| text[at..].starts_with(line::START));
    let bounds: Vec<_> = starts.chain([text.len()]).collect();
    let intact = |&[start, end]: &[usize; 2]| {
        let (number, range) =
            line::decode(&text[start..end]).or_else(|| line::decode(&text[start..end - 1]))?;
        Some((number, start + range.start..start + range.end))
    };
    bounds.array_windows().filter_map(intact).collect()
}
