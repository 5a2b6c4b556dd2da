//! OpenEnv.

use std::sync::atomic::Ordering::SeqCst;

use rollout_testkit::quiz::GOLD;
use rollout_testkit::trainer::Socket;
use serde_json::json;

use crate::support::{Served, reaches};

#[test]
fn one_socket_plays_one_episode_after_another() {
    let served = Served::new();
    let mut socket = Socket::new(&served.url);
    let opening =
        socket.ask("reset", json!({"split": "train", "index": 1, "episode_id": "e"})).unwrap();
    let prompt =
        json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "a"}]);
    assert_eq!(opening["observation"]["messages"], prompt);
    assert_eq!(opening["observation"]["tools"][0]["function"]["name"], "echo");

    let calls = json!([
        {"id": "x", "type": "function", "function": {"name": "echo", "arguments": "{\"text\": \"1\"}"}},
        {"name": "echo", "arguments": {"text": "2"}},
    ]);
    let step = socket.ask("step", json!({"role": "assistant", "tool_calls": calls})).unwrap();
    let results = json!([
        {"role": "tool", "tool_call_id": "x", "content": "1"},
        {"role": "tool", "tool_call_id": "call_0_1", "content": "2"},
    ]);
    assert_eq!(step["observation"]["messages"], results);
    assert_eq!(step["observation"]["tools"], opening["observation"]["tools"]);
    assert_eq!((&step["reward"], &step["done"]), (&json!(null), &json!(false)));
    let asked_again = socket.say("hmm").unwrap();
    assert_eq!(
        asked_again["observation"]["messages"],
        json!([{"role": "user", "content": "Go on."}])
    );

    let last = socket.say("wrong").unwrap();
    assert_eq!((&last["reward"], &last["done"]), (&json!(0.0), &json!(true)));
    assert_eq!(last["metadata"]["metrics"], json!({"length": 5.0}));
    assert!(!last.to_string().contains(GOLD));
    assert!(socket.say("right").unwrap_err().contains("no episode is open"));
    let state = json!({"episode_id": "e", "task_id": "a", "step_count": 3, "done": true});
    assert_eq!(socket.ask("state", json!(null)).unwrap(), state);

    for choice in [json!({"task_id": 7}), json!({"seed": 12}), json!({"id": "7", "seed": 0})] {
        socket.ask("reset", choice).unwrap();
        assert_eq!(socket.ask("state", json!(null)).unwrap()["task_id"], "7");
        assert_eq!(served.counts.open.load(SeqCst), 1);
    }
    assert_eq!(socket.say("right").unwrap()["reward"], 1.0);
    assert_eq!(socket.ask("close", json!(null)).unwrap_err(), "closed: ");
    assert_eq!(served.http().get("/schema").json()["action"]["required"], json!(["content"]));
}

#[test]
fn a_malformed_message_is_an_error_and_costs_no_turn() {
    let served = Served::new();
    let mut socket = Socket::new(&served.url);
    assert!(socket.say("right").unwrap_err().contains("`reset` starts one"));
    assert!(socket.ask("reset", json!({})).unwrap_err().contains("`task_id`"));
    socket.reset("a").unwrap();
    for (text, code) in
        [("{", "INVALID_JSON"), ("[]", "UNKNOWN_TYPE"), (r#"{"type": "mcp"}"#, "UNKNOWN_TYPE")]
    {
        socket.send(text);
        assert!(socket.answer().unwrap_err().starts_with(code));
    }
    for action in
        [json!({"answer": "4"}), json!("4"), json!({"content": 4}), json!({"tool_calls": [1]})]
    {
        assert!(socket.ask("step", action).unwrap_err().starts_with("VALIDATION_ERROR"));
    }
    assert_eq!(served.counts.steps.load(SeqCst), 0);

    // These are the model's own doing, so they are scored.
    socket.send(r#"{"type": "step", "data": {"content": "\ud83d"}}"#);
    assert_eq!(socket.answer().unwrap()["reward"], 0.0);
    socket.reset("a").unwrap();
    let cut = json!({"content": "", "tool_calls": [{"name": "echo"}], "finish_reason": "length"});
    assert_eq!(socket.ask("step", cut).unwrap()["metadata"]["stop"], "output_limit");
}

#[test]
fn a_fault_is_an_error_that_shows_no_gold_and_the_socket_goes_on() {
    let served = Served::new();
    let mut socket = Socket::new(&served.url);
    socket.reset("a").unwrap();
    let mut errors = vec![socket.reset("broken").unwrap_err()];
    assert!(socket.say("right").unwrap_err().contains("no episode is open"));
    for text in ["fault", "panic"] {
        socket.reset("a").unwrap();
        socket.send_call("echo", json!({"text": text}));
        errors.extend([socket.answer().unwrap_err(), socket.say("right").unwrap_err()]);
    }
    socket.reset("a").unwrap();
    errors.push(socket.say("unscorable").unwrap_err());
    for error in errors {
        assert!(error.starts_with("EXECUTION_ERROR") && !error.contains(GOLD), "{error}");
    }
    socket.reset("a").unwrap();
    assert_eq!(socket.say("right").unwrap()["reward"], 1.0);
}

#[test]
fn during_a_step_pings_are_answered_and_a_few_messages_wait() {
    let served = Served::new();
    let mut socket = Socket::new(&served.url);
    socket.reset("a").unwrap();
    socket.send_call("echo", json!({"text": "wait"}));
    socket.send(json!({"type": "state"}));
    reaches(&served.counts.steps, 1);
    socket.ping();
    served.counts.gate.add_permits(1);
    assert_eq!(socket.answer().unwrap()["done"], false);
    assert_eq!(socket.answer().unwrap()["step_count"], 1);

    socket.send_call("echo", json!({"text": "wait"}));
    (0..9).for_each(|_| socket.send(json!({"type": "state"})));
    assert!(socket.answer().unwrap_err().contains("too many messages"));
}

#[test]
fn the_time_limit_counts_the_envs_work_and_not_the_clients() {
    let limit = std::time::Duration::from_secs(1);
    let served = Served::with(rollout_serve::ServerOptions::new().task_timeout(limit));
    let mut socket = Socket::new(&served.url);
    socket.ask("reset", json!({"task_id": "a"})).unwrap();
    std::thread::sleep(limit);
    assert_eq!(socket.say("hmm").unwrap()["done"], false);
    let stuck = json!({"tool_calls": [{"name": "echo", "arguments": {"text": "wait"}}]});
    let last = socket.ask("step", stuck).unwrap();
    assert_eq!((&last["reward"], &last["metadata"]["stop"]), (&json!(0.0), &json!("time_limit")));
}
