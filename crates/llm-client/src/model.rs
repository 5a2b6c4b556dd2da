//! The interface between the chat agent and whatever produces replies.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rollout_core::{Capability, Conversation, Settings, Turn};

use crate::ModelError;

/// Something that answers a conversation. [`Client`](crate::Client) is the one for model APIs.
///
/// ```
/// use llm_client::{ChatAgent, Model, ModelError, Request};
/// use rollout_core::{Settings, Turn};
///
/// struct Parrot;
///
/// #[rollout_core::async_trait]
/// impl Model for Parrot {
///     fn settings(&self) -> Settings {
///         Settings::new().with("model", "parrot")
///     }
///
///     async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError> {
///         Ok(Turn::new(&request.conversation.opening.user))
///     }
/// }
///
/// let agent = ChatAgent::new(Parrot);
/// ```
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// Its name, and whatever else changes its answers. Never a key.
    fn settings(&self) -> Settings;

    /// Whether it has a capability that an env asks for.
    fn supports(&self, capability: Capability) -> bool {
        let _ = capability;
        false
    }

    /// Whether it was set up to fill [`Turn::tokens`]. The chat agent then stops the run at the
    /// first reply without them. A model that wraps another must forward this.
    fn gives_token_ids(&self) -> bool {
        false
    }

    /// Makes one try at the next turn. Retries are the caller's business.
    async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError>;
}

/// What a [`Model`] is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The prompt, the tools and the turns so far.
    pub conversation: &'a Conversation,
    /// The sampling seed.
    pub seed: Option<u64>,
    /// The episode's remaining working time. A model that is still writing after this long may
    /// return what it has as a [`Finish::Length`](rollout_core::Finish::Length) turn. One that
    /// is silent must not, since silence may be an outage.
    pub time_left: Option<Duration>,
}

impl<'a> Request<'a> {
    /// A request with no seed and no time limit.
    pub fn new(conversation: &'a Conversation) -> Self {
        Self { conversation, seed: None, time_left: None }
    }
}

macro_rules! forward_model {
    ($($pointer:ident),*) => {$(
        #[async_trait]
        impl<M: Model + ?Sized> Model for $pointer<M> {
            fn settings(&self) -> Settings {
                (**self).settings()
            }

            fn supports(&self, capability: Capability) -> bool {
                (**self).supports(capability)
            }

            fn gives_token_ids(&self) -> bool {
                (**self).gives_token_ids()
            }

            async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError> {
                (**self).reply(request).await
            }
        }
    )*};
}

forward_model!(Box, Arc);
