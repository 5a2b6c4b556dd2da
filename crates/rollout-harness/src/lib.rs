//! A registry of benchmarks, and running, scoring and sealing them by name.
//!
//! The `rollout` command and the Python package are both thin layers over this crate. They turn
//! flags or keyword arguments into a [`Config`], and pass it to a benchmark of the [`Registry`].
//! Each option is declared once, as a field of a struct, and both learn of it as a [`Flag`].
//!
//! ```
//! use rollout_harness::{Config, Registry};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let at = |name: &str| folder.path().join(name);
//! std::fs::write(at("questions.csv"), "uid,question,answer\nq1,What was spent?,2602\n")?;
//! std::fs::write(at("answers.csv"), "id,predicted_answer\nq1,2600\n")?;
//!
//! let registry = Registry::builtin();
//! let config = Config::default().with("tolerance", 0.01);
//! let benchmark = registry.get("officeqa")?;
//! let job = benchmark.score(&at("questions.csv"), &at("answers.csv"), &at("run"), config).await?;
//! assert_eq!(job.start(Default::default(), |_| {}).await?.summary.totals.passed, 1);
//! # Ok(()) }
//! ```

mod batch;
pub mod cluster;
mod config;
mod configured;
mod episodes;
mod error;
mod job;
mod operations;
mod registry;

pub use self::config::{Config, Flag, Operation, ValueKind};
pub use self::episodes::{Episode, Episodes};
pub use self::error::{Error, Result};
pub use self::job::Job;
pub use self::registry::{AnyBenchmark, Registry};
