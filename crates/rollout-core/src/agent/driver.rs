//! One episode from its start to its output, in a run or by hand.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::session::{Session, State};
use crate::journal::{Event, History};
use crate::scheduler::{HangLimit, Recorder};
use crate::{Agent, Context, Conversation, Env, Episode, Fault, Stop, Turn, blocking};

/// Drives one episode with no run folder and no journal, as a trainer or a test does.
///
/// A [`Run`](crate::Run) uses the same code, so the limits on turns and time and the stops are
/// the same. It needs a Tokio runtime with timers.
///
/// ```
/// # use std::path::Path;
/// # use rollout_core::{Agent, Context, Env, EpisodeDriver, Fault};
/// async fn play<E: Env>(env: &E, task: &E::Task, agent: &dyn Agent) -> Result<E::Output, Fault> {
///     let mut episode = EpisodeDriver::start(env, task, Context::new(10)).await?;
///     episode.run(agent).await?;
///     episode.finish(Path::new("output")).await
/// }
/// ```
pub struct EpisodeDriver<O> {
    episode: Box<dyn Episode<Output = O>>,
    state: State,
    hang: HangLimit,
}

impl<O> EpisodeDriver<O> {
    /// Starts an episode of `task` under the limits of `context`, whose clock then runs from zero.
    ///
    /// Clones of a context share its clock, so episodes that run at once each need a new one.
    // As an `async fn`, the compiler cannot prove it `Send` for a `Box<dyn Env>`.
    pub fn start<E>(
        env: &E,
        task: &E::Task,
        context: Context,
    ) -> impl Future<Output = Result<Self, Fault>> + Send
    where
        E: Env<Output = O> + ?Sized,
    {
        Self::start_within(env, task, context, HangLimit::default())
    }

    pub(crate) async fn start_within<E>(
        env: &E,
        task: &E::Task,
        context: Context,
        hang: HangLimit,
    ) -> Result<Self, Fault>
    where
        E: Env<Output = O> + ?Sized,
    {
        let start = hang.on("starting the episode", env.start(task, context.clone()));
        let episode = context.wait(start).await?;
        let state = State::new(episode.opening(), episode.workspace(), context);
        Ok(Self { episode, state, hang })
    }

    /// Takes a newly started episode to where its `history` ends, and journals it from there on.
    pub(crate) async fn resume(
        &mut self,
        recorder: Arc<Recorder>,
        history: History,
    ) -> Result<(), Fault> {
        self.state.recorder = Some(recorder);
        let hang = self.hang;
        self.session().replay(history, hang).await
    }

    /// Everything that the agent has seen and said so far.
    pub fn conversation(&self) -> &Conversation {
        &self.state.conversation
    }

    /// Why the episode ended; `None` while it awaits another turn.
    pub fn stop(&self) -> Option<Stop> {
        self.state.stop
    }

    /// Has the episode answer a turn, and adds both to the conversation.
    ///
    /// After a fault the conversation is as it was. A turn after the episode's end is a fault.
    pub async fn submit(&mut self, turn: Turn) -> Result<(), Fault> {
        self.session().submit(turn).await
    }

    /// Lets `agent` give the remaining turns. It is not called if the episode has ended.
    pub async fn run(&mut self, agent: &dyn Agent) -> Result<(), Fault> {
        if self.state.stop.is_some() {
            return Ok(());
        }
        agent.run(&mut self.session()).await
    }

    /// Yields the output, and writes its files into `folder`, which is created if need be.
    ///
    /// An episode that is still open ends with [`Stop::GaveUp`]. After a fault, this may be called
    /// again.
    pub async fn finish(&mut self, folder: &Path) -> Result<O, Fault> {
        self.session().stop(Stop::GaveUp);
        self.state.context.wait(create_folder(folder)).await?;
        self.finish_in(folder).await
    }

    pub(crate) fn writes_files(&self) -> bool {
        self.episode.writes_files()
    }

    /// Like [`finish`](Self::finish), without creating the folder.
    pub(crate) async fn finish_in(&mut self, folder: &Path) -> Result<O, Fault> {
        self.session().stop(Stop::GaveUp);
        let Self { episode, state, hang } = self;
        if let Some(stop) = state.stop.filter(|&stop| stop != Stop::TimeLimit)
            && let Some(output) = state.context.limit(episode.finish(stop, folder)).await
        {
            return output;
        }
        state.stop = Some(Stop::TimeLimit);
        state.note(|| Event::Stopped(Stop::TimeLimit));
        hang.on("ending the episode", episode.finish(Stop::TimeLimit, folder)).await
    }

    fn session(&mut self) -> Session<'_> {
        Session::new(&mut self.episode, &mut self.state)
    }
}

/// A caller that drops this future may then remove the folder, which must not be made again.
async fn create_folder(folder: &Path) -> Result<(), Fault> {
    let awaited = Arc::new(());
    let (folder, caller) = (folder.to_owned(), Arc::downgrade(&awaited));
    blocking(move || {
        // In this order, a folder that is missing because it was removed has no caller either.
        if folder.is_dir() || caller.upgrade().is_none() {
            return Ok(());
        }
        std::fs::create_dir_all(&folder).map_err(|error| Fault::io(&folder, &error))
    })
    .await
}

impl<O> fmt::Debug for EpisodeDriver<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EpisodeDriver")
            .field("turns", &self.state.conversation.exchanges.len())
            .field("stop", &self.state.stop)
            .finish_non_exhaustive()
    }
}
