//! A conversation in OpenAI's chat form.

use rollout_core::{Conversation, ToolCall};
use serde_json::{Value, json};

use super::{as_call, definitions};

pub(super) fn line(conversation: &Conversation) -> Value {
    let (opening, exchanges) = (&conversation.opening, &conversation.exchanges);
    let mut messages = Vec::new();
    if !opening.system.is_empty() {
        messages.push(json!({"role": "system", "content": opening.system}));
    }
    messages.push(json!({"role": "user", "content": opening.user}));
    for (number, exchange) in (1..).zip(exchanges) {
        let turn = &exchange.turn;
        for (at, action) in turn.actions.iter().enumerate() {
            let call = as_call(action, number, at);
            messages.push(assistant("", std::slice::from_ref(&call)));
            messages.push(result(&call.id, &action.output));
        }
        messages.push(assistant(&turn.text, &turn.tool_calls));
        // The agent never saw the answer to its last turn.
        for seen in exchange.observations.iter().filter(|_| number < exchanges.len()) {
            messages.push(match &seen.call_id {
                Some(id) => result(id, &seen.text),
                None => json!({"role": "user", "content": seen.text}),
            });
        }
    }
    json!({"messages": messages, "tools": definitions(conversation)})
}

fn assistant(text: &str, calls: &[ToolCall]) -> Value {
    if calls.is_empty() {
        return json!({"role": "assistant", "content": text});
    }
    let call = |ToolCall { id, name, arguments, .. }: &ToolCall| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    json!({
        "role": "assistant",
        "content": (!text.is_empty()).then_some(text),
        "tool_calls": calls.iter().map(call).collect::<Vec<_>>(),
    })
}

fn result(call_id: &str, text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": call_id, "content": text})
}
