//! The [`Model`] that calls a provider's API.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use provider_errors::RequestSize;
use reqwest::Url;
use rollout_core::time::Instant;
use rollout_core::{Capability, Finish, Settings, Turn};
use secrecy::SecretString;

use crate::api::{Api, Paused, Reply, Template, with_malformed_call};
use crate::auth::{Auth, Credential};
use crate::error::Recovery;
use crate::receive::Receiver;
use crate::transport::Transport;
use crate::{ClientBuilder, ErrorKind, Model, ModelError, Profile, Request, redact};

/// How often a turn that the provider pauses during its own searches is taken up again.
const MAX_CONTINUATIONS: usize = 10;

/// A model behind one of the providers' APIs. Clones share their connections.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) route: Route,
    pub(crate) fallback: Option<Fallback>,
    /// Whether the server has refused `route` in favour of `fallback`.
    pub(crate) redirected: AtomicBool,
    pub(crate) token_ids: bool,
    pub(crate) transport: Transport,
    pub(crate) auth: Auth,
    pub(crate) settings: Settings,
    /// The secrets in the URL and the extra body.
    pub(crate) secrets: Vec<SecretString>,
}

/// What to try when the same server refuses a request for Chat Completions.
pub(crate) enum Fallback {
    Responses(Route),
    /// For a request that asks for token ids.
    Unstreamed(Route),
}

/// One API of a server.
pub(crate) struct Route {
    pub(crate) template: Template,
    pub(crate) url: Url,
    /// The URL, as it may be shown.
    pub(crate) public_url: String,
}

impl Client {
    /// Starts to build a client for `PROVIDER/NAME`.
    ///
    /// The providers are `openai` (Chat Completions, and any compatible server),
    /// `openai-responses`, `azure`, `azure-responses`, `anthropic` and `gemini`. The name may
    /// hold slashes.
    pub fn builder(model: impl Into<String>) -> ClientBuilder {
        Profile { model: Some(model.into()), ..Profile::default() }.into()
    }

    /// The URL that requests go to, without credentials.
    pub fn endpoint(&self) -> &str {
        &self.0.route.public_url
    }
}

#[async_trait]
impl Model for Client {
    fn settings(&self) -> Settings {
        self.0.settings.clone()
    }

    fn supports(&self, capability: Capability) -> bool {
        capability == Capability::WebSearch && self.0.route.template.id.api != Api::Chat
    }

    fn gives_token_ids(&self) -> bool {
        self.0.token_ids
    }

    async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        if request.conversation.opening.web_search && !self.supports(Capability::WebSearch) {
            let problem =
                format!("the provider {} has no web search tool", self.0.route.template.id.prefix);
            return Err(ModelError::new(ErrorKind::Configuration, problem));
        }
        match &self.0.fallback {
            None => self.0.reply(&self.0.route, request).await,
            Some(Fallback::Responses(route) | Fallback::Unstreamed(route))
                if self.0.redirected.load(Relaxed) =>
            {
                self.0.reply(route, request).await
            }
            Some(Fallback::Responses(route)) => self.0.chat_or_responses(route, request).await,
            Some(Fallback::Unstreamed(route)) => self.0.streamed_or_plain(route, request).await,
        }
    }
}

impl Inner {
    /// Only the server knows which models need the Responses API, and a rejected request is free.
    /// So Chat Completions is used until the server rejects it.
    async fn chat_or_responses(
        &self,
        responses: &Route,
        request: Request<'_>,
    ) -> Result<Turn, ModelError> {
        let refusal = match self.reply(&self.route, request).await {
            Err(error) if error.recovery == Some(Recovery::UseResponses) => error,
            reply => return reply,
        };
        match self.reply(responses, request).await {
            Err(mut error) if error.kind() == ErrorKind::Access => {
                error.message += &format!("; it was tried because of {refusal}");
                Err(error)
            }
            reply => {
                if !self.redirected.swap(true, Relaxed) {
                    let seed = if request.seed.is_some() { ", which takes no seed" } else { "" };
                    tracing::warn!("using the Responses API{seed}, because of {refusal}");
                }
                reply
            }
        }
    }

    /// vLLM streams token ids, and SGLang refuses to. A plain reply that succeeds where a stream
    /// was refused shows which server this is, whatever the words of the refusal.
    async fn streamed_or_plain(
        &self,
        plain: &Route,
        request: Request<'_>,
    ) -> Result<Turn, ModelError> {
        let refusal = match self.reply(&self.route, request).await {
            Err(error)
                if matches!(error.kind(), ErrorKind::Rejected | ErrorKind::Configuration) =>
            {
                error
            }
            reply => return reply,
        };
        let turn = self.reply(plain, request).await?;
        if !self.redirected.swap(true, Relaxed) {
            tracing::warn!(
                "replies are not streamed, so the stall timeout bounds each whole reply, because \
                 of {refusal}"
            );
        }
        Ok(turn)
    }

    /// The next turn, or an error that holds no secret.
    async fn reply(&self, route: &Route, request: Request<'_>) -> Result<Turn, ModelError> {
        let mut used = Vec::new();
        self.turn(route, request, &mut used).await.or_else(|mut error| {
            let secrets = used.iter().map(|credential| &credential.secret).chain(&self.secrets);
            let words = redact::scrub(&error.message, secrets);
            if error.recovery == Some(Recovery::TellModel) {
                return Ok(with_malformed_call(Turn::default(), &words, request.conversation));
            }
            (error.message, error.endpoint) = (words, Some(route.public_url.clone()));
            Err(error)
        })
    }

    /// Notes in `used` each credential that the server gets, and so could echo.
    async fn turn(
        &self,
        Route { template, url, .. }: &Route,
        request: Request<'_>,
        used: &mut Vec<Arc<Credential>>,
    ) -> Result<Turn, ModelError> {
        let deadline = request.time_left.and_then(|left| Instant::now().checked_add(left));
        let (mut paused, mut continuations, mut refused) = (None::<Paused>, 0, None);
        loop {
            let credential = self.auth.credential(refused.as_ref()).await?;
            used.extend(credential.clone());
            let body = template.body(request, paused.as_ref());
            let size = RequestSize {
                bytes: body.len() as u64,
                max_output_tokens: template.max_output_tokens,
            };
            let (transport, decoder) = (&self.transport, template.decoder(request, paused.clone()));
            let read = |response| {
                Receiver { response, transport, request: size, deadline }.receive(decoder)
            };
            match transport.post(url, body, credential.as_deref(), read).await {
                Ok(Reply::Turn(turn)) => return Ok(turn),
                Ok(Reply::Malformed(turn, words)) => {
                    return Ok(with_malformed_call(turn, &words, request.conversation));
                }
                Ok(Reply::Paused(so_far)) => {
                    if continuations == MAX_CONTINUATIONS
                        || deadline.is_some_and(|end| Instant::now() >= end)
                    {
                        return Ok(so_far.into_turn(Finish::Length));
                    }
                    (paused, continuations) = (Some(so_far), continuations + 1);
                }
                Err(error)
                    if error.recovery == Some(Recovery::RenewToken)
                        && refused.is_none()
                        && matches!(self.auth, Auth::Renewed(_)) =>
                {
                    refused = credential;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("settings", &self.0.settings).finish_non_exhaustive()
    }
}
