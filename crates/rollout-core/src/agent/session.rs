//! The handle through which an agent drives an episode.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;

use crate::journal::{Event, History, PromptDelta};
use crate::scheduler::{HangLimit, Recorder};
use crate::{Context, Conversation, Episode, Fault, Opening, Step, Stop, Turn, Usage, Workspace};

/// An [`Episode`] with its output type erased, so that agents need not be generic over it.
#[async_trait]
pub(super) trait DynEpisode: Send {
    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault>;
    async fn replay(&mut self, turn: &Turn, recorded: &Step) -> Result<(), Fault>;
}

#[async_trait]
impl<O> DynEpisode for Box<dyn Episode<Output = O>> {
    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        (**self).step(turn).await
    }

    async fn replay(&mut self, turn: &Turn, recorded: &Step) -> Result<(), Fault> {
        (**self).replay(turn, recorded).await
    }
}

/// Where an episode stands. An [`EpisodeDriver`](crate::EpisodeDriver) owns it, and lends it to
/// each [`Session`].
pub(super) struct State {
    /// `None` outside a run.
    pub(super) recorder: Option<Arc<Recorder>>,
    pub(super) context: Context,
    workspace: Option<Workspace>,
    pub(super) conversation: Conversation,
    pub(super) stop: Option<Stop>,
}

impl State {
    pub(super) fn new(opening: Opening, workspace: Option<Workspace>, context: Context) -> Self {
        context.clock.set(Duration::ZERO);
        let conversation = Conversation::new(opening);
        Self { recorder: None, context, workspace, conversation, stop: None }
    }

    /// Journals an event, if there is a journal.
    pub(super) fn note(&self, event: impl FnOnce() -> Event) {
        if let Some(recorder) = &self.recorder {
            recorder.note(event());
        }
    }

    fn turns(&self) -> u32 {
        self.conversation.exchanges.len() as u32
    }

    fn worked_ms(&self) -> u64 {
        self.context.clock.worked().as_millis() as u64
    }

    /// The journal's record of the next turn.
    fn event_of(&self, mut turn: Turn) -> Event {
        let mut earlier = self.conversation.exchanges.iter().rev();
        let prompt = turn.tokens.as_mut().and_then(|tokens| {
            let base = earlier.find_map(|exchange| exchange.turn.tokens.as_ref())?;
            Some(Box::new(PromptDelta::new(&std::mem::take(&mut tokens.prompt_ids), base)))
        });
        let estimate = turn.usage.is_none().then(|| estimate(&self.conversation, &turn));
        let (n, worked_ms) = (self.turns(), self.worked_ms());
        Event::Turn { n, turn: Box::new(turn), worked_ms, estimate, prompt }
    }

    /// Adds an answered turn, and ends the episode if a limit is reached. Such a stop is not
    /// journalled, since a resume works it out again from the turns.
    fn advance(&mut self, turn: Turn, step: Step) {
        let stop = step.stop_after(&turn, self.turns() + 1 >= self.context.max_turns());
        self.stop = stop.or_else(|| self.context.clock.is_spent().then_some(Stop::TimeLimit));
        self.context.replied.store(true, Relaxed);
        self.conversation.push(turn, step.into_observations());
    }
}

/// An agent's handle on one episode. It enforces the limits and, in a run, journals each turn.
pub struct Session<'a> {
    episode: &'a mut dyn DynEpisode,
    state: &'a mut State,
}

impl<'a> Session<'a> {
    pub(super) fn new(episode: &'a mut dyn DynEpisode, state: &'a mut State) -> Self {
        Self { episode, state }
    }

    /// Takes a newly started episode to where its `history` ends.
    pub(super) async fn replay(&mut self, history: History, hang: HangLimit) -> Result<(), Fault> {
        match history.opening {
            Some(recorded) if !history.turns.is_empty() => {
                // The journal keeps no image's bytes.
                let opening = &mut self.state.conversation.opening;
                *opening = Opening { images: std::mem::take(&mut opening.images), ..recorded };
            }
            _ => self.state.note(|| Event::Opened(self.state.conversation.opening.clone())),
        }

        // A repaired journal may have a gap; the turns after it are of no use.
        let unbroken = history.turns.into_iter().zip(0..).take_while(|((n, _), at)| n == at);
        let mut turns = unbroken.map(|((_, recorded), _)| recorded).peekable();
        while let Some(recorded) = turns.next() {
            let context = &self.state.context;
            // A replay may take as long as its step was allowed to.
            let hang = HangLimit(hang.0.saturating_add(context.time_left().unwrap_or_default()));
            context.clock.set(recorded.worked);
            match recorded.step {
                Some(step) => {
                    let replay = self.episode.replay(&recorded.turn, &step);
                    context.wait(hang.on("replaying a turn", replay)).await?;
                    // The recorded time includes this step, so any time that the replay charged is
                    // undone.
                    context.clock.set(recorded.worked);
                    self.state.advance(recorded.turn, step);
                }
                None if history.stop.is_some() && turns.peek().is_none() => {}
                None => self.answer(recorded.turn).await?,
            }
            if !self.is_open() {
                break;
            }
        }
        self.state.stop = history.stop.or(self.state.stop);
        Ok(())
    }

    /// Whether the episode awaits another turn.
    pub fn is_open(&self) -> bool {
        self.state.stop.is_none()
    }

    /// Everything that the agent has seen and said so far.
    pub fn conversation(&self) -> &Conversation {
        &self.state.conversation
    }

    /// The episode's limits and seed. Send model requests through [`Context::request`].
    pub fn context(&self) -> &Context {
        &self.state.context
    }

    /// The folder in which a command-line agent works, if the episode has one.
    pub fn workspace(&self) -> Option<&Workspace> {
        self.state.workspace.as_ref()
    }

    /// Journals a turn, has the episode answer it, and adds both to the conversation.
    pub async fn submit(&mut self, turn: Turn) -> Result<(), Fault> {
        let turn = self.record(turn).await?;
        self.answer(turn).await
    }

    /// Journals a turn that was cut short, and ends the episode without having it answered.
    pub async fn stop_with(&mut self, turn: Turn, stop: Stop) -> Result<(), Fault> {
        let turn = self.record(turn).await?;
        self.state.conversation.push(turn, Vec::new());
        self.stop(stop);
        Ok(())
    }

    async fn record(&mut self, turn: Turn) -> Result<Turn, Fault> {
        if !self.is_open() {
            return Err(Fault::task("the agent gave a turn after the episode's end"));
        }
        let turn = turn.sanitized();
        let state = &*self.state;
        if let Some(recorder) = &state.recorder {
            state.context.wait(recorder.write(state.event_of(turn.clone()))).await?;
        }
        Ok(turn)
    }

    /// Ends the episode for a reason that only the agent can see, such as a full context.
    pub fn stop(&mut self, stop: Stop) {
        if self.is_open() {
            self.state.stop = Some(stop);
            self.state.note(|| Event::Stopped(stop));
        }
    }

    /// Keeps the words of the provider's error that has just stopped the episode, for its row.
    /// They reach the journal, so they must hold no key.
    pub fn note_provider_error(&mut self, words: impl std::fmt::Display) {
        self.state.note(|| Event::ProviderError(words.to_string()));
    }

    async fn answer(&mut self, turn: Turn) -> Result<(), Fault> {
        let state = &mut *self.state;
        let Some(step) = state.context.limit(self.episode.step(&turn)).await else {
            state.conversation.push(turn, Vec::new());
            self.stop(Stop::TimeLimit);
            return Ok(());
        };
        let step = step?;
        let (n, worked_ms) = (state.turns(), state.worked_ms());
        state.note(|| Event::Step { n, step: step.clone(), worked_ms });
        state.advance(turn, step);
        Ok(())
    }
}

/// Estimates the usage of a reply that reported none, for the run's caps. It counts three bytes as
/// a token, which errs on the high side.
fn estimate(conversation: &Conversation, reply: &Turn) -> Usage {
    let said = |turn: &Turn| {
        let calls: usize = turn.tool_calls.iter().map(|call| call.arguments.len()).sum();
        turn.text.len() + turn.reasoning.as_ref().map_or(0, String::len) + calls
    };
    let Conversation { opening, exchanges } = conversation;
    let seen =
        exchanges.iter().flat_map(|exchange| &exchange.observations).map(|seen| seen.text.len());
    let input = opening.system.len()
        + opening.user.len()
        + exchanges.iter().map(|exchange| said(&exchange.turn)).chain(seen).sum::<usize>();
    Usage::new(input.div_ceil(3) as u64, said(reply).div_ceil(3) as u64)
}

impl std::fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session")
            .field("turns", &self.state.turns())
            .field("stop", &self.state.stop)
            .finish_non_exhaustive()
    }
}
