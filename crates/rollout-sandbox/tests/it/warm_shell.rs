//! The shell's warm `python` beside a cold one, which is what the sandbox alone gives.

use std::time::Duration;

use rollout_sandbox::{Command, Error, Exit, Finished, Limit, Limits};
use rollout_testkit::hosts::lacks;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Bench, PYTHON, eventually, processes_in, succeeded};

/// Only a warm interpreter has pandas before anything imports it.
const REPORT: &str = "import sys; print('warm' if 'pandas' in sys.modules else 'cold')";

fn command(line: &str, folder: &std::path::Path) -> Command {
    Command::bash(line, folder).python(&PYTHON).global("INPUT_PATH", "in").env("REPORT", REPORT)
}

/// What a command printed, without its folder's name and process ids, and how it ended.
async fn outcome(bench: &Bench, line: &str, is_warm: bool) -> (String, Exit) {
    let folder = bench.runner.sandbox().scratch().await.unwrap();
    let command = command(line, folder.path());
    let Finished { stdout, exit, .. } = match is_warm {
        true => bench.runner.slot().await.run_command(command).await.unwrap(),
        false => bench.runner.sandbox().run(command).await.unwrap(),
    };
    let printed = stdout.to_string().replace(folder.path().to_str().unwrap(), "FOLDER");
    let without_id = |line: &str| match line.strip_prefix("bash: line ") {
        Some(rest) => rest.replace(|c: char| c.is_ascii_digit() || c == ' ', ""),
        None => line.to_owned(),
    };
    (printed.lines().map(without_id).collect::<Vec<_>>().join("\n"), exit)
}

async fn assert_alike(lines: &[&str]) {
    let bench = Bench::new().await;
    for line in lines {
        assert_eq!(outcome(&bench, line, true).await, outcome(&bench, line, false).await, "{line}");
    }
}

#[tokio::test]
async fn the_usual_ways_to_call_python_are_warm() {
    let bench = Bench::new().await;
    let line = r#"
        python3 -c "$REPORT"; python -u -B -c "$REPORT" a b; echo "$REPORT" | python3 -
        python3 <<< "$REPORT"; echo "$REPORT" > s.py; python s.py | cat; python3 < s.py 2>&1
        mkdir sub; (cd sub && A=1 timeout 100 python3 -u ../s.py); echo $(python s.py)
        echo 'python s.py' > run.sh; sh run.sh"#;
    let (printed, _) = outcome(&bench, line, true).await;
    assert_eq!(printed, ["warm"; 9].join("\n"));
}

#[tokio::test]
async fn a_child_has_the_usual_signal_settings() {
    let bench = Bench::new().await;
    let line = "trap -p; python3 -c 'from signal import *
print([it.name for it in Signals if getsignal(it) == SIG_IGN])'";
    for is_warm in [false, true] {
        assert_eq!(outcome(&bench, line, is_warm).await.0, "['SIGPIPE', 'SIGXFSZ']");
    }
}

#[tokio::test]
async fn what_a_fork_could_not_copy_starts_cold() {
    let line = r#"
        python3 -O -c "$REPORT"; echo "$REPORT" > s.py; python3 -m s; python3 s.py 3> log
        TZ=UTC-9 python3 s.py; PYTHONHASHSEED=1 python3 s.py; (ulimit -n 400; python3 s.py)
        (trap '' TERM; python3 s.py); python3 s.py <&-
        python3 -c 'import subprocess; subprocess.run(["python3", "s.py"])'
        touch csv.py; python3 s.py; python3 -c "$REPORT""#;
    let (printed, _) = outcome(&Bench::new().await, line, true).await;
    assert_eq!(printed, ["cold"; 11].join("\n"));
}

#[tokio::test]
async fn arguments_folder_and_environment_are_a_cold_pythons() {
    let show = r#"SHOW='import os, sys
print(sys.argv, sys.path, __name__, sorted(globals()), globals().get("__file__"), INPUT_PATH)
print(os.getcwd(), os.umask(0), sorted(os.environ.items()), sys.flags, hash("a"), sys.executable)'
        "#;
    let lines = [
        r#"python3 -c "$SHOW" '' 'a b' é -u $'\xff'"#,
        r#"python3 <<< "$SHOW"; python3 - x <<< "$SHOW""#,
        r#"mkdir a; echo "$SHOW" > a/s.py; python a/s.py 1; cd a; umask 77; python s.py"#,
        r#"unset REPORT; INPUT_PATH=other B=$'1\n\xff' python3 -c "$SHOW""#,
        r#"echo 'value = 1' > mine.py; python3 -c 'import mine; print(mine.value)'; ls"#,
        r#"echo 'print("shadow")' > csv.py; python3 -c 'import csv'"#,
        r#"python3 absent.py 2>&1 | cut -d: -f2-; python3 -c $'print("\xff")'; python3 -c"#,
    ];
    assert_alike(&lines.map(|line| format!("{show}{line}")).each_ref().map(String::as_str)).await;
}

#[tokio::test]
async fn streams_and_pipes_are_a_cold_pythons() {
    assert_alike(&[
        r#"P='import sys; print(1); print(2, file=sys.stderr); print(3)'
           python3 -c "$P"; python3 -u -c "$P"; python3 -c "$P" > a 2> b; cat b a"#,
        r#"printf 'a\r\nb\xff' | python3 -c 'import sys; print(ascii(sys.stdin.read()))'"#,
        r#"python3 -c 'input()'; python3 <<< 'import sys; print(repr(sys.stdin.read()))'"#,
        r#"P='import sys; print([(s.name, s.mode, s.seekable(), s.line_buffering, s.write_through,
           s.encoding, s.errors, type(s.buffer)) for s in (sys.stdin, sys.stdout, sys.stderr)])'
           python3 -c "$P"; python3 -u -c "$P"; touch a; python3 -c "$P" < a >> b; cat b"#,
        r#"python3 -c 'while True: print(1)' | head -1; echo ${PIPESTATUS[@]}"#,
        r#"python3 -c 'print(1)' > /dev/full; echo $?"#,
        r#"seq 3 | python3 -c 'print(input(), input())' | python3 -c 'print(input()[::-1])'"#,
        // The reader must see the end of the pipe while the writer still runs.
        r#"python3 -c 'import os, time
os.close(1)
while not os.path.exists("seen"): time.sleep(0.01)' | (cat; touch seen; echo seen)"#,
        r#"python3 -c 'f = open("a", "w"); f.write("unclosed")'; cat a"#,
        r#"yes | head -1; cat; echo $0"#,
    ])
    .await;
}

#[tokio::test]
async fn errors_statuses_and_signals_are_a_cold_pythons() {
    assert_alike(&[
        "python3 -c 'def f(): 1 / 0\nf()'",
        "python3 <<< 'def f(): 1 / 0\nf()'; python3 -c 'if'; python3 <<< '  x = (1,'",
        r#"for code in 0 3 256 -1 None '"why"'; do python3 -c "exit($code)"; echo $?; done"#,
        "python3 -c 'import os; os._exit(7)'",
        "python3 -c 'import atexit, threading, time
atexit.register(print, 2); threading.Thread(target=lambda: (time.sleep(0.05), print(1))).start()'",
        "python3 -c 'raise KeyboardInterrupt'",
        "python3 -c 'import os; os.kill(os.getpid(), 9)'",
        "python3 -c 'import os; os.kill(os.getpid(), 15)'; echo $?",
        "python3 -c 'import os; os.abort()'",
        "kill $$",
        "python3 -c 'import os; os.kill(0, 15)'; echo survived",
        "python3 -c 'import os, signal, time
signal.signal(10, lambda *_: print(\"once\")); os.system(\"true\"); os.killpg(0, 10); time.sleep(0.1)'",
        // A signal to the process that the shell started reaches the code.
        r#"python3 -c 'import signal, sys, time
signal.signal(15, lambda *_: sys.exit(5)); open("ready", "w"); time.sleep(100)' &
           until [ -e ready ]; do sleep 0.01; done; kill $!; wait $!; echo $?"#,
        "python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))'",
    ])
    .await;
}

#[tokio::test]
async fn a_signal_to_the_client_ends_the_worker() {
    let bench = Bench::new().await;
    for signal in ["TERM", "KILL"] {
        // `cat` ends only once the worker, which holds the pipe, has.
        let line = format!(
            r#"rm -f ready; sh -c 'echo $$ > client; exec python3 -c "$REPORT; sys.stdout.flush()
open(\"ready\", \"w\"); import time; time.sleep(1000)"' | {{
            until [ -e ready ]; do sleep 0.01; done; kill -{signal} $(cat client); cat; }}"#
        );
        let finished = bench.runner.slot().await.run_command(command(&line, bench.path())).await;
        assert!(succeeded(&finished.unwrap(), &line).starts_with("warm\n"));
    }
}

#[tokio::test]
async fn random_numbers_differ_from_call_to_call() {
    let draw = "python3 -c 'import random, numpy; print(random.random(), numpy.random.rand())'";
    let (printed, _) = outcome(&Bench::new().await, &format!("{draw}; {draw}"), true).await;
    let numbers: std::collections::HashSet<_> = printed.split_whitespace().collect();
    assert_eq!(numbers.len(), 4, "{printed}");
}

#[tokio::test]
async fn the_commands_limits_hold_for_its_workers() {
    let bench = Bench::new().await;
    let limits = Limits::default();
    for (code, limits, limit) in [
        ("while True: pass", limits.time(Duration::from_millis(500)), Limit::Time),
        ("import os\nwhile os.fork(): pass\nimport time; time.sleep(99)", limits, Limit::Processes),
    ] {
        let command = command(&format!("python3 -c '{code}'"), bench.path()).limits(limits);
        let finished = bench.runner.slot().await.run_command(command).await.unwrap();
        assert_eq!(finished.exit, Exit::Limit(limit), "{code}");
        assert_eq!(processes_in(bench.path()), Vec::<std::path::PathBuf>::new());
    }
}

#[tokio::test]
async fn a_worker_that_is_killed_from_outside_is_not_the_commands_failure() {
    // Elsewhere the worker has another id outside, or nothing sees who sent a signal.
    if lacks(&["landlock", "listener"]) {
        return;
    }
    let bench = Bench::new().await;
    let line = "python3 -c 'import os, time; os.mkdir(str(os.getpid())); time.sleep(1000)'";
    let kill = async {
        let worker = || std::fs::read_dir(bench.path()).unwrap().flatten().next();
        eventually("it has started", || worker().is_some()).await;
        let id = worker().unwrap().file_name().to_str().unwrap().parse().unwrap();
        kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
    };
    let run = bench.runner.slot().await.run_command(command(line, bench.path()));
    let (finished, ()) = tokio::join!(run, kill);
    assert!(matches!(finished, Err(Error::Interrupted(_))), "{finished:?}");
}
