//! Whose failure a program is reporting. It passes on the provider's errors only as prose.

use std::fmt;

use rollout_core::Stop;

use super::transcript::shorten;

const QUOTA: &[&str] = &[
    "quota exceeded",
    "insufficient_quota",
    "exceeded your current quota",
    "credit balance",
    "credit_balance",
    "billing_error",
    "usage limit",
    "usage_limit",
    "spend limit",
    "spend_limit",
];
const OVERFLOW: &[&str] = &[
    "context window",
    "context_window",
    "context length",
    "context_length_exceeded",
    "context size",
    "context limit",
    "prompt is too long",
    "prompt_too_long",
    "request too large",
];
const FILTERED: &[&str] = &[
    "content_filter",
    "content filter",
    "_policy",
    "usage polic",
    "invalid_prompt",
    "was flagged",
];
const ACCESS: &[&str] = &[
    "authentication_",
    "unauthorized",
    "invalid api key",
    "invalid_api_key",
    "incorrect api key",
    "model_not_found",
];
const SETTING: &[&str] =
    &["unsupported", "not support", "unknown parameter", "unknown_parameter", "not permitted"];
const RATE_LIMIT: &[&str] = &["rate limit", "rate_limit", "too many requests", "slow_down"];
const UNREACHABLE: &[&str] =
    &["connection failed", "connection refused", "econnrefused", "enotfound", "unable to connect"];

pub(super) struct Complaint {
    /// With any codes that came with it.
    pub(super) message: String,
    status: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// The agent's own, and so scored.
    Own(Stop),
    /// Every task would meet it. Holds what to do about it.
    Fatal(&'static str),
    Unreachable,
    RateLimit,
    Outage,
    /// The server will not take this episode's request.
    Rejected,
}

impl Complaint {
    pub(super) fn new(message: impl Into<String>, status: Option<u64>) -> Self {
        Self { message: message.into(), status }
    }

    pub(super) fn cause(&self) -> Cause {
        let message = self.message.to_lowercase();
        // An address may hold any word.
        let message = message.split(", url: ").next().unwrap_or_default();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let status = self.status.or_else(|| status_in(message));
        let is_invalid = matches!(status, Some(400 | 422)) || says(&["invalid_request"]);
        let no_credit = Cause::Fatal("the account is out of credit or quota");
        let no_access = Cause::Fatal("check the key, the model's name and the base URL");
        match status {
            _ if says(&["error_max_turns"]) => Cause::Own(Stop::TurnLimit),
            _ if says(&["error_max_"]) => Cause::Own(Stop::GaveUp),
            _ if says(QUOTA) => no_credit,
            Some(402) => no_credit,
            _ if says(OVERFLOW) => Cause::Own(Stop::ContextFull),
            Some(413) => Cause::Own(Stop::ContextFull),
            Some(401 | 403 | 404 | 405 | 407) => no_access,
            Some(429) => Cause::RateLimit,
            Some(408 | 409 | 500..) => Cause::Outage,
            _ if says(FILTERED) => Cause::Own(Stop::Refused),
            _ if says(ACCESS) => no_access,
            _ if says(RATE_LIMIT) => Cause::RateLimit,
            _ if is_invalid && says(SETTING) => Cause::Fatal("the server refuses its settings"),
            _ if is_invalid => Cause::Rejected,
            _ if says(&["max_output_tokens"]) => Cause::Own(Stop::OutputLimit),
            None if says(UNREACHABLE) => Cause::Unreachable,
            _ => Cause::Outage,
        }
    }
}

/// As in "unexpected status 401", "last status: 429" and "API Error: 529".
fn status_in(message: &str) -> Option<u64> {
    ["status", "api error"].into_iter().find_map(|lead| {
        let rest = message.split_once(lead)?.1.trim_start_matches([' ', ':', '"']);
        let digits = rest.split(|letter: char| !letter.is_ascii_digit()).next()?;
        digits.parse().ok().filter(|status| (400..600).contains(status))
    })
}

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_line(&self.message))?;
        self.status.map_or(Ok(()), |status| write!(f, " (HTTP {status})"))
    }
}

pub(super) fn one_line(text: &str) -> String {
    let mut text = text.trim().to_owned();
    shorten(&mut text, 1000);
    text.replace(char::is_control, " ")
}
