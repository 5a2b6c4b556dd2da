//! The extension module behind the Python package `rollout`.
//!
//! No Rust thread ever calls Python. Each operation is a [`Job`](job::Job) on a Tokio runtime,
//! and the Python thread that started it waits for its events with the GIL released. Logs, calls
//! of a Python model and requests for a cluster's nodes all reach Python that way. So signals and
//! exceptions behave as in any Python code, and nothing can deadlock on the GIL or at exit.
//!
//! Values cross as JSON, and the package gives them their types.
//!
//! ```python
//! import rollout
//!
//! assert rollout.score_answer("2,602", "2602").passed
//! ```

// `--all-targets` builds a test program whatever the manifest says, and it could not link.
#![cfg(not(test))]

mod cluster;
mod command;
mod custom;
mod episodes;
mod failure;
mod host;
mod job;
mod logs;
mod model;
mod options;
mod plan;
mod process;
mod reports;
mod run;
mod score;
mod tools;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cluster::{Node, open_node, read_skill};
    #[pymodule_export]
    use crate::command::command;
    #[pymodule_export]
    use crate::custom::read_tasks;
    #[pymodule_export]
    use crate::episodes::{Episode, Episodes, open_episodes};
    #[pymodule_export]
    use crate::job::{Job, next_finished};
    #[pymodule_export]
    use crate::logs::take_logs;
    #[pymodule_export]
    use crate::options::option_names;
    #[pymodule_export]
    use crate::plan::{dry_run, split};
    #[pymodule_export]
    use crate::reports::{audit, compare, export, report, table};
    #[pymodule_export]
    use crate::run::{merge, read_episodes, read_summary, start_run};
    #[pymodule_export]
    use crate::score::{AnswerScorer, WorkbookScorer, extract_answer};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
