//! Chat Completions: OpenAI, Azure, Gemini and the compatible servers.

use reqwest::Url;
use rollout_core::{Finish, Opening, Turn, Usage};
use serde_json::{Map, Value, json};

use super::{
    Decoder, Progress, Reply, add_call, arguments_text, data_url, openai_usage, parse_object, raw,
    seal,
};
use crate::json::{append, is_blank, items, overlay, text};
use crate::provider::{ModelId, Provider, is_under};
use crate::{ErrorKind, MaxTokensField, ModelError, Profile, Request};

const TAG: &str = "chat";
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
/// Fields of a reply that hold no state, and that some servers refuse in a request.
const NOT_ECHOED: [&str; 5] = ["role", "annotations", "channel", "index", "token_id"];
/// Finish reasons that mean that the server gave up.
const FAILURES: [&str; 4] = ["error", "abort", "network_error", "insufficient_system_resource"];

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
    for exchange in &request.conversation.exchanges {
        messages.push(assistant_message(&exchange.turn, gemini));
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
    message["content"] =
        (!turn.text.is_empty() || turn.tool_calls.is_empty()).then_some(turn.text.as_str()).into();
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

#[derive(Default)]
pub(super) struct Reader {
    turn_number: usize,
    text: String,
    /// Reasoning that came as parts of the content.
    thought: String,
    refused: bool,
    calls: Vec<Call>,
    /// The message's other fields, to be sent back.
    state: Map<String, Value>,
    finish_reason: Option<String>,
    usage: Option<Usage>,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: Value,
    name: Value,
    arguments: Value,
    state: Map<String, Value>,
}

impl Reader {
    pub(super) fn new(turn_number: usize) -> Self {
        Self { turn_number, ..Self::default() }
    }

    /// Takes a delta or a whole message, and says whether it held anything.
    fn absorb(&mut self, message: &Value, streamed: bool) -> bool {
        let fields = message.as_object().into_iter().flatten();
        let mut wrote = false;
        for (name, value) in
            fields.filter(|(name, value)| !is_blank(value) && !NOT_ECHOED.contains(&name.as_str()))
        {
            wrote = true;
            match name.as_str() {
                "content" => self.content(value),
                "refusal" => {
                    self.refused = true;
                    self.text += text(value);
                }
                "tool_calls" => items(value).iter().for_each(|call| self.call(call, streamed)),
                _ => {
                    let field = self.state.entry(name).or_insert(Value::Null);
                    match name.as_str() {
                        "reasoning_details" if streamed => {
                            items(value).iter().for_each(|part| join_detail(field, part))
                        }
                        name if REASONING_FIELDS.contains(&name) || value.is_array() => {
                            append(field, value)
                        }
                        _ => overlay(field, value),
                    }
                }
            }
        }
        wrote
    }

    fn content(&mut self, content: &Value) {
        self.text += text(content);
        for part in items(content) {
            self.text += text(&part["text"]);
            self.thought += text(&part["thinking"]);
            self.thought.extend(items(&part["thinking"]).iter().map(|inner| text(&inner["text"])));
        }
    }

    fn call(&mut self, fragment: &Value, streamed: bool) {
        let at = self.continued_call(fragment).filter(|_| streamed).unwrap_or_else(|| {
            self.calls.push(Call { index: fragment["index"].as_u64(), ..Call::default() });
            self.calls.len() - 1
        });
        let (call, function) = (&mut self.calls[at], &fragment["function"]);
        for (field, value) in [(&mut call.id, &fragment["id"]), (&mut call.name, &function["name"])]
        {
            if is_blank(field) {
                field.clone_from(value);
            }
        }
        append(&mut call.arguments, &function["arguments"]);
        for (name, value) in fragment.as_object().into_iter().flatten() {
            if !matches!(name.as_str(), "index" | "id" | "type" | "function") && !is_blank(value) {
                overlay(call.state.entry(name).or_insert(Value::Null), value);
            }
        }
    }

    /// The call that a fragment belongs to. Some servers give no index, or 0 for every call.
    fn continued_call(&self, fragment: &Value) -> Option<usize> {
        let (index, id, function) =
            (fragment["index"].as_u64(), &fragment["id"], &fragment["function"]);
        let fits = |call: &Call| index.is_none() || call.index.is_none() || call.index == index;
        let by_id =
            self.calls.iter().rposition(|call| fits(call) && !is_blank(id) && call.id == *id);
        let at = by_id.or_else(|| self.calls.iter().rposition(fits))?;
        let call = &self.calls[at];
        let other_id = !is_blank(id) && !is_blank(&call.id) && call.id != *id;
        let is_whole =
            || call.arguments.is_object() || parse_object(text(&call.arguments)).is_some();
        let starts_another = !is_blank(&function["name"])
            && !is_blank(&call.name)
            && (other_id
                || call.name != function["name"]
                || !is_blank(&function["arguments"]) && is_whole());
        (!starts_another).then_some(at)
    }

    fn note_end(&mut self, reply: &Value, choice: &Value) {
        // Some servers write the null of an unfinished reply as a word.
        let reason = choice["finish_reason"].as_str();
        if let Some(reason) = reason.filter(|reason| !matches!(*reason, "" | "null" | "None")) {
            self.finish_reason = Some(reason.to_ascii_lowercase());
        }
        if reply["usage"].is_object() {
            self.usage =
                openai_usage(&reply["usage"], "prompt_tokens", "completion_tokens").or(self.usage);
        }
    }
}

/// OpenRouter streams each reasoning block in pieces, and checks its signature against the whole.
fn join_detail(details: &mut Value, piece: &Value) {
    let continues = |last: &&mut Value| {
        last["type"] == piece["type"]
            && last["index"] == piece["index"]
            && piece["data"].is_null()
            && is_blank(&last["signature"])
    };
    let last = details.as_array_mut().and_then(|details| details.last_mut()).filter(continues);
    let (Some(Value::Object(last)), Value::Object(fields)) = (last, piece) else {
        return append(details, &json!([piece]));
    };
    for (name, value) in fields.iter().filter(|(_, value)| !is_blank(value)) {
        let field = last.entry(name).or_insert(Value::Null);
        if name == "text" || name == "summary" {
            append(field, value)
        } else {
            field.clone_from(value)
        }
    }
}

impl Decoder for Reader {
    fn event(&mut self, event: Value) -> Progress {
        // With `n` in the extra body there are other choices.
        let first = items(&event["choices"])
            .iter()
            .find(|choice| choice["index"].as_u64().unwrap_or(0) == 0);
        let choice = first.unwrap_or(&Value::Null);
        self.note_end(&event, choice);
        let mut wrote = self.absorb(&choice["delta"], true);
        if self.text.is_empty() && self.calls.is_empty() && choice["delta"].is_null() {
            wrote = self.absorb(&choice["message"], false);
        }
        Progress::tokens_if(wrote)
    }

    fn whole(&mut self, reply: Value) {
        let choice = &reply["choices"][0];
        self.note_end(&reply, choice);
        if choice["message"].is_object() {
            self.absorb(&choice["message"], false);
            self.finish_reason.get_or_insert_default();
        }
    }

    fn done(&mut self) -> bool {
        if !self.text.is_empty() || !self.calls.is_empty() {
            self.finish_reason.get_or_insert_default();
        }
        self.is_complete()
    }

    fn is_complete(&self) -> bool {
        self.finish_reason.is_some()
    }

    fn finish(mut self: Box<Self>, _: u64) -> Result<Reply, ModelError> {
        let finish = match self.finish_reason.as_deref() {
            Some(reason) if FAILURES.contains(&reason) => {
                return Err(ModelError::retry_later(format!(
                    "the server ended the reply with `{reason}`"
                )));
            }
            Some(reason) if self.refused || reason.starts_with("content_filter") => Finish::Refusal,
            Some("refusal" | "safety" | "sensitive") => Finish::Refusal,
            None | Some("length" | "max_tokens" | "model_length") => Finish::Length,
            Some(_) => Finish::Stop,
        };
        let mut turn = Turn::new(self.text);
        turn.usage = self.usage;
        let details = items(self.state.get("reasoning_details").unwrap_or(&Value::Null));
        let detailed = || {
            details
                .iter()
                .flat_map(|part| [text(&part["text"]), text(&part["summary"])])
                .collect::<String>()
        };
        let reasoning = REASONING_FIELDS.iter().find_map(|field| self.state.get(*field)?.as_str());
        turn.reasoning = Some(self.thought + &reasoning.map_or_else(detailed, str::to_owned));

        // Gemini may stream the signature apart from the call that it signs.
        if let Some(first) =
            self.calls.first_mut().filter(|call| !call.state.contains_key("extra_content"))
        {
            first.state.extend(self.state.remove_entry("extra_content"));
        }
        for call in &self.calls {
            add_call(&mut turn, self.turn_number, &call.id, &call.name, &call.arguments);
        }
        if self.calls.iter().any(|call| !call.state.is_empty()) {
            self.state.insert(
                "tool_calls".to_owned(),
                self.calls.into_iter().map(|call| call.state).collect(),
            );
        }
        let state = Some(self.state).filter(|state| !state.is_empty()).map(Value::Object);
        Ok(Reply::Turn(seal(turn, finish, TAG, state)))
    }
}
