//! OpenAI's Responses API.

use rollout_core::{Action, Finish};
use rollout_testkit::Reply;
use serde_json::{Value, json};

use crate::support::*;

const PROVIDER: &str = "openai-responses";

fn completed(output: Value) -> Reply {
    Reply::events([
        json!({"type": "response.completed", "response": {"status": "completed", "error": null, "output": output}}),
    ])
}

fn message(phase: &str, part: Value) -> Value {
    json!({"type": "message", "id": "msg", "role": "assistant", "phase": phase, "content": [part]})
}

#[tokio::test]
async fn the_request() {
    let body = sent(
        |server| {
            builder(PROVIDER, server)
                .reasoning_effort("low")
                .extra_body("reasoning", json!({"summary": "auto"}))
        },
        full_opening().with_web_search(),
    );
    let image = json!({"type": "input_image", "image_url": "data:image/gif;base64,R0lGODlh", "detail": "auto"});
    let function = json!({
        "type": "function", "name": "get_weather", "description": "Weather for a city",
        "parameters": weather_tool().parameters, "strict": false,
    });
    let expected = json!({
        "model": "org/model", "instructions": "Be brief.",
        "input": [{"role": "user", "content": [{"type": "input_text", "text": "Hello"}, image]}],
        "tools": [function, {"type": "web_search"}],
        "max_output_tokens": 16384, "reasoning": {"effort": "low", "summary": "auto"},
        "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
    });
    assert_eq!(body.await, expected);
}

#[tokio::test]
async fn output_items_return_intact_and_in_order() {
    let output = [
        json!({"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Look."}], "encrypted_content": "whole"}),
        message("commentary", json!({"type": "output_text", "text": "One moment."})),
        json!({"type": "something_new", "weight": 0.1}),
        json!({"type": "function_call", "id": "fc", "call_id": "c", "name": "get_weather", "arguments": "{ }"}),
    ];
    let usage = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        "output_tokens": 20, "output_tokens_details": {"reasoning_tokens": 15},
    });
    let mut events = vec![
        json!({"type": "response.output_item.added", "item": {"type": "reasoning", "encrypted_content": "part"}}),
    ];
    events.extend(
        output.iter().map(|item| json!({"type": "response.output_item.done", "item": item})),
    );
    events.push(json!({"type": "response.completed", "response": {"output": [], "usage": usage}}));
    let (turn, input) = round_trip(PROVIDER, Reply::events(events)).await;
    assert_eq!((turn.text.as_str(), turn.reasoning.as_deref()), ("One moment.", Some("Look.")));
    assert_eq!(counts(turn.usage.unwrap()), [100, 60, 30, 20, 15]);
    assert_eq!(input[1..5], output);
    assert_eq!(
        input[5..],
        [json!({"type": "function_call_output", "call_id": "c", "output": "sunny"})]
    );
}

#[tokio::test]
async fn searches_are_actions_and_commentary_is_no_answer() {
    let search =
        |action: Value| json!({"type": "web_search_call", "status": "completed", "action": action});
    let cited = json!([{"type": "url_citation", "url": "page-b"}]);
    let output = json!([
        message("commentary", json!({"type": "output_text", "text": "Perhaps 3."})),
        search(
            json!({"type": "search", "query": "debt", "sources": [{"type": "url", "url": "page-a"}]})
        ),
        search(json!({"type": "find_in_page", "url": "page-b", "pattern": "total"})),
        message("final_answer", json!({"type": "output_text", "text": "4", "annotations": cited})),
    ]);
    let turn = read(PROVIDER, completed(output)).await.unwrap();
    assert_eq!((turn.text.as_str(), turn.finish), ("4", Finish::Stop));
    assert_eq!(
        turn.actions,
        [
            Action::new("web_search", "debt", "page-a"),
            Action::new("web_search", "page-b\ntotal", "page-b")
        ]
    );
}

#[tokio::test]
async fn endings() {
    let incomplete = |reason: &str| {
        Reply::json(
            json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []}),
        )
    };
    for (reply, finish) in [
        (incomplete("max_output_tokens"), Finish::Length),
        (incomplete("content_filter"), Finish::Refusal),
        (
            completed(json!([message(
                "final_answer",
                json!({"type": "refusal", "refusal": "No."})
            )])),
            Finish::Refusal,
        ),
        (Reply::text("cut, and called completed").with_usage(5, 16384), Finish::Length),
    ] {
        assert_eq!(read(PROVIDER, reply).await.unwrap().finish, finish);
    }
    let failed = read(PROVIDER, Reply::json(json!({"status": "failed", "output": []}))).await;
    assert_eq!(failed.unwrap_err().kind(), llm_client::ErrorKind::RetryLater);
}
