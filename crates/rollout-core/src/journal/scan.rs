//! Reading a journal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::line::{self, Span};
use super::{Event, FORMAT, History, Index, MAX_SAMPLES, Record};
use crate::{Error, TaskId, TaskInfo};

/// A journal's index, and the means to fetch the records that it points at.
#[derive(Debug)]
pub(crate) struct JournalReader {
    pub(crate) index: Index,
    pub(crate) path: PathBuf,
    /// The length of the intact lines. A torn line may follow.
    pub(crate) len: u64,
    pub(crate) lines: u64,
    /// Whether the last intact line lacks only its newline.
    pub(super) unterminated: bool,
    file: Mutex<File>,
}

impl JournalReader {
    /// Checks every line. A torn last line is left out: a writer may be busy with it.
    pub(crate) fn scan(path: &Path) -> Result<Self, Error> {
        let io = |error| Error::io(path, error);
        let mut reader = BufReader::with_capacity(1 << 18, File::open(path).map_err(io)?);
        let (mut index, mut len, mut lines, mut unterminated) = (Index::default(), 0, 0, false);
        let mut text = Vec::new();
        while !unterminated {
            text.clear();
            if reader.read_until(b'\n', &mut text).map_err(io)? == 0 {
                break;
            }
            let damaged =
                |problem| Error::Damaged { path: path.to_owned(), line: lines + 1, problem };
            let Some((number, range)) = line::decode(&text) else {
                // A torn write leaves a line that is cut short. A complete line, or an intact
                // record followed by a byte that is no newline, is damage instead.
                if text.ends_with(b"\n") || line::decode(&text[..text.len() - 1]).is_some() {
                    return Err(damaged("its checksum does not match".to_owned()));
                }
                break;
            };
            if number != lines + 1 {
                return Err(damaged(format!("it was written as line {number}")));
            }
            let record = parse(&text[range.clone()])
                .map_err(|problem| Error::input(path, format!("line {number}: {problem}")))?;
            index.apply(record, Span::new(len, &range));
            (len, lines, unterminated) = (len + text.len() as u64, number, !text.ends_with(b"\n"));
        }
        let file = Mutex::new(reader.into_inner());
        Ok(Self { index, path: path.to_owned(), len, lines, unterminated, file })
    }

    pub(crate) fn events(
        &self,
        task: &TaskId,
        sample: u32,
    ) -> impl Iterator<Item = Result<Event, Error>> {
        self.index.slot(task, sample).spans.iter().map(|&span| match self.fetch(span)? {
            Record::Episode { event, .. } => Ok(event),
            _ => Err(Error::input(&self.path, "changed while it was being read")),
        })
    }

    pub(crate) fn history(&self, task: &TaskId, sample: u32) -> Result<History, Error> {
        let mut history = History::default();
        for event in self.events(task, sample) {
            history.apply(event?);
        }
        history.score.take_if(|_| self.index.verdict(self.index.slot(task, sample)).is_none());
        Ok(history)
    }

    pub(crate) fn task_info(&self, id: &TaskId) -> Result<TaskInfo, Error> {
        let known = self.index.task(id).and_then(|task| task.known.as_ref());
        match known.map(|known| self.fetch(known.span)).transpose()? {
            Some(Record::Task(info)) => Ok(*info),
            _ => Ok(TaskInfo::lost(id)),
        }
    }

    /// The name of the task's folder under `predictions/`.
    pub(crate) fn task_folder(&self, id: &TaskId) -> String {
        self.index.task(id).map_or_else(|| id.file_name(), |task| task.folder())
    }

    /// Writes a journal that has this one's intact lines, and then the records in `more`.
    pub(crate) fn copy_to(&self, out: &mut impl Write, more: &[Record]) -> io::Result<()> {
        io::copy(&mut File::open(&self.path)?.take(self.len), out)?;
        let mut text = if self.unterminated { b"\n".to_vec() } else { Vec::new() };
        for (number, record) in (self.lines + 1..).zip(more) {
            line::encode(&mut text, number, &record.to_json());
        }
        out.write_all(&text)
    }

    fn fetch(&self, span: Span) -> Result<Record, Error> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let json = read_span(&mut file, span).map_err(|error| Error::io(&self.path, error))?;
        parse(&json)
            .map_err(|problem| Error::input(&self.path, format!("byte {}: {problem}", span.offset)))
    }
}

pub(super) fn read_span(file: &mut File, span: Span) -> io::Result<Vec<u8>> {
    let mut json = vec![0; span.len];
    #[cfg(unix)]
    std::os::unix::fs::FileExt::read_exact_at(file, &mut json, span.offset)?;
    #[cfg(not(unix))]
    io::Seek::seek(file, io::SeekFrom::Start(span.offset))
        .and_then(|_| file.read_exact(&mut json))?;
    Ok(json)
}

/// Parses and checks a record. Its checksum was good, so a failure here is not reported as damage,
/// which `repair` would drop.
fn parse(json: &[u8]) -> Result<Record, String> {
    let record = serde_json::from_slice(json).map_err(|error| {
        format!("unknown record ({error}); a newer Rollout may have written it")
    })?;
    match &record {
        Record::Run(info) if info.format > FORMAT => Err(format!(
            "the format is {}, and this Rollout reads up to {FORMAT}; upgrade it",
            info.format
        )),
        Record::Task(info)
            if info.folder != info.id.file_name()
                && info.folder != info.id.caseless_file_name() =>
        {
            Err(format!("`{}` is not the folder of task `{}`", info.folder, info.id))
        }
        Record::Episode { sample, .. } if *sample >= MAX_SAMPLES => {
            Err(format!("there is no sample {sample}"))
        }
        Record::Plan(plan) if plan.samples > MAX_SAMPLES => {
            Err(format!("{} samples are too many", plan.samples))
        }
        _ => Ok(record),
    }
}
