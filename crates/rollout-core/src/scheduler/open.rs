//! Checking that a folder holds this run, and writing its plan.

use std::collections::HashSet;
use std::path::Path;

use super::resume;
use crate::benchmark::wording;
use crate::journal::{Index, Journal, JournalReader, Plan, Record};
use crate::{Error, Mark, RunInfo, TaskId, TaskInfo, folder};

const MAX_DIFFERENCES: usize = 12;

/// Refuses a journal that holds another run. Gives the run's record as it is to stand, and the new
/// records of the tasks that have changed.
pub(crate) fn check_resume(
    folder: &Path,
    contents: &JournalReader,
    mut info: RunInfo,
    tasks: &[TaskId],
    describe: &impl Fn(usize) -> TaskInfo,
) -> Result<(RunInfo, Vec<TaskInfo>), Error> {
    if let Some(was) = &contents.index.info {
        resume::keep_identity_rules(&mut info, was);
    }
    let mut info = wording::resolve(info, contents)?;
    let index = &contents.index;
    let refuse = |differences| Err(Error::DifferentRun { folder: folder.to_owned(), differences });

    let label = info.label.take();
    info.relabel(label, index.info.as_ref().and_then(|was| was.label.as_ref()));
    if index.tasks().iter().any(|task| task.has_results()) {
        info.started_at = index.info.as_ref().and_then(|was| was.started_at.clone());
    }
    if let Some(was) = &index.info {
        info.ended_at.clone_from(&was.ended_at);
        // A run with no results may change its settings, so a mistyped model spoils no folder.
        let mut differences = was.settings.differences(&info.settings);
        // Each file of a skill folder is a setting, so there can be hundreds.
        shorten(&mut differences, "settings");
        differences.extend(resume::scoring_differences(index, info.scoring.as_ref()));
        if index.tasks().iter().any(|task| task.has_results()) {
            if !differences.is_empty() {
                return refuse(differences);
            }
            resume::carry_versions(&mut info.settings, &was.settings);
        }
        if was.identity == info.identity {
            info.settings.marks.extend(was.settings.marks.iter().cloned());
            info.prices = info.prices.or(was.prices);
        }
        info.training_prohibited |= was.training_prohibited;
    } else if index.tasks().iter().any(|task| task.has_results()) {
        // With no settings to compare, a refusal would make these results unusable for good.
        tracing::warn!(
            "{} has lost its settings, so its results are taken to be this run's",
            folder.display()
        );
        info.settings.marks.insert(Mark::new("settings-unverified"));
    }

    // Known tasks are compared first, so that a refusal leaves the journal as it was. New ones
    // are described later, one at a time, so that memory does not hold them all.
    let (mut changed, mut differences) = (Vec::new(), Vec::new());
    for (at, id) in tasks.iter().enumerate() {
        let Some((entry, was)) =
            index.task(id).and_then(|entry| Some((entry, entry.known.as_ref()?)))
        else {
            continue;
        };
        let now = describe(at);
        let what = if was.content != now.content {
            "its content or its input files have changed"
        } else if was.fingerprint != now.fingerprint {
            "the documents or the transcript that it is given have changed"
        } else if was.gold != now.gold {
            "its gold has changed (rescore the run to score it against new gold)"
        } else {
            continue;
        };
        // A task that has had no reply may change, so that the user can fix a broken one.
        if entry.has_reply() {
            differences.push(format!("task {id}: {what}"));
        } else {
            changed.push(TaskInfo { folder: entry.folder(), ..now });
        }
    }
    shorten(&mut differences, "tasks");
    if !differences.is_empty() {
        return refuse(differences);
    }
    Ok((info, changed))
}

/// Opens the run in `folder`, or starts it. Nothing is written if the folder holds another run.
///
/// `describe` gives the record of the task at an index of `tasks`.
pub(crate) fn open_run(
    folder: &Path,
    info: RunInfo,
    tasks: &[TaskId],
    samples: u32,
    describe: impl Fn(usize) -> TaskInfo,
) -> Result<Journal, Error> {
    let mut journal = Journal::open(folder, folder::create_and_lock(folder)?)?;
    let (info, changed) = check_resume(folder, &journal.contents, info, tasks, &describe)?;
    let index = &journal.contents.index;
    index.warn_of_new_rules(&info);
    let mut names = None;
    if index.info.as_ref() != Some(&info) {
        journal.append(Record::Run(Box::new(info.clone())))?;
    }
    for task in changed {
        journal.append(Record::Task(Box::new(task)))?;
    }
    for (at, id) in tasks.iter().enumerate() {
        if journal.contents.index.task(id).is_none_or(|entry| entry.known.is_none()) {
            let mut task = describe(at);
            let names = names.get_or_insert_with(|| folder_names(&journal.contents.index));
            if !names.insert(task.folder.to_ascii_lowercase()) {
                task.folder = id.caseless_file_name();
            }
            journal.append(Record::Task(Box::new(task)))?;
        }
    }
    drop(names);
    let plan = Plan { tasks: tasks.to_vec(), samples };
    if journal.contents.index.plan.as_ref() != Some(&plan) {
        resume::warn_if_narrower(folder, &journal.contents.index, &plan);
        journal.append(Record::Plan(plan))?;
    }
    journal.flush()?;
    folder::write_info(folder, &info)?;
    Ok(journal)
}

fn shorten(differences: &mut Vec<String>, what: &str) {
    if differences.len() > MAX_DIFFERENCES {
        let more = differences.split_off(MAX_DIFFERENCES).len();
        differences.push(format!("and {more} more {what}"));
    }
}

/// The names of the task folders, in lower case, since the run may be moved to a file system that
/// ignores case.
fn folder_names(index: &Index) -> HashSet<String> {
    let known = index.tasks().iter().filter(|task| task.known.is_some());
    known.map(|task| task.folder().to_ascii_lowercase()).collect()
}
