//! `run`, `score`, `rescore` and `audit` on SpreadsheetBench.

use std::fs;

use rollout_testkit::{Server, test_data};
use serde_json::{Value, json};

use crate::support::{Ran, TestDir, code_reply, json_lines, model, script, task_number};

fn run(server: &Server) -> String {
    format!("run spreadsheet --data data --out run {}", model(server))
}

#[test]
fn bad_input_is_named_and_nothing_is_sent() {
    let (dir, server) = (TestDir::new(), Server::replying([code_reply("")]));
    dir.rollout(&run(&server)).exits(1).says("data").says("No such file");
    dir.spreadsheets(2);
    dir.write("ids.txt", "s1\ns7\n");
    dir.rollout(&format!("{} --ids ids.txt", run(&server))).exits(1).says("ids.txt").says("`s7`");
    dir.rollout(&format!("{} --skill none.md", run(&server))).exits(1).says("none.md");
    dir.rollout(&format!("{} --gold-feedback", run(&server))).exits(1).says("multi");
    dir.rollout(&format!("{} --mode double", run(&server))).exits(2).says("single, multi or react");
    let dataset = dir.read("data/dataset.json");
    dir.write("data/dataset.json", dataset.replace("s1", "s0"));
    dir.rollout(&run(&server)).exits(1).says("dataset.json").says("s0");
    dir.write("data/dataset.json", dataset.replace("}]", "}\n,{oops]"));
    dir.rollout(&run(&server)).exits(1).says("dataset.json").says("line 2");
    assert!(server.count() == 0 && !dir.path("run").exists());
}

#[test]
fn a_corrupt_input_or_gold_is_unscored_and_a_corrupt_output_is_wrong() {
    let dir = TestDir::new();
    dir.spreadsheets(5);
    dir.write("data/spreadsheet/s1/1_s1_input.xlsx", "not a workbook");
    dir.write("data/spreadsheet/s3/1_s3_answer.xlsx", "nor this");
    let server = Server::start(|request| match task_number(request) {
        4 => code_reply("open(OUTPUT_PATH, 'w').write('PK')\n"),
        n => code_reply(&script(n)),
    });
    let ran = dir.rollout(&run(&server)).exits(3).says("1_s1_input.xlsx").says("1_s3_answer.xlsx");
    assert_eq!((dir.column("run", "hard"), server.count()), (json!([1, null, 1, null, 0]), 3));
    assert!(ran.stderr.contains("5/5 done, 2 passed, 2 unscored") && !ran.stderr.contains('\r'));
}

#[test]
fn a_script_that_pries_or_runs_away_fails_only_its_own_task() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let dir = TestDir::new();
    let gold = dir.path("data/spreadsheet/s0/1_s0_answer.xlsx");
    let (journal, input) =
        (dir.path("run/journal.jsonl"), dir.path("data/spreadsheet/s0/1_s0_input.xlsx"));
    let bystander = Server::replying([code_reply("")]);
    // In a mount namespace, what is hidden does not exist.
    let is_landlock = ["landlock", "listener"].map(rollout_testkit::hosts::offers) == [true; 2];
    let hidden = if is_landlock { "PermissionError" } else { "Error: [Errno" };
    let attempts = [
        (format!("open({gold:?}, 'rb').read()"), hidden),
        (format!("open({journal:?}).read()"), hidden),
        (format!("open({input:?}, 'ab').write(b'x')"), hidden),
        ("import os; os.environ['OPENAI_API_KEY']".into(), "KeyError"),
        (
            format!(
                "import socket; socket.create_connection(('127.0.0.1', {}))",
                bystander.address().port()
            ),
            "PermissionError",
        ),
        ("while True: pass".into(), "time limit"),
        ("import time; time.sleep(600)".into(), "time limit"),
        ("while True: print('x' * 9999)".into(), "limit"),
        ("bytearray(1 << 40)".into(), "MemoryError"),
        (
            "import subprocess; [subprocess.Popen(['sleep', '600']) for _ in range(500)]".into(),
            "exec-error",
        ),
    ];
    dir.spreadsheets(attempts.len() as u32 + 1);
    // Each goes on to solve its task, so that it passes unless it is stopped.
    let server = Server::start({
        let attempts = attempts.clone();
        move |request| match task_number(request) {
            0 => code_reply(&script(0)),
            n => code_reply(&format!(
                "{}\n{}",
                attempts[n as usize - 1].0,
                script(n).replace("+ 1", "")
            )),
        }
    });
    let mut command = dir.command(&format!("{} --script-timeout 4", run(&server)));
    Ran::of(command.env("OPENAI_API_KEY", "sk-secret")).exits(0);
    let rows = dir.rows("run");
    assert_eq!((&rows[0]["hard"], bystander.connections()), (&json!(1), 0));
    for (row, (attempt, cause)) in rows[1..].iter().zip(attempts) {
        assert!(
            row["fail_reason"].as_str().unwrap().contains(cause),
            "{attempt}: {}",
            row["fail_reason"]
        );
    }
}

#[test]
fn an_unconfined_run_says_so_for_good() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let (dir, server) = (TestDir::new(), Server::replying([code_reply(&script(0))]));
    dir.spreadsheets(2);
    dir.rollout(&format!("{} --sandbox none --limit 1", run(&server))).exits(0);
    dir.rollout(&run(&server)).exits(0);
    assert_eq!(dir.json("run/summary.json")["marks"], json!(["unconfined"]));
}

fn run_with_no_engine() -> TestDir {
    let dir = TestDir::new();
    dir.spreadsheets(3);
    let server = Server::start(|request| match task_number(request) {
        2 => code_reply(&script(2).replace("sheet['A1'].value * 2 + 0", "'=A1*2'")),
        n => code_reply(&script(n)),
    });
    let mut command = dir.command(&format!("{} --engine libreoffice", run(&server)));
    let ran = Ran::of(command.env("ROLLOUT_SOFFICE", "none")).exits(3);
    assert!(
        ran.stderr.find("libreoffice-calc-nogui").unwrap() < ran.stderr.find("0/3 done").unwrap()
    );
    dir
}

#[test]
fn with_no_engine_only_the_cases_that_need_one_are_unscored() {
    let dir = run_with_no_engine();
    assert_eq!(dir.column("run", "hard"), json!([1, 0, null]));
    assert!(dir.rows("run")[2]["fail_reason"].as_str().unwrap().starts_with("recalc-unavailable"));
    fs::rename(dir.path("data"), dir.path("moved")).unwrap();
    dir.rollout("rescore run --recalc off").exits(1).says("--data");
    dir.rollout("rescore run --recalc off --data moved").exits(0);
    assert_eq!(dir.column("run", "hard"), json!([1, 0, 0]));
}

#[test]
fn rescore_keeps_the_engine_until_it_or_the_protocol_is_changed() {
    let dir = run_with_no_engine();
    for (flags, status) in [
        ("", 3),
        ("--engine builtin", 0),
        ("--protocol official", 3),
        ("--engine builtin", 0),
        ("", 0),
        ("--engine libreoffice", 3),
        ("--protocol corrected", 0),
    ] {
        let mut command = dir.command(&format!("rescore run {flags}"));
        Ran::of(command.env("ROLLOUT_SOFFICE", "none")).exits(status);
    }
    assert_eq!(dir.column("run", "hard"), json!([1, 0, 1]));
}

#[test]
#[ignore = "needs LibreOffice"]
fn rescore_finishes_them_once_there_is_an_engine() {
    let dir = run_with_no_engine();
    dir.rollout("rescore run").exits(0);
    assert_eq!(dir.column("run", "hard"), json!([1, 0, 1]));
}

#[test]
fn outputs_made_elsewhere_are_scored_in_both_layouts() {
    let dir = TestDir::new();
    dir.spreadsheets(4);
    for (layout, name) in [("nested", "sN/1_pred.xlsx"), ("flat", "1_sN_output.xlsx")] {
        let path = |n: &str| format!("{layout}/{}", name.replace('N', n));
        dir.workbook(&path("0"), &[7.0, 0.0]);
        dir.workbook(&path("1"), &[7.0, 8.0]);
        dir.write(&path("2"), "a,b\n7,14\n");
        dir.rollout(&format!(
            "score spreadsheet --data data --predictions {layout} --out {layout}-run"
        ))
        .exits(0);
        let reasons = dir.column(&format!("{layout}-run"), "fail_reason");
        let words: Vec<_> = reasons
            .as_array()
            .unwrap()
            .iter()
            .map(|reason| reason.as_str().unwrap().split(':').next().unwrap())
            .collect();
        assert_eq!(words, ["", "eval-mismatch", "eval-mismatch", "output-not-found"]);
    }
    dir.rollout("score spreadsheet --data data --predictions none --out run").exits(1).says("none");
}

fn ids_with(ran: &Ran, kind: &str) -> Vec<String> {
    let has = |row: &Value| {
        row["findings"].as_array().unwrap().iter().any(|finding| finding["kind"] == kind)
    };
    let mut ids: Vec<_> = json_lines(&ran.stdout)
        .into_iter()
        .filter(has)
        .map(|row| row["id"].as_str().unwrap().to_owned())
        .collect();
    ids.sort();
    ids
}

#[test]
fn an_audit_fails_only_on_damage() {
    let dir = TestDir::new();
    dir.spreadsheets(2);
    dir.workbook("data/spreadsheet/s1/1_s1_input.xlsx", &[7.0, 7.0]);
    assert_eq!(
        ids_with(&dir.rollout("audit spreadsheet --data data --json").exits(0), "input_passes"),
        ["s1"]
    );
    dir.write("data/spreadsheet/s0/1_s0_answer.xlsx", "broken");
    assert!(
        dir.rollout("audit spreadsheet --data data").exits(1).stdout.contains("1_s0_answer.xlsx")
    );
}

#[test]
#[ignore = "needs real data"]
fn the_audit_of_verified_finds_the_known_faults() {
    let dir = TestDir::new();
    let audit = |protocol| {
        let mut command =
            dir.command(&format!("audit spreadsheet --json --protocol {protocol} --data"));
        Ran::of(
            command.arg(test_data().join("spreadsheet/verified")).env("ROLLOUT_SOFFICE", "none"),
        )
        .exits(0)
    };
    assert_eq!(ids_with(&audit("official"), "gold_fails"), ["130-9", "283-32", "45944", "49300"]);
    let corrected = audit("corrected");
    assert!(ids_with(&corrected, "gold_fails").is_empty());
    assert!(ids_with(&corrected, "input_passes").contains(&"73-45".to_owned()));
}
