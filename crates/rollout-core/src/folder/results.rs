//! Writing `run.json`, `results.jsonl` and `summary.json` from the journal.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::predictions::CONVERSATION_FILE;
use super::reader::{episodes, info_of};
use super::row::Row;
use super::summary::Tally;
use super::{episode_folder, write_transcript};
use crate::files::replace;
use crate::journal::JournalReader;
use crate::{EpisodeRecord, Error, RunInfo, Summary, layout};

pub(crate) fn write_info(run: &Path, info: &RunInfo) -> Result<(), Error> {
    write_json(&run.join(layout::RUN_INFO), info)
}

/// Writes `run.json`, the results, and any transcript that is missing. A run that only collects
/// has just the first.
pub(crate) fn derive_files(run: &Path, contents: &JournalReader) -> Result<Summary, Error> {
    let info = info_of(contents)?;
    write_info(run, info)?;
    let mut tally = Tally::default();
    let Some(scoring) = &info.scoring else { return Ok(tally.finish(info, None)) };
    let plan = contents.index.plan.as_ref();
    let plan =
        plan.map_or_else(|| Cow::Owned(contents.index.plan_of_all_recorded()), Cow::Borrowed);
    let path = run.join(layout::RESULTS);
    replace(&path, |out| {
        for episode in episodes(run, contents, &plan) {
            let episode = episode.map_err(io::Error::other)?;
            tally.add(&episode);
            serde_json::to_writer(&mut *out, &Row::new(&episode, &scoring.protocol))?;
            out.write_all(b"\n")?;
            restore_transcript(run, info, &episode).map_err(io::Error::other)?;
        }
        Ok(())
    })
    .map_err(|error| error.downcast().unwrap_or_else(|error| Error::io(&path, error)))?;
    tally.add_left_out(contents, &plan)?;
    let summary = tally.finish(info, contents.index.set_up_warning(&plan));
    write_json(&run.join(layout::SUMMARY), &summary)?;
    Ok(summary)
}

/// Makes [`derive_files`] write every transcript anew.
pub(crate) fn remove_transcripts(run: &Path, contents: &JournalReader) {
    for task in contents.index.tasks() {
        for sample in 0..task.samples() {
            let folder = episode_folder(run, &contents.task_folder(&task.id), sample);
            let _ = fs::remove_file(folder.join(CONVERSATION_FILE));
        }
    }
}

fn restore_transcript(run: &Path, info: &RunInfo, episode: &EpisodeRecord) -> Result<(), Error> {
    let folder = episode_folder(run, &episode.task.folder, episode.id.sample);
    let Some(score) = episode.outcome.score().filter(|_| !folder.join(CONVERSATION_FILE).exists())
    else {
        return Ok(());
    };
    let verification = score.verification.as_deref().filter(|_| !info.training_prohibited);
    write_transcript(&folder, &episode.conversation, verification)
        .map_err(|error| Error::io(&folder, error))
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    replace(path, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        out.write_all(b"\n")
    })
    .map_err(|error| Error::io(path, error))
}
