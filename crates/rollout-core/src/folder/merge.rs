//! Joining the shards of one experiment.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use crate::files::sync_folder;
use crate::folder::{self, copy_files};
use crate::journal::{self, Journal, JournalReader, Plan, Record};
use crate::{Error, RunFolder, RunInfo, Summary, TaskId, TaskInfo, layout};

/// The folder in which the merged journal is written before it is moved into place. A half-written
/// one in `out` would look like an unfinished run, whose episodes a resume would pay for again.
const STAGING: &str = ".merging";

/// Joins runs over disjoint tasks into the new run folder `out`. Blocks.
///
/// It refuses runs that differ in identity, scoring or samples, and a set of shards with one
/// missing. Episodes that a shard has not finished stay unscored, and a run of the whole dataset in
/// `out` finishes them. A training ban or a mark on any run passes to the result, and so does
/// a label, unless the runs have different ones.
pub fn merge(runs: &[impl AsRef<Path>], out: impl AsRef<Path>) -> Result<Summary, Error> {
    let out = out.as_ref();
    let mut runs =
        runs.iter().map(|run| RunFolder::open(run.as_ref())).collect::<Result<Vec<_>, _>>()?;
    runs.sort_by_key(|run| run.info().shard.map(|shard| shard.index()));
    let info = joint_info(&runs)?;
    let order = task_order(&runs)?;

    let (_lock, path) = (folder::create_and_lock(out)?, out.join(layout::JOURNAL));
    if folder::recorded_info(out)?.is_some_and(|was| was.copied_from != info.copied_from) {
        return Err(Error::input(out, "holds another run; use a new folder"));
    }
    let staging = out.join(STAGING);
    let staged = staging.join(layout::JOURNAL);
    if staged.exists() {
        fs::remove_file(&staged).map_err(|error| Error::io(&staged, error))?;
    }
    write_journal(
        Journal::open(&staging, folder::create_and_lock(&staging)?)?,
        &info,
        &order,
        out,
    )?;
    fs::rename(&staged, &path).map_err(|error| Error::io(&path, error))?;
    sync_folder(out);
    let _ = fs::remove_dir_all(&staging);

    let contents = JournalReader::scan(&path)?;
    folder::remove_transcripts(out, &contents);
    folder::derive_files(out, &contents)
}

/// Writes the joint records, and copies the outputs' files to `out`.
fn write_journal(
    mut journal: Journal,
    info: &RunInfo,
    order: &[(&RunFolder, &TaskId)],
    out: &Path,
) -> Result<(), Error> {
    journal.append(Record::Run(Box::new(info.clone())))?;
    let samples = order.first().map_or(1, |(run, _)| run.samples());
    let tasks = order.iter().map(|&(_, id)| id.clone()).collect();
    journal.append(Record::Plan(Plan { tasks, samples }))?;
    for &(run, id) in order {
        // A task whose record was lost gets none here. A resume would compare the placeholder with
        // the real task, and refuse it as changed.
        let task = run.contents.task_info(id)?;
        if task != TaskInfo::lost(id) {
            journal.append(Record::Task(Box::new(task)))?;
        }
        for sample in 0..samples {
            let history = run.contents.history(id, sample)?;
            history.output.iter().try_for_each(|output| copy_files(output, run.path(), out))?;
            let stale = history.score.is_none();
            for event in run.contents.events(id, sample) {
                let event = event?;
                // Only the task's latest record is copied, so a score against earlier gold would
                // look current. Such scores are left out.
                if !(stale && matches!(event, journal::Event::Scored { .. })) {
                    journal.append(Record::Episode { task: id.clone(), sample, event })?;
                }
            }
        }
    }
    journal.sync()
}

fn joint_info(runs: &[RunFolder]) -> Result<RunInfo, Error> {
    let [first, ..] = runs else { return Err(Error::Invalid("there are no runs to merge".into())) };
    let mut joint = RunInfo { shard: None, shard_of: None, ..first.info().clone() };
    let mut sources = Vec::new();
    for run in runs {
        let info = run.info();
        let mut differences = first.info().settings.differences(&info.settings);
        let count = |info: &RunInfo| info.shard.map(|shard| shard.count());
        for (differs, what) in [
            (info.scoring != joint.scoring, "the protocol or the evaluator differs"),
            (run.samples() != first.samples(), "the number of samples differs"),
            (count(info) != count(first.info()), "the number of shards differs"),
            (info.shard_of != first.info().shard_of, "they divide different sets of tasks"),
        ] {
            differences.extend(differs.then(|| what.to_owned()));
        }
        if !differences.is_empty() {
            return Err(Error::Invalid(format!(
                "{} and {} are different runs, so they cannot be merged:\n  {}",
                first.path().display(),
                run.path().display(),
                differences.join("\n  ")
            )));
        }
        joint.training_prohibited |= info.training_prohibited;
        joint.settings.marks.extend(info.settings.marks.iter().cloned());
        joint.settings.add_versions_of(&info.settings);
        joint.prices = joint.prices.or(info.prices);
        // A start that is unknown is the earliest, and leaves the whole's unknown.
        joint.started_at = joint.started_at.min(info.started_at.clone());
        let path = run.path().canonicalize().map_err(|error| Error::io(run.path(), error))?;
        sources.push(path.to_string_lossy().into_owned());
    }
    let labels: BTreeSet<_> = runs.iter().filter_map(|run| run.info().label.as_ref()).collect();
    joint.label = labels.first().filter(|_| labels.len() == 1).map(|&label| label.clone());
    joint.copied_from = Some(sources.join(" + "));
    Ok(joint)
}

/// Each task with the run that has it: in dataset order for shards, else run by run.
fn task_order(runs: &[RunFolder]) -> Result<Vec<(&RunFolder, &TaskId)>, Error> {
    let mut owners = HashMap::new();
    let mut order = Vec::new();
    for run in runs {
        for (place, id) in run.tasks().iter().enumerate() {
            if let Some(other) = owners.insert(id, run.path()) {
                let (other, this) = (other.display(), run.path().display());
                return Err(Error::Invalid(format!("task `{id}` is in both {other} and {this}")));
            }
            order.push((run.info().shard.map(|_| place), run, id));
        }
    }
    if let Some(count) = runs.first().and_then(|run| run.info().shard).map(|shard| shard.count()) {
        let present: BTreeSet<_> =
            runs.iter().filter_map(|run| Some(run.info().shard?.index())).collect();
        let missing = (0..count).filter(|index| !present.contains(index)).take(20);
        let missing: Vec<_> = missing.map(|index| format!("shard {index}/{count}")).collect();
        if !missing.is_empty() {
            return Err(Error::Invalid(format!("missing from the merge: {}", missing.join(", "))));
        }
    }
    // Shards were dealt their tasks in turn, so a stable sort by position in the shard restores the
    // dataset's order.
    order.sort_by_key(|&(place, ..)| place);
    Ok(order.into_iter().map(|(_, run, id)| (run, id)).collect())
}
