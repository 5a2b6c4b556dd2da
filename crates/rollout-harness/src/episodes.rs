//! Episodes that the caller drives turn by turn, with no run folder.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rollout_core::{
    Benchmark, BoxedEnv, Context, Conversation, DatasetOf, Env, EpisodeDriver, Error, Evaluator,
    Fault, GoldOf, OutputOf, Score, Stop, TaskId, TaskInfo, Turn, async_trait, blocking,
};
use tempfile::TempDir;

use crate::Config;
use crate::config::{RewardOptions, TurnLimit};
use crate::configured::Configured;
use crate::registry::Sealed;

/// A benchmark's tasks, env and evaluator, from which episodes are started by hand.
#[async_trait]
pub trait Episodes: Sealed + Send + Sync {
    /// Each task, in order, without its gold.
    fn tasks(&self) -> Vec<TaskInfo>;

    /// Whether a task has this id.
    fn has_task(&self, task: &TaskId) -> bool;

    /// What an episode with this score earns, by the option `reward`.
    fn reward(&self, score: &Score) -> f64;

    /// [`reward`](Self::reward) as a function, or with a `name` what that value of the option gives.
    fn reward_function(&self, name: Option<&str>) -> Result<fn(&Score) -> f64, Error>;

    /// Starts an episode, or gives `None` if no task has this id. A broken task is a fault here,
    /// before any model is asked.
    async fn start(&self, task: &TaskId) -> Result<Option<Box<dyn Episode>>, Fault> {
        self.start_within(task, None).await
    }

    /// As [`start`](Self::start), with a limit on the env's working time. The time between calls
    /// does not count. An episode that reaches the limit is scored as a run would score it.
    async fn start_within(
        &self,
        task: &TaskId,
        working_time: Option<Duration>,
    ) -> Result<Option<Box<dyn Episode>>, Fault>;

    /// The limit on working time that a run has by default.
    fn default_working_time(&self) -> Option<Duration>;
}

/// One try at one task. Nothing is journalled.
#[async_trait]
pub trait Episode: Sealed + Send {
    /// All that the agent has seen and said so far, and why the episode ended, if it has.
    fn state(&self) -> (&Conversation, Option<Stop>);

    /// Has the env answer a turn.
    async fn submit(&mut self, turn: Turn) -> Result<(), Fault>;

    /// Ends the episode where it stands, and scores it. Its files are kept in `folder`, if there
    /// is one. After a fault it can be called again.
    async fn finish(&mut self, folder: Option<&Path>) -> Result<Score, Fault>;
}

pub(crate) async fn open<B: Benchmark>(
    parts: Configured<B>,
    data: &Path,
) -> Result<Box<dyn Episodes>, Error> {
    let max_turns = parts.config.read::<TurnLimit>()?.max_turns;
    let reward = parts.config.read::<RewardOptions>()?.function(&*parts.benchmark)?;
    let (dataset, evaluator) = (parts.dataset(data).await?, Arc::new(parts.evaluator().await?));
    let env = parts.add_tools(parts.assisted_env(&evaluator, &dataset).await?)?;
    let max_turns = max_turns.map_or(env.defaults().max_turns, u32::from);
    Ok(Box::new(Loaded::<B> {
        benchmark: parts.benchmark,
        env,
        evaluator,
        dataset,
        max_turns,
        reward,
    }))
}

struct Loaded<B: Benchmark> {
    benchmark: Arc<B>,
    env: BoxedEnv<B>,
    evaluator: Arc<B::Evaluator>,
    dataset: DatasetOf<B>,
    max_turns: u32,
    reward: fn(&Score) -> f64,
}

impl<B: Benchmark> Sealed for Loaded<B> {}

#[async_trait]
impl<B: Benchmark> Episodes for Loaded<B> {
    fn tasks(&self) -> Vec<TaskInfo> {
        self.dataset.iter().map(|(task, _)| TaskInfo::without_digest(task)).collect()
    }

    fn has_task(&self, id: &TaskId) -> bool {
        self.dataset.get(id).is_some()
    }

    fn reward(&self, score: &Score) -> f64 {
        (self.reward)(score)
    }

    fn reward_function(&self, name: Option<&str>) -> Result<fn(&Score) -> f64, Error> {
        let Some(name) = name else { return Ok(self.reward) };
        Config::default().with("reward", name).read::<RewardOptions>()?.function(&*self.benchmark)
    }

    fn default_working_time(&self) -> Option<Duration> {
        self.env.defaults().working_time
    }

    async fn start_within(
        &self,
        id: &TaskId,
        working_time: Option<Duration>,
    ) -> Result<Option<Box<dyn Episode>>, Fault> {
        let Some((task, gold)) = self.dataset.get(id) else { return Ok(None) };
        self.evaluator.check(gold).await?;
        let context = Context::new(self.max_turns).with_working_time(working_time).giving_way();
        let driver = EpisodeDriver::start(&self.env, task, context.clone()).await?;
        let (gold, time_left) = (gold.clone(), working_time.unwrap_or_default());
        let (task, evaluator) = (TaskInfo::without_digest(task), self.evaluator.clone());
        Ok(Some(Box::new(Started::<B> { driver, context, time_left, task, gold, evaluator })))
    }
}

struct Started<B: Benchmark> {
    driver: EpisodeDriver<OutputOf<B>>,
    context: Context,
    /// After the last turn. Each call sets the clock back to it, since the caller's time is free.
    time_left: Duration,
    task: TaskInfo,
    gold: GoldOf<B>,
    evaluator: Arc<B::Evaluator>,
}

impl<B: Benchmark> Sealed for Started<B> {}

#[async_trait]
impl<B: Benchmark> Episode for Started<B> {
    fn state(&self) -> (&Conversation, Option<Stop>) {
        (self.driver.conversation(), self.driver.stop())
    }

    async fn submit(&mut self, turn: Turn) -> Result<(), Fault> {
        self.context.set_time_left(self.time_left);
        self.driver.submit(turn).await?;
        self.time_left = self.context.time_left().unwrap_or_default();
        Ok(())
    }

    async fn finish(&mut self, folder: Option<&Path>) -> Result<Score, Fault> {
        let temporary;
        let folder = match folder {
            Some(folder) => folder,
            None => {
                temporary = Temporary(blocking(temporary_folder).await?);
                temporary.0.path()
            }
        };
        self.context.set_time_left(self.time_left);
        let output = self.driver.finish(folder).await?;
        self.evaluator.evaluate_with(&self.task, &output, &self.gold, &Context::new(1)).await
    }
}

/// The folder of an episode that may be dropped while another thread still writes its files.
struct Temporary(TempDir);

impl Drop for Temporary {
    fn drop(&mut self) {
        // A file that appears meanwhile makes a removal fail. `TempDir` has the last try.
        let _ = (0..3).any(|_| std::fs::remove_dir_all(self.0.path()).is_ok());
    }
}

/// Blocks.
pub(crate) fn temporary_folder() -> Result<TempDir, Fault> {
    let made = TempDir::with_prefix("rollout-episode-");
    made.map_err(|error| Fault::io(std::env::temp_dir(), &error))
}
