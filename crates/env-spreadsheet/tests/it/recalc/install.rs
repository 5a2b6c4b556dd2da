//! Finding the engine, and doing without it.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use env_spreadsheet::{LibreOffice, RecalcError};
use rollout_core::FaultKind;
use rollout_sandbox::Sandbox;
use tempfile::TempDir;

use super::{Rig, column_of};

/// A `soffice` that runs this shell script.
pub(super) fn launcher(script: &str) -> (TempDir, LibreOffice) {
    let folder = tempfile::tempdir().unwrap();
    let (draft, path) = (folder.path().join("draft"), folder.path().join("soffice"));
    fs::write(&draft, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
    // A file that this process wrote could still be open in another test's child, and so busy.
    assert!(Command::new("cp").args([&draft, &path]).status().unwrap().success());
    let office = LibreOffice::at(folder.path()).unwrap();
    (folder, office)
}

fn assert_unavailable(error: &RecalcError, cause: &str) {
    let fault = error.fault().unwrap();
    assert_eq!((fault.kind(), fault.reason()), (FaultKind::Task, "recalc-unavailable"));
    let message = fault.to_string();
    assert!(message.contains(cause), "{message}");
    assert!(message.contains("apt-get install --no-install-recommends libreoffice-calc-nogui"));
}

#[test]
fn a_missing_engine_comes_with_the_install_command() {
    let empty = tempfile::tempdir().unwrap();
    assert_unavailable(&LibreOffice::at(empty.path()).unwrap_err(), "is no program");
}

#[test]
fn the_variable_comes_before_the_search_path_and_is_never_passed_over() {
    const EXPECTED: &str = "ROLLOUT_TEST_EXPECTED_ENGINE";
    if let Ok(expected) = env::var(EXPECTED) {
        return match LibreOffice::find() {
            Ok(office) => assert_eq!(office.program().to_str(), Some(&*expected)),
            Err(error) => assert_unavailable(&error, &expected),
        };
    }
    let ((on_path, first), (named, second)) = (launcher(""), launcher(""));
    let [first, second] = [&first, &second].map(|office| office.program().to_str().unwrap());
    for (variable, expected) in [
        ("", first),
        ("soffice", first),
        (second, second),
        (named.path().to_str().unwrap(), second),
        ("/no/soffice", "ROLLOUT_SOFFICE names /no/soffice"),
    ] {
        let output = Command::new(env::current_exe().unwrap())
            .arg("the_variable_comes_before_the_search_path")
            .env("PATH", on_path.path())
            .envs([("ROLLOUT_SOFFICE", variable), (EXPECTED, expected)])
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(said.contains("ok. 1 passed"), "{variable}: {said}");
    }
}

#[tokio::test]
async fn a_broken_engine_is_unavailable_but_a_killed_one_is_transient() {
    let attempt = async |script| {
        let (_folder, office) = launcher(script);
        let rig = Rig::with(Sandbox::unconfined().await.unwrap(), office).await;
        rig.recalculator.recalculate(column_of(&["=1"])).await.unwrap_err()
    };
    assert_unavailable(&attempt("echo no libsclo.so >&2; exit 127").await, "no libsclo.so");
    assert_unavailable(&attempt("exit 0").await, "exited with status 0");
    assert_eq!(attempt("kill -KILL $$").await.fault().unwrap().kind(), FaultKind::Transient);
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_users_own_launcher_script_works() {
    let real = LibreOffice::find().unwrap().program().with_file_name("soffice");
    let (_folder, office) = launcher(&format!(r#"exec '{}' "$@""#, real.display()));
    Rig::with(Sandbox::confined().await.unwrap(), office).await.assert_works().await;
}
