//! Folders that earlier versions wrote must open, whole. The fixtures are never edited.

use std::fs;
use std::path::Path;

use rollout_testkit::{Reply, Request, Server};
use serde_json::{Value, json};

use crate::support::{TestDir, code_reply, json_lines, model, script, task_number};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy(&from, &to) } else { fs::copy(from, to).map(drop).unwrap() }
    }
}

fn version_1() -> TestDir {
    let dir = TestDir::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/1"), &dir.path(""));
    dir
}

#[test]
fn run_folders_of_version_1_are_read_and_scored_again() {
    let dir = version_1();
    for (run, data, status, hard) in [
        ("spreadsheet-run", "data", 0, json!([1, 0])),
        ("officeqa-run", "questions.csv", 3, json!([1, 0, null])),
    ] {
        dir.rollout(&format!("rescore {run} --data {data} --out {run}-again")).exits(status);
        let again = format!("{run}-again");
        assert_eq!(dir.column(&again, "hard"), hard);
        // Later versions may add keys, and may word a reason better.
        for (was, now) in dir.rows(run).iter().zip(dir.rows(&again)) {
            let kept = was.as_object().unwrap().iter();
            for (key, value) in kept.filter(|(key, _)| !["fail_reason", "cases"].contains(&&***key))
            {
                assert_eq!(&now[key], value, "{run}: {key}");
            }
        }
        dir.rollout(&format!("report {run} --html {run}.html")).exits(0);
        dir.rollout(&format!("export {run} --format sft --passing-only --out {run}.jsonl"))
            .exits(0);
        assert!(dir.read(&format!("{run}.jsonl")).contains("tool_calls"));
    }
}

#[test]
fn scores_of_an_earlier_evaluator_are_replaced_together_and_with_a_warning() {
    let server = Server::start(solve);
    let resume = format!("run spreadsheet --data data --out unfinished/single {}", model(&server));
    for (run, command) in
        [("spreadsheet-run", "rescore spreadsheet-run --data data"), ("unfinished/single", &resume)]
    {
        let dir = version_1();
        assert!(dir.rollout(&format!("report {run}")).exits(0).stdout.contains("(evaluator 1,"));
        dir.rollout(command).exits(0).says("scored by version 1 of the evaluator");
        assert_eq!(dir.json(&format!("{run}/summary.json"))["evaluator_version"], 2);
        let journal = json_lines(&dir.read(&format!("{run}/journal.jsonl")));
        let scores = journal.iter().filter_map(|line| line.pointer("/record/episode/event/scored"));
        assert_eq!(scores.filter(|scored| scored["scoring"]["version"] == 2).count(), 2);
        assert!(!dir.rollout(command).exits(0).stderr.contains("version 1"));
    }
}

#[test]
fn a_release_of_version_1_and_its_output_verify_and_are_judged() {
    let dir = version_1();
    dir.rollout("release verify release").exits(0);
    dir.rollout("release verify release-output").exits(0);
    dir.rollout("release judge release-output --gold private --out judged").exits(0);
    assert_eq!(dir.column("judged", "hard"), json!([1, 0]));
    assert_eq!(dir.json("judged/run.json")["training_prohibited"], true);
}

/// Resumes a run of `unfinished/` twice, so that it also goes on from what this version recorded.
/// Every request must open as the run's first did, but for the task's number.
fn resume(dir: &TestDir, run: &str, command: &str, reply: fn(&Request) -> Reply) {
    let journal = json_lines(&dir.read(&format!("unfinished/{run}/journal.jsonl")));
    let began = journal.iter().find_map(|line| line.pointer("/record/episode/event/opened"));
    let began = began.unwrap();

    let refusing = Server::start(|_| Reply::error(401, "The key was withdrawn."));
    dir.rollout(&format!("{command} --concurrency 1 {}", model(&refusing))).exits(1);
    let server = Server::start(reply);
    dir.rollout(&format!("{command} {}", model(&server))).exits(0);
    assert!(refusing.count() > 0 && server.requests().iter().any(|sent| task_number(sent) == 1));
    for sent in refusing.requests().into_iter().chain(server.requests()) {
        let number = format!("#{}#", task_number(&sent));
        assert_eq!(sent.system(), began["system"], "{run}");
        assert_eq!(sent.user_messages()[0].replace(&number, "#0#"), began["user"], "{run}");
        let tools = sent.body["tools"].as_array();
        let tools =
            tools.map(|tools| tools.iter().map(|tool| &tool["function"]).collect::<Vec<_>>());
        assert_eq!(&json!(tools), began.get("tools").unwrap_or(&Value::Null), "{run}");
    }
}

fn solve(request: &Request) -> Reply {
    code_reply(&script(task_number(request)))
}

const MULTI: &str = "--mode multi --skill unfinished/skill.md --prompts unfinished/templates";

#[test]
fn unfinished_runs_of_version_1_go_on_with_the_prompts_that_they_began_with() {
    let dir = version_1();
    let spreadsheet =
        |run, flags| format!("run spreadsheet --data data --out unfinished/{run} {flags}");
    let feedback = "--mode multi --gold-feedback --protocol official";
    for (run, flags) in [("single", ""), ("multi", MULTI), ("feedback", feedback)] {
        resume(&dir, run, &spreadsheet(run, flags), solve);
        assert_eq!(dir.column(&format!("unfinished/{run}"), "hard"), json!([1, 0]));
    }
    resume(&dir, "react", &spreadsheet("react", "--mode react"), |_| Reply::text("Done."));
    let officeqa =
        "run officeqa --data questions.csv --docs unfinished/docs --out unfinished/officeqa";
    resume(&dir, "officeqa", officeqa, |_| Reply::text("<answer>100</answer>"));
    let release = "release run --benchmark release --output-dir unfinished/release-output --resume";
    resume(&dir, "release-output/run", release, solve);
    dir.rollout("release verify unfinished/release-output").exits(0);

    let server = Server::start(solve);
    dir.rollout(&format!("{} {}", spreadsheet("new", ""), model(&server))).exits(0);
    let system = |run| dir.column(run, "target_system_prompt")[1].to_string();
    assert!(system("unfinished/new").contains("_xlfn."));
    assert!(!system("unfinished/single").contains("_xlfn."));
}

#[test]
fn a_run_of_version_1_takes_a_label_and_gets_no_false_start_date() {
    let (dir, server) = (version_1(), Server::start(solve));
    let command = format!("run spreadsheet --data data --out unfinished/multi {MULTI} --label old");
    dir.rollout(&format!("{command} {}", model(&server))).exits(0);
    let info = dir.json("unfinished/multi/run.json");
    assert_eq!(json!([info["label"], info["started_at"]]), json!(["old", null]));
    assert!(info["ended_at"].is_string());
}

#[test]
fn a_run_of_version_1_is_refused_for_what_its_user_has_changed_and_nothing_else() {
    let server = Server::start(solve);
    for (file, named, unnamed) in [
        ("skill.md", "skill was", "prompts was"),
        ("templates/user.md", "prompts was", "skill was"),
        ("templates/retry.md", "prompts was", "skill was"),
    ] {
        let dir = version_1();
        dir.write(&format!("unfinished/{file}"), "Something else.");
        let command = format!("run spreadsheet --data data --out unfinished/multi {MULTI}");
        let ran = dir.rollout(&format!("{command} {}", model(&server))).says(named);
        assert!(ran.status != Some(0) && !ran.stderr.contains(unnamed), "{}", ran.stderr);
    }
    assert_eq!(server.count(), 0);
}
