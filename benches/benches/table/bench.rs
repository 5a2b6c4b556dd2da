//! What every row needs: the data, the peers, the release build, and a way to measure a command.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

pub(crate) const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// What a command cost, in seconds and in megabytes at its peak.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) struct Cost {
    pub(crate) wall: f64,
    pub(crate) cpu: f64,
    pub(crate) megabytes: f64,
}

pub(crate) fn test_data() -> Result<PathBuf> {
    let folder =
        env::var_os("ROLLOUT_TEST_DATA").context("set ROLLOUT_TEST_DATA to the data folder")?;
    Path::new(&folder).canonicalize().context("ROLLOUT_TEST_DATA")
}

/// The Python that has `skillopt` or `inspect-ai`.
pub(crate) fn peer_python(variable: &str) -> Result<PathBuf> {
    Ok(env::var_os(variable).with_context(|| format!("set {variable}, or use benches/run"))?.into())
}

/// The `rollout` command that `ROLLOUT_COMMAND` names, or else one that is built now.
pub(crate) fn rollout() -> Result<PathBuf> {
    if let Some(command) = env::var_os("ROLLOUT_COMMAND") {
        return Path::new(&command).canonicalize().context("ROLLOUT_COMMAND");
    }
    build_command(CHECKOUT.as_ref())
}

/// Builds the `rollout` command of the workspace in `source`.
pub(crate) fn build_command(source: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--quiet", "--bin", "rollout", "--message-format", "json"]);
    let messages = stdout(cargo.current_dir(source))?;
    let executable =
        |line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
    messages.lines().find_map(executable).context("cargo built no command")
}

/// Runs a command that must succeed.
pub(crate) fn stdout(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("starting {name}"))?;
    ensure!(output.status.success(), "{name} failed: {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs a command that must succeed in `folder`, with at most 1,024 open files.
pub(crate) fn measure(
    folder: &Path,
    program: &Path,
    arguments: impl IntoIterator<Item: AsRef<OsStr>>,
) -> Result<Cost> {
    // An earlier measurement's writes must not be paid for by this one.
    rustix::fs::sync();
    let mut python = Command::new("python3");
    python
        .current_dir(folder)
        .args(["-c", include_str!("measure.py")])
        .arg(program)
        .args(arguments);
    Ok(serde_json::from_str(&stdout(&mut python)?)?)
}

/// Checks how many episodes of a run passed, so that no figure comes from a broken run.
pub(crate) fn ensure_passed(run: &Path, expected: u64) -> Result<()> {
    let summary: Value = serde_json::from_slice(&std::fs::read(run.join("summary.json"))?)?;
    ensure!(summary["passed"] == expected, "{} passed, not {expected}", summary["passed"]);
    Ok(())
}

/// This process's own processor time.
pub(crate) fn cpu_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
