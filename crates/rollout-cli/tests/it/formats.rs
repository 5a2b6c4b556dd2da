//! Folders that earlier versions wrote must open, whole. The fixtures are never edited.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::Desk;

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy(&from, &to) } else { fs::copy(from, to).map(drop).unwrap() }
    }
}

fn version_1() -> Desk {
    let desk = Desk::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/1"), &desk.path(""));
    desk
}

#[test]
fn run_folders_of_version_1_are_read_and_scored_again() {
    let desk = version_1();
    for (run, data, status, hard) in [
        ("spreadsheet-run", "data", 0, json!([1, 0])),
        ("officeqa-run", "questions.csv", 3, json!([1, 0, null])),
    ] {
        desk.rollout(&format!("rescore {run} --data {data} --out {run}-again")).exits(status);
        let again = format!("{run}-again");
        assert_eq!(desk.column(&again, "hard"), hard);
        // Later versions may add keys, and may word a reason better.
        for (was, now) in desk.rows(run).iter().zip(desk.rows(&again)) {
            let kept = was.as_object().unwrap().iter();
            for (key, value) in kept.filter(|(key, _)| !["fail_reason", "cases"].contains(&&***key))
            {
                assert_eq!(&now[key], value, "{run}: {key}");
            }
        }
        desk.rollout(&format!("report {run} --html {run}.html")).exits(0);
        desk.rollout(&format!("export {run} --format sft --passing-only --out {run}.jsonl"))
            .exits(0);
        assert!(desk.read(&format!("{run}.jsonl")).contains("tool_calls"));
    }
}

#[test]
fn a_release_of_version_1_and_its_output_verify_and_are_judged() {
    let desk = version_1();
    desk.rollout("release verify release").exits(0);
    desk.rollout("release verify release-output").exits(0);
    desk.rollout("release judge release-output --gold private --out judged").exits(0);
    assert_eq!(desk.column("judged", "hard"), json!([1, 0]));
    assert_eq!(desk.json("judged/run.json")["training_prohibited"], true);
}
