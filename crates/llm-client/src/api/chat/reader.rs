//! Builds a turn from a chat completion, streamed or plain.

use rollout_core::{Finish, Turn, Usage};
use serde_json::{Map, Value, json};

use super::tokens::Gatherer;
use super::{REASONING_CONTENT, TAG};
use crate::ModelError;
use crate::api::{
    Decoder, Progress, Reply, add_call, conclude, finish_turn, openai_usage, parse_object,
};
use crate::json::{append, is_blank, items, overlay, text};

const REASONING_FIELDS: [&str; 2] = [REASONING_CONTENT, "reasoning"];
const THINKING_BLOCKS: &str = "thinking_blocks";
/// Where LiteLLM puts what OpenAI's form has no place for.
const PROVIDER_FIELDS: &str = "provider_specific_fields";
/// Fields of a reply that hold no state, and that some servers refuse in a request.
const NOT_ECHOED: [&str; 5] = ["role", "annotations", "channel", "index", "token_id"];

#[derive(Default)]
pub(crate) struct Reader {
    turn_number: usize,
    text: String,
    /// Reasoning that came as parts of the content.
    thought: String,
    refused: bool,
    calls: Vec<Call>,
    /// The message's other fields, to be sent back.
    state: Map<String, Value>,
    finish_reason: Option<String>,
    /// The reason that the server behind a gateway gave.
    native_reason: String,
    usage: Option<Usage>,
    tokens: Gatherer,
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
    pub(crate) fn new(turn_number: usize) -> Self {
        Self { turn_number, ..Self::default() }
    }

    /// Takes a delta or a whole message, and says whether it held anything.
    fn absorb(&mut self, message: &Value, streamed: bool) -> bool {
        let fields = message.as_object().into_iter().flatten();
        let mut wrote = false;
        if message[REASONING_CONTENT] == "" {
            self.state.entry(REASONING_CONTENT).or_insert("".into());
        }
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
                        "reasoning_details" | THINKING_BLOCKS if streamed => {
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
        // Some servers write `null` as a string while the reply is unfinished.
        let reason = choice["finish_reason"].as_str();
        if let Some(reason) = reason.filter(|reason| !matches!(*reason, "" | "null" | "None")) {
            self.finish_reason = Some(reason.to_ascii_lowercase());
        }
        let holders = [choice, &choice["delta"], &choice["message"]];
        let holders = holders.into_iter().flat_map(|holder| [holder, &holder[PROVIDER_FIELDS]]);
        if let Some(reason) = holders.filter_map(|at| at["native_finish_reason"].as_str()).next() {
            self.native_reason = reason.to_ascii_lowercase();
        }
        if reply["usage"].is_object() {
            self.usage =
                openai_usage(&reply["usage"], "prompt_tokens", "completion_tokens").or(self.usage);
        }
    }
}

/// OpenRouter and LiteLLM stream each reasoning block in pieces, and its signature is checked
/// against the whole.
fn join_detail(details: &mut Value, piece: &Value) {
    let continues = |last: &&mut Value| {
        last["type"] == piece["type"]
            && (last["index"] == piece["index"] || piece["index"].is_null())
            && piece["data"].is_null()
            && is_blank(&last["signature"])
    };
    let last = details.as_array_mut().and_then(|details| details.last_mut()).filter(continues);
    let (Some(Value::Object(last)), Value::Object(fields)) = (last, piece) else {
        return append(details, &json!([piece]));
    };
    for (name, value) in fields.iter().filter(|(_, value)| !is_blank(value)) {
        let field = last.entry(name).or_insert(Value::Null);
        // The piece with the signature may repeat the whole text.
        let repeats = !is_blank(&piece["signature"]) && field == value;
        if matches!(name.as_str(), "text" | "summary" | "thinking") && !repeats {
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
        // A tool parser holds text back while the ids keep coming.
        let sampled = self.tokens.take(&event, choice);
        Progress::tokens_if(wrote || sampled)
    }

    fn whole(&mut self, reply: Value) {
        let choice = &reply["choices"][0];
        self.note_end(&reply, choice);
        self.tokens.take(&reply, choice);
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
        let reason = self.finish_reason.take();
        let reasons = [reason.as_deref().unwrap_or_default(), &self.native_reason];
        let is_cut = |reason: &&str| matches!(*reason, "length" | "max_tokens" | "model_length");
        let finish = match reason {
            None => Finish::Length,
            _ if self.refused => Finish::Refusal,
            _ if reasons.iter().any(is_cut) => Finish::Length,
            _ => Finish::Stop,
        };
        let mut turn = Turn::new(self.text);
        turn.usage = self.usage;
        turn.tokens = self.tokens.finish(self.usage);
        let details = items(self.state.get("reasoning_details").unwrap_or(&Value::Null));
        let detailed = || {
            details
                .iter()
                .flat_map(|part| [text(&part["text"]), text(&part["summary"])])
                .collect::<String>()
        };
        let reasoning = REASONING_FIELDS
            .iter()
            .find_map(|field| self.state.get(*field)?.as_str().filter(|words| !words.is_empty()));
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
        // LiteLLM's second copy of the blocks holds only their last piece.
        if self.state.contains_key(THINKING_BLOCKS)
            && let Some(Value::Object(copies)) = self.state.get_mut(PROVIDER_FIELDS)
        {
            copies.remove(THINKING_BLOCKS);
        }
        let state = Some(self.state).filter(|state| !state.is_empty()).map(Value::Object);
        conclude(&reasons, finish, |finish| finish_turn(turn, finish, TAG, state))
    }
}
