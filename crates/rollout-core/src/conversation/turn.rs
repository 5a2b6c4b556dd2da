//! One reply of the agent.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Usage, reasoning};

/// One reply of the agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Turn {
    /// What it said, with any inline reasoning.
    pub text: String,
    /// Reasoning that the provider sent apart from the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// The calls that the episode is to answer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// What it did by itself on the way to this reply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
    /// Why the reply ended.
    pub finish: Finish,
    /// Its tokens, if the server reported them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Token ids and log-probabilities, for trainers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// The reply in the provider's own form, to be sent back intact in later requests. It is
    /// dropped if it nests deeper than 100 levels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<Value>,
}

impl Turn {
    /// The opening and closing tags, in lower case, between which models write their reasoning.
    pub const REASONING_TAGS: &[(&str, &str)] = reasoning::TAGS;

    /// A complete reply with this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds a tool call.
    #[must_use]
    pub fn with_tool_call(mut self, call: ToolCall) -> Self {
        self.tool_calls.push(call);
        self.finish = Finish::ToolCalls;
        self
    }

    /// Sets the usage.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.usage = Some(usage);
        self
    }

    /// The text outside `<think>` and the other [reasoning tags](Self::REASONING_TAGS), in any case.
    ///
    /// Some chat templates open the tag in the prompt, so everything before a lone closing tag
    /// is thought as well. So is everything after a tag that is never closed.
    ///
    /// ```
    /// use rollout_core::Turn;
    ///
    /// assert_eq!(Turn::new("<think>3?</think>4").visible_text(), "4");
    /// assert_eq!(Turn::new("3?</think>4<think>5?").visible_text(), "4");
    /// ```
    pub fn visible_text(&self) -> Cow<'_, str> {
        reasoning::strip(&self.text)
    }

    /// Whether nothing shows that a model wrote it: it ended by itself with no text, reasoning,
    /// call or action, and no output token was counted. That is how some gateways fail.
    pub fn is_empty(&self) -> bool {
        self.finish == Finish::Stop
            && self.text.trim().is_empty()
            && self.reasoning.is_none()
            && self.tool_calls.is_empty()
            && self.actions.is_empty()
            && self.usage.is_none_or(|usage| usage.output_tokens == 0)
            && self.tokens.as_ref().is_none_or(|tokens| tokens.ids.is_empty())
    }

    /// Drops the tool calls of a reply that was cut short, and values that would not survive being
    /// written as JSON and read back.
    pub(crate) fn sanitized(mut self) -> Self {
        let cut_short = matches!(self.finish, Finish::Length | Finish::Refusal);
        if cut_short && !self.tool_calls.is_empty() {
            self.tool_calls.clear();
            // The raw reply still holds the calls, and providers reject calls that have no result.
            self.raw = None;
        }
        self.raw.take_if(|raw| nests_deeper(raw, 100));
        if let Some(usage) = &mut self.usage {
            usage.reported_cost_usd.take_if(|cost| !cost.is_finite());
        }
        for logprob in self.tokens.iter_mut().flat_map(|tokens| &mut tokens.logprobs) {
            if !logprob.is_finite() {
                *logprob = f64::MIN;
            }
        }
        self
    }
}

fn nests_deeper(value: &Value, levels: u32) -> bool {
    let deeper = |inner| levels == 0 || nests_deeper(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().any(deeper),
        Value::Object(fields) => fields.values().any(deeper),
        _ => false,
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// The model ended it.
    #[default]
    Stop,
    /// The model waits for tool results.
    ToolCalls,
    /// It was cut at the output limit. Its tool calls are never run.
    Length,
    /// The model refused, or a filter ended it. Its tool calls are never run.
    #[serde(rename = "content_filter")]
    Refusal,
}

/// A call of one of the episode's tools.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them, which need not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// A call.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }
}

/// Something that the agent did without the episode: a provider's web search, or a command that
/// a command-line agent ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Action {
    /// The kind of action, such as `web_search`.
    pub name: String,
    /// The query or command.
    pub input: String,
    /// What came back.
    pub output: String,
}

impl Action {
    /// An action.
    pub fn new(
        name: impl Into<String>,
        input: impl Into<String>,
        output: impl Into<String>,
    ) -> Self {
        Self { name: name.into(), input: input.into(), output: output.into() }
    }
}

/// The tokens of a turn as the model saw and sampled them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tokens {
    /// The ids of the prompt.
    pub prompt_ids: Vec<u32>,
    /// The ids of the reply.
    pub ids: Vec<u32>,
    /// The log-probability of each token of the reply.
    pub logprobs: Vec<f64>,
}
