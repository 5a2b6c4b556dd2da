//! `--token-ids`, and the `rl` export of what the server sent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rollout_testkit::{Engine, Reply, Request, Server, TokenIds};
use serde_json::{Value, json};

use crate::scenes::Scene;
use crate::support::{TestDir, code_reply, json_lines, model, script, task_number, wait_until};

const TASKS: u32 = 4;
/// In odd tasks, this turn's prompt lacks the reasoning of the reply before it.
const REWRITTEN: u32 = 2;

fn span(task: u32, turn: u32, start: u32, count: u32) -> Vec<u32> {
    (start..start + count).map(|id| task * 10_000 + turn * 100 + id).collect()
}

fn reply_ids(task: u32, turn: u32) -> Vec<u32> {
    span(task, turn, 0, 7 + turn)
}

/// The ids that come before a turn's reply, after those of the turn before.
fn given_ids(task: u32, turn: u32) -> Vec<u32> {
    span(task, turn, 50, 20)
}

fn prompt_ids(task: u32, turn: u32) -> Vec<u32> {
    let Some(before) = turn.checked_sub(1) else { return given_ids(task, 0) };
    let dropped = if task % 2 == 1 && turn == REWRITTEN { 3 } else { 0 };
    [&prompt_ids(task, before), &reply_ids(task, before)[dropped..], &given_ids(task, turn)]
        .concat()
}

fn answer(engine: Engine, request: &Request) -> Reply {
    let (task, turn) = (task_number(request), request.assistant_turns() as u32);
    let ids = TokenIds { prompt: prompt_ids(task, turn), reply: reply_ids(task, turn) };
    engine.answer(request, Scene::Tools.reply(request), ids)
}

/// The export's lines for a task, without their metrics.
fn lines_of(task: u32) -> Vec<Value> {
    let line = |bounds: &[u32]| {
        let mut tokens = Vec::new();
        for turn in bounds[0]..bounds[1] {
            let given = given_ids(task, turn).into_iter().filter(|_| turn > bounds[0]);
            tokens.extend(given.map(|id| (id, 0.0, 0)));
            tokens
                .extend(reply_ids(task, turn).into_iter().map(|id| (id, TokenIds::logprob(id), 1)));
        }
        let (ids, logprobs, mask): (Vec<_>, Vec<_>, Vec<_>) = tokens.into_iter().collect();
        json!({
            "id": format!("q{task}"),
            "sample": 0,
            "reward": f64::from(1 - task % 2),
            "prompt_ids": prompt_ids(task, bounds[0]),
            "completion_ids": ids,
            "logprobs": logprobs,
            "env_mask": mask,
        })
    };
    let bounds: &[_] =
        if task % 2 == 1 { &[0, REWRITTEN, Scene::TURNS] } else { &[0, Scene::TURNS] };
    bounds.windows(2).map(line).collect()
}

/// Checks the export of `run` against the server's ids for `tasks`, and gives what it said.
#[track_caller]
fn assert_exports(dir: &TestDir, run: &str, tasks: impl IntoIterator<Item = u32>) -> String {
    let ran = dir.rollout(&format!("export {run} --format rl --out rl.jsonl")).exits(0);
    let mut lines = json_lines(&dir.read("rl.jsonl"));
    let rows = dir.rows(run.split(' ').next().unwrap());
    for line in &mut lines {
        let metrics = line.as_object_mut().unwrap().remove("metrics").unwrap();
        assert_eq!(metrics, rows.iter().find(|row| row["id"] == line["id"]).unwrap()["metrics"]);
    }
    assert_eq!(lines, Vec::from_iter(tasks.into_iter().flat_map(lines_of)));
    ran.stderr
}

#[test]
fn the_servers_ids_survive_a_kill_and_a_resume() {
    for engine in [Engine::Vllm, Engine::Sglang] {
        let (dir, hangs) = (TestDir::new(), Arc::new(AtomicBool::new(true)));
        let hanging = hangs.clone();
        let server = Server::start(move |request| match request.assistant_turns() {
            2 if hanging.load(SeqCst) => Reply::stall(),
            _ => answer(engine, request),
        });
        let command = Scene::Tools.set(&dir, TASKS, &server.url()) + " --token-ids --out run";
        let mut running = dir.spawn(&format!("{command} --concurrency {TASKS}"));
        wait_until("every episode waits for its third turn", || {
            let requests = server.requests();
            requests.iter().filter(|request| request.assistant_turns() == 2).count()
                == TASKS as usize
        });
        running.0.kill().unwrap();
        running.0.wait().unwrap();
        hangs.store(false, SeqCst);

        let before = server.count();
        dir.rollout(&command).exits(0);
        assert!(server.requests()[before..].iter().all(|request| request.assistant_turns() >= 2));
        assert_exports(&dir, "run", 0..TASKS);
        assert_exports(&dir, "run --passing-only", [0, 2]);
    }
}

#[test]
fn the_servers_ids_survive_merge_rescore_and_repair() {
    let (dir, server) = (TestDir::new(), Server::start(|request| answer(Engine::Vllm, request)));
    let command = Scene::Tools.set(&dir, TASKS, &server.url()) + " --token-ids";
    for shard in 0..2 {
        dir.rollout(&format!("{command} --shard {shard}/2 --out shard{shard}")).exits(0);
    }
    dir.rollout("merge shard0 shard1 --out run").exits(0);
    assert_exports(&dir, "run", 0..TASKS);
    dir.rollout("rescore run --data questions.csv --tolerance 0.001 --out again").exits(0);
    assert_exports(&dir, "again", 0..TASKS);

    let journal = dir.read("run/journal.jsonl");
    let repair_without = |event: &str, turn: u32| {
        let record = format!(r#""task":"q1","sample":0,"event":{{"{event}":{{"n":{turn},"#);
        assert!(journal.contains(&record));
        dir.write("run/journal.jsonl", journal.replace(&record, "damaged"));
        dir.rollout("repair run").exits(0);
    };
    repair_without("step", 1);
    assert_exports(&dir, "run", 0..TASKS);
    for turn in [0, 1, Scene::TURNS - 1] {
        repair_without("turn", turn);
        let said = assert_exports(&dir, "run", [0, 2, 3]);
        assert!(said.contains("left out 1 with turns lost to damage"), "{said}");
    }
    assert_eq!(server.count() as u32, TASKS * Scene::TURNS);
}

#[test]
fn the_first_reply_without_ids_stops_the_run_and_is_kept() {
    let dir = TestDir::new();
    let server = Server::start(|request| match (task_number(request), request.assistant_turns()) {
        (1, 1) => Scene::Tools.reply(request),
        _ => answer(Engine::Vllm, request),
    });
    let command = Scene::Tools.set(&dir, TASKS, &server.url());
    let command = format!("{command} --token-ids --concurrency 1 --out run");
    dir.rollout(&command).exits(1).says("token ids were asked for").says("The reply is kept");
    assert_eq!(server.count() as u32, Scene::TURNS + 2);
    dir.rollout(&command).exits(0);
    assert_eq!(server.count() as u32, TASKS * Scene::TURNS);
    assert!(assert_exports(&dir, "run", [0, 2, 3]).contains("left out 1 without token ids"));
}

#[test]
fn what_cannot_give_ids_is_refused() {
    let (dir, server) = (TestDir::new(), Server::start(|request| answer(Engine::Vllm, request)));
    let command = Scene::Tools.set(&dir, 1, &server.url()) + " --out run";
    for other in [command.replace("openai/", "anthropic/"), format!("{command} --agent codex")] {
        dir.rollout(&format!("{other} --token-ids")).says("--token-ids").says("gives no token ids");
        assert!(!dir.path("run/journal.jsonl").exists());
    }
    assert_eq!(server.count(), 0);
    dir.rollout(&command).exits(0);
    dir.rollout("export run --format rl --out rl.jsonl").exits(1).says("with --token-ids");
    assert!(!dir.path("rl.jsonl").exists());
}

#[test]
fn the_reward_can_be_chosen() {
    let dir = TestDir::new();
    dir.spreadsheets(2);
    dir.workbook("data/spreadsheet/s1/1_s1_answer.xlsx", &[7.0, 8.0, 9.0]);
    dir.write("data/dataset.json", dir.read("data/dataset.json").replace(r#""B1""#, r#""B1:C1""#));
    let server = Server::start(|request| {
        let ids = TokenIds { prompt: vec![1], reply: vec![2] };
        Engine::Vllm.answer(request, code_reply(&script(task_number(request))), ids)
    });
    let run = "run spreadsheet --data data --mode single --recalc off --token-ids --out run";
    dir.rollout(&format!("{run} {}", model(&server))).exits(0);
    let export = |flags: &str| dir.rollout(&format!("export run --out rl.jsonl {flags}"));
    for (flag, failure) in [("", 0.0), ("--reward soft", 0.0), ("--reward dense", 0.25)] {
        export(&format!("--format rl {flag}")).exits(0);
        let lines = json_lines(&dir.read("rl.jsonl"));
        assert_eq!([&lines[0]["reward"], &lines[1]["reward"]], [1.0, failure], "{flag}");
        assert_eq!(lines[1]["metrics"]["cells_fixed"], 0.5);
    }
    export("--format rl --reward best").says("--reward").says("dense");
    export("--format hf --reward dense").says("only the format rl has one");

    // The same run as it would be with no metrics.
    let unmeasured = |score: &rollout_core::Score| {
        let mut score = score.clone();
        score.metrics.clear();
        rollout_harness::Registry::builtin().reward("spreadsheet", "dense").unwrap()(&score)
    };
    let export = rollout_report::Export::new(rollout_report::ExportFormat::Rl).reward(unmeasured);
    let run = rollout_core::RunFolder::open(dir.path("run")).unwrap();
    let refusal = export.write(&run, dir.path("old.jsonl")).unwrap_err().to_string();
    assert!(refusal.contains("task `s1` lacks the metrics"), "{refusal}");
    assert!(!dir.path("old.jsonl").exists());
}
