//! Signals from outside, and a machine that runs short, are never the agent's failure.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::thread::sleep;
use std::time::Duration;

use rollout_testkit::{Reply, Server};
use rustix::process::{Pid, Signal};
use serde_json::json;

use crate::machine::{signal_all, working_beside};
use crate::support::{Ran, Running, TestDir, code_reply, model, sandbox_flags, script, wait_until};

const ROLLOUT: &str = env!("CARGO_BIN_EXE_rollout");

/// One task, whose right script first does `work`. Also gives the command's arguments.
fn one_task(work: &str) -> (TestDir, Server, Vec<String>) {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    let server = Server::replying([code_reply(&format!("{work}\n{}", script(0)))]);
    let run = "run spreadsheet --data data --protocol skillopt --out run";
    let arguments = arguments(run, &server);
    (dir, server, arguments)
}

fn arguments(run: &str, server: &Server) -> Vec<String> {
    let all = format!("{run} {} {}", model(server), sandbox_flags(run).join(" "));
    all.split_whitespace().map(String::from).collect()
}

const SLOW: &str = "import time\nopen('started', 'w').close()\ntime.sleep(2)";

/// Starts the command through `launcher`, and gives its script's processes once they run.
fn start(dir: &TestDir, launcher: &[&str], arguments: &[String]) -> (Running, Vec<Pid>) {
    let mut command = dir.program("env");
    let run =
        Running::of(command.arg("--default-signal").args(launcher).arg(ROLLOUT).args(arguments));
    let mut scripts = Vec::new();
    wait_until("the script runs", || {
        scripts = working_beside(Pid::from_child(&run.0), "started");
        !scripts.is_empty()
    });
    (run, scripts)
}

#[test]
fn a_signal_that_reaches_the_script_before_the_harness_is_not_scored() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let (dir, server, arguments) = one_task(SLOW);
        let (mut run, scripts) = start(&dir, &[], &arguments);
        signal_all(&scripts, signal);
        sleep(Duration::from_millis(50));
        signal_all(&[Pid::from_child(&run.0)], signal);
        assert_eq!(run.0.wait().unwrap().code(), Some(130), "{signal:?}");
        assert_eq!(dir.column("run", "hard"), json!([null]), "{signal:?}");
        dir.rollout(&arguments.join(" ")).exits(0);
        assert_eq!((dir.column("run", "hard"), server.count()), (json!([1]), 1));
    }
}

#[test]
fn a_script_or_its_child_that_is_killed_from_outside_runs_again() {
    let in_a_child =
        "import subprocess\nsubprocess.run('touch started; exec sleep 2', shell=True, check=True)";
    let after_a_pool = format!("import multiprocessing as m\nm.Pool(1).terminate()\n{SLOW}");
    for (work, signal) in
        [(SLOW, Signal::KILL), (in_a_child, Signal::TERM), (&after_a_pool, Signal::TERM)]
    {
        let (dir, server, arguments) = one_task(work);
        let (mut run, _) = start(&dir, &[], &arguments);
        sleep(Duration::from_millis(200));
        let scripts = working_beside(Pid::from_child(&run.0), "started");
        signal_all(&scripts[scripts.len() - 1..], signal);
        assert!(run.0.wait().unwrap().success());
        assert_eq!((dir.column("run", "hard"), server.count()), (json!([1]), 1), "{work}");
    }
}

#[test]
fn a_shell_command_whose_child_is_killed_from_outside_runs_again_from_the_same_start() {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    let bash = |line: String| Reply::tool_call("bash", json!({"cmd": line}));
    let server = Server::replying([
        bash("echo first >> log".into()),
        bash(format!("echo second >> log; python3 <<EOF\n{SLOW}\n{}EOF\ncat log", script(0))),
        Reply::text("Done."),
    ]);
    let run = "run spreadsheet --data data --protocol skillopt --mode react --out run";
    let (mut run, shell) = start(&dir, &[], &arguments(run, &server));
    signal_all(&shell[shell.len() - 1..], Signal::TERM);
    assert!(run.0.wait().unwrap().success());
    assert_eq!(server.requests()[2].tool_results()[1], "first\nsecond");
    assert_eq!(dir.column("run", "hard"), json!([1]));
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let (dir, _server, arguments) = one_task(SLOW);
    let (mut run, _) = start(&dir, &["nohup"], &arguments);
    signal_all(&[Pid::from_child(&run.0)], Signal::HUP);
    assert!(run.0.wait().unwrap().success());
}

#[test]
#[ignore = "needs root or user namespaces, to mount a small disk"]
fn a_full_temporary_folder_stops_the_run_and_a_resume_passes() {
    // As openpyxl does, they give the room back as they fail.
    let at_once =
        "import tempfile\nwith tempfile.TemporaryFile() as file: file.write(bytes(60 << 20))";
    let in_silence = "import sys, tempfile, time
try:
    with tempfile.TemporaryFile() as file:
        for _ in range(600): file.write(bytes(100 << 10)); time.sleep(0.005)
except OSError: sys.exit(0)";
    for work in [at_once, in_silence] {
        let (dir, server, arguments) = one_task(work);
        let shell = r#"mkdir tmp; mount -t tmpfs -o size=48m none tmp; TMPDIR=$PWD/tmp exec "$@""#;
        let mut command = dir.program("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", shell, "sh", ROLLOUT]);
        Ran::of(command.args(&arguments)).exits(1).says("No space left").says("TMPDIR");
        assert_eq!(dir.column("run", "hard"), json!([null]));
        dir.rollout(&arguments.join(" ")).exits(0);
        assert_eq!((dir.column("run", "hard"), server.count()), (json!([1]), 1));
    }
}

#[test]
fn a_limit_of_the_users_own_on_file_size_is_not_the_scripts_failure() {
    let (dir, _server, arguments) = one_task("open('large', 'wb').write(bytes(20 << 20))");
    let mut command = dir.program("sh");
    command.args(["-c", r#"ulimit -f 10000; exec "$@""#, "sh", ROLLOUT]).args(&arguments);
    Ran::of(&mut command).exits(3).says("ulimit -f");
    dir.rollout(&arguments.join(" ")).exits(0);
    assert_eq!(dir.column("run", "hard"), json!([1]));
}

#[test]
#[ignore = "needs LibreOffice, and root to run as a user who has no other process"]
fn heavy_libreoffice_near_the_limit_on_threads_gives_no_zero() {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    // LibreOffice reads a sheet of some size on further threads.
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_column(0, 0, (7..3000).map(f64::from)).unwrap();
    sheet.write_formula(0, 1, rust_xlsxwriter::Formula::new("=A1*0").set_result("")).unwrap();
    dir.write("made/s0/1_pred.xlsx", workbook.save_to_buffer().unwrap());
    fs::copy(ROLLOUT, dir.path("rollout")).unwrap();
    fs::set_permissions(dir.path(""), PermissionsExt::from_mode(0o777)).unwrap();

    // The command and an engine need about 15 threads together.
    let mut verdicts = Vec::new();
    for limit in (12..18).chain([500]) {
        let user = 3_000_000 + 1000 * (std::process::id() % 1000) + limit;
        let line = format!(
            "--nproc={limit} setpriv --reuid={user} --regid={user} --clear-groups ./rollout score \
             spreadsheet --data data --predictions made --protocol official --out run{limit}"
        );
        Ran::of(dir.program("prlimit").args(line.split(' ')).env("TOKIO_WORKER_THREADS", "2"));
        // With the fewest threads, the command itself cannot start.
        if dir.path(format!("run{limit}/results.jsonl")).exists() {
            let row = dir.rows(&format!("run{limit}")).remove(0);
            assert_ne!(row["hard"], 0, "with {limit} threads: {}", row["fail_reason"]);
            verdicts.push(row["hard"].clone());
        }
    }
    assert!(verdicts.contains(&json!(null)) && verdicts.last() == Some(&json!(1)), "{verdicts:?}");
}
