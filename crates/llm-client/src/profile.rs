//! The `[profiles.NAME]` tables of `rollout.toml`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use rollout_core::{Error, Prices};
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

/// The fields of a request that the conversation or another option fills.
const RESERVED: [&str; 7] =
    ["model", "messages", "input", "instructions", "system", "tools", "stream"];
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A model and how to call it. Override fields by assigning them, then turn it into a
/// [`ClientBuilder`](crate::ClientBuilder).
///
/// ```no_run
/// use llm_client::{ClientBuilder, Profile};
///
/// let mut profile = Profile::load("rollout.toml", "qwen")?;
/// profile.max_output_tokens = Some(4096);
/// let client = ClientBuilder::from(profile).build()?;
/// # Ok::<(), rollout_core::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Profile {
    /// `PROVIDER/NAME`.
    pub model: Option<String>,
    /// The server, if it is not the provider's own.
    pub base_url: Option<String>,
    /// The environment variable that holds the key, if it is not the provider's usual one.
    pub api_key_env: Option<String>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// The reasoning effort, such as `low` or `high`.
    pub reasoning_effort: Option<String>,
    /// Fields to lay over each request's body.
    pub extra_body: Map<String, Value>,
    /// What tokens cost. The client does not use them; hand them to the run.
    pub prices: Option<Prices>,
    /// The limit on each reply, reasoning included.
    pub max_output_tokens: Option<u32>,
    /// What Chat Completions calls that limit, where the default for the server is wrong.
    pub max_tokens_field: Option<MaxTokensField>,
    /// Whether replies are streamed, as they are by default.
    pub stream: Option<bool>,
    /// Whether each turn must have its token ids, which only vLLM and SGLang give.
    pub token_ids: bool,
    /// Whether Anthropic is asked to cache prompts, as it is by default.
    pub prompt_cache: Option<bool>,
    /// Fields to lay over the definition of the provider's web search tool.
    pub web_search: Map<String, Value>,
    /// Azure's dated API version. Without one the v1 URLs are used.
    pub api_version: Option<String>,
    /// Signs in with a Microsoft Entra token of this scope, which the Azure CLI provides.
    pub entra_scope: Option<String>,
    /// A program and its arguments, run whenever a bearer token is needed. It prints the token,
    /// or JSON with `accessToken` and `expires_on`.
    pub token_command: Option<Vec<String>>,
}

/// The two names of the output limit in Chat Completions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MaxTokensField {
    /// `max_tokens`, the default for compatible servers.
    MaxTokens,
    /// `max_completion_tokens`, the default for OpenAI, Azure and MiniMax.
    MaxCompletionTokens,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    profiles: BTreeMap<String, Spanned<Profile>>,
}

impl Profile {
    /// The profile with its extra Chat Completions fields under their names in Responses.
    pub(crate) fn for_responses(&self) -> Self {
        let mut profile = self.clone();
        let extra = &mut profile.extra_body;
        for name in ["max_tokens", "max_completion_tokens"] {
            if let Some(limit) = extra.remove(name) {
                extra.insert("max_output_tokens".to_owned(), limit);
            }
        }
        if let Some(effort) = extra.remove("reasoning_effort") {
            profile.reasoning_effort = effort.as_str().map(str::to_owned);
        }
        profile
    }

    /// Reads `[profiles.NAME]` from a TOML file of at most 1 MiB. An unknown key anywhere in the
    /// file is an error. Blocks.
    pub fn load(path: impl AsRef<Path>, name: &str) -> Result<Self, Error> {
        let path = path.as_ref();
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            return Err(Error::input(path, "it is larger than the limit of 1 MiB"));
        }
        let text = rollout_core::input::read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
        // The line itself is never quoted, since someone may have put a key there.
        let at = |offset: usize, problem: &str| {
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            Error::input(path, format!("line {line}: {problem}"))
        };
        let mut file: File = toml::from_str(&text)
            .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
        let Some(profile) = file.profiles.remove(name) else {
            let names = file.profiles.into_keys().collect::<Vec<_>>().join(", ");
            let names = if names.is_empty() { "none" } else { &names };
            return Err(Error::input(
                path,
                format!("there is no [profiles.{name}]; it has {names}"),
            ));
        };
        profile.get_ref().check().map_err(|problem| {
            at(profile.span().start, &format!("in [profiles.{name}], {problem}"))
        })?;
        Ok(profile.into_inner())
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if let Some(field) = RESERVED.iter().find(|field| self.extra_body.contains_key(**field)) {
            return Err(format!("extra_body may not set `{field}`"));
        }
        let sign_ins =
            [self.api_key_env.is_some(), self.entra_scope.is_some(), self.token_command.is_some()];
        let problem = if self.temperature.is_some_and(|value| !value.is_finite() || value < 0.0) {
            "temperature must be a number, 0 or more"
        } else if self.max_output_tokens == Some(0) {
            "max_output_tokens must be 1 or more"
        } else if self.reasoning_effort.as_ref().is_some_and(|effort| effort.trim().is_empty()) {
            "reasoning_effort is empty"
        } else if self.prices.is_some_and(|prices| !prices.is_valid()) {
            "prices must be numbers, 0 or more"
        } else if sign_ins.into_iter().filter(|given| *given).count() > 1 {
            "only one of api_key_env, entra_scope and token_command may be given"
        } else {
            return Ok(());
        };
        Err(problem.to_owned())
    }
}

/// Leaves out every field that could hold a secret.
impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile")
            .field("model", &self.model)
            .field("temperature", &self.temperature)
            .field("reasoning_effort", &self.reasoning_effort)
            .field("max_output_tokens", &self.max_output_tokens)
            .field("prices", &self.prices)
            .finish_non_exhaustive()
    }
}
