use std::fs;
use std::num::NonZeroUsize;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rollout_core::Context;
use rollout_sandbox::{Error, Python, Runner, Script};

use crate::support::{Bench, PYTHON, sandbox, succeeded};

/// Makes `folder` a virtual environment with no packages; gives its interpreter and package folder.
pub(crate) fn empty_venv(folder: &Path) -> (PathBuf, PathBuf) {
    let mut venv = std::process::Command::new(PYTHON.executable());
    assert!(venv.args(["-m", "venv", "--without-pip"]).arg(folder).status().unwrap().success());
    let version = fs::read_dir(folder.join("lib")).unwrap().next().unwrap().unwrap();
    (folder.join("bin/python"), version.path().join("site-packages"))
}

/// An interpreter whose NumPy, openpyxl and pandas have these sources.
async fn python_with(folder: &Path, sources: [&str; 3]) -> Python {
    let (executable, packages) = empty_venv(folder);
    for (name, source) in ["numpy", "openpyxl", "pandas"].into_iter().zip(sources) {
        fs::create_dir(packages.join(name)).unwrap();
        fs::create_dir(packages.join(format!("{name}-9.9.dist-info"))).unwrap();
        fs::write(packages.join(name).join("__init__.py"), source).unwrap();
    }
    Python::find(Some(&executable)).await.unwrap()
}

#[tokio::test]
async fn an_unsuitable_python_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let (empty, _) = empty_venv(folder.path());
    for (path, cause) in [
        (folder.path(), "lacks numpy"),
        (empty.as_path(), "lacks numpy, openpyxl, pandas"),
        (Path::new("/absent/python"), "No such file"),
        (Path::new("/bin/true"), "does not answer as Python"),
    ] {
        let error = Python::find(Some(path)).await.unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(path.to_str().unwrap()), "{error}");
    }
}

#[tokio::test]
async fn a_broken_installation_is_not_an_outage() {
    let folder = tempfile::tempdir().unwrap();
    let python = python_with(folder.path(), ["raise ImportError('bad build')"; 3]).await;
    let runner = Runner::start(&sandbox().await, &python).unwrap();
    let error = runner.ready().await.unwrap_err();
    assert!(matches!(&error, Error::Python(why) if why.contains("bad build")), "{error}");
}

#[tokio::test]
async fn a_script_that_waits_for_pandas_to_load_holds_up_no_other() {
    let (bench, other, folder) =
        (Bench::new().await, Bench::new().await, tempfile::tempdir().unwrap());
    let go = folder.path().join("lib/go");
    let slow_import =
        format!("import os, time\nwhile not os.path.exists({go:?}): time.sleep(0.01)");
    let python = python_with(folder.path(), ["", "", &slow_import]).await;
    let runner =
        Runner::start_with_slots(bench.runner.sandbox(), &python, NonZeroUsize::MIN).unwrap();

    let slot = runner.slot_for(&Context::new(1)).await;
    let waiting = tokio::spawn(slot.run(bench.script("import pandas")));
    let finished = runner.slot_for(&Context::new(1)).await.run(other.script("")).await.unwrap();
    assert!(finished.exit.success() && !waiting.is_finished());
    fs::write(go, "").unwrap();
    succeeded(&waiting.await.unwrap().unwrap(), "import pandas");
}

#[tokio::test]
async fn a_project_with_its_own_environment_and_a_shim_stays_hidden() {
    let Some(bench) = Bench::confined().await.into_iter().next() else { return };
    let project = tempfile::tempdir().unwrap();
    let (executable, packages) = empty_venv(project.path());
    // The packages come from elsewhere, and the project is an editable install.
    let source = "import openpyxl, pandas
for package in (openpyxl, pandas): print(package.__path__[0] + '/..')";
    let elsewhere = bench.output(source).await;
    let listed = format!("{elsewhere}{}\n", project.path().display());
    fs::write(packages.join("editable.pth"), listed).unwrap();
    let (gold, shim) = (project.path().join("gold"), project.path().join("shim"));
    fs::write(&gold, "gold").unwrap();
    fs::write(&shim, format!("#!/bin/sh\nexec {executable:?} \"$@\"\n")).unwrap();
    fs::set_permissions(&shim, PermissionsExt::from_mode(0o755)).unwrap();

    // Another test's fork can hold the shim open for writing for a moment.
    let python = (0..20).find_map(|_| Python::find_blocking(Some(&shim)).ok()).unwrap();
    assert_eq!(python.executable(), executable);
    assert_eq!(python.versions(), PYTHON.versions());
    let runner = Runner::start(bench.runner.sandbox(), &python).unwrap();
    runner.check_hidden(&gold).unwrap();
    let prelude = bench.prelude();
    let source = format!("{prelude}denied(open, {gold:?})\nimport openpyxl.utils.inference, wave");
    let finished = runner.slot().await.run(Script::new(&source, bench.path())).await.unwrap();
    succeeded(&finished, &source);
}
