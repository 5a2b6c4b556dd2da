use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use rollout_sandbox::{Command, Finished, Limits, Python, Runner, Sandbox, Scratch, Script};

pub(crate) static PYTHON: LazyLock<Python> = LazyLock::new(|| Python::find_blocking(None).unwrap());

/// Defines `denied(action)`, which fails the script unless the system refuses the action.
pub(crate) const DENIED: &str = "
import os, sys
def denied(action, *args, **options):
    try:
        action(*args, **options)
    except PermissionError:
        return
    sys.exit(f'allowed: {action} {args}')
";

pub(crate) struct Bench {
    pub(crate) runner: Runner,
    pub(crate) folder: Scratch,
}

impl Bench {
    pub(crate) async fn new() -> Self {
        Self::on(Sandbox::confined().await.unwrap()).await
    }

    /// This kernel at its best, and as the oldest one with Landlock.
    pub(crate) async fn new_and_old() -> [Self; 2] {
        [Self::new().await, Self::on(Sandbox::confined_with_landlock_abi(1).await.unwrap()).await]
    }

    pub(crate) async fn on(sandbox: Sandbox) -> Self {
        let slots = NonZeroUsize::new(4).unwrap();
        let runner = Runner::start_with_slots(&sandbox, &PYTHON, slots).unwrap();
        Self { runner, folder: sandbox.scratch().await.unwrap() }
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn script(&self, source: &str) -> Script {
        Script::new(source, self.path()).global("INPUT_PATH", "in").global("OUTPUT_PATH", "out")
    }

    pub(crate) async fn run(&self, source: &str) -> Finished {
        self.limited(source, Limits::default()).await
    }

    pub(crate) async fn limited(&self, source: &str, limits: Limits) -> Finished {
        self.runner.slot().await.run(self.script(source).limits(limits)).await.unwrap()
    }

    /// What a script that must succeed prints.
    pub(crate) async fn output(&self, source: &str) -> String {
        succeeded(&self.run(source).await, source)
    }

    pub(crate) async fn bash(&self, line: &str) -> Finished {
        let command = Command::bash(line, self.path())
            .global("INPUT_PATH", "in")
            .global("OUTPUT_PATH", "out");
        self.runner.slot().await.run_command(command).await.unwrap()
    }

    /// Scripts and commands confine themselves by different code, so check both.
    pub(crate) async fn passes_both_ways(&self, source: &str) {
        self.output(source).await;
        succeeded(&self.bash("python solution.py").await, source);
    }
}

pub(crate) fn succeeded(finished: &Finished, source: &str) -> String {
    assert!(finished.exit.success(), "{source}\n{finished:#?}");
    finished.stdout.to_string()
}

/// Live processes whose working folder is, or was, beneath `folder`.
pub(crate) fn processes_in(folder: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let prefix = folder.to_str().unwrap();
    all.filter(|process| {
        fs::read_link(process.join("cwd"))
            .is_ok_and(|cwd| cwd.to_string_lossy().starts_with(prefix))
    })
    .collect()
}

pub(crate) async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came about that {what}");
}

/// Starts a daemon in each of the usual ways, then writes `started`.
pub(crate) const DAEMONS: &str = "
import os, subprocess, time
for leave in (os.setsid, os.setpgrp):
    if os.fork() == 0:
        leave()
        if os.fork() == 0:
            time.sleep(100)
        os._exit(0)
    os.wait()
subprocess.Popen(['sleep', '100'], start_new_session=True)
open('started', 'w').close()
";
