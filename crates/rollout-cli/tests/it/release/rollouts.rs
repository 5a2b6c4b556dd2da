//! Rolling out the verdict task against a server that fails.

use std::fs;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rollout_testkit::{ClosedPort, Reply, Server};
use serde_json::{Value, json};

use super::{CASES, JUDGE, MERGED, assert_banned, case_of, run, verdict, with_images};
use crate::support::{TestDir, json_lines, wait_until};

/// Case 1 fails once, case 2 always, and case 3 gives an invalid verdict. Case 4 gets `fifth`.
/// A success that was asked for again would change its verdict.
fn flaky(fifth: impl Fn() -> Reply + Send + Sync + 'static) -> Server {
    let counts = Mutex::new([0; 5]);
    Server::start(move |request| {
        let case = usize::from(case_of(request));
        counts.lock().unwrap()[case] += 1;
        match (case, counts.lock().unwrap()[case]) {
            (0, 1) | (1, 2) => verdict("REAL"),
            (1, 1) | (2, _) => Reply::error(500, "broken"),
            (3, _) => verdict("maybe"),
            (4, _) => fifth(),
            _ => verdict("fake"),
        }
    })
}

fn seeds(server: &Server) -> Value {
    let requests = server.requests();
    let of = |case| requests.iter().filter(move |r| case_of(r) == case).map(|r| r.seed());
    (0..5).map(|case| of(case).collect::<Value>()).collect()
}

fn results(dir: &TestDir, key: &str) -> Value {
    json_lines(&dir.read("out/agent-results.jsonl")).iter().map(|row| row[key].clone()).collect()
}

#[test]
fn only_cases_without_a_success_are_attempted_again() {
    let (dir, server) = (with_images(5), flaky(|| verdict("real")));
    let command = run(&server, "--base-seed 7 --maximum-attempts 3");
    let ran = dir.rollout(&command).exits(3);
    dir.rollout(&format!("{command} --resume")).exits(3);
    assert_eq!(seeds(&server), json!([[7], [7, 8], [7, 8, 9], [7, 8, 9], [7]]));

    assert_eq!(results(&dir, "case_id"), json!(["c0", "c1", "c2", "c3", "c4"]));
    assert_eq!(results(&dir, "status"), json!(["success", "success", "error", "error", "success"]));
    let rows = json_lines(&dir.read("out/agent-results.jsonl"));
    let success = json!({
        "case_id": "c1", "status": "success", "trace_path": "traces/c1.json", "verdict": "real",
        "confidence": 0.5, "termination": "success", "source_attempt": 2,
        "source_trace": "rollouts/test/attempt-02/traces/c1.json", "training_prohibited": true,
    });
    assert_eq!(rows[1], success);
    assert!(rows[2]["error"].as_str().unwrap().contains("broken"));

    let summary = dir.json("out/summary.json");
    assert_eq!(summary, serde_json::from_str::<Value>(&ran.stdout).unwrap());
    let counts = ["successful_case", "engineering_error", "infrastructure_error", "agent_failure"];
    assert_eq!(counts.map(|name| &summary[format!("{name}_count")]), [3, 2, 1, 1]);
    assert_eq!(
        dir.json(summary["retry_manifest"].as_str().unwrap())["status"],
        "completed_with_errors"
    );
    assert_eq!(dir.read(&format!("{MERGED}/unresolved-engineering-case-list.txt")), "c2\nc3\n");
    let failure = dir.json("out/rollouts/test/attempt-03/traces/c3.json");
    assert!(failure["conversation"].to_string().contains("maybe"));

    dir.rollout(JUDGE).exits(3);
    assert_eq!(dir.column("judged", "hard"), json!([1, 0, null, 0, 1]));
}

#[test]
fn infrastructure_only_makes_an_invalid_verdict_final() {
    let (dir, server) = (with_images(5), flaky(|| verdict("real")));
    dir.rollout(&run(&server, "--infrastructure-only --maximum-attempts 2")).exits(3);
    assert_eq!(seeds(&server), json!([[1729], [1729, 1730], [1729, 1730], [1729], [1729]]));
}

#[test]
fn a_killed_rollout_is_finished_within_the_same_bound() {
    static KILLED: AtomicBool = AtomicBool::new(false);
    let dir = with_images(5);
    let server = flaky(|| if KILLED.load(Relaxed) { verdict("real") } else { Reply::stall() });
    let running = dir.spawn(&run(&server, "--base-seed 7 --maximum-attempts 2"));
    let traces =
        ["c1", "c2", "c3"].map(|c| format!("out/rollouts/test/attempt-02/traces/{c}.json"));
    wait_until("the second attempts end", || traces.iter().all(|trace| dir.path(trace).exists()));
    drop(running);
    KILLED.store(true, Relaxed);

    dir.rollout(JUDGE).exits(1).says("--resume finishes it");
    dir.rollout(&run(&server, "--base-seed 7 --resume")).exits(3);
    assert_eq!(seeds(&server), json!([[7], [7, 8], [7, 8], [7, 8], [7, 7]]));
    assert_eq!(results(&dir, "verdict"), json!(["real", "real", null, null, "real"]));
    dir.rollout("release verify out").exits(0);
}

#[test]
fn a_server_that_is_not_there_or_is_silent_ends_the_rollout() {
    let (dir, port) = (with_images(1), ClosedPort::reserve());
    let model = format!("--model openai/scripted --base-url {}", port.base_url());
    let command = format!("release run --benchmark {CASES} --output-dir out {model}");
    let command = format!("{command} --maximum-attempts 1 --timeout 0.5 --resume");
    dir.rollout(&command).exits(1).says("cannot connect");
    let server = port.serve(|_| Reply::stall());
    dir.rollout(&command).exits(3);
    assert_eq!(server.requests().iter().map(|r| r.seed()).collect::<Vec<_>>(), [Some(1729)]);
    assert_eq!(dir.json("out/summary.json")["infrastructure_error_count"], 1);
}

#[test]
fn an_existing_image_release_is_judged_by_a_file_of_labels() {
    let (dir, server) = (with_images(3), Server::replying([verdict("real")]));
    let manifest = json!({
        "schema_version": "ifv-image-only-benchmark-release-v0.3", "release_id": "old",
        "release_stage": "development_subset", "training_prohibited": true, "anything": [1],
    });
    dir.write("release/manifest.json", manifest.to_string());
    dir.rollout(&run(&server, "")).exits(0);
    fs::remove_dir_all(dir.path("images")).unwrap();
    dir.rollout("release judge out --gold labels.csv --out judged").exits(0).says("no gold hash");
    assert_eq!(dir.column("judged", "hard"), json!([1, 0, 1]));

    dir.write("mended.csv", dir.read("labels.csv").replace("fake", "real"));
    dir.rollout("rescore judged --data mended.csv --out again").exits(0);
    assert_eq!(dir.column("again", "hard"), json!([1, 1, 1]));
    assert_banned(&dir, "again");
}

#[test]
fn other_labels_travel_with_the_release() {
    let (dir, server) = (TestDir::new(), Server::replying([verdict("Cat")]));
    dir.write("a.gif", "GIF89a");
    dir.write("pets.csv", "case_id,image_path,label\na,a.gif,cat\n");
    let create = format!("{} --env verdict --data pets.csv", super::CREATE);
    dir.rollout(&create).exits(1).says("`cat` is not one of real,fake");
    dir.rollout(&format!("{create} --labels cat,dog")).exits(0);
    dir.rollout(&run(&server, "")).exits(0);
    dir.rollout(JUDGE).exits(0);
    dir.rollout("rescore judged").exits(0);
    assert_eq!(dir.column("judged", "hard"), json!([1]));
    assert_banned(&dir, "judged");
}

#[test]
fn labels_that_outputs_were_scored_with_serve_a_rescore() {
    let dir = TestDir::new();
    dir.write("a.gif", "GIF89a");
    dir.write("pets.csv", "case_id,image_path,label\na,a.gif,cat\n");
    dir.write("said.csv", "id,predicted_answer\na,Cat\n");
    dir.rollout("score verdict --data pets.csv --predictions said.csv --labels cat,dog --out run")
        .exits(0);
    dir.rollout("rescore run --out again").exits(0);
    dir.rollout("rescore again").exits(0);
    assert_eq!(dir.column("again", "hard"), json!([1]));
    dir.rollout("rescore run --labels cow,dog").exits(1).says("`cat` is not one of cow,dog");
}

#[test]
fn a_foreign_mode_is_refused_and_other_foreign_options_are_warned_of() {
    let (dir, server) = (with_images(1), Server::replying([verdict("real")]));
    dir.rollout(&run(&server, "--mode react")).exits(1).says("verdict does not take it");
    assert!(server.requests().is_empty() && !dir.path("out").exists());
    let ran = dir.rollout(&run(&server, "--docs nowhere")).exits(0);
    ran.says("docs changes nothing in a rollout of verdict");
}
