//! From a server's complaint to an [`ErrorKind`]. The body counts for more than the status.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::json::{is_blank, items, text};
use crate::{ErrorKind, ModelError};

const QUOTA_CODES: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_usage_limit_exceeded",
    "enforced_spend_limit_reached",
    "billing_hard_limit_reached",
    "billing_not_active",
    "billing_error",
    "arrearage",
];
const OVERFLOW_CODES: &[&str] =
    &["context_length_exceeded", "exceed_context_size_error", "request_too_large"];
const OVERFLOW_PHRASES: &[&str] = &[
    "prompt is too long",
    "maximum context length",
    "exceed context limit",
    "exceeds the maximum number of tokens",
    "exceeds the context window",
    "exceeds the available context size",
    "context window exceeds limit",
    "longer than the maximum model length",
    "longer than the model's context length",
    "range of input length should be",
    "request too large",
    // Ollama, once it has dropped the whole prompt to make room.
    "no user query found",
];
const FILTER_CODES: &[&str] = &[
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
    "bio_policy",
    "misalignment_policy_violation",
    "responsibleaipolicyviolation",
    "data_inspection_failed",
];
const ACCESS_CODES: &[&str] = &[
    "authentication_error",
    "permission_error",
    "invalid_api_key",
    "model_not_found",
    "not_found_error",
];
const ACCESS_PHRASES: &[&str] = &[
    "api key not valid",
    "api key expired",
    "pass a valid api key",
    "not a valid model",
    "invalid model",
];
const SETTING_CODES: &[&str] = &["unsupported_parameter", "unsupported_value", "unknown_parameter"];
const SETTING_PHRASES: &[&str] = &[
    "unsupported parameter",
    "unsupported value",
    "unknown parameter",
    "unrecognized request argument",
    "unknown name",
    "extra inputs are not permitted",
    "--enable-auto-tool-choice",
    "--jinja",
    "encrypted content is not supported",
];
/// The parameters that are alike in every request, so that what fails once fails always.
const SETTINGS: &[&str] = &[
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "effort",
    "adaptive thinking",
    "thinking.",
    "enable_thinking",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "stream",
    "tools",
    "tool_choice",
    "web_search",
];
const OBJECTIONS: &[&str] = &[
    "not support",
    "unsupported",
    "deprecated",
    "not permitted",
    "not allowed",
    "invalid value",
    "maximum allowed",
    "may only be",
    "is too large",
];

/// A failure that the server reported, by its status or inside a reply.
#[derive(Debug)]
pub(crate) struct Complaint {
    status: Option<u16>,
    /// Its codes and types, in lower case.
    codes: Vec<String>,
    message: String,
    param: String,
    moderated: bool,
    /// MiniMax's own status.
    base_code: Option<u64>,
    wait: Option<Duration>,
    should_retry: Option<bool>,
}

impl Complaint {
    /// The error that a reply or event with status 200 holds, if any.
    pub(crate) fn inside(reply: &Value) -> Option<Self> {
        let reply = items(reply).first().unwrap_or(reply);
        let holders = [reply, &reply["choices"][0], &reply["response"]];
        let holder = holders
            .into_iter()
            .find(|holder| !is_blank(&holder["error"]) && holder["error"] != false);
        let flagged = reply["type"] == "error"
            || reply["object"] == "error"
            || reply["base_resp"]["status_code"].as_u64().is_some_and(|code| code != 0);
        holder.or(flagged.then_some(reply)).map(|body| Self::new(None, body))
    }

    /// Reads any of the known envelopes. A body that is not JSON is passed as a string.
    pub(crate) fn new(status: Option<u16>, body: &Value) -> Self {
        let body = items(body).first().unwrap_or(body);
        let error = body.get("error").filter(|error| !is_blank(error)).unwrap_or(body);
        let (base, metadata) = (&body["base_resp"], &error["metadata"]);
        let said = [&error["message"], error, &error["detail"], &base["status_msg"]];
        let mut message = said
            .into_iter()
            .find_map(Value::as_str)
            .map_or_else(|| body.to_string(), str::to_owned);
        if let Some(upstream) = metadata["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let codes = [
            &error["code"],
            &error["type"],
            &error["details"]["error_code"],
            &error["innererror"]["code"],
            &error["inner_error"]["code"],
        ];
        let number = error["code"].as_u64().or_else(|| text(&error["code"]).parse().ok());
        let in_brackets = || message.strip_suffix(')')?.rsplit_once('(')?.1.parse().ok();
        let delay =
            items(&error["details"]).iter().find_map(|detail| detail["retryDelay"].as_str());
        Self {
            status: status
                .or(number.filter(|code| (400..600).contains(code)).map(|code| code as u16)),
            codes: codes
                .into_iter()
                .filter_map(Value::as_str)
                .map(str::to_ascii_lowercase)
                .collect(),
            param: text(&error["param"]).to_owned(),
            moderated: !is_blank(&metadata["reasons"]) || !is_blank(&metadata["flagged_input"]),
            base_code: base["status_code"].as_u64().or_else(in_brackets),
            wait: delay.and_then(|delay| seconds(delay.trim_end_matches('s'))),
            should_retry: None,
            message,
        }
    }

    /// Adds the server's hints on retrying.
    pub(crate) fn with_headers(self, headers: &HeaderMap) -> Self {
        let header = |name| headers.get(name)?.to_str().ok();
        let until =
            |date| httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok();
        let wait =
            (header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000)).or_else(|| {
                header("retry-after").and_then(|value| seconds(value).or_else(|| until(value)))
            });
        let should_retry =
            header("x-should-retry").and_then(|value| value.to_ascii_lowercase().parse().ok());
        Self { wait: wait.or(self.wait), should_retry, ..self }
    }

    pub(crate) fn into_error(self, max_output_tokens: u64) -> ModelError {
        use ErrorKind::*;
        let (kind, advice) = match (self.kind(), self.should_retry) {
            (Overflow, _) if self.leaves_no_room(max_output_tokens) => {
                (Configuration, "the output limit alone fills the model's context, so lower it: ")
            }
            (Configuration, _) if self.message.contains("'max_completion_tokens' instead") => {
                (Configuration, "set max_tokens_field = \"max_completion_tokens\" in the profile: ")
            }
            (RetryLater | RateLimited, Some(false)) => (Rejected, ""),
            (Rejected, Some(true)) => (RetryLater, ""),
            (Quota, _) => (Quota, "the account is out of credit or quota: "),
            (Access, _) => (Access, "check the key, the model's name and the base URL: "),
            (kind, _) => (kind, ""),
        };
        let status = self
            .status
            .map_or("an error in the reply".to_owned(), |status| format!("HTTP {status}"));
        let code = self.codes.first().map(|code| format!(" ({code})")).unwrap_or_default();
        let mut error =
            ModelError::new(kind, format!("{advice}{status}{code}: {}", self.message.trim()));
        error.status = self.status;
        match self.wait {
            Some(wait) => error.with_retry_after(wait),
            None => error,
        }
    }

    fn kind(&self) -> ErrorKind {
        use ErrorKind::*;
        let message = self.message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let coded = |codes: &[&str]| self.codes.iter().any(|code| codes.contains(&code.as_str()));
        let status =
            self.status.unwrap_or(if coded(&["invalid_request_error"]) { 400 } else { 500 });
        let invalid = matches!(status, 400 | 422) || self.base_code == Some(2013);

        if coded(QUOTA_CODES)
            || self.codes.iter().any(|code| code.ends_with("_spend_limit_exceeded"))
            || invalid && says(&["usage limits", "credit balance"])
            || self.base_code == Some(1008)
        {
            return Quota;
        }
        if coded(OVERFLOW_CODES) || says(OVERFLOW_PHRASES) || status == 413 {
            return Overflow;
        }
        if coded(FILTER_CODES)
            || status == 403 && (self.moderated || says(&["moderation"]))
            || invalid && says(&["content filtering policy"])
            || matches!(self.base_code, Some(1026 | 1027))
        {
            return Filtered;
        }
        if coded(ACCESS_CODES)
            || invalid && says(ACCESS_PHRASES)
            || matches!(self.base_code, Some(1004 | 2049))
        {
            return Access;
        }
        let names_setting = SETTINGS.iter().any(|setting| self.param.contains(setting));
        // Whole words only: an `upstream` error says nothing of `stream`.
        let mentions_setting = SETTINGS.iter().any(|setting| {
            let mut places = message.match_indices(setting);
            places.any(|(at, _)| !message[..at].ends_with(char::is_alphanumeric))
        });
        if coded(SETTING_CODES)
            || invalid
                && (names_setting || says(SETTING_PHRASES) || mentions_setting && says(OBJECTIONS))
        {
            return Configuration;
        }
        match status {
            _ if coded(&["rate_limit_exceeded", "rate_limit_error", "slow_down"]) => RateLimited,
            _ if matches!(self.base_code, Some(1002 | 1039)) => RateLimited,
            _ if invalid => Rejected,
            429 => RateLimited,
            // OpenRouter holds credit for requests in flight, and says when it is free again.
            402 if self.wait.is_some() => RateLimited,
            402 => Quota,
            401 | 403 | 404 | 405 | 407 => Access,
            408 | 409 | 500.. => RetryLater,
            _ => Rejected,
        }
    }

    /// Whether the server counts the output limit against a window that is no larger. No prompt
    /// would fit then, and calling that an overflow would score every task as wrong.
    fn leaves_no_room(&self, max_output_tokens: u64) -> bool {
        fn numbers(text: &str) -> impl Iterator<Item = u64> {
            text.split(|letter: char| !letter.is_ascii_digit())
                .filter_map(|digits| digits.parse().ok())
        }
        let message = self.message.to_lowercase().replace(',', "");
        let window = ["maximum context length", " > ", ": limit "]
            .iter()
            .find_map(|lead| numbers(message.split_once(lead)?.1).next());
        let mentions = numbers(&message).filter(|number| *number == max_output_tokens).count();
        window.is_some_and(|window| {
            window <= max_output_tokens && mentions > usize::from(window == max_output_tokens)
        })
    }
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}
