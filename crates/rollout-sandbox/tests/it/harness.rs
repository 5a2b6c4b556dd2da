//! Tests that need the harness in a process of its own: each starts this program again.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use rollout_sandbox::Python;

use crate::python::empty_venv;
use crate::support::{Bench, DAEMONS, assert_passed, eventually, processes_in, sandbox};

const INNER: &str = "ROLLOUT_TEST_INNER";

fn again(test: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--include-ignored", "--nocapture", &format!("harness::{test}")]);
    command.env(INNER, "1").stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[tokio::test]
async fn a_key_reaches_no_child() {
    if env::var_os(INNER).is_none() {
        let mut command = again("a_key_reaches_no_child");
        return assert_passed(&command.env("OPENAI_API_KEY", "sk-made-up").output().unwrap());
    }
    // As a careless library would leave it, open across `exec`.
    let _inherited = rustix::io::dup(tempfile::tempfile().unwrap()).unwrap();
    let source = "
import os
assert 'sk-made-up' not in str(os.environ)
for fd in range(3, 1024):
    assert not os.path.lexists(f'/proc/self/fd/{fd}'), fd";
    Bench::new().await.passes_both_ways(source).await;
    let unconfined = Bench::unconfined().await;
    unconfined.passes_both_ways(source).await;
    let warm =
        unconfined.output("import os\nprint(open(f'/proc/{os.getppid()}/environ').read())").await;
    assert!(warm.contains("PYTHONHASHSEED") && !warm.contains("sk-made-up"), "{warm}");
}

#[tokio::test]
async fn a_killed_harness_leaves_no_process_and_its_folders_are_swept() {
    if env::var_os(INNER).is_some() {
        let (script, shell) = (Bench::new().await, Bench::new().await);
        let source = format!("{DAEMONS}os.mkdir('locked', 0)\ntime.sleep(100)");
        shell.folder.write("solution.py", source.as_str()).await.unwrap();
        tokio::join!(script.run(&source), shell.bash("python solution.py; sleep 100"));
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let mut command = again("a_killed_harness_leaves_no_process_and_its_folders_are_swept");
    let mut harness = command.env("TMPDIR", temporary.path()).spawn().unwrap();
    let list = |path: &Path| fs::read_dir(path).into_iter().flatten().flatten().map(|e| e.path());
    let started = || {
        let folders = list(temporary.path()).flat_map(|root| list(&root));
        folders.filter(|folder| folder.join("locked").exists()).count()
    };
    eventually("both started", || started() == 2).await;
    let sweep = || again("starts_and_stops").env("TMPDIR", temporary.path()).output().unwrap();
    assert_passed(&sweep());
    assert_eq!(started(), 2, "a live harness keeps its folders");
    assert!(processes_in(temporary.path()).len() >= 10);

    harness.kill().unwrap();
    harness.wait().unwrap();
    eventually("all were killed", || processes_in(temporary.path()).is_empty()).await;
    assert_passed(&sweep());
    assert_eq!(list(temporary.path()).count(), 0);
}

#[tokio::test]
async fn starts_and_stops() {
    let _sandbox = sandbox().await;
    let python = Python::find(None).await.unwrap();
    assert!(python.versions().contains("openpyxl 3."));
}

#[test]
#[ignore = "needs a package index"]
fn a_killed_build_is_finished_by_concurrent_ones() {
    let (base, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    empty_venv(base.path());
    let start = || {
        let mut command = again("starts_and_stops");
        let path = format!("{}/bin:/usr/bin:/bin", base.path().display());
        command.env("PATH", path).env("XDG_CACHE_HOME", cache.path()).spawn().unwrap()
    };
    let built = || {
        let entries = fs::read_dir(cache.path().join("rollout")).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect::<Vec<_>>()
    };
    let mut first = start();
    while built().is_empty() && first.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    first.kill().unwrap();
    first.wait().unwrap();
    for build in [start(), start()] {
        assert_passed(&build.wait_with_output().unwrap());
    }
    assert_eq!(built().len(), 1);
}

/// Root and other users meet different rules for process counts and file modes.
#[test]
#[ignore = "needs root, /usr/bin/python3 and a package index"]
fn the_suite_passes_as_an_ordinary_user() {
    const NOBODY: u32 = 65534;
    assert!(rustix::process::geteuid().is_root(), "run this test as root");
    let home = tempfile::tempdir().unwrap();
    let copy = home.path().join("tests");
    assert!(
        Command::new("cp").arg(env::current_exe().unwrap()).arg(&copy).status().unwrap().success()
    );
    fs::set_permissions(&copy, PermissionsExt::from_mode(0o755)).unwrap();
    std::os::unix::fs::chown(home.path(), Some(NOBODY), Some(NOBODY)).unwrap();
    let mut command = Command::new(&copy);
    command.uid(NOBODY).gid(NOBODY).current_dir(home.path()).env("PATH", "/usr/bin:/bin");
    command.env("HOME", home.path()).env_remove("XDG_CACHE_HOME").env_remove("TMPDIR");
    assert_passed(&command.output().unwrap());
}
