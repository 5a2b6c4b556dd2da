//! What an episode yields.

use rollout_core::{Columns, Finish, Output, Portable, Turn};
use serde::{Deserialize, Serialize, Serializer};

/// The agent's answer to a question, or why it has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub(crate) predicted_answer: String,
    /// The last reply.
    pub(crate) response: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure: Option<String>,
    pub(crate) resolved_source_paths: Vec<String>,
    pub(crate) oracle_chars: usize,
    pub(crate) use_local_tools: bool,
    pub(crate) last_finish: Option<Finish>,
}

impl Answer {
    /// An answer that was made elsewhere. An empty one is wrong.
    pub fn new(predicted: impl Into<String>) -> Self {
        let predicted_answer = predicted.into();
        if predicted_answer.trim().is_empty() {
            return Self::missing("the prediction is empty");
        }
        Self { predicted_answer, ..Self::default() }
    }

    pub(crate) fn missing(why: &str) -> Self {
        Self { failure: Some(format!("no-answer: {why}")), ..Self::default() }
    }

    /// The text that is scored; empty if the agent gave none.
    pub fn predicted(&self) -> &str {
        &self.predicted_answer
    }

    /// Why the agent gave none, starting with `no-answer`, `turn-limit` or `task-timeout`.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }
}

impl Portable for Answer {}

impl Output for Answer {
    fn is_well_formed(&self) -> bool {
        self.failure.is_none()
    }

    fn columns(&self) -> Columns {
        Columns::of(&AnswerColumns {
            predicted_answer: &self.predicted_answer,
            response: &self.response,
            resolved_source_paths: &self.resolved_source_paths,
            oracle_parsed_pages_included: self.oracle_chars > 0,
            oracle_parsed_pages_chars: self.oracle_chars,
            use_local_tools: self.use_local_tools,
            agent_ok: self.failure.is_none(),
            last_finish_reason: self.last_finish,
        })
    }
}

/// An answer's keys in `results.jsonl`. A question with no answer has their defaults.
#[derive(Default, Serialize)]
pub(crate) struct AnswerColumns<'a> {
    predicted_answer: &'a str,
    response: &'a str,
    resolved_source_paths: &'a [String],
    oracle_parsed_pages_included: bool,
    oracle_parsed_pages_chars: usize,
    use_local_tools: bool,
    agent_ok: bool,
    #[serde(serialize_with = "or_empty")]
    last_finish_reason: Option<Finish>,
}

fn or_empty<S: Serializer>(finish: &Option<Finish>, serializer: S) -> Result<S::Ok, S::Error> {
    match finish {
        Some(finish) => finish.serialize(serializer),
        None => serializer.serialize_str(""),
    }
}

/// The answer in a model's reply: the last `<answer>` pair, in any case, outside `<think>` text.
/// If the tag is never closed, it is the first line with text after it. An empty answer is none.
///
/// ```
/// use env_officeqa::{extract_answer, score_official};
///
/// let reward = |reply: &str, gold: &str| extract_answer(reply).is_some_and(|a| score_official(gold, &a, 0.0));
/// assert!(reward("<think><answer>7</answer></think> <answer>2,602</answer>", "2602"));
/// assert!(!reward("2,602", "2602"));
/// ```
pub fn extract_answer(reply: &str) -> Option<String> {
    answer_in(&Turn::new(reply).visible_text()).map(str::to_owned)
}

pub(crate) fn answer_in(visible: &str) -> Option<&str> {
    match tagged(visible, "answer")? {
        Tagged::Closed(answer) => Some(answer.trim()).filter(|answer| !answer.is_empty()),
        Tagged::Open(rest) => rest.lines().map(str::trim).find(|line| !line.is_empty()),
    }
}

pub(crate) enum Tagged<'a> {
    /// The content of the last pair.
    Closed(&'a str),
    /// Everything after the last opening tag, where there is no pair.
    Open(&'a str),
}

pub(crate) fn tagged<'a>(text: &'a str, tag: &str) -> Option<Tagged<'a>> {
    let (open, close, lower) = (format!("<{tag}>"), format!("</{tag}>"), text.to_ascii_lowercase());
    let last_start = |end: usize| lower[..end].rfind(&open).map(|at| at + open.len());
    match lower.rfind(&close).and_then(last_start) {
        Some(start) => Some(Tagged::Closed(&text[start..start + lower[start..].find(&close)?])),
        None => Some(Tagged::Open(&text[last_start(text.len())?..])),
    }
}
