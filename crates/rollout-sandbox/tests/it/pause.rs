//! Slow scripts that give way to others.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rollout_core::Context;
use rollout_sandbox::{Command, Exit, Limit, Limits, Runner, Script};
use tokio::task::JoinSet;

use crate::support::{PYTHON, eventually, processes_in, sandbox};

const TWO_LOOPS: &str = "import os\nos.fork()\nwhile True: pass";

/// Whether `folder` has processes, and each is stopped or each is not.
fn are_paused(folder: &Path, paused: bool) -> bool {
    let processes = processes_in(folder);
    let mut statuses = processes.iter().map(|process| fs::read_to_string(process.join("status")));
    !processes.is_empty()
        && statuses.all(|status| status.is_ok_and(|it| it.contains("(stopped)") == paused))
}

/// Takes every slot again and again, as a batch of short scripts does, until dropped.
fn crowd(runner: &Runner) -> JoinSet<()> {
    let take_turns = |runner: Runner| async move {
        loop {
            let _slot = runner.slot().await;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let cores = std::thread::available_parallelism().unwrap().get();
    (0..cores).map(|_| take_turns(runner.clone())).collect()
}

#[tokio::test]
async fn only_a_computing_script_that_gives_way_is_paused_and_only_while_others_fill_the_slots() {
    let sandbox = sandbox().await;
    let runner = Runner::start(&sandbox, &PYTHON).unwrap();
    let scratch = async || sandbox.scratch().await.unwrap();
    let [plain, asleep, shell, script] =
        [scratch().await, scratch().await, scratch().await, scratch().await];
    let giving_way = Context::new(1).giving_way();
    let mut children = JoinSet::new();
    let endless = Script::new("while True: pass", plain.path());
    children.spawn(runner.slot_for(&Context::new(1)).await.run(endless));
    let sleep = Script::new("import time\ntime.sleep(100)", asleep.path());
    children.spawn(runner.slot_for(&giving_way).await.run(sleep));
    let command = Command::bash("while :; do :; done", shell.path());
    children.spawn(runner.slot_for(&giving_way).await.run_command(command));
    children.spawn(runner.slot_for(&giving_way).await.run(Script::new(TWO_LOOPS, script.path())));

    let others = crowd(&runner);
    eventually("the script is paused", || are_paused(script.path(), true)).await;
    for folder in [plain.path(), asleep.path(), shell.path()] {
        assert!(are_paused(folder, false), "{}", folder.display());
    }
    drop(others);
    eventually("the script runs on", || are_paused(script.path(), false)).await;

    let _others = crowd(&runner);
    eventually("the script is paused again", || are_paused(script.path(), true)).await;
    children.shutdown().await;
    eventually("the paused script is killed", || processes_in(script.path()).is_empty()).await;
}

#[tokio::test]
async fn a_pause_is_not_charged_and_ends_although_others_keep_coming() {
    // Once a script has sent a stopping signal itself, being stopped counts as sleep.
    const SOURCE: &str = "import os, signal
signal.signal(signal.SIGTSTP, signal.SIG_IGN)
os.kill(os.getpid(), signal.SIGTSTP)
while True: print(sum(os.times()[:2]), flush=True); sum(range(10**6))";

    let sandbox = sandbox().await;
    let runner = Runner::start(&sandbox, &PYTHON).unwrap();
    let folder = sandbox.scratch().await.unwrap();
    let limits = Limits::default().time(Duration::from_secs(3));
    let script = Script::new(SOURCE, folder.path()).limits(limits);
    let endless = runner.slot_for(&Context::new(1).giving_way()).await.run(script);
    let _others = crowd(&runner);
    let finished = endless.await.unwrap();
    assert_eq!(finished.exit, Exit::Limit(Limit::Time));
    let computed: f64 = finished.stdout.to_string().lines().last().unwrap().parse().unwrap();
    assert!(computed > 2.0, "it had only {computed} s");
    assert!(finished.elapsed > Duration::from_secs(30), "it was not paused for the whole time");
}

#[tokio::test]
async fn a_script_with_a_deadline_of_its_own_is_not_paused() {
    const SOURCE: &str = "import os, signal
signal.signal(signal.SIGCONT, lambda *_: print('paused'))
signal.alarm(600)
while os.times().user < 2: sum(range(10**5))";

    let sandbox = sandbox().await;
    let runner = Runner::start(&sandbox, &PYTHON).unwrap();
    let folder = sandbox.scratch().await.unwrap();
    let slot = runner.slot_for(&Context::new(1).giving_way()).await;
    let _others = crowd(&runner);
    let finished = slot.run(Script::new(SOURCE, folder.path())).await.unwrap();
    assert_eq!((finished.exit, finished.stdout.to_string()), (Exit::Code(0), String::new()));
}
