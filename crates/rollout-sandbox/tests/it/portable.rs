//! The runner of `--sandbox none` on a Unix other than Linux, forced here.

use std::time::Duration;

use rollout_sandbox::{Command, Exit, Limit, Limits, Sandbox};

use crate::support::{Bench, eventually, processes_in};

async fn bench() -> Bench {
    Bench::on(Sandbox::portable().await.unwrap()).await
}

/// Leaves a process in the script's group and one in a group of its own. `ps` finds the second.
const CHILDREN: &str = "
import os, shutil, subprocess, time
subprocess.Popen(['sleep', '100'])
if shutil.which('ps'):
    subprocess.Popen(['sleep', '100'], preexec_fn=os.setpgrp)
";

#[tokio::test]
async fn a_script_runs_with_its_globals_and_none_of_our_environment() {
    let bench = bench().await;
    let source = "import os, sys
OUTPUT_PATH = 'mine'
open(OUTPUT_PATH, 'w').write(INPUT_PATH)
print(sys.argv, os.environ['HOME'] == os.getcwd(), 'CARGO' in os.environ)
1 / 0";
    let finished = bench.run(source).await;
    assert_eq!(finished.stdout.to_string(), "['solution.py'] True False\n");
    assert!(finished.stderr.to_string().ends_with("ZeroDivisionError: division by zero\n"));
    assert_eq!(finished.exit, Exit::Code(1));
    assert_eq!(bench.folder.read("out", 10).await.unwrap(), b"in");
    assert_eq!(bench.bash("echo a; echo b >&2").await.stdout.to_string(), "a\nb\n");
    assert!(!bench.runner.sandbox().is_confined());
}

#[tokio::test]
async fn the_limits_hold() {
    let (bench, usual) = (bench().await, Limits::default());
    for (line, limits, limit) in [
        ("sleep 100 | cat", usual.time(Duration::from_millis(200)), Limit::Time),
        ("yes", usual.output_total(1 << 20), Limit::Output),
        ("exec head -c 2000000 /dev/zero > big", usual.file_size(1 << 20), Limit::Disk),
        ("head -c 2000000 /dev/zero > big; sleep 100", usual.folder_size(1 << 20), Limit::Disk),
    ] {
        let command = Command::bash(line, bench.path()).limits(limits);
        let finished = bench.runner.sandbox().run(command).await.unwrap();
        assert_eq!(finished.exit, Exit::Limit(limit), "{line}");
    }
    let finished = bench.limited("while True: pass", usual.time(Duration::from_millis(300))).await;
    assert_eq!(finished.exit, Exit::Limit(Limit::Time));
    let finished = bench.limited("print('first', '-' * 999, 'last')", usual.output_kept(10)).await;
    assert_eq!(finished.stdout.to_string(), "first\n[... 1001 bytes left out ...]\nlast\n");
}

#[tokio::test]
async fn what_a_script_started_ends_with_it_or_when_it_is_dropped() {
    let bench = bench().await;
    bench.output(CHILDREN).await;
    eventually("all were killed", || processes_in(bench.path()).is_empty()).await;

    let source = format!(
        "{CHILDREN}    subprocess.Popen(['sleep', '100'], start_new_session=True)
open('started', 'w').close()
time.sleep(100)"
    );
    tokio::select! {
        finished = bench.run(&source) => panic!("{finished:?}"),
        () = eventually("it started", || bench.path().join("started").exists()) => {}
    }
    eventually("all were killed", || processes_in(bench.path()).is_empty()).await;
}
