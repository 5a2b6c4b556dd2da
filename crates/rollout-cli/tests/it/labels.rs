//! What a run records beside its identity: its label, its dates, its skill's name and durations.

use std::time::Duration;

use rollout_testkit::Server;
use serde_json::{Value, json};

use crate::support::{TestDir, answer_reply, model, task_number};

fn set_up() -> (TestDir, Server, String) {
    let (dir, server) = (TestDir::new(), Server::start(|it| answer_reply(task_number(it))));
    dir.questions(3);
    let command = format!("run officeqa --data questions.csv --docs docs {}", model(&server));
    (dir, server, command)
}

fn info(dir: &TestDir, run: &str, key: &str) -> Value {
    dir.json(&format!("{run}/run.json"))[key].clone()
}

#[test]
fn a_label_is_kept_changed_and_removed_without_a_request() {
    let (dir, server, command) = set_up();
    dir.rollout(&format!("{command} --out plain")).exits(0);
    for (flag, label) in [
        ("--label first", json!("first")),
        ("", json!("first")),
        ("--label 2024", json!("2024")),
        ("--label=", Value::Null),
        ("--label last", json!("last")),
    ] {
        dir.rollout(&format!("{command} --out run {flag}")).exits(0);
        assert_eq!(info(&dir, "run", "label"), label, "{flag}");
    }
    assert_eq!(
        (server.count(), info(&dir, "run", "identity")),
        (6, info(&dir, "plain", "identity"))
    );

    dir.rollout("rescore run --out same").exits(0);
    dir.rollout("rescore run --tolerance 0.1 --label loose --out loose").exits(0);
    dir.write("answers.csv", "id,predicted_answer\nq0,100\nq1,1\nq2,1\n");
    dir.rollout(
        "score officeqa --data questions.csv --predictions answers.csv --label theirs --out scored",
    )
    .exits(0);
    let labels = ["run", "same", "loose", "scored"].map(|run| info(&dir, run, "label"));
    assert_eq!(labels, ["last", "last", "loose", "theirs"]);
    assert!(dir.rollout("compare plain run").exits(0).stdout.contains("last (run)"));
}

#[test]
fn dates_follow_the_episodes_through_resumes_merges_rescoring_and_repair() {
    let (dir, _server, command) = set_up();
    let dates = |run: &str| ["started_at", "ended_at"].map(|key| info(&dir, run, key).to_string());
    dir.rollout(&format!("{command} --limit 1 --out run")).exits(0);
    dir.rollout(&format!("{command} --shard 1/2 --label both --out s1")).exits(0);
    let first = dates("run");
    let form = regex::Regex::new(r#"^"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ"$"#).unwrap();
    assert!(first.iter().all(|date| form.is_match(date)) && first[0] <= first[1], "{first:?}");

    std::thread::sleep(Duration::from_secs(1));
    dir.rollout(&format!("{command} --limit 1 --out run")).exits(0);
    dir.rollout("rescore run --out copy").exits(0);
    dir.rollout("rescore run").exits(0);
    dir.write("copy/journal.jsonl", dir.read("copy/journal.jsonl").replacen("format", "farmat", 1));
    dir.rollout("repair copy").exits(0);
    assert_eq!([dates("run"), dates("copy")], [first.clone(), first.clone()]);

    dir.rollout(&format!("{command} --out run")).exits(0);
    assert!(dates("run")[0] == first[0] && dates("run")[1] > first[1]);

    dir.rollout(&format!("{command} --shard 0/2 --out s0")).exits(0);
    dir.rollout("merge s0 s1 --out merged").exits(0);
    assert_eq!(dates("merged"), [dates("s1")[0].clone(), dates("s0")[1].clone()]);
    assert_eq!(info(&dir, "merged", "label"), "both");
    dir.rollout(&format!("{command} --shard 0/2 --label other --out s0")).exits(0);
    dir.rollout("merge s0 s1 --out merged").exits(0);
    assert_eq!(info(&dir, "merged", "label"), Value::Null);
}

#[test]
fn a_skills_file_gives_its_name_and_may_be_renamed() {
    let (dir, server, command) = set_up();
    for (file, name) in [("careful.md", "careful"), ("sums/SKILL.md", "sums")] {
        dir.write(file, "Check each sum.");
        dir.rollout(&format!("{command} --skill {file} --out run")).exits(0);
        assert_eq!(info(&dir, "run", "settings")["notes"]["skill_name"], name);
    }
    assert_eq!(server.count(), 3);
}

#[test]
fn a_row_has_its_episodes_duration() {
    let dir = TestDir::new();
    dir.questions(1);
    let server = Server::start(|_| answer_reply(0).after(Duration::from_millis(300)));
    let run = "run officeqa --data questions.csv --docs docs --out run";
    dir.rollout(&format!("{run} {}", model(&server))).exits(0);
    let seconds = dir.column("run", "duration_seconds");
    assert!((0.3..100.0).contains(&seconds[0].as_f64().unwrap()), "{seconds}");
    dir.rollout("rescore run --out copy").exits(0);
    assert_eq!(dir.column("copy", "duration_seconds"), seconds);
}
