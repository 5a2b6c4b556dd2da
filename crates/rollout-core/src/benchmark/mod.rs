//! What a benchmark's author implements and uses: tasks, the dataset, the env and the evaluator.

mod audit;
mod briefing;
mod dataset;
mod definition;
mod env;
mod evaluator;
mod grid;
mod options;
mod pointers;
mod portable;
mod prompts;
mod skill;
mod split;
mod task;
mod tools;
pub(crate) mod wording;

pub use self::audit::{AuditEntry, AuditedTask};
pub use self::dataset::{Dataset, Shard};
pub use self::definition::{
    AddGoldFeedback, Benchmark, BoxedEnv, DatasetOf, GoldList, GoldOf, Help, OutputOf, Predictor,
    Setup, TaskOf,
};
pub use self::env::{Capability, Defaults, Env, Episode, Workspace};
pub use self::evaluator::{Evaluator, Score, Scoring};
pub use self::grid::{Grid, GridEntry, ValueKind};
pub use self::options::{Affects, AnyPath, Parsed, Seconds};
pub use self::portable::AsJson;
pub use self::prompts::{PromptOptions, Prompts};
pub use self::skill::{SkillAccess, SkillFolder};
pub use self::split::{Ratio, Split, SplitPart};
pub(crate) use self::task::check_digest;
pub use self::task::{Columns, Output, Portable, Stage, Task};
pub use self::tools::{Toolbox, WithTools};
pub use self::wording::Wording;
