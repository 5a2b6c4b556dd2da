//! Scripted conversations.

use std::sync::atomic::{AtomicBool, Ordering};

use rollout_testkit::{Reply, Server};
use serde_json::json;

use super::{record, save};
use crate::support::{TestDir, model, wait_until};

const FIX: &str = "python -c \"import openpyxl; b = openpyxl.load_workbook('input.xlsx'); \
    b['Model']['B1'] = '=A1+B1/2'; b.save('output.xlsx')\"; ls -a . ..; env";

/// One task, whose gold and input's name would each give the answer away.
fn dataset() -> TestDir {
    let dir = TestDir::new();
    save(&dir, "Debugging/Telltale_Sign.xlsx", &[("Model", &["10", "=A1-B1/2"])]);
    save(&dir, "Debugging/golden.xlsx", &[("Model", &["10", "=A1+B1/2", "GoldMarker"])]);
    let records = json!([record("1", "Telltale_Sign.xlsx", "golden.xlsx", "Model!A1:B1")]);
    dir.write("Debugging/dataset.json", records.to_string());
    dir
}

fn reply(turn: usize) -> Reply {
    match turn {
        0 => Reply::tool_call("bash", json!({ "cmd": FIX })).and_tool_call("write_file", "{}"),
        1 => Reply::tool_call("view", json!({ "path": "output.xlsx", "range": "B1" })),
        _ => Reply::tool_call("submit", "{}")
            .and_tool_call("bash", json!({ "cmd": "rm output.xlsx" })),
    }
}

fn run(server: &Server) -> String {
    format!("run spreadsheet2 --data Debugging --out run {}", model(server))
}

#[test]
fn the_agent_edits_views_and_submits_and_sees_nothing_of_gold() {
    let (dir, server) = (dataset(), Server::start(|request| reply(request.assistant_turns())));
    dir.rollout(&run(&server)).exits(0);
    assert_eq!(dir.column("run", "hard"), json!([1]));
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert_eq!(requests[0].tool_names(), ["bash", "submit", "view"]);
    assert!(requests[0].user().contains("'Model': A1:B1"));
    let results = requests[2].tool_results();
    assert!(results[0].contains("input.xlsx"), "{results:?}");
    assert!(results[1].contains("There is no tool `write_file`"), "{results:?}");
    // Without iteration, the circular formula would give 0.
    assert!(results[2].contains("B1: 19.99"), "{results:?}");
    for (request, secret) in requests
        .iter()
        .flat_map(|it| ["Telltale", "golden", "GoldMarker"].map(|secret| (it, secret)))
    {
        assert!(!json!(request.messages()).to_string().contains(secret), "{secret}");
    }
    // openpyxl stores no results.
    dir.rollout("rescore run --protocol official --recalc off").exits(0);
    assert_eq!(dir.column("run", "hard"), json!([0]));
}

#[test]
fn at_the_turn_limit_only_a_workbook_left_behind_is_scored() {
    for (turn, hard, reason) in [(0, 1, ""), (1, 0, "turn-limit")] {
        let (dir, server) = (dataset(), Server::start(move |_| reply(turn)));
        dir.rollout(&format!("{} --max-turns 2", run(&server))).exits(0);
        let row = &dir.rows("run")[0];
        assert_eq!((server.count(), &row["hard"]), (2, &json!(hard)));
        assert_eq!(row["fail_reason"].as_str().unwrap().split(':').next(), Some(reason));
    }
}

#[test]
fn a_killed_run_rebuilds_the_workbook_and_pays_for_no_reply_twice() {
    let has_stalled = AtomicBool::new(false);
    let server = Server::start(move |request| match request.assistant_turns() {
        2 if !has_stalled.swap(true, Ordering::Relaxed) => Reply::stall(),
        turn => reply(turn),
    });
    let dir = dataset();
    let running = dir.spawn(&run(&server));
    wait_until("the third request", || server.count() == 3);
    drop(running);
    dir.rollout(&run(&server)).exits(0);
    assert_eq!(dir.column("run", "hard"), json!([1]));
    let requests = server.requests();
    assert_eq!(requests.len(), 4);
    assert_eq!(requests[2].messages(), requests[3].messages());
}

#[test]
fn a_release_hides_the_names_of_files_and_is_judged() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let (dir, server) = (dataset(), Server::start(|request| reply(request.assistant_turns())));
    dir.rollout("release create --env spreadsheet2 --data Debugging --id demo --out release --gold-out private").exits(0);
    let cases = "release/runtime_input/cases.jsonl";
    assert!(!dir.read(cases).contains("Telltale") && !dir.read(cases).contains("golden"));
    std::fs::remove_dir_all(dir.path("Debugging")).unwrap();
    dir.rollout(&format!("release run --benchmark {cases} --output-dir out {}", model(&server)))
        .exits(0);
    dir.rollout("release judge out --gold private --out judged").exits(0);
    assert_eq!(dir.column("judged", "hard"), json!([1]));
}

#[test]
fn a_skills_script_runs_from_the_shell() {
    let dir = dataset();
    dir.write("mend/SKILL.md", "---\nname: mend\ndescription: Mends models.\n---\nRun fix.sh.");
    dir.write("mend/fix.sh", FIX);
    let fix = Reply::tool_call("bash", json!({ "cmd": "bash .agents/skills/mend/fix.sh" }));
    let server = Server::replying([fix, reply(2)]);
    dir.rollout(&format!("{} --skill mend --tools view", run(&server))).exits(0);
    assert!(server.requests()[0].system().contains(".agents/skills/mend"));
    assert_eq!(dir.column("run", "hard"), json!([1]));
}
