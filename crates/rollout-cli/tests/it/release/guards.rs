//! What the command refuses, and what `verify` catches.

use std::fs;

use rollout_testkit::Server;
use serde_json::json;

use super::{CASES, CREATE, JUDGE, MERGED, files, run, verdict, with_images};
use crate::support::{Desk, json_lines};

const MANIFEST: &str = "release/manifest.json";

/// Runs `check` while a file has other content, or with `None` is gone.
fn while_changed(desk: &Desk, name: &str, content: Option<String>, check: impl FnOnce()) {
    let original = fs::read(desk.path(name)).unwrap();
    fs::remove_file(desk.path(name)).unwrap();
    content.into_iter().for_each(|content| desk.write(name, content));
    check();
    desk.write(name, original);
}

#[test]
fn each_refusal_has_its_own_message_and_nothing_is_written_or_sent() {
    let (desk, server) = (with_images(2), Server::replying([verdict("real")]));
    let refused = |flags: &str, message: &str| {
        let before = (files(&desk, ""), desk.path("out").exists());
        desk.rollout(&run(&server, flags)).exits(1).says(message);
        assert!(before == (files(&desk, ""), desk.path("out").exists()), "{message}");
        assert_eq!(server.count(), 0, "{message}");
    };
    let image = json_lines(&desk.read(CASES))[0]["image_path"].as_str().unwrap().to_owned();
    let asset = format!("release/runtime_input/{image}");
    let edit = |name, from: &str, to| (name, Some(desk.read(name).replacen(from, to, 1)));
    for ((name, content), message) in [
        (edit(MANIFEST, "development_subset", "final"), "release_stage is \"final\""),
        (edit(MANIFEST, "true", "\"true\""), "training_prohibited is \"true\""),
        ((CASES, Some(String::new())), "has no cases"),
        (edit(CASES, "\"c1\"", "\" \""), "line 2: case_id is missing or empty"),
        (edit(CASES, "\"c1\"", "\" c0\""), "`c0` is repeated"),
        (edit(CASES, "{", "{\"label\":\"real\","), "`label` is not among"),
        ((&asset, None), "is missing"),
        ((&asset, Some("GIF89a".into())), "fails its SHA-256"),
        (edit(CASES, &image, "../../images/0.png"), "lies outside"),
    ] {
        while_changed(&desk, name, content, || {
            refused("", message);
            desk.rollout("release verify release").exits(1).says(message);
        });
    }
    for value in ["0", "-1"] {
        refused(&format!("--concurrency {value}"), "the concurrency must be");
        refused(&format!("--maximum-attempts {value}"), "number of attempts must be");
        refused(&format!("--timeout {value}"), "the timeout must be");
    }
    refused("--timeout NaN", "the timeout must be");
    refused("--gold-feedback", "gold feedback");
    desk.write("out/notes.txt", "mine");
    refused("", "is not empty");
    refused("--resume", "holds a different rollout");
}

#[test]
fn a_source_policy_bars_the_modes_that_reach_the_web() {
    let (desk, server) = (Desk::new(), Server::replying([verdict("real")]));
    desk.questions(1);
    desk.rollout(&format!("{CREATE} --env officeqa --data questions.csv")).exits(0);
    let mut manifest = desk.json(MANIFEST);
    manifest["source_access_policy"] = json!({"active": true, "barred": ["example.org"]});
    desk.write(MANIFEST, manifest.to_string());
    let search = format!("search --search-service searxng --search-url {}", server.url());
    for mode in ["web", &search] {
        let command = run(&server, &format!("--docs docs --mode {mode}"));
        desk.rollout(&command).exits(1).says("source_access_policy");
    }
    assert!(server.count() == 0 && !desk.path("out").exists());
}

#[test]
fn verify_and_judge_catch_a_changed_output() {
    let (desk, server) = (with_images(2), Server::replying([verdict("real")]));
    desk.rollout(&run(&server, "")).exits(0);
    let (trace, rows) =
        (format!("{MERGED}/traces/c0.json"), format!("{MERGED}/trace-provenance.jsonl"));
    for (name, content, message) in [
        (&trace, Some(desk.read(&trace).replace("real", "fake")), "is altered"),
        (&trace, None, "is missing"),
        (&trace, Some(desk.read(&trace.replace("c0", "c1"))), "another case, `c1`"),
        (&rows, Some(desk.read(&rows).repeat(2)), "is repeated"),
        (&rows, Some(desk.read(&rows).replace("\"c1\"", "\"c9\"")), "unknown case `c9`"),
    ] {
        while_changed(&desk, name, content, || {
            desk.rollout("release verify out").exits(1).says(message);
            desk.rollout(JUDGE).exits(1).says(message);
        });
    }
    assert!(!desk.path("judged").exists());
    desk.rollout("release verify out").exits(0);
    desk.rollout("release verify images").exits(1).says("belongs to no release");
}
