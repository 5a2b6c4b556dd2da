//! The `rollout` command, for the script that the wheel installs.

use std::ffi::OsString;

use pyo3::prelude::*;
use rollout_cli::Registry;

/// Takes the process over, and gives its exit status. No job may have been started before, since
/// the first one sends the logs to Python for good.
#[pyfunction]
pub(crate) fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| rollout_cli::main_with_args(Registry::builtin(), arguments))
}
