//! The agent that asks a model for each turn.

use async_trait::async_trait;
use rollout_core::{Agent, Capability, Fault, Session, Settings, Stop};

use crate::{Client, ErrorKind, Model, ModelError, Request};

const NO_TOKEN_IDS: &str = "token ids were asked for, and a reply came without all of them: the \
    prompt's ids, its own, and a log-probability for each. They need vLLM or SGLang with no gateway \
    in between (for an older vLLM, set `stream = false` in a profile), or a callable that returns \
    them. The reply is kept, so the run goes on from it, with or without token ids";

/// Drives any env's episodes by asking a [`Model`] for each turn.
#[derive(Debug)]
pub struct ChatAgent<M = Client> {
    model: M,
}

impl<M: Model> ChatAgent<M> {
    /// An agent that asks this model.
    pub fn new(model: M) -> Self {
        Self { model }
    }
}

#[async_trait]
impl<M: Model> Agent for ChatAgent<M> {
    fn settings(&self) -> Settings {
        // It changes no answer, so a run whose server has no ids can go on without them.
        let token_ids = self.model.gives_token_ids().then_some(true);
        self.model.settings().with("agent", "chat").with_note("token_ids", token_ids)
    }

    fn supports(&self, capability: Capability) -> bool {
        self.model.supports(capability)
    }

    async fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        while session.is_open() {
            let (conversation, context) = (session.conversation(), session.context());
            let ask = || async {
                let request =
                    Request { conversation, seed: context.seed(), time_left: context.time_left() };
                match self.model.reply(request).await {
                    Ok(turn) => Ok(Ok(turn)),
                    Err(error) if error.kind() == ErrorKind::Overflow => {
                        Ok(Err((Stop::ContextFull, error)))
                    }
                    Err(error) if error.kind() == ErrorKind::Filtered => {
                        Ok(Err((Stop::Refused, error)))
                    }
                    Err(error) => Err(Fault::from(error)),
                }
            };
            match context.request(ask).await? {
                // It is journalled first, since asking for it again would be a second chance.
                Ok(turn) if turn.tokens.is_none() && self.model.gives_token_ids() => {
                    session.submit(turn).await?;
                    return Err(ModelError::new(ErrorKind::Configuration, NO_TOKEN_IDS).into());
                }
                // A turn cut off by the time limit is submitted too, so that its tokens count
                // against the run's caps. The session then stops without acting on it.
                Ok(turn) => session.submit(turn).await?,
                Err((stop, error)) => {
                    session.stop(stop);
                    // Without the endpoint, so that a scored row is the same on any server.
                    session.note_provider_error(error.message);
                }
            }
        }
        Ok(())
    }
}
