//! Chat Completions: OpenAI, Azure, Gemini and the compatible servers.

mod reader;
mod tokens;

use reqwest::Url;
use rollout_core::{Opening, Turn};
use serde_json::{Value, json};

pub(super) use self::reader::Reader;
use super::{Decoder, Reply, arguments_text, data_url, or_placeholder, raw, with_malformed_call};
use crate::json::{is_blank, overlay};
use crate::provider::{ModelId, Provider, is_under};
use crate::{ErrorKind, MaxTokensField, ModelError, Profile, Request};

pub(super) const TAG: &str = "chat";
const REASONING_CONTENT: &str = "reasoning_content";

/// For a [`Model`](crate::Model) that speaks OpenAI's chat form without HTTP.
///
/// ```
/// use llm_client::Request;
/// use rollout_core::{Conversation, Opening};
/// use serde_json::json;
///
/// let conversation = Conversation::new(Opening::new("", "2 + 2?"));
/// let request = Request::new(&conversation);
/// assert_eq!(request.to_chat()["messages"], json!([{"role": "user", "content": "2 + 2?"}]));
/// assert_eq!(request.read_chat(json!({"choices": [{"message": {"content": "4"}}]}))?.text, "4");
/// assert!(request.read_chat(json!({"text": "4"})).is_err());
/// # Ok::<(), llm_client::ModelError>(())
/// ```
impl Request<'_> {
    /// An object of `messages`, `tools` and, if there is one, `seed`.
    pub fn to_chat(self) -> Value {
        let mut body = json!({});
        body["tools"] = write(&mut body, false, self).into();
        body
    }

    /// The turn in a chat completion that answers this request.
    pub fn read_chat(self, completion: Value) -> Result<Turn, ModelError> {
        let mut reader = Box::new(Reader::new(self.conversation.exchanges.len()));
        let has_message = completion["choices"][0]["message"].is_object();
        reader.whole(completion);
        match reader.finish(u64::MAX)? {
            Reply::Turn(turn) if has_message => Ok(turn),
            Reply::Malformed(turn, words) => {
                Ok(with_malformed_call(turn, &words, self.conversation))
            }
            _ => Err(ModelError::new(ErrorKind::Internal, "the completion holds no message")),
        }
    }
}

/// Sets the fixed fields, and returns the name of the output limit.
pub(super) fn configure(
    fields: &mut Value,
    id: &ModelId,
    profile: &Profile,
    url: &Url,
) -> &'static str {
    if fields["stream"] == true {
        fields["stream_options"] = json!({"include_usage": true});
    }
    if profile.token_ids {
        tokens::ask(fields);
    }
    if let Some(effort) = &profile.reasoning_effort {
        fields["reasoning_effort"] = effort.as_str().into();
    }
    let newer = id.provider == Provider::Azure
        || ["openai.com", "azure.com", "minimax.io", "minimaxi.com"]
            .iter()
            .any(|domain| is_under(url, domain));
    match profile.max_tokens_field {
        Some(MaxTokensField::MaxCompletionTokens) => "max_completion_tokens",
        None if newer => "max_completion_tokens",
        _ => "max_tokens",
    }
}

/// Adds the conversation, and returns the tools.
pub(super) fn write(body: &mut Value, gemini: bool, request: Request<'_>) -> Vec<Value> {
    let opening = &request.conversation.opening;
    let mut messages = Vec::new();
    if !opening.system.is_empty() {
        messages.push(json!({"role": "system", "content": opening.system}));
    }
    messages.push(first_message(opening));
    let exchanges = &request.conversation.exchanges;
    let reasons = exchanges.iter().any(|exchange| {
        raw(&exchange.turn, TAG).is_some_and(|state| state[REASONING_CONTENT].is_string())
    });
    for exchange in exchanges {
        let mut message = assistant_message(&exchange.turn, gemini);
        // DeepSeek and Kimi refuse a history in which one turn lacks it, or has it empty.
        if reasons && is_blank(&message[REASONING_CONTENT]) {
            message[REASONING_CONTENT] = " ".into();
        }
        messages.push(message);
        messages.extend(exchange.observations.iter().map(|seen| match &seen.call_id {
            Some(id) => json!({"role": "tool", "tool_call_id": id, "content": seen.text}),
            None => json!({"role": "user", "content": seen.text}),
        }));
    }
    body["messages"] = messages.into();
    // Gemini refuses a seed, and the others take a signed number.
    if let Some(seed) = request.seed.filter(|_| !gemini) {
        body["seed"] = (seed & i64::MAX as u64).into();
    }
    let functions = opening.tools.iter().map(|tool| json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters}));
    functions
        .map(|function| Value::from_iter([("type", "function".into()), ("function", function)]))
        .collect()
}

fn first_message(opening: &Opening) -> Value {
    if opening.images.is_empty() {
        return json!({"role": "user", "content": opening.user});
    }
    let mut parts = vec![json!({"type": "text", "text": opening.user})];
    parts.extend(
        opening
            .images
            .iter()
            .map(|image| json!({"type": "image_url", "image_url": {"url": data_url(image)}})),
    );
    json!({"role": "user", "content": parts})
}

/// The turn's raw form holds only what the server sent beyond its text and calls.
fn assistant_message(turn: &Turn, gemini: bool) -> Value {
    let object = |state: Option<&Value>| {
        state.filter(|state| state.is_object()).cloned().unwrap_or(json!({}))
    };
    let mut message = object(raw(turn, TAG));
    message["role"] = "assistant".into();
    message["content"] = match turn.tool_calls.is_empty() {
        true => or_placeholder(&turn.text).into(),
        false => Some(turn.text.as_str()).filter(|text| !text.is_empty()).into(),
    };
    let calls = turn.tool_calls.iter().enumerate().map(|(n, call)| {
        let mut sent = object(message["tool_calls"].get(n));
        let function = json!({"name": call.name, "arguments": arguments_text(&call.arguments)});
        overlay(&mut sent, &json!({"id": call.id, "type": "function", "function": function}));
        if gemini && n == 0 && sent["extra_content"].is_null() {
            sent["extra_content"] =
                json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
        }
        sent
    });
    let calls: Vec<_> = calls.collect();
    overlay(&mut message, &json!({"tool_calls": (!calls.is_empty()).then_some(calls)}));
    message
}
