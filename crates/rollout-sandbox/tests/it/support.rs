use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use rollout_sandbox::{Command, Finished, Limits, Python, Runner, Sandbox, Scratch, Script};
use rollout_testkit::hosts;
use tokio::sync::OnceCell;

pub(crate) static PYTHON: LazyLock<Python> = LazyLock::new(|| Python::find_blocking(None).unwrap());

/// Defines `denied(action)`, which fails the script unless the system refuses the action.
const DENIED: &str = "
import errno, os, sys
def denied(action, *args, **options):
    try:
        action(*args, **options)
    except PermissionError:
        return
    except OSError as error:
        if NAMESPACES and error.errno in (errno.ENOENT, errno.EROFS, errno.ESRCH):
            return
        raise
    sys.exit(f'allowed: {action} {args}')
";

/// The sandbox of most tests. Where nothing can confine, their scripts run unconfined.
pub(crate) async fn sandbox() -> Sandbox {
    if hosts::can_confine() { Sandbox::confined().await } else { Sandbox::unconfined().await }
        .unwrap()
}

/// How it confines, as a run records it.
pub(crate) fn method(sandbox: &Sandbox) -> String {
    sandbox.settings().notes["sandbox"].as_str().unwrap().into()
}

/// Checks a run of this test program.
pub(crate) fn assert_passed(output: &std::process::Output) {
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !said.contains("running 0 tests"), "{said}");
}

pub(crate) struct Bench {
    pub(crate) runner: Runner,
    pub(crate) folder: Scratch,
}

impl Bench {
    pub(crate) async fn new() -> Self {
        static SHARED: OnceCell<Runner> = OnceCell::const_new();
        Self::sharing(&SHARED, sandbox()).await
    }

    pub(crate) async fn unconfined() -> Self {
        static SHARED: OnceCell<Runner> = OnceCell::const_new();
        Self::sharing(&SHARED, async { Sandbox::unconfined().await.unwrap() }).await
    }

    /// This kernel at its best and, where Landlock is all there is, as the oldest one with that.
    /// With no confinement there is none, and the test is said to be skipped.
    pub(crate) async fn confined() -> Vec<Self> {
        static OLD: OnceCell<Runner> = OnceCell::const_new();
        if hosts::lacks_confinement() {
            return Vec::new();
        }
        let mut all = vec![Self::new().await];
        if !all[0].has_namespaces() {
            let old = async { Sandbox::confined_with_landlock_abi(1).await.unwrap() };
            all.push(Self::sharing(&OLD, old).await);
        }
        all
    }

    /// Starting Python takes longer than most tests, so they share one.
    async fn sharing(shared: &OnceCell<Runner>, sandbox: impl Future<Output = Sandbox>) -> Self {
        let start = async || Self::on(sandbox.await).await.runner;
        let runner = shared.get_or_init(start).await.clone();
        Self { folder: runner.sandbox().scratch().await.unwrap(), runner }
    }

    pub(crate) async fn on(sandbox: Sandbox) -> Self {
        let slots = NonZeroUsize::new(32).unwrap();
        let runner = Runner::start_with_slots(&sandbox, &PYTHON, slots).unwrap();
        Self { runner, folder: sandbox.scratch().await.unwrap() }
    }

    pub(crate) fn has_namespaces(&self) -> bool {
        method(self.runner.sandbox()).contains("namespaces")
    }

    /// Defines `denied`, and the flags `NAMESPACES` and `LISTENER`.
    pub(crate) fn prelude(&self) -> String {
        let [namespaces, listener] =
            [self.has_namespaces(), hosts::offers("listener")].map(u8::from);
        format!("NAMESPACES, LISTENER = {namespaces}, {listener}{DENIED}")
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
