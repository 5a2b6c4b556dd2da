//! No later command changes a run's results in silence.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rollout_testkit::{Reply, Server};
use serde_json::json;

use crate::support::{TestDir, code_reply, model, script, task_number};

/// Each answer is 1 too high, and costs a dollar.
fn nearly_right(questions: u32) -> (TestDir, Server, String) {
    let dir = TestDir::new();
    dir.questions(questions);
    let server = Server::start(|request| {
        Reply::text(format!("<answer>{}</answer>", 101 + task_number(request))).with_usage(1000, 0)
    });
    let url = server.base_url();
    let profile = format!("[profiles.p]\nmodel = 'openai/m'\nbase_url = '{url}'\n");
    dir.write("rollout.toml", profile + "prices = { input = 1000.0, output = 0.0 }");
    (dir, server, "run officeqa --data questions.csv --docs docs --profile p --out run".into())
}

#[test]
fn a_resume_with_another_tolerance_is_refused_by_name() {
    let (dir, server, run) = nearly_right(2);
    dir.rollout(&format!("{run} --tolerance 0.05")).exits(0);
    dir.rollout(&run).exits(1).says("tolerance was 0.05, and is now 0");
    assert_eq!(dir.column("run", "hard"), json!([1, 1]));

    dir.rollout("rescore run --tolerance 0.001").exits(0);
    dir.rollout(&run).exits(1).says("tolerance was");
    for (tolerance, hard) in [(0.001, 0), (0.05, 1)] {
        dir.rollout(&format!("{run} --tolerance {tolerance}")).exits(0);
        assert_eq!((dir.column("run", "hard"), server.count()), (json!([hard, hard]), 2));
    }
}

#[test]
fn a_narrower_choice_warns_and_keeps_the_cost_whole() {
    let (dir, server, run) = nearly_right(3);
    dir.write("ids.txt", "q1");
    let whole = dir.rollout(&format!("{run} --samples 2")).exits(0);
    assert!(!whole.stderr.contains("leaves"));
    for (flags, left_out) in [("--samples 2 --ids ids.txt", 4), ("--samples 1", 3)] {
        dir.rollout(&format!("{run} {flags}"))
            .exits(0)
            .says(&format!("leaves {left_out} earlier episodes out"))
            .says("run again with the earlier ids");
        assert_eq!(dir.rows("run").len(), 6 - left_out);
        assert_eq!(dir.json("run/summary.json")["cost_usd"], 6.0);
        assert!(dir.rollout("report run").exits(0).stdout.contains("$6"));
    }
    dir.rollout(&format!("{run} --samples 2")).exits(0);
    assert_eq!((dir.rows("run").len(), server.count()), (6, 6));
}

fn spreadsheet_run(tasks: u32) -> (TestDir, Server, String) {
    let dir = TestDir::new();
    dir.spreadsheets(tasks);
    let server = Server::start(|request| code_reply(&script(task_number(request))));
    let run = format!("run spreadsheet --data data --protocol skillopt {}", model(&server));
    (dir, server, run)
}

#[test]
fn rescoring_by_the_same_rules_does_not_vouch_for_a_lost_output() {
    let (dir, server, run) = spreadsheet_run(2);
    dir.rollout(&format!("{run} --out run")).exits(0);
    fs::remove_file(dir.path("run/predictions/s0/1_pred.xlsx")).unwrap();
    for (flags, folder) in [("--out copy", "copy"), ("", "run")] {
        dir.rollout(&format!("rescore run {flags}")).exits(3).says("1_pred.xlsx is missing");
        assert_eq!(dir.column(folder, "hard"), json!([null, 0]));
    }
    dir.rollout(&format!("{run} --out run")).exits(0);
    assert_eq!((dir.column("run", "hard"), server.count()), (json!([1, 0]), 2));
}

#[test]
fn a_resume_under_another_python_is_marked_and_both_are_recorded() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let (dir, _server, run) = spreadsheet_run(2);
    for (flags, out) in [("--limit 1", "run"), ("--shard 0/2", "s0")] {
        dir.rollout(&format!("{run} {flags} --out {out}")).exits(0);
    }
    assert_eq!(dir.json("run/summary.json")["marks"], json!([]));

    // The same interpreter, but it names another version of pandas.
    let python = rollout_sandbox::Python::find_blocking(None).unwrap();
    let (real, older) = (python.executable().display(), r#""pandas": "0.1""#);
    dir.write(
        "python",
        format!("#!/bin/sh\n'{real}' \"$@\" | sed 's/\"pandas\": \"[^\"]*\"/{older}/'"),
    );
    fs::set_permissions(dir.path("python"), PermissionsExt::from_mode(0o755)).unwrap();
    let other = format!("{run} --python ./python");
    dir.rollout(&format!("{other} --out run")).exits(0).says("pandas 0.1").says("mixed-versions");
    dir.rollout(&format!("{other} --shard 1/2 --out s1")).exits(0);
    dir.rollout("merge s0 s1 --out merged").exits(0);
    dir.rollout(&format!("{run} --out run")).exits(0);
    for folder in ["run", "merged"] {
        assert_eq!(dir.json(&format!("{folder}/summary.json"))["marks"], json!(["mixed-versions"]));
        let versions = &dir.json(&format!("{folder}/run.json"))["settings"]["versions"]["python"];
        assert!(versions[0].as_str().unwrap().ends_with("pandas 0.1"), "{versions}");
        assert_eq!(versions[1], python.versions());
    }
}

#[test]
fn an_empty_instruction_is_a_broken_task() {
    let (dir, server, run) = spreadsheet_run(3);
    let tasks = dir.read("data/dataset.json").replace("\"Put A1 times #0# in B1.\"", "NaN");
    dir.write("data/dataset.json", tasks.replace("Put A1 times #1# in B1.", " "));
    dir.rollout(&format!("{run} --out run")).exits(3).says("instruction is empty");
    assert_eq!((dir.column("run", "hard"), server.count()), (json!([null, null, 1]), 1));
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let (dir, _server, run) = nearly_right(1);
    dir.rollout(&run).exits(0);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut export = dir.command("export run --format sft --out /dev/stdout");
    assert_eq!(crate::support::Ran::of(export.stdout(writer)).exits(0).stderr, "");
}
