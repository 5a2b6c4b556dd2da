//! Anthropic's Messages API.

use llm_client::{ClientBuilder, ErrorKind, Model, Profile, Request};
use rollout_core::{Action, Conversation, Finish, Observation, Opening, ToolCall, Turn};
use rollout_testkit::{Reply, Server};
use serde_json::{Value, json};

use crate::support::*;

/// A stream of blocks, each with its deltas.
fn stream(blocks: &[(Value, Vec<Value>)], stop_reason: &str) -> Reply {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 1});
    let mut events = vec![
        json!({"type": "message_start", "message": {"content": [], "usage": usage}}),
        json!({"type": "ping"}),
    ];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"input_tokens": null, "output_tokens": 20, "output_tokens_details": {"thinking_tokens": 15}});
    events.push(
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
    );
    events.push(json!({"type": "message_stop"}));
    Reply::events(events)
}

fn delta(kind: &str, field: &str, value: impl Into<Value>) -> Value {
    json!({"type": format!("{kind}_delta"), field: value.into()})
}

fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

#[tokio::test]
async fn the_request() {
    let body = sent(
        |server| builder("anthropic", server).reasoning_effort("high"),
        full_opening().with_web_search(),
    );
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": "R0lGODlh"}});
    let expected = json!({
        "model": "org/model", "max_tokens": 16384, "stream": true,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": [image, text("Hello")]}],
        "tools": [
            {"name": "get_weather", "description": "Weather for a city", "input_schema": weather_tool().parameters},
            {"type": "web_search_20250305", "name": "web_search"},
        ],
        "thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}, "cache_control": {"type": "ephemeral"},
    });
    assert_eq!(body.await, expected);
}

#[tokio::test]
async fn caching_thinking_and_search_can_be_set() {
    let one_turn = sent(
        |server| builder("anthropic", server).reasoning_effort("none"),
        Opening::new("Be brief.", "Hello"),
    )
    .await;
    assert_eq!(
        (one_turn.get("cache_control"), &one_turn["thinking"]),
        (None, &json!({"type": "disabled"}))
    );
    let mut profile = Profile::default();
    (profile.model, profile.prompt_cache) = (Some("anthropic/m".into()), Some(false));
    profile.web_search.insert("max_uses".into(), 3.into());
    let body = sent(
        |server| ClientBuilder::from(profile).base_url(server.url()).api_key(KEY),
        full_opening().with_web_search(),
    )
    .await;
    assert!(!body.to_string().contains("cache_control"));
    assert_eq!(body["tools"][1]["max_uses"], 3);
}

#[tokio::test]
async fn thinking_returns_untouched() {
    let thinking = || json!({"type": "thinking", "thinking": "", "signature": ""});
    let redacted = json!({"type": "redacted_thinking", "data": "xyz"});
    let blocks = [
        (
            thinking(),
            vec![
                delta("thinking", "thinking", "Let me "),
                delta("thinking", "thinking", "look."),
                delta("signature", "signature", "one"),
            ],
        ),
        (redacted.clone(), vec![]),
        (text(""), vec![]),
        (
            json!({"type": "tool_use", "id": "t", "name": "get_weather", "input": {}}),
            ["", "{\"city\": ", "\"Paris\"}"]
                .map(|part| delta("input_json", "partial_json", part))
                .into(),
        ),
        (thinking(), vec![delta("signature", "signature", "two")]),
        (
            json!({"type": "tool_use", "id": "u", "name": "get_weather", "input": {}}),
            vec![delta("input_json", "partial_json", "")],
        ),
    ];
    let (turn, messages) = round_trip("anthropic", stream(&blocks, "tool_use")).await;
    assert_eq!(
        calls(&turn),
        [["t", "get_weather", "{\"city\": \"Paris\"}"], ["u", "get_weather", "{}"]]
    );
    assert_eq!(
        (turn.reasoning.unwrap().trim(), counts(turn.usage.unwrap())),
        ("Let me look.", [100, 60, 30, 20, 15])
    );
    let expected = json!([
        {"type": "thinking", "thinking": "Let me look.", "signature": "one"},
        redacted,
        {"type": "tool_use", "id": "t", "name": "get_weather", "input": {"city": "Paris"}},
        {"type": "thinking", "thinking": "", "signature": "two"},
        {"type": "tool_use", "id": "u", "name": "get_weather", "input": {}},
    ]);
    assert_eq!(messages[1], json!({"role": "assistant", "content": expected}));
    let results = ["t", "u"].map(|id| json!({"type": "tool_result", "tool_use_id": id, "content": "sunny", "is_error": false}));
    assert_eq!(messages[2], json!({"role": "user", "content": results}));
}

#[tokio::test]
async fn a_history_from_elsewhere_is_made_acceptable() {
    let call = ToolCall::new("t", "get_weather", "{}");
    let mut conversation = Conversation::new(Opening::new("", "Hello"));
    conversation.push(Turn::new(""), vec![Observation::message("Go on.")]);
    conversation.push(
        Turn::new(" ").with_tool_call(call.clone()),
        vec![Observation::message("Hurry."), Observation::error(&call, "no city")],
    );
    let server = Server::replying([Reply::text("ok")]);
    client("anthropic", &server).reply(Request::new(&conversation)).await.unwrap();
    let request = server.requests().remove(0);
    assert_eq!(
        (request.header("anthropic-version"), request.body.get("system")),
        (Some("2023-06-01"), None)
    );
    let contents: Vec<_> = request.messages().iter().map(|message| &message["content"]).collect();
    assert_eq!(*contents[1], json!([text("(empty)")]));
    assert_eq!(
        *contents[3],
        json!([{"type": "tool_use", "id": "t", "name": "get_weather", "input": {}}])
    );
    assert_eq!(
        *contents[4],
        json!([{"type": "tool_result", "tool_use_id": "t", "content": "no city", "is_error": true}, text("Hurry.")])
    );
}

#[tokio::test]
async fn a_paused_search_goes_on_as_one_turn() {
    let search = |id: &str, input: Value| json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": input});
    let result = |id: &str, content: Value| {
        (json!({"type": "web_search_tool_result", "tool_use_id": id, "content": content}), vec![])
    };
    let first = [
        (text("Searching."), vec![]),
        (
            search("a", json!({})),
            vec![delta("input_json", "partial_json", "{\"query\": \"debt\"}")],
        ),
    ];
    let second = [
        result("a", json!([{"url": "page-a", "title": "Debt", "encrypted_content": "xyz"}])),
        (search("b", json!({"query": "more"})), vec![]),
        result("b", json!({"error_code": "max_uses_exceeded"})),
        (text("It is "), vec![]),
        (
            text(""),
            vec![
                delta("citations", "citation", json!({"url": "page-a"})),
                delta("text", "text", "4."),
            ],
        ),
    ];
    let server = Server::replying([stream(&first, "pause_turn"), stream(&second, "end_turn")]);
    let turn = ask(&client("anthropic", &server)).await.unwrap();
    let sent_back = json!({"role": "assistant", "content": [text("Searching."), search("a", json!({"query": "debt"}))]});
    assert_eq!(server.requests()[1].messages()[1..], [sent_back]);
    assert_eq!((turn.text.as_str(), turn.finish), ("Searching.\n\nIt is 4.", Finish::Stop));
    assert_eq!(
        turn.actions,
        [
            Action::new("web_search", "debt", "page-a Debt"),
            Action::new("web_search", "more", "error: max_uses_exceeded")
        ]
    );
    assert_eq!(counts(turn.usage.unwrap()), [200, 120, 60, 40, 30]);
    assert_eq!(turn.raw.unwrap()["messages"][6]["citations"], json!([{"url": "page-a"}]));
}

#[tokio::test]
async fn endings() {
    for (reason, finish, requests) in [
        ("stop_sequence", Ok(Finish::Stop), 1),
        ("something_new", Ok(Finish::Stop), 1),
        ("max_tokens", Ok(Finish::Length), 1),
        ("model_context_window_exceeded", Ok(Finish::Length), 1),
        ("refusal", Ok(Finish::Refusal), 1),
        ("schema_enforcement_failed", Err(ErrorKind::RetryLater), 1),
        ("pause_turn", Ok(Finish::Length), 11),
    ] {
        let server = Server::replying([stream(&[(text("a"), vec![])], reason)]);
        let ended = ask(&client("anthropic", &server))
            .await
            .map(|turn| turn.finish)
            .map_err(|error| error.kind());
        assert_eq!((ended, server.count()), (finish, requests), "{reason}");
    }
}
