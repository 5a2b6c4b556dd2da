//! Scoring without an agent: a finished run again, or outputs made elsewhere.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::episode::{failure, record_output, recorded_output};
use super::scoring::{check_gold, score};
use crate::benchmark::check_digest;
use crate::files::{Lock, absolute, recorded_path};
use crate::folder::{self, copy_run, same_folder};
use crate::journal::{Failure, Journal, Record};
use crate::scheduler::{Controls, Goal, HangLimit, Job, Prepared, Work, open_run, schedule};
use crate::{
    Columns, Dataset, Error, Evaluator, Finished, Mark, Portable, RunEvent, RunFolder, RunInfo,
    Score, Settings, Stage, Stop, Task, TaskId, TaskInfo,
};

/// Scores outputs with no agent, on the same scheduler and into the same kind of folder as
/// a [`Run`](crate::Run).
#[derive(Debug)]
#[must_use]
pub struct Grading<V> {
    evaluator: V,
    controls: Controls,
    gold_source: Option<String>,
    label: Option<String>,
    settings: Settings,
}

/// What a task's output is scored against.
struct Reference<T, G> {
    gold: G,
    /// `None` in [`Grading::judge`], which is given only the gold.
    task: Option<T>,
}

/// Where a run's new scores are written.
enum Destination {
    /// The run's own folder, locked before its journal is read.
    InPlace(Lock),
    /// A copy of the run in this folder.
    Copy(PathBuf),
}

impl<V: Evaluator> Grading<V> {
    /// Grading by this evaluator.
    pub fn new(evaluator: V) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            evaluator,
            controls: Controls { concurrency: Some(cores.max(4) * 4), ..Controls::default() },
            gold_source: None,
            label: None,
            settings: Settings::new(),
        }
    }

    /// Notes where a [`judge`](Self::judge)'s gold came from, so that the run can be scored again.
    pub fn gold_source(self, path: &Path) -> Self {
        Self { gold_source: Some(recorded_path(path)), ..self }
    }

    /// Gives the scored run a [label](crate::RunOptions::label), in place of any that it has.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Adds settings to the record of an [`import`](Self::import).
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings: self.settings.merged(settings), ..self }
    }

    /// Sets the most episodes being scored at once; by default four for each core, and 16 or more.
    pub fn concurrency(mut self, episodes: usize) -> Self {
        self.controls.concurrency = Some(episodes);
        self
    }

    /// Sets how long the evaluator may take over one call before that is a transient fault; 30
    /// minutes by default.
    pub fn hang_timeout(mut self, limit: Duration) -> Self {
        self.controls.hang_limit = HangLimit(limit);
        self
    }

    /// Stops at once when `token` is cancelled.
    pub fn cancel_on(mut self, token: CancellationToken) -> Self {
        self.controls.cancel = token;
        self
    }

    /// Calls `reporter` with each event, in order.
    pub fn on_event(mut self, reporter: impl FnMut(RunEvent<'_>) + Send + 'static) -> Self {
        self.controls.reporter = Some(Box::new(reporter));
        self
    }

    /// Scores the recorded outputs of `run` again: into the new folder `out`, or else in place.
    ///
    /// `dataset` must hold the run's tasks unchanged. Their gold may have been corrected.
    pub async fn rescore<T: Task>(
        self,
        run: &Path,
        dataset: Dataset<T, V::Gold>,
        out: Option<&Path>,
    ) -> Result<Finished, Error> {
        let data = dataset.source;
        let references = dataset.entries.into_iter().map(|entry| {
            (entry.task.id().clone(), Reference { gold: entry.gold, task: Some(entry.task) })
        });
        self.regrade(run, references.collect(), data, out).await
    }

    /// Scores the outputs of a run that only [collected](crate::Run::collect) them, into the new
    /// folder `out`. The run itself is not touched, and never sees the gold.
    ///
    /// A run that has scores already may be given too, and as its own `out`.
    pub async fn judge(
        self,
        run: &Path,
        gold: Vec<(TaskId, V::Gold)>,
        out: &Path,
    ) -> Result<Finished, Error> {
        let references =
            gold.into_iter().map(|(id, gold)| (id, Reference { gold, task: None::<NoTask> }));
        self.regrade(run, references.collect(), None, Some(out)).await
    }

    /// Scores outputs made elsewhere, which `output_of` gives for each task and may block to find.
    /// Their files are copied into the run folder `out`.
    pub async fn import<T: Task>(
        self,
        benchmark: &str,
        dataset: Dataset<T, V::Gold>,
        output_of: impl Fn(&T) -> V::Output + Send + 'static,
        out: &Path,
    ) -> Result<Finished, Error> {
        let Self { evaluator, controls, label, settings, .. } = self;
        let settings = settings.with("agent", "none: the outputs were made elsewhere");
        let info = RunInfo::new(benchmark, settings, Some(evaluator.scoring())).over(&dataset)?;
        let info = RunInfo { label, ..info };
        let folder = absolute(out)?;
        schedule(controls, move || {
            let tasks = dataset.ids();
            dataset.check_digests()?;
            let journal = open_run(&folder, info, &tasks, 1, |at| {
                let entry = &dataset.entries[at];
                TaskInfo { gold: Some(entry.gold.digest()), ..TaskInfo::of(&entry.task) }
            })?;
            let outputs = dataset.iter().map(|(task, _)| output_of(task)).collect();
            let job = Arc::new(ImportJob { evaluator, dataset, outputs });
            Ok(Prepared { folder, journal, tasks, samples: 1, goal: Goal::Import, job })
        })
        .await
    }

    async fn regrade<T: Task>(
        self,
        run: &Path,
        mut known: HashMap<TaskId, Reference<T, V::Gold>>,
        data: Option<String>,
        out: Option<&Path>,
    ) -> Result<Finished, Error> {
        let Self { evaluator, controls, gold_source, label, .. } = self;
        let (run, out) = (absolute(run)?, out.map(absolute).transpose()?);
        schedule(controls, move || {
            // Refuses a folder that is no run before a lock file is made in it.
            folder::journal_of(&run)?;
            let destination = match out.filter(|out| !same_folder(out, &run)) {
                Some(out) => Destination::Copy(out),
                None => Destination::InPlace(Lock::take(&run)?),
            };
            let source = RunFolder::open(&run)?;
            if matches!(destination, Destination::InPlace(_)) && source.info().scoring.is_none() {
                return Err(Error::input(
                    &run,
                    "only collects outputs, so its scores need a folder of their own",
                ));
            }
            let references = references_for(&source, &mut known)?;
            let mut info = RunInfo { scoring: Some(evaluator.scoring()), ..source.info().clone() };
            info.relabel(label, source.info().label.as_ref());
            source.contents.index.warn_of_new_rules(&info);
            if has_retried_failures(&source)? {
                info.settings.marks.insert(Mark::RETRIED_FAILURES);
            }
            info.data = data.or(gold_source).or(info.data);
            let (tasks, samples) = (source.plan.tasks.clone(), source.samples());
            let (folder, mut journal) = match destination {
                Destination::InPlace(lock) => (run, Journal::from_scanned(source.contents, lock)?),
                Destination::Copy(out) => {
                    info.copied_from = Some(recorded_path(&run));
                    let lock = copy_run(&source, &out)?;
                    drop(source);
                    let journal = Journal::open(&out, lock)?;
                    (out, journal)
                }
            };
            journal.append(Record::Run(Box::new(info.clone())))?;
            for (id, reference) in tasks.iter().zip(&references) {
                let was = journal.contents.task_info(id)?;
                let gold = Some(reference.gold.digest());
                if was.gold != gold {
                    let was = reference
                        .task
                        .as_ref()
                        .filter(|_| was == TaskInfo::lost(id))
                        .map_or(was, TaskInfo::of);
                    journal.append(Record::Task(Box::new(TaskInfo { gold, ..was })))?;
                }
            }
            journal.flush()?;
            folder::write_info(&folder, &info)?;
            let job = Arc::new(RescoreJob { evaluator, references });
            Ok(Prepared { folder, journal, tasks, samples, goal: Goal::Rescore, job })
        })
        .await
    }
}

/// The reference of each planned task, in order. Refuses tasks that are missing or have changed.
fn references_for<T: Task, G: Portable>(
    run: &RunFolder,
    known: &mut HashMap<TaskId, Reference<T, G>>,
) -> Result<Vec<Reference<T, G>>, Error> {
    let refuse = |id, problem| Error::input(run.path(), format!("task `{id}` {problem}"));
    let checked = run.tasks().iter().map(|id| {
        let reference =
            known.remove(id).ok_or_else(|| refuse(id, "has no gold in the data that was given"))?;
        check_digest(&reference.gold, "gold", id)?;
        let recorded = run.contents.index.task(id).and_then(|task| task.known.as_ref());
        if reference
            .task
            .as_ref()
            .zip(recorded)
            .is_some_and(|(task, was)| task.digest() != was.content)
        {
            return Err(refuse(
                id,
                "had other content or input files than in the data that was given",
            ));
        }
        Ok(reference)
    });
    checked.collect()
}

fn has_retried_failures(run: &RunFolder) -> Result<bool, Error> {
    let index = &run.contents.index;
    let has_restarts = index.episodes().any(|(task, sample)| index.slot(task, sample).restarts > 0);
    Ok(has_restarts && run.summary()?.marks.contains(&Mark::RETRIED_FAILURES))
}

struct RescoreJob<T, V: Evaluator> {
    evaluator: V,
    references: Vec<Reference<T, V::Gold>>,
}

#[async_trait]
impl<T: Task, V: Evaluator> Job for RescoreJob<T, V> {
    async fn run(&self, work: &Work) -> Result<Option<Score>, Failure> {
        let Reference { gold, task } = &self.references[work.task()];
        let score =
            async { grade(&self.evaluator, &recorded_output(work).await?, gold, work).await };
        score.await.map_err(|fault| {
            let columns = task
                .as_ref()
                .map_or_else(Columns::default, |task| task.fault_columns(Stage::Evaluate));
            Failure { stage: Stage::Evaluate, fault, columns }
        })
    }
}

struct ImportJob<T, V: Evaluator> {
    evaluator: V,
    dataset: Dataset<T, V::Gold>,
    outputs: Vec<V::Output>,
}

#[async_trait]
impl<T: Task, V: Evaluator> Job for ImportJob<T, V> {
    async fn run(&self, work: &Work) -> Result<Option<Score>, Failure> {
        let entry = &self.dataset.entries[work.task()];
        let score = async {
            let output = self.outputs[work.task()].clone();
            let output = record_output(output, Stop::Done, None, work.folder.clone(), work).await?;
            grade(&self.evaluator, &output, &entry.gold, work).await
        };
        score.await.map_err(|fault| failure(&entry.task, Stage::Evaluate, fault))
    }
}

async fn grade<V: Evaluator>(
    evaluator: &V,
    output: &V::Output,
    gold: &V::Gold,
    work: &Work,
) -> Result<Option<Score>, crate::Fault> {
    check_gold(evaluator, gold, work).await?;
    score(evaluator, output, gold, work).await.map(Some)
}

/// Stands in for the task type in [`Grading::judge`], which is given no tasks.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
enum NoTask {}

impl Portable for NoTask {}

impl Task for NoTask {
    fn id(&self) -> &TaskId {
        match *self {}
    }

    fn description(&self) -> &str {
        match *self {}
    }
}
