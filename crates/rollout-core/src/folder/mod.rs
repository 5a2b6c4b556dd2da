//! The run folder: reading, copying, merging and repairing it, and deriving files from its journal.

mod copy;
mod episode;
mod merge;
mod outputs;
mod predictions;
mod reader;
mod repair;
mod results;
mod row;
mod summary;

use std::path::{Path, PathBuf};

pub(crate) use self::copy::{copy_run, same_folder};
pub use self::episode::{EpisodeRecord, Outcome, RecordedOutput};
pub use self::merge::merge;
pub(crate) use self::outputs::{copy_files, load_output, store_output};
pub(crate) use self::predictions::{episode_folder, write_transcript};
pub use self::reader::RunFolder;
pub use self::repair::{Repaired, repair};
pub(crate) use self::results::{derive_files, remove_transcripts, write_info};
pub use self::row::EpisodeRow;
pub use self::summary::{Summary, Totals};
use crate::files::Lock;
use crate::layout::{JOURNAL, RESULTS, RUN_INFO, SUMMARY};
use crate::{Error, RunInfo, journal};

/// The journal of an existing run.
pub(crate) fn journal_of(run: &Path) -> Result<PathBuf, Error> {
    run.metadata().map_err(|error| Error::io(run, error))?;
    let path = run.join(JOURNAL);
    if path.is_file() {
        Ok(path)
    } else {
        Err(Error::input(run, format!("not a run folder: it has no {JOURNAL}")))
    }
}

/// The run that a folder holds; `None` if it was stopped before its first record, or is new.
pub(crate) fn recorded_info(run: &Path) -> Result<Option<RunInfo>, Error> {
    let path = run.join(JOURNAL);
    if !path.exists() {
        return Ok(None);
    }
    let index = journal::JournalReader::scan(&path)?.index;
    if index.info.is_none() && !index.tasks().is_empty() {
        return Err(Error::input(run, "holds another run; use a new folder"));
    }
    Ok(index.info)
}

/// The folder's journal, if it has one. Refuses a folder with results that are not ours.
pub(crate) fn journal_to_resume(run: &Path) -> Result<Option<PathBuf>, Error> {
    let journal = Some(run.join(JOURNAL)).filter(|journal| journal.exists());
    if journal.is_none()
        && let Some(name) = [RESULTS, SUMMARY, RUN_INFO].iter().find(|name| run.join(name).exists())
    {
        return Err(Error::input(
            run,
            format!("holds a {name} but no {JOURNAL} to resume from; use a new folder"),
        ));
    }
    Ok(journal)
}

/// Creates the folder if need be, and locks it. Refuses to overwrite results that are not ours.
pub(crate) fn create_and_lock(run: &Path) -> Result<Lock, Error> {
    journal_to_resume(run)?;
    std::fs::create_dir_all(run).map_err(|error| Error::io(run, error))?;
    Lock::take(run)
}
