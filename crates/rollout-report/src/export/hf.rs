//! A conversation in the form that Hugging Face's chat templates take.
//!
//! Each message keeps to what the strictest template allows, so that one file serves any model.

use rollout_core::{Conversation, Exchange, ToolCall};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use super::{as_call, definitions};

#[derive(Serialize)]
pub(super) struct Line<'a> {
    messages: Vec<Message<'a>>,
    /// Null if there are none, since some templates answer an empty list with a prompt for tools.
    tools: Option<Vec<Value>>,
    #[serde(skip)]
    calls: usize,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: &'a str,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
        /// Transformers copies the reasoning here unless this is set, and gpt-oss's template
        /// refuses a call that has both this and text. So such a call has it empty.
        #[serde(skip_serializing_if = "Option::is_none")]
        thinking: Option<&'static str>,
        /// Llama's templates refuse several calls in a message, and gpt-oss's shows only the first.
        #[serde(skip_serializing_if = "Option::is_none")]
        tool_calls: Option<[Call; 1]>,
    },
    Tool {
        name: String,
        tool_call_id: String,
        content: String,
    },
}

impl<'a> Message<'a> {
    fn assistant(content: &'a str, reasoning_content: Option<&'a str>, call: Option<Call>) -> Self {
        let has_all = !content.is_empty() && reasoning_content.is_some() && call.is_some();
        let (thinking, tool_calls) = (has_all.then_some(""), call.map(|call| [call]));
        Self::Assistant { content, reasoning_content, thinking, tool_calls }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call {
    id: String,
    function: Function,
}

#[derive(Serialize)]
struct Function {
    name: String,
    arguments: Box<RawValue>,
}

pub(super) fn line(conversation: &Conversation) -> Line<'_> {
    let (opening, exchanges) = (&conversation.opening, &conversation.exchanges);
    let tools = Some(definitions(conversation)).filter(|tools| !tools.is_empty());
    let mut line = Line { messages: Vec::new(), tools, calls: 0 };
    if !opening.system.is_empty() {
        line.messages.push(Message::System { content: &opening.system });
    }
    line.messages.push(Message::User { content: &opening.user });
    for (number, exchange) in (1..).zip(exchanges) {
        line.push_exchange(number, exchange);
    }
    // The agent never saw the answer to its last turn.
    while line.messages.pop_if(|last| !matches!(last, Message::Assistant { .. })).is_some() {}
    line
}

impl<'a> Line<'a> {
    fn push_exchange(&mut self, number: usize, exchange: &'a Exchange) {
        let turn = &exchange.turn;
        for (at, action) in turn.actions.iter().enumerate() {
            self.push_call("", None, &as_call(action, number, at), &action.output);
        }
        let (mut content, mut reasoning_content) = (turn.text.as_str(), turn.reasoning.as_deref());
        if turn.tool_calls.is_empty() {
            // Mistral's templates refuse a message that holds nothing.
            let content = if content.is_empty() { " " } else { content };
            self.messages.push(Message::assistant(content, reasoning_content, None));
        }
        let mut seen: Vec<_> = exchange.observations.iter().collect();
        for call in &turn.tool_calls {
            let at = seen.iter().position(|seen| seen.call_id.as_ref() == Some(&call.id));
            let result = at.map_or("", |at| &seen.remove(at).text);
            self.push_call(std::mem::take(&mut content), reasoning_content.take(), call, result);
        }
        for message in seen {
            match self.messages.last_mut() {
                // Mistral's older templates refuse a user message straight after a result.
                Some(Message::Tool { content, .. }) => content.extend(["\n\n", &message.text]),
                _ => self.messages.push(Message::User { content: &message.text }),
            }
        }
    }

    /// Appends a message that makes one call, and the call's result.
    fn push_call(
        &mut self,
        content: &'a str,
        reasoning_content: Option<&'a str>,
        call: &ToolCall,
        result: &str,
    ) {
        self.calls += 1;
        // Mistral's templates take only ids of nine letters and digits.
        let (id, name) = (format!("c{:08}", self.calls), call.name.clone());
        let function = Function { name: name.clone(), arguments: arguments(&call.arguments) };
        let call = Call { id: id.clone(), function };
        self.messages.push(Message::assistant(content, reasoning_content, Some(call)));
        self.messages.push(Message::Tool { name, tool_call_id: id, content: result.to_owned() });
    }
}

/// An object as the model wrote it, with the order of its keys and the digits of its numbers.
/// Anything else is wrapped as it was when the model saw it in its history.
fn arguments(written: &str) -> Box<RawValue> {
    let object = match serde_json::from_str::<Map<String, Value>>(written) {
        // In valid JSON, a line break can only stand between values.
        Ok(_) => RawValue::from_string(written.replace(['\n', '\r'], " ")),
        Err(_) => to_raw_value(&json!({"invalid_json": written})),
    };
    object.unwrap_or_default()
}
