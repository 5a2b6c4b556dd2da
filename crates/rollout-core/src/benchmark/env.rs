//! The benchmark's side of an episode.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;

use crate::{Context, Digest, Fault, Opening, Output, Settings, Step, Stop, Task, Turn};

/// A benchmark in one mode. It starts episodes, and never sees gold or the provider.
#[async_trait]
pub trait Env: Send + Sync + 'static {
    /// A problem for the agent.
    type Task: Task;
    /// What an episode yields.
    type Output: Output;

    /// The benchmark's name, such as `spreadsheet`.
    fn name(&self) -> &str;

    /// Its settings: above all, whatever shapes its prompts.
    fn settings(&self) -> Settings {
        Settings::new()
    }

    /// The limits and concurrency of a run that sets none.
    fn defaults(&self) -> Defaults {
        Defaults::default()
    }

    /// What the agent must be able to do. A run with an agent that cannot is refused at the start.
    fn requires(&self) -> Vec<Capability> {
        Vec::new()
    }

    /// A digest of whatever else this task's answer depends on, such as documents that the env
    /// looks up for it. It joins the task's identity. May block.
    fn fingerprint(&self, task: &Self::Task) -> Option<Digest> {
        let _ = task;
        None
    }

    /// Starts an episode. Report a broken task here, before any model call is spent on it.
    async fn start(
        &self,
        task: &Self::Task,
        context: Context,
    ) -> Result<Box<dyn Episode<Output = Self::Output>>, Fault>;
}

/// One try at one task. It alone interprets tool calls, code fences and answer tags.
///
/// A call may be dropped at any `await`, when the time runs out or the run is cancelled.
#[async_trait]
pub trait Episode: Send {
    /// What it yields.
    type Output;

    /// The prompt and tools.
    fn opening(&self) -> Opening;

    /// The folder in which a command-line agent works, if the mode has one.
    fn workspace(&self) -> Option<Workspace> {
        None
    }

    /// Answers a turn. The agent's mistakes go back to it as observations; they are no faults.
    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault>;

    /// Brings a resumed episode past a turn that was answered with `recorded`.
    ///
    /// The agent sees the recorded answer whatever happens here. By default the step is run
    /// again; override this where that is needless or costs money.
    async fn replay(&mut self, turn: &Turn, recorded: &Step) -> Result<(), Fault> {
        let _ = recorded;
        self.step(turn).await.map(drop)
    }

    /// Tells it that the agent has spent a turn on [added tools](crate::WithTools) alone. It does
    /// not see that turn, so this is for an episode that counts turns.
    fn skip_turn(&mut self) {}

    /// Whether [`finish`](Self::finish) may use its folder. If not, a run makes that folder later,
    /// together with the transcript, which is quicker.
    fn writes_files(&self) -> bool {
        true
    }

    /// Yields the output, and writes its files into `folder`, which exists unless the episode
    /// [writes none](Self::writes_files).
    ///
    /// If the working time runs out during this call, it is dropped and made again with
    /// [`Stop::TimeLimit`]. With that stop it must return without running anything more.
    async fn finish(&mut self, stop: Stop, folder: &Path) -> Result<Self::Output, Fault>;
}

/// What suits an [`Env`] when the user says nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Defaults {
    /// The most replies in an episode.
    pub max_turns: u32,
    /// The most working time for an episode.
    pub working_time: Option<Duration>,
    /// The most episodes in flight.
    pub concurrency: usize,
}

impl Default for Defaults {
    /// 30 turns, no time limit, 32 episodes in flight.
    fn default() -> Self {
        Self { max_turns: 30, working_time: None, concurrency: 32 }
    }
}

impl Defaults {
    /// Sets the most replies in an episode.
    #[must_use]
    pub fn with_max_turns(self, max_turns: u32) -> Self {
        Self { max_turns, ..self }
    }

    /// Sets the most working time for an episode.
    #[must_use]
    pub fn with_working_time(self, limit: Duration) -> Self {
        Self { working_time: Some(limit), ..self }
    }

    /// Sets the most episodes in flight.
    #[must_use]
    pub fn with_concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }
}

/// Something that only some agents can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Search the web with the provider's own tool.
    WebSearch,
    /// Work on the files of a [`Workspace`].
    Workspace,
}

impl std::fmt::Display for Capability {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::WebSearch => {
                "a provider with its own web search tool, such as openai-responses or anthropic"
            }
            Self::Workspace => "an agent that works in a folder",
        })
    }
}

/// Where a command-line agent works.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workspace {
    /// The folder that it may read and write.
    pub folder: PathBuf,
    /// Further paths that it may read.
    pub readable: Vec<PathBuf>,
    /// Environment variables for its commands, such as a `PATH` that leads to the right Python.
    pub variables: Vec<(OsString, OsString)>,
    /// The most time for one try, which is one turn of the episode.
    pub try_time: Option<Duration>,
}

impl Workspace {
    /// A workspace of one folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), readable: Vec::new(), variables: Vec::new(), try_time: None }
    }
}
