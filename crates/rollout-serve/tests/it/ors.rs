//! The Open Reward Standard.

use std::sync::atomic::Ordering::SeqCst;

use rollout_testkit::quiz::GOLD;
use serde_json::{Value, json};

use crate::support::{Served, reaches, start_waiting};

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn tasks_and_tools_are_listed_with_or_without_the_name() {
    let served = Served::new();
    let mut http = served.http();
    assert_eq!(http.get("/list_environments").json(), json!(["toy"]));
    for prefix in ["", "/toy", "/Toy"] {
        let splits = http.get(&format!("{prefix}/splits")).json();
        assert_eq!(splits, json!([{"name": "train", "type": "train"}]));
        // The first task is broken, so the tools are the second's.
        let tools = http.get(&format!("{prefix}/tools")).json();
        assert_eq!(each(&tools["tools"], "name"), json!(["echo", "submit"]));
        assert_eq!(tools["tools"][1]["input_schema"]["required"], json!(["answer"]));
        assert_eq!(tools["terminal_tool"]["arg"], "answer");
    }
    assert_eq!(http.get("/other/tools").status, 404);
    assert_eq!(http.post("/num_tasks", json!({"split": "train"})).json()["num_tasks"], 5);
    assert_eq!(
        http.post("/task", json!({"split": "train", "index": -4})).json(),
        json!({"task": {"id": "a", "category": "a", "description": "a"}, "env_name": "toy"})
    );
    for (start, stop, ids) in
        [(1, 3, json!(["a", "7"])), (-1, 99, json!(["own"])), (3, 1, json!([]))]
    {
        let range = json!({"split": "train", "start": start, "stop": stop});
        assert_eq!(each(&http.post("/task_range", range).json()["tasks"], "id"), ids);
    }
    assert!(!http.post("/tasks", json!({"split": "train"})).body.contains(GOLD));
}

#[test]
fn bad_requests_say_what_is_wrong() {
    let served = Served::new();
    assert!(served.http().post("/create", json!({})).body.contains("X-Session-ID"));
    let mut http = served.http().with("x-session-id", "mine");
    for (path, body, status, words) in [
        ("/tasks", json!({"split": "test"}), 400, "the splits are train"),
        ("/task", json!({"index": 5}), 400, "has 5 tasks"),
        ("/task", json!({"index": i64::MIN}), 400, "has 5 tasks"),
        ("/task", json!({"index": "x"}), 400, "index: invalid type"),
        ("/tasks", json!([]), 400, "object"),
        ("/create", json!({}), 400, "name a task"),
        ("/create", json!({"task_spec": {"id": "z"}}), 400, "no task has the id `z`"),
        ("/create", json!({"index": 1, "env_name": "other"}), 404, "only `toy`"),
        ("/create", json!({"index": 1, "toolset_name": "codex"}), 400, "toolset"),
        ("/call", json!({"name": "echo"}), 410, "not open"),
        ("/ping", json!({}), 410, "not open"),
    ] {
        let response = http.post(path, body);
        assert!(response.status == status && response.body.contains(words), "{response:?}");
    }
    http.send("POST /tasks", &"[".repeat(100_000));
    assert_eq!(http.response().status, 400);
}

#[test]
fn the_prompt_has_the_system_text_and_images() {
    let served = Served::new();
    let mut http = served.session("picture");
    let prompt = http.get("/prompt").json();
    assert_eq!(each(&prompt, "text"), json!(["Be brief.", "picture", null]));
    assert_eq!([&prompt[2]["data"], &prompt[2]["mimeType"]], ["R0lGODlh", "image/gif"]);
    assert_eq!(each(&http.get("/toy/messages").json(), "role"), json!(["system", "user"]));
}

#[test]
fn only_the_last_call_has_a_reward_and_nothing_else_of_the_score() {
    let served = Served::new();
    let mut http = served.session("a");
    // The episode would fail on this null, which is how TRL leaves an argument out.
    let echoed = http.call("echo", json!({"text": "hi", "times": null})).unwrap();
    let block = json!({"type": "text", "text": "hi", "detail": null});
    let output = json!({"blocks": [block], "metadata": null, "reward": null, "finished": false});
    assert_eq!(echoed, json!({"ok": true, "output": output}));
    let asked_again = http.submit("hmm").unwrap();
    assert_eq!(
        (&asked_again["blocks"][0]["text"], &asked_again["reward"]),
        (&json!("Go on."), &json!(null))
    );

    let last = http.submit("half").unwrap();
    assert_eq!((&last["reward"], &last["finished"]), (&json!(0.0), &json!(true)));
    let numbers = json!({"hard": 0, "soft": 0.5, "metrics": {"length": 4.0}, "stop": "done"});
    assert_eq!(last["metadata"], numbers);
    assert_eq!(served.counts.open.load(SeqCst), 0);

    assert!(!served.session("a").submit("wrong").unwrap().to_string().contains(GOLD));
    assert_eq!(served.session("a").submit("right").unwrap()["reward"], 1.0);
}

#[test]
fn the_turn_limit_ends_an_episode_and_rejected_calls_are_no_turns() {
    let served = Served::new();
    let mut http = served.session("a");
    assert_eq!(http.call("grep", json!({})).unwrap()["reason"], "not_found");
    assert_eq!(http.call("submit", json!({"text": "4"})).unwrap()["reason"], "input_validation");
    let outputs: Value = (0..4).map(|_| http.submit("hmm").unwrap()).collect();
    assert_eq!(each(&outputs, "reward"), json!([null, null, null, 0.0]));
    assert_eq!(outputs[3]["metadata"]["stop"], "turn_limit");
}

#[test]
fn a_benchmarks_own_submit_is_offered_once_and_takes_an_answer() {
    let served = Served::new();
    let mut http = served.session("own");
    let tools = http.get("/task_tools").json();
    assert_eq!(each(&tools["tools"], "description"), json!(["", "Ends it."]));
    assert_eq!(tools["tools"][1]["input_schema"]["properties"]["answer"]["type"], "string");
    assert_eq!(http.call("submit", json!({})).unwrap()["output"]["finished"], true);
    assert_eq!(served.session("own").submit("right").unwrap()["reward"], 1.0);
}

#[test]
fn a_scored_episode_is_never_scored_again() {
    let served = Served::new();
    let mut http = served.session("a");
    let first = http.submit("wrong").unwrap();
    let better = http.call("submit", json!({"answer": "right"})).unwrap();
    assert_eq!(better["reason"], "episode_finished");
    assert_eq!(http.post("/create", json!({"task_spec": {"id": "a"}})).status, 200);
    assert_eq!(http.post("/create", json!({"task_spec": {"id": 7}})).status, 400);
    assert_eq!(http.submit("wrong").unwrap(), first);
    assert_eq!([&served.counts.steps, &served.counts.scores].map(|it| it.load(SeqCst)), [1, 1]);
}

#[test]
fn a_call_that_is_sent_again_after_a_broken_connection_runs_once() {
    for knows_the_id in [true, false] {
        let served = Served::new();
        let mut first = served.session("a");
        let id = start_waiting(&mut first);
        let mut second = served.rejoin(&first);
        drop(first);
        let id = knows_the_id.then_some(id);
        let again = json!({"name": "echo", "input": {"text": "wait"}, "task_id": id});
        second.send("POST /call", &again.to_string());
        std::io::BufRead::fill_buf(&mut second.stream).unwrap();
        served.counts.gate.add_permits(2);
        assert_eq!(second.response().result().unwrap()["output"]["blocks"][0]["text"], "wait");
        assert_eq!(served.counts.steps.load(SeqCst), 1);

        // Now that its result has arrived, the same call is the model's own repetition.
        second.call("echo", json!({"text": "wait"})).unwrap();
        let unknown = json!({"name": "echo", "input": {}, "task_id": "other"});
        assert!(second.post("/call", unknown).result().unwrap_err().contains("task_id"));
        assert_eq!(served.counts.steps.load(SeqCst), 2);
    }
}

#[test]
fn only_so_many_calls_may_wait() {
    let served = Served::new();
    let mut http = served.session("a");
    start_waiting(&mut http);
    reaches(&served.counts.steps, 1);
    let status = |n| {
        let mut other = served.rejoin(&http);
        other.send("POST /call", &json!({"name": "echo", "input": {"times": n}}).to_string());
        other.line()
    };
    assert_eq!((1..100).find(|&n| status(n).contains("429")), Some(64));
}

#[test]
fn a_fault_is_an_error_that_shows_no_gold() {
    let served = Served::new();
    let refused = served.http().create("broken");
    assert!(refused.status == 500 && !refused.body.contains(GOLD), "{refused:?}");
    for (tool, text) in
        [("echo", "fault"), ("echo", "panic"), ("submit", "unscorable"), ("submit", "nan")]
    {
        let mut http = served.session("a");
        let error = http.call(tool, json!({"text": text, "answer": text})).unwrap_err();
        assert!(error.contains("gives no reward") && !error.contains(GOLD), "{error}");
        assert_eq!(http.submit("right").unwrap_err(), error);
    }
    assert_eq!([&served.counts.steps, &served.counts.open].map(|it| it.load(SeqCst)), [4, 0]);
}

#[test]
fn scoring_is_tried_again_after_a_transient_fault() {
    let served = Served::new();
    assert_eq!(served.session("a").submit("flaky").unwrap()["reward"], 1.0);
    assert_eq!(served.counts.steps.load(SeqCst), 1);
}

#[test]
fn any_text_survives_being_cut_into_chunks() {
    let (served, mut random) = (Served::new(), fastrand::Rng::with_seed(1));
    let alphabet = [' ', ' ', '\u{a0}', '\u{2028}', '\u{85}', '\n', '\r', '\\', '"', 'é', '𝄞', ':'];
    for round in 0..24 {
        let kinds = &alphabet[..=round % alphabet.len()];
        let text: String =
            (0..random.usize(4000..20_000)).map(|_| random.choice(kinds).unwrap()).collect();
        let response =
            served.session("a").post("/call", json!({"name": "echo", "input": {"text": text}}));
        assert!(response.body.lines().all(|line| line.len() < 4200));
        assert_eq!(response.result().unwrap()["output"]["blocks"][0]["text"], text);
    }
}
