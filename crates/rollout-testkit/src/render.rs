//! A model's reply in the form of the API that was called.

use serde_json::{Value, json};

use crate::Request;
use crate::reply::{Body, Said};

pub(crate) fn render(said: &Said, request: &Request) -> Body {
    let turn = request.assistant_turns();
    let calls: Vec<_> = (said.calls.iter().enumerate())
        .map(|(n, (name, arguments))| Call { id: format!("call_{turn}_{n}"), name, arguments })
        .collect();
    let streamed = request.is_streamed() && !said.plain;
    match request.path.rsplit('/').next() {
        Some("responses") => responses(said, &calls, streamed),
        Some("messages") => messages(said, &calls, streamed),
        _ => chat(said, &calls, streamed),
    }
}

struct Call<'a> {
    id: String,
    name: &'a str,
    arguments: &'a str,
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn plain(body: &Value) -> Body {
    Body::Plain(body.to_string().into_bytes())
}

fn named_events(events: &[Value]) -> Body {
    let frame = |event: &Value| {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
    };
    Body::Events(events.iter().map(|event| frame(event).into_bytes()).collect())
}

fn chat(said: &Said, calls: &[Call], streamed: bool) -> Body {
    let finish = match calls {
        _ if said.truncated => "length",
        [] => "stop",
        _ => "tool_calls",
    };
    let usage = said
        .usage
        .map(|(input, output)| json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input.saturating_add(output)}));
    let call = |index: usize, call: &Call, arguments: &str| json!({"index": index, "id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}});
    if !streamed {
        let mut message = json!({"role": "assistant", "content": said.text});
        if !calls.is_empty() {
            message["tool_calls"] =
                calls.iter().enumerate().map(|(n, each)| call(n, each, each.arguments)).collect();
        }
        let mut completion = json!({
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage,
        });
        if let Some((engine, ids)) = &said.ids {
            ids.add_to_completion(*engine, &mut completion);
        }
        return plain(&completion);
    }
    let mut deltas = Vec::from(halves(&said.text).map(|half| json!({"content": half})));
    for (n, each) in calls.iter().enumerate() {
        let [first, rest] = halves(each.arguments);
        deltas.push(json!({"tool_calls": [call(n, each, first)]}));
        deltas.push(json!({"tool_calls": [{"index": n, "function": {"arguments": rest}}]}));
    }
    let mut chunks: Vec<_> =
        deltas.iter().map(|delta| json!({"choices": [{"index": 0, "delta": delta}]})).collect();
    chunks.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}));
    if let Some((_, ids)) = &said.ids {
        ids.add_to_chunks(&mut chunks);
    }
    chunks.extend(usage.map(|usage| json!({"choices": [], "usage": usage})));
    let data = chunks.iter().map(Value::to_string).chain(["[DONE]".to_owned()]);
    Body::Events(data.map(|data| format!("data: {data}\n\n").into_bytes()).collect())
}

fn responses(said: &Said, calls: &[Call], streamed: bool) -> Body {
    let mut output = Vec::new();
    if !said.text.is_empty() {
        let content = json!([{"type": "output_text", "text": said.text, "annotations": []}]);
        output.push(json!({"type": "message", "role": "assistant", "content": content}));
    }
    output.extend(calls.iter().map(
        |call| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}),
    ));
    let status = if said.truncated { "incomplete" } else { "completed" };
    let response = json!({
        "status": status,
        "incomplete_details": said.truncated.then(|| json!({"reason": "max_output_tokens"})),
        "output": output,
        "usage": said.usage.map(|(input, output)| json!({"input_tokens": input, "output_tokens": output})),
    });
    if !streamed {
        return plain(&response);
    }
    let mut events = Vec::from(
        halves(&said.text).map(|half| json!({"type": "response.output_text.delta", "delta": half})),
    );
    events.extend(
        output.iter().map(|item| json!({"type": "response.output_item.done", "item": item})),
    );
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    named_events(&events)
}

fn messages(said: &Said, calls: &[Call], streamed: bool) -> Body {
    let stop = match calls {
        _ if said.truncated => "max_tokens",
        [] => "end_turn",
        _ => "tool_use",
    };
    let usage =
        said.usage.map(|(input, output)| json!({"input_tokens": input, "output_tokens": output}));
    let text = Some(said.text.as_str()).filter(|text| !text.is_empty());
    let tool_use = |call: &Call, input: Value| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input});
    if !streamed {
        let uses =
            calls.iter().map(|call| tool_use(call, call.arguments.parse().unwrap_or(json!({}))));
        let content: Value = text
            .map(|text| json!({"type": "text", "text": text}))
            .into_iter()
            .chain(uses)
            .collect();
        return plain(
            &json!({"type": "message", "content": content, "stop_reason": stop, "usage": usage}),
        );
    }
    let text = text.map(|text| (json!({"type": "text", "text": ""}), "text_delta", "text", text));
    let uses = calls.iter().map(|call| {
        (tool_use(call, json!({})), "input_json_delta", "partial_json", call.arguments)
    });
    let mut events = vec![json!({"type": "message_start", "message": {"content": []}})];
    for (index, (block, kind, field, whole)) in text.into_iter().chain(uses).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            halves(whole)
                .map(|half| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: half}})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    named_events(&events)
}
