//! `rollout show` and `rollout table` at the command line.

use std::process::Stdio;

use rollout_testkit::{Reply, Server};

use crate::support::{Ran, TestDir, answer_reply, code_reply, model, task_number};

#[test]
fn a_crash_is_shown_with_its_traceback_and_no_control_sequence() {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    let server =
        Server::start(|_| code_reply("def fail():\n    raise KeyError('\u{1b}[2J')\nfail()\n"));
    dir.rollout(&format!("run spreadsheet --data data {} --out run", model(&server))).exits(0);
    let text = dir.rollout("show run s0").exits(0).stdout;
    for wanted in
        ["== Script: code.py", r"raise KeyError('\u{1b}[2J')", "in fail", "== s0, sample 0: failed"]
    {
        assert!(text.contains(wanted) && !text.contains('\u{1b}'), "no {wanted} in {text}");
    }
    dir.rollout("show run s1").exits(1).says("run: has no task `s1`");
    dir.rollout("show run s0 --sample 1").exits(1).says("has no sample 1");
    dir.rollout("show data").exits(1).says("not a run folder");
}

#[test]
fn a_reader_that_has_gone_is_no_error_and_csv_has_its_notes_beside_it() {
    let dir = TestDir::new();
    dir.questions(2);
    let server = Server::start(|request| match task_number(request) {
        0 => answer_reply(0),
        _ => Reply::text("<answer>7</answer>"),
    });
    let run = format!("run officeqa --data questions.csv --docs docs {}", model(&server));
    dir.rollout(&format!("{run} --out all")).exits(0);
    dir.rollout(&format!("{run} --limit 1 --out one")).exits(0);
    for command in ["show all", "show all q1", "table all one", "table all --html /dev/stdout"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(dir.command(command).stdout(Stdio::from(writer))).exits(0);
        assert_eq!(ran.stderr, "", "{command}");
    }
    assert!(
        dir.rollout("show all q1").stdout.contains("== Answer\n    7\n\n== Expected\n    101\n")
    );

    let csv = dir
        .rollout("table all one --format csv")
        .exits(0)
        .says("one has other tasks than the first run");
    assert_eq!(csv.stdout.lines().count(), 3);
    dir.rollout("table all --format xml").exits(2).says("text, md, csv, latex or json");
    dir.rollout("rescore all --tolerance 0.1 --out loose").exits(0);
    dir.rollout("table all loose --html page.html").exits(1).says("their protocols differ");
    assert!(!dir.path("page.html").exists());
}
