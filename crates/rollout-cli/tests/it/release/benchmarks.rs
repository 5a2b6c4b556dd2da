//! Spreadsheets and OfficeQA, from creating to rescoring.

use std::fs;
use std::io::{Cursor, Read};

use rollout_testkit::{Reply, Server};
use serde_json::json;

use super::{CREATE, JUDGE, assert_banned, files, run};
use crate::support::{TestDir, answer_reply, code_reply, model, script, task_number};

/// Stands in the gold of task 1 alone.
const MARKER: &str = "918273645546";

/// Whether a file's name or content, or a part of it if it is a workbook, holds the marker.
fn shows_marker(dir: &TestDir, folder: &str) -> bool {
    files(dir, folder).into_iter().any(|(path, mut bytes)| {
        if let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes.clone())) {
            for part in 0..archive.len() {
                archive.by_index(part).unwrap().read_to_end(&mut bytes).unwrap();
            }
        }
        format!("{}{}", path.display(), String::from_utf8_lossy(&bytes)).contains(MARKER)
    })
}

/// Takes a dataset through a release, and through an ordinary run with the same replies.
fn compare_with_an_ordinary_run(dir: TestDir, server: &Server, env: &str, data: &str, flags: &str) {
    dir.rollout(&format!("run {env} --data {data} --out plain {} {flags}", model(server))).exits(0);
    assert_eq!(dir.column("plain", "hard"), json!([1, 0, 1, 0]));
    dir.rollout(&format!("{CREATE} --env {env} --data {data}")).exits(0);
    let twin = format!("release create --id demo --env {env} --data {data} --limit 3");
    dir.rollout(&format!("{twin} --out twin --gold-out twin-private")).exits(0);

    // The runner has neither the gold nor the dataset.
    let judge = TestDir::new();
    for name in ["private", "twin-private", "plain", data] {
        fs::rename(dir.path(name), judge.path(name)).unwrap();
    }
    dir.rollout(&run(server, &format!("{flags} --maximum-attempts 2"))).exits(3);
    assert!(shows_marker(&judge, "private"));
    assert!(!shows_marker(&dir, "release") && !shows_marker(&dir, "out"));
    assert!(server.requests().iter().all(|request| !request.body.to_string().contains(MARKER)));
    assert!(dir.read("out/agent-results.jsonl").contains("\"output\":{"));

    for folder in ["release", "out"] {
        for (path, bytes) in files(&dir, folder) {
            judge.write(&format!("{folder}/{}", path.display()), bytes);
        }
    }
    drop(dir);
    judge.rollout("release verify release").exits(0);
    fs::remove_dir_all(judge.path("release")).unwrap();
    judge.rollout("release verify out").exits(0);
    let other = JUDGE.replace("private", "twin-private");
    judge.rollout(&other).exits(1).says("is not the gold of the release `demo`");
    assert!(!judge.path("judged").exists());

    judge.rollout(JUDGE).exits(0);
    judge.rollout("rescore judged --out again").exits(0);
    fs::rename(judge.path("private"), judge.path("vault")).unwrap();
    judge.rollout("rescore again --data vault").exits(0);
    judge.rollout(&format!("rescore judged --data {data} --out original")).exits(0);
    for folder in ["judged", "again", "original"] {
        for key in ["id", "hard", "soft", "fail_reason", "protocol", "target_user_prompt"] {
            assert_eq!(judge.column(folder, key), judge.column("plain", key), "{folder}: {key}");
        }
        let scoring = |run| judge.json(&format!("{run}/run.json"))["scoring"].clone();
        assert_eq!(scoring(folder), scoring("plain"));
        assert_banned(&judge, folder);
        assert!(!shows_marker(&judge, &format!("{folder}/predictions")));
    }
    assert_eq!(judge.json("plain/summary.json")["training_prohibited"], false);
}

#[test]
fn spreadsheets_score_as_in_an_ordinary_run() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let dir = TestDir::new();
    dir.spreadsheets(4);
    dir.workbook("data/spreadsheet/s1/1_s1_answer.xlsx", &[7.0, MARKER.parse().unwrap()]);
    let server = Server::start(|request| match task_number(request) {
        3 => code_reply("raise ValueError('no')\n"),
        n => code_reply(&script(n)),
    });
    let flags = "--protocol official --recalc off";
    compare_with_an_ordinary_run(dir, &server, "spreadsheet", "data", flags);
}

#[test]
fn officeqa_scores_as_in_an_ordinary_run() {
    let dir = TestDir::new();
    dir.questions(4);
    dir.write("questions.csv", dir.read("questions.csv").replace(",101,", &format!(",{MARKER},")));
    let server = Server::start(|request| match (task_number(request), request.assistant_turns()) {
        (3, _) => Reply::text(""),
        (_, 0) => Reply::tool_call("grep", json!({"pattern": "cost"})),
        (n, _) => answer_reply(n),
    });
    compare_with_an_ordinary_run(dir, &server, "officeqa", "questions.csv", "--docs docs");
}

#[test]
fn a_release_that_lies_in_the_corpus_is_no_part_of_it() {
    let dir = TestDir::new();
    dir.questions(1);
    let create = "release create --id demo --env officeqa --data questions.csv";
    dir.rollout(&format!("{create} --out docs/release --gold-out private")).exits(0);
    dir.write("docs/release/notes.txt", "For the runner alone.");
    let server = Server::replying([Reply::tool_call("glob", "{}"), answer_reply(0)]);
    let flags = format!("--docs docs --whole-corpus --output-dir out {}", model(&server));
    dir.rollout(&format!("release run --benchmark docs/release {flags}")).exits(0);
    assert_eq!(server.requests()[1].tool_results(), ["prices.txt"]);
}
