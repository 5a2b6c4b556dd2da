//! The driver's stand-ins for an env and a model. Each wraps the real one for its settings, so a
//! run has the same identity on a cluster as on one machine.

use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use llm_client::{Model, ModelError, Request};
use rollout_core::{
    Capability, Context, Defaults, Digest, Env, Episode, Fault, Opening, Output, Settings, Step,
    Stop, Turn, async_trait,
};
use serde::de::DeserializeOwned;

use super::{Bundle, EpisodeMessage, Message, Timed, Transport, from_value, to_value};

pub(crate) struct RemoteModel {
    local: Arc<dyn Model>,
    identity: Digest,
    cluster: Arc<dyn Transport>,
}

impl RemoteModel {
    pub(crate) fn new(local: Arc<dyn Model>, cluster: Arc<dyn Transport>) -> Self {
        Self { identity: local.settings().digest(), local, cluster }
    }
}

#[async_trait]
impl Model for RemoteModel {
    fn settings(&self) -> Settings {
        self.local.settings()
    }

    fn supports(&self, capability: Capability) -> bool {
        self.local.supports(capability)
    }

    fn gives_token_ids(&self) -> bool {
        self.local.gives_token_ids()
    }

    async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let Request { conversation, seed, time_left, .. } = request;
        let key = Digest::of_bytes(&conversation.opening.user);
        let (identity, mut conversation) = (self.identity, conversation.clone());
        // No request is made from them, and they grow with the square of the turns.
        conversation.exchanges.iter_mut().for_each(|exchange| exchange.turn.tokens = None);
        let message = to_value(&Message::Reply { identity, conversation, seed, time_left });
        from_value(self.cluster.ask_model(key, message).await?)
    }
}

pub(crate) struct RemoteEnv<E> {
    local: E,
    identity: Digest,
    cluster: Arc<dyn Transport>,
    /// The number of episodes so far, which gives each a name.
    started: AtomicU64,
}

impl<E: Env> RemoteEnv<E> {
    pub(crate) fn new(local: E, cluster: Arc<dyn Transport>) -> Self {
        Self { identity: local.settings().digest(), local, cluster, started: AtomicU64::new(0) }
    }
}

#[async_trait]
impl<E: Env> Env for RemoteEnv<E> {
    type Task = E::Task;
    type Output = E::Output;

    fn name(&self) -> &str {
        self.local.name()
    }

    fn settings(&self) -> Settings {
        self.local.settings()
    }

    fn defaults(&self) -> Defaults {
        self.local.defaults()
    }

    fn requires(&self) -> Vec<Capability> {
        self.local.requires()
    }

    fn fingerprint(&self, task: &E::Task) -> Option<Digest> {
        self.local.fingerprint(task)
    }

    async fn start(
        &self,
        task: &E::Task,
        context: Context,
    ) -> Result<Box<dyn Episode<Output = E::Output>>, Fault> {
        let start = EpisodeMessage::Start {
            identity: self.identity,
            task: Bundle::pack(task.clone()).await?,
            max_turns: context.max_turns(),
            wording: context.wording().cloned(),
            time_left: context.time_left(),
        };
        let (cluster, number) = (self.cluster.clone(), self.started.fetch_add(1, Relaxed));
        let (opening, output) = Default::default();
        let mut episode = RemoteEpisode { cluster, number, context, opening, output };
        episode.opening = episode.ask(start).await?;
        Ok(Box::new(episode))
    }
}

/// Stands in for an episode on its node. When this is dropped, the node forgets the episode.
struct RemoteEpisode<O> {
    cluster: Arc<dyn Transport>,
    number: u64,
    context: Context,
    opening: Opening,
    output: PhantomData<O>,
}

impl<O: Output> RemoteEpisode<O> {
    async fn ask<T: DeserializeOwned>(&self, message: EpisodeMessage) -> Result<T, Fault> {
        let message = to_value(&Message::Episode { episode: self.number, message });
        let answer = self.context.wait(self.cluster.ask_episode(self.number, message)).await;
        answer.and_then(from_value).map_err(|error| Fault::from(error).with_reason("unexpected"))?
    }

    async fn ask_timed<T: DeserializeOwned>(&self, message: EpisodeMessage) -> Result<T, Fault> {
        let Timed { value, time_left } = self.ask(message).await?;
        self.context.set_time_left(time_left.unwrap_or_default());
        match value {
            Some(value) => Ok(value),
            // The clock is spent, so the run drops this call as it would a local one.
            None => std::future::pending().await,
        }
    }
}

impl<O> Drop for RemoteEpisode<O> {
    fn drop(&mut self) {
        let message = Message::Episode { episode: self.number, message: EpisodeMessage::Close(()) };
        self.cluster.close_episode(self.number, to_value(&message));
    }
}

#[async_trait]
impl<O: Output> Episode for RemoteEpisode<O> {
    type Output = O;

    fn opening(&self) -> Opening {
        self.opening.clone()
    }

    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        self.ask_timed(EpisodeMessage::Step(turn.clone(), self.context.time_left())).await
    }

    async fn replay(&mut self, turn: &Turn, recorded: &Step) -> Result<(), Fault> {
        self.ask(EpisodeMessage::Replay(turn.clone(), recorded.clone())).await
    }

    async fn finish(&mut self, stop: Stop, folder: &Path) -> Result<O, Fault> {
        let finish = EpisodeMessage::Finish(stop, self.context.time_left());
        self.context.wait(self.ask_timed::<Bundle>(finish).await?.unpack(folder)).await
    }
}
