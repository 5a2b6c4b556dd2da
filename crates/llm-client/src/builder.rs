//! From options to a checked [`Client`].

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use rollout_core::{Error, Settings};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use crate::api::{Api, Template};
use crate::auth::Auth;
use crate::client::{Fallback, Inner, Route};
use crate::provider::{ModelId, Provider};
use crate::transport::Transport;
use crate::{Client, Profile, redact};

const STALL_TIMEOUT: Duration = Duration::from_secs(600);
/// The API version to ask for. The later one rejects `temperature`.
const ANTHROPIC_VERSION: &str = "2023-06-01";

/// The options of a [`Client`]. Make one with [`Client::builder`], or from a [`Profile`], which
/// has the rarer options too.
#[derive(Clone, Debug)]
#[must_use]
pub struct ClientBuilder {
    profile: Profile,
    key: Option<SecretString>,
    stall_timeout: Duration,
}

impl From<Profile> for ClientBuilder {
    fn from(profile: Profile) -> Self {
        Self { profile, key: None, stall_timeout: STALL_TIMEOUT }
    }
}

impl ClientBuilder {
    /// Sends requests to this server, which then needs no key.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.profile.base_url = Some(url.into());
        self
    }

    /// Uses this key in place of the provider's usual variable.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into().into());
        self
    }

    /// Limits each reply, reasoning included; 16,384 by default.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.profile.max_output_tokens = Some(tokens);
        self
    }

    /// Sets the temperature. None is sent by default.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.profile.temperature = Some(temperature);
        self
    }

    /// Sets the reasoning effort, such as `low` or `high`. The levels depend on the model.
    pub fn reasoning_effort(mut self, effort: impl Into<String>) -> Self {
        self.profile.reasoning_effort = Some(effort.into());
        self
    }

    /// Lays a field over each request's body. Objects are merged, and a null removes the field.
    pub fn extra_body(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.profile.extra_body.insert(name.into(), value.into());
        self
    }

    /// Asks vLLM or SGLang for the token ids and log-probabilities of each turn, which
    /// [`Turn::tokens`](rollout_core::Turn::tokens) then holds. Other providers are refused.
    pub fn token_ids(mut self, wanted: bool) -> Self {
        self.profile.token_ids = wanted;
        self
    }

    /// Sets how long a request may stay silent before it fails; 600 s by default.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.stall_timeout = timeout;
        self
    }

    /// Checks the options and finds the key. It sends nothing.
    pub fn build(self) -> Result<Client, Error> {
        let Self { mut profile, key, stall_timeout } = self;
        let invalid = |problem: &str| Error::Invalid(problem.to_owned());
        profile.check().map_err(Error::Invalid)?;
        if stall_timeout.is_zero() {
            return Err(invalid("the stall timeout must be more than 0"));
        }
        profile.reasoning_effort =
            profile.reasoning_effort.map(|effort| effort.trim().to_ascii_lowercase());
        let id =
            ModelId::parse(profile.model.as_deref().ok_or_else(|| invalid("no model is named"))?)?;
        if profile.api_version.is_some() && id.provider != Provider::Azure {
            return Err(invalid("api_version is only for the azure providers"));
        }
        let no_token_ids = |who: &str| {
            let remedy = "use vLLM or SGLang, as openai/NAME with a base URL";
            Error::option("token_ids", format!("{who} gives no token ids; {remedy}"))
        };
        if profile.token_ids && (id.provider, id.api) != (Provider::OpenAi, Api::Chat) {
            return Err(no_token_ids(&format!("the provider {}", id.prefix)));
        }
        let base = profile.base_url.clone().or_else(|| id.provider.default_base_url());
        let base = parse_url(
            &base.ok_or_else(|| invalid("Azure needs a base URL, or AZURE_OPENAI_ENDPOINT"))?,
        )?;
        if profile.token_ids && Provider::OpenAi.owns(&base) {
            return Err(no_token_ids("OpenAI's own service"));
        }
        let auth = Auth::find(
            id.provider,
            &profile,
            key.as_ref().map(ExposeSecret::expose_secret),
            &base,
        )?;

        let url = id.endpoint(&base, profile.api_version.as_deref());
        let mut headers = HeaderMap::new();
        if id.provider == Provider::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let fallback = match profile.token_ids {
            false => (id.api == Api::Chat).then(|| {
                let (id, url) = id.on_responses(&url);
                Fallback::Responses(route(id, &profile.for_responses(), url))
            }),
            true => (profile.stream != Some(false)).then(|| {
                let plain = Profile { stream: Some(false), ..profile.clone() };
                Fallback::Unstreamed(route(id.clone(), &plain, url.clone()))
            }),
        };
        let route = route(id, &profile, url);
        let Route { template, url, .. } = &route;
        let mut secrets = redact::url_secrets(url);
        let mut recorded = |fields: Map<String, Value>| {
            let mut fields =
                Some(fields).filter(|fields| !fields.is_empty()).map_or(Value::Null, Value::Object);
            redact::take_secrets(&mut fields, &mut secrets);
            fields
        };
        let settings = Settings::new()
            .with("model", format!("{}/{}", template.id.prefix, template.id.name))
            .with("max_output_tokens", template.max_output_tokens)
            .with("temperature", profile.temperature)
            .with("reasoning_effort", profile.reasoning_effort)
            .with("extra_body", recorded(profile.extra_body))
            .with("web_search", recorded(profile.web_search))
            .with_note("base_url", redact::public_url(&base).trim_end_matches('/'));
        let transport = Transport::new(url, headers, stall_timeout)?;
        secrets.extend(transport.login(url));
        let redirected = false.into();
        Ok(Client(Arc::new(Inner {
            route,
            fallback,
            redirected,
            token_ids: profile.token_ids,
            transport,
            auth,
            settings,
            secrets,
        })))
    }
}

fn route(id: ModelId, profile: &Profile, url: Url) -> Route {
    Route { template: Template::new(id, profile, &url), public_url: redact::public_url(&url), url }
}

/// Its errors do not quote the URL, which may hold a password.
fn parse_url(text: &str) -> Result<Url, Error> {
    let text = text.trim();
    let lower = text.to_ascii_lowercase();
    if !lower.starts_with("http://") && !lower.starts_with("https://") {
        return Err(Error::Invalid("the base URL must start with http:// or https://".to_owned()));
    }
    Url::parse(text).map_err(|error| Error::Invalid(format!("the base URL is not valid: {error}")))
}
