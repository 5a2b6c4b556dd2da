//! A run's episodes, to read in a terminal.

mod episode;

use rollout_core::{EpisodeRecord, RunFolder, TaskId};

use crate::Error;
use crate::format::counted;
use crate::report::Status;
use crate::terminal::{Align, aligned, printable};

/// A reason may be a whole traceback, which the episode itself shows.
const MAX_REASON_CHARS: usize = 100;

/// A line for each planned episode with its outcome, or only for those of one `sample`.
///
/// Control characters are shown as escapes, so the text is safe to print.
pub fn list_episodes(run: &RunFolder, sample: Option<u32>) -> Result<String, Error> {
    sample.map(|sample| check_sample(run, sample)).transpose()?;
    let header = ["id", "sample", "outcome", "soft", "turns", "seconds", "category", "reason"];
    let mut rows = vec![header.map(str::to_owned).to_vec()];
    for task in run.tasks() {
        for sample in sample.map_or(0..run.samples(), |sample| sample..sample + 1) {
            rows.push(line(&run.episode(task, sample)?));
        }
    }
    let (left, right) = (Align::Left, Align::Right);
    Ok(aligned(&[left, right, left, right, right, right, left], &rows).join("\n"))
}

/// One episode in full: its conversation, its script, its wrong cells and its outcome.
///
/// It shows gold wherever the HTML report does. Control characters other than line breaks and tabs
/// are shown as escapes, so the text is safe to print.
pub fn show_episode(run: &RunFolder, task: &TaskId, sample: u32) -> Result<String, Error> {
    if !run.tasks().contains(task) {
        let like =
            run.tasks().iter().find(|id| id.as_str().eq_ignore_ascii_case(task.as_str().trim()));
        let hint = like.map_or_else(String::new, |id| format!(", but it has `{id}`"));
        return Err(Error::input(run.path(), format!("has no task `{task}`{hint}")));
    }
    check_sample(run, sample)?;
    let outcome = |at| Ok(format!("{at} {}", Status::of(&run.episode(task, at)?.outcome).word()));
    let samples = (0..run.samples()).map(outcome).collect::<Result<Vec<_>, Error>>()?;
    Ok(episode::text(run.info(), &run.episode(task, sample)?, &samples))
}

fn check_sample(run: &RunFolder, sample: u32) -> Result<(), Error> {
    if sample < run.samples() {
        return Ok(());
    }
    let samples = counted(run.samples().into(), "sample");
    Err(Error::input(
        run.path(),
        format!("has no sample {sample}: a task has {samples}, counted from 0"),
    ))
}

fn line(episode: &EpisodeRecord) -> Vec<String> {
    let reason = episode.outcome.fail_reason().split_whitespace().collect::<Vec<_>>().join(" ");
    let more = if reason.chars().count() > MAX_REASON_CHARS { "…" } else { "" };
    vec![
        printable(episode.id.task.as_str()),
        episode.id.sample.to_string(),
        Status::of(&episode.outcome).word().to_owned(),
        episode.outcome.score().map_or("-".to_owned(), |score| format!("{:.2}", score.soft)),
        episode.conversation.exchanges.len().to_string(),
        format!("{:.1}", episode.working_time.as_secs_f64()),
        printable(&episode.task.category),
        printable(&format!("{reason:.MAX_REASON_CHARS$}{more}")),
    ]
}
