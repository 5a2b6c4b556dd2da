//! Running an agent over a benchmark.

mod dry_run;
mod episode;
mod events;
mod grading;
mod options;
mod scoring;

use std::sync::Arc;

use async_trait::async_trait;

pub use self::dry_run::DryRun;
use self::episode::{EpisodeRunner, failure};
pub use self::events::{Ending, Finished, Progress, RunEvent};
pub use self::grading::Grading;
pub use self::options::RunOptions;
use self::scoring::{check_gold, score};
use crate::benchmark::check_digest;
use crate::files::absolute;
use crate::journal::Failure;
use crate::scheduler::{Goal, Job, Prepared, Work, open_run, schedule};
use crate::{
    Agent, Dataset, Digest, Env, Error, Evaluator, Portable, Retake, RunInfo, Score, Scoring,
    Settings, Stage, Task, TaskInfo,
};

/// An agent, an env and a run folder. Running it again resumes it.
///
/// It needs a Tokio runtime with timers. See the [crate's example](crate).
pub struct Run<E> {
    runner: EpisodeRunner<E>,
    options: RunOptions,
}

impl<E: Env> Run<E> {
    /// Puts a run together. Nothing is read or written yet.
    pub fn new(env: E, agent: impl Agent, mut options: RunOptions) -> Self {
        let defaults = env.defaults();
        options.controls.concurrency.get_or_insert(defaults.concurrency);
        let runner = EpisodeRunner {
            env,
            agent: Box::new(agent),
            max_turns: options.max_turns.unwrap_or(defaults.max_turns),
            working_time: options.working_time.unwrap_or(defaults.working_time),
            seed: options.seed,
        };
        Self { runner, options }
    }

    /// Runs and scores every episode that the folder has no score for.
    ///
    /// The results cover the tasks of `dataset`. What the folder holds on other tasks stays in
    /// its journal.
    pub async fn evaluate<V>(
        self,
        dataset: Dataset<E::Task, V::Gold>,
        evaluator: V,
    ) -> Result<Finished, Error>
    where
        V: Evaluator<Output = E::Output>,
    {
        let scoring = evaluator.scoring();
        self.start(dataset, Some(scoring), Goal::Score, Scored(evaluator)).await
    }

    /// Collects one well-formed output for each task, with no gold and no scores.
    ///
    /// Here each attempt starts afresh, with a seed one higher, and the policy's bound on
    /// attempts holds across resumes. Read the outputs with [`RunFolder`](crate::RunFolder), and
    /// score them with [`Grading::judge`](crate::Grading::judge).
    pub async fn collect(self, tasks: Vec<E::Task>, retake: Retake) -> Result<Ending, Error> {
        if self.options.samples != 1 {
            return Err(Error::Invalid(
                "a run that only collects has one sample for each task".into(),
            ));
        }
        let goal = Goal::Collect { retake, attempts: self.options.controls.retry.episode_attempts };
        let dataset = Dataset::new(tasks.into_iter().map(|task| (task, ())))?;
        Ok(self.start(dataset, None, goal, Unscored).await?.ending)
    }

    /// Checks that the parts suit each other, and describes the run.
    fn info<G>(
        &self,
        dataset: &Dataset<E::Task, G>,
        scoring: Option<Scoring>,
    ) -> Result<RunInfo, Error> {
        let Self { runner, options } = self;
        options.validate()?;
        if let Some(need) =
            runner.env.requires().into_iter().find(|&need| !runner.agent.supports(need))
        {
            return Err(Error::Invalid(format!("this mode of {} needs {need}", runner.env.name())));
        }
        // The protocol is part of the identity even if no prompt depends on it. Otherwise a resume
        // under another protocol would replace every score without being asked to.
        let protocol = scoring.as_ref().map(|scoring| &*scoring.protocol);
        let env = runner.env.settings();
        if let Some((told, scored)) = env.identity.get("protocol").zip(protocol)
            && told != scored
        {
            return Err(Error::Invalid(format!(
                "the env is set up for the protocol {told}, but the evaluator scores by \
                 \"{scored}\"; give both the same, and rescore the run for another"
            )));
        }
        let limits = Settings::new()
            .with("protocol", protocol)
            .with("max_turns", runner.max_turns)
            .with("task_timeout", runner.working_time.map(|limit| limit.as_secs_f64()))
            .with("seed", runner.seed)
            .with("collects", scoring.is_none().then_some(true));
        let settings =
            Settings::of_parts([env, runner.agent.settings(), options.settings.clone()], limits);
        Ok(RunInfo {
            label: options.label.clone(),
            training_prohibited: options.training_prohibited,
            prices: options.controls.caps.prices,
            ..RunInfo::new(runner.env.name(), settings, scoring).over(dataset)?
        })
    }

    async fn start<S: Scorer<E>>(
        self,
        dataset: Dataset<E::Task, S::Gold>,
        scoring: Option<Scoring>,
        goal: Goal,
        scorer: S,
    ) -> Result<Finished, Error> {
        let info = self.info(&dataset, scoring)?;
        let Self { runner, options } = self;
        let (folder, samples) = (options.folder, options.samples);
        schedule(options.controls, move || {
            let folder = absolute(&folder)?;
            let tasks = dataset.ids();
            S::check_digests(&dataset)?;
            let journal = open_run(&folder, info, &tasks, samples, |at| {
                let entry = &dataset.entries[at];
                let fingerprint = runner.env.fingerprint(&entry.task);
                TaskInfo { fingerprint, gold: S::digest(&entry.gold), ..TaskInfo::of(&entry.task) }
            })?;
            Ok(Prepared {
                folder,
                journal,
                tasks,
                samples,
                goal,
                job: Arc::new(RunJob { runner, dataset, scorer }),
            })
        })
        .await
    }
}

impl<E: Env> std::fmt::Debug for Run<E> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run")
            .field("env", &self.runner.env.name())
            .field("options", &self.options)
            .finish()
    }
}

/// Runs an episode with an evaluator's check and score around it, or with neither.
#[async_trait]
trait Scorer<E: Env>: Send + Sync + 'static {
    type Gold: Send + Sync + 'static;

    fn digest(gold: &Self::Gold) -> Option<Digest>;

    fn check_digests(dataset: &Dataset<E::Task, Self::Gold>) -> Result<(), Error>;

    async fn run(
        &self,
        runner: &EpisodeRunner<E>,
        task: &E::Task,
        gold: &Self::Gold,
        work: &Work,
    ) -> Result<Option<Score>, Failure>;
}

struct Scored<V>(V);

#[async_trait]
impl<E: Env, V: Evaluator<Output = E::Output>> Scorer<E> for Scored<V> {
    type Gold = V::Gold;

    fn digest(gold: &V::Gold) -> Option<Digest> {
        Some(gold.digest())
    }

    fn check_digests(dataset: &Dataset<E::Task, V::Gold>) -> Result<(), Error> {
        dataset.check_digests()
    }

    async fn run(
        &self,
        runner: &EpisodeRunner<E>,
        task: &E::Task,
        gold: &V::Gold,
        work: &Work,
    ) -> Result<Option<Score>, Failure> {
        let checked = check_gold(&self.0, gold, work).await;
        checked.map_err(|fault| failure(task, Stage::Setup, fault))?;
        let output = runner.output(task, work).await?;
        let score = score(&self.0, &output, gold, work).await;
        score.map(Some).map_err(|fault| failure(task, Stage::Evaluate, fault))
    }
}

struct Unscored;

#[async_trait]
impl<E: Env> Scorer<E> for Unscored {
    type Gold = ();

    fn digest((): &()) -> Option<Digest> {
        None
    }

    fn check_digests(dataset: &Dataset<E::Task, ()>) -> Result<(), Error> {
        dataset.iter().try_for_each(|(task, ())| check_digest(task, "content", task.id()))
    }

    async fn run(
        &self,
        runner: &EpisodeRunner<E>,
        task: &E::Task,
        (): &(),
        work: &Work,
    ) -> Result<Option<Score>, Failure> {
        runner.output(task, work).await.map(|_| None)
    }
}

struct RunJob<E: Env, S: Scorer<E>> {
    runner: EpisodeRunner<E>,
    dataset: Dataset<E::Task, S::Gold>,
    scorer: S,
}

#[async_trait]
impl<E: Env, S: Scorer<E>> Job for RunJob<E, S> {
    async fn run(&self, work: &Work) -> Result<Option<Score>, Failure> {
        let entry = &self.dataset.entries[work.task()];
        self.scorer.run(&self.runner, &entry.task, &entry.gold, work).await
    }
}

impl RunInfo {
    /// Records where the tasks came from. Refuses an empty dataset, unless it is a shard, which may
    /// be empty when there are more shards than tasks.
    pub(crate) fn over<T: Task, G>(self, dataset: &Dataset<T, G>) -> Result<Self, Error> {
        if dataset.is_empty() && dataset.shard.is_none() {
            return Err(Error::Invalid("there are no tasks to run".into()));
        }
        let (shard, shard_of) = dataset.shard.unzip();
        Ok(Self { data: dataset.source.clone(), shard, shard_of, ..self })
    }
}
