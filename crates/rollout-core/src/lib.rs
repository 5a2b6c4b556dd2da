//! Runs an agent over a benchmark, and keeps a record from which the run can be resumed.
//!
//! A benchmark is an [`Env`], which runs episodes and never sees gold, and an [`Evaluator`],
//! which scores their outputs. An [`Agent`] drives the episodes. A [`Run`] schedules them, retries
//! what is not the agent's fault, and journals every turn. This crate knows no model API and no
//! benchmark.
//!
//! ```
//! use std::path::Path;
//!
//! use rollout_core::*;
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Clone, Serialize, Deserialize)]
//! struct Question(TaskId, String);
//! impl Portable for Question {}
//! impl Task for Question {
//!     fn id(&self) -> &TaskId { &self.0 }
//!     fn description(&self) -> &str { &self.1 }
//! }
//!
//! struct Quiz;
//! struct Round { question: String, answer: String }
//!
//! #[async_trait]
//! impl Env for Quiz {
//!     type Task = Question;
//!     type Output = String;
//!     fn name(&self) -> &str { "quiz" }
//!     async fn start(&self, task: &Question, _: Context) -> Result<Box<dyn Episode<Output = String>>, Fault> {
//!         Ok(Box::new(Round { question: task.1.clone(), answer: String::new() }))
//!     }
//! }
//!
//! #[async_trait]
//! impl Episode for Round {
//!     type Output = String;
//!     fn opening(&self) -> Opening { Opening::new("Answer with a number.", &self.question) }
//!     async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
//!         self.answer = turn.visible_text().trim().to_owned();
//!         Ok(Step::Done)
//!     }
//!     async fn finish(&mut self, _: Stop, _: &Path) -> Result<String, Fault> { Ok(self.answer.clone()) }
//! }
//!
//! #[async_trait]
//! impl Evaluator for Quiz {
//!     type Output = String;
//!     type Gold = String;
//!     fn scoring(&self) -> Scoring { Scoring::new("exact", 1) }
//!     async fn evaluate(&self, answer: &String, gold: &String) -> Result<Score, Fault> {
//!         Ok(if answer == gold { Score::pass() } else { Score::fail("wrong") })
//!     }
//! }
//!
//! struct AlwaysFour;
//!
//! #[async_trait]
//! impl Agent for AlwaysFour {
//!     fn settings(&self) -> Settings { Settings::new().with("model", "four") }
//!     async fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
//!         session.submit(Turn::new("4")).await
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let dataset = Dataset::new([
//!     (Question("a".into(), "2 + 2?".into()), "4".to_owned()),
//!     (Question("b".into(), "2 + 3?".into()), "5".to_owned()),
//! ])?;
//! let run = Run::new(Quiz, AlwaysFour, RunOptions::new(folder.path()));
//! let finished = run.evaluate(dataset, Quiz).await?;
//! assert_eq!(finished.summary.totals.hard, Some(0.5));
//! # Ok(()) }
//! ```

mod agent;
mod benchmark;
mod conversation;
mod digest;
mod error;
mod fault;
mod files;
mod folder;
mod id;
pub mod input;
mod journal;
pub mod layout;
mod retry;
mod run;
mod scheduler;
mod settings;
pub mod stats;
pub mod time;
mod timestamp;

pub use async_trait::async_trait;
pub use tokio_util::sync::CancellationToken;

pub use self::agent::{Agent, EpisodeDriver, Session};
pub use self::benchmark::{
    AddGoldFeedback, Affects, AnyPath, AsJson, AuditEntry, AuditedTask, Benchmark, BoxedEnv,
    Capability, Columns, Dataset, DatasetOf, Defaults, Env, Episode, Evaluator, GoldList, GoldOf,
    Grid, GridEntry, Help, Output, OutputOf, Parsed, Portable, Predictor, PromptOptions, Prompts,
    Score, Scoring, Seconds, Setup, Shard, SkillAccess, SkillFolder, Stage, Task, TaskOf, Toolbox,
    ValueKind, WithTools, Wording, Workspace,
};
pub use self::benchmark::{Ratio, Split, SplitPart};
pub use self::conversation::{
    Action, Conversation, Exchange, Finish, Image, Observation, Opening, Prices, Step, Stop,
    Tokens, Tool, ToolCall, Turn, Usage,
};
pub use self::digest::Digest;
pub use self::error::Error;
pub use self::fault::{Fault, FaultKind, blocking, unblock};
pub use self::files::AtomicFile;
pub use self::folder::{
    EpisodeRecord, EpisodeRow, Outcome, RecordedOutput, Repaired, RunFolder, Summary, Totals,
    merge, repair,
};
pub use self::id::{EpisodeId, TaskId};
pub use self::journal::{RunInfo, TaskInfo};
pub use self::retry::RetryPolicy;
pub use self::run::{DryRun, Ending, Finished, Grading, Progress, Run, RunEvent, RunOptions};
pub use self::scheduler::{Context, Retake};
pub use self::settings::{Mark, Settings};
pub use self::timestamp::Timestamp;
