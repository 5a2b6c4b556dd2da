//! Slow children that give way to others.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rollout_core::Context;
use rollout_sandbox::{Command, Exit, Limit, Limits, Runner, Script};
use rustix::process::{Pid, getpriority_process};

use crate::support::{PYTHON, eventually, processes_in, sandbox};

/// Whether the processes in `folder` have a raised nice value, and a raised autogroup where the
/// kernel has those.
fn are_low(folder: &Path, low: bool) -> bool {
    let own = getpriority_process(None).unwrap();
    let processes = processes_in(folder);
    let is_so = |process: &Path| {
        let pid = Pid::from_raw(process.file_name()?.to_str()?.parse().ok()?);
        let nice = getpriority_process(pid).ok()?;
        let autogroup = fs::read_to_string(process.join("autogroup")).ok();
        // Only root is sure to get its nice value back.
        let nice_is_so = match low {
            true => nice > own || own == 19,
            false => nice == own || !rustix::process::geteuid().is_root(),
        };
        Some(nice_is_so && autogroup.is_none_or(|it| it.ends_with(" 19\n") == low))
    };
    !processes.is_empty() && processes.iter().all(|process| is_so(process) == Some(true))
}

#[tokio::test]
async fn only_a_child_that_gives_way_is_lowered_and_only_while_others_work() {
    let sandbox = sandbox().await;
    let runner = Runner::start(&sandbox, &PYTHON).unwrap();
    let scratch = async || sandbox.scratch().await.unwrap();
    let (plain, script, shell) = (scratch().await, scratch().await, scratch().await);
    let sleep = |folder: &Path| Script::new("import time\ntime.sleep(100)", folder);
    let giving_way = Context::new(1).giving_way();
    let mut children = tokio::task::JoinSet::new();
    children.spawn(runner.slot_for(&Context::new(1)).await.run(sleep(plain.path())));
    children.spawn(runner.slot_for(&giving_way).await.run(sleep(script.path())));
    let command = Command::bash("sleep 100 | cat", shell.path());
    children.spawn(runner.slot_for(&giving_way).await.run_command(command));

    let other = runner.slot().await;
    let both = |low| are_low(script.path(), low) && are_low(shell.path(), low);
    eventually("both are lowered", || both(true)).await;
    eventually("the run's child is as it was", || are_low(plain.path(), false)).await;
    drop(other);
    eventually("both are raised", || both(false)).await;
}

#[tokio::test]
async fn a_lowered_script_reaches_its_limit_while_others_work() {
    let sandbox = sandbox().await;
    let runner = Runner::start(&sandbox, &PYTHON).unwrap();
    let folder = sandbox.scratch().await.unwrap();
    let limits = Limits::default().time(Duration::from_secs(1));
    let script = Script::new("while True: pass", folder.path()).limits(limits);
    let endless = tokio::spawn(runner.slot_for(&Context::new(1).giving_way()).await.run(script));
    let _other = runner.slot().await;
    assert_eq!(endless.await.unwrap().unwrap().exit, Exit::Limit(Limit::Time));
}
