//! One episode's records, folded together.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Event, Failure, JudgeReply, PromptDelta, StoredOutput};
use crate::{Conversation, Opening, Score, Stage, Step, Stop, Tokens, Turn, Usage};

/// The latest attempt at an episode, with the ones that it replaced.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub(crate) opening: Option<Opening>,
    /// The turns by their number, since a repaired journal may lack some.
    pub(crate) turns: BTreeMap<u32, RecordedTurn>,
    /// The first turn of which only the answer is left. No gap shows the loss of a last turn.
    lost_turn: Option<u32>,
    pub(crate) stop: Option<Stop>,
    pub(crate) provider_error: Option<String>,
    pub(crate) output: Option<StoredOutput>,
    /// From every scoring so far, whatever its rules.
    pub(crate) judge_replies: Vec<JudgeReply>,
    pub(crate) score: Option<Score>,
    pub(crate) failure: Option<Failure>,
    /// The usage of every attempt so far.
    pub(crate) usage: Usage,
    /// How many attempts failed or were restarted before the latest.
    earlier_attempts: u32,
    pub(crate) earlier: Vec<History>,
}

#[derive(Clone, Debug)]
pub(crate) struct RecordedTurn {
    pub(crate) turn: Turn,
    pub(crate) step: Option<Step>,
    pub(crate) worked: Duration,
}

impl History {
    pub(crate) fn apply(&mut self, event: Event) {
        if matches!(event, Event::Restarted) {
            let earlier = std::mem::take(&mut self.earlier);
            let next = Self {
                usage: self.usage,
                earlier_attempts: self.earlier_attempts + 1,
                earlier,
                ..Self::default()
            };
            let last = std::mem::replace(self, next);
            return self.earlier.push(last);
        }
        if self.failure.take().is_some_and(|failure| failure.stage != Stage::Evaluate) {
            self.earlier_attempts += 1;
        }
        match event {
            Event::Opened(opening) => {
                (self.opening, self.turns, self.stop) = (Some(opening), BTreeMap::new(), None);
                self.lost_turn = None;
            }
            Event::Turn { n, mut turn, worked_ms, prompt, .. } => {
                self.usage += turn.usage.unwrap_or_else(Usage::unreported);
                self.provider_error = None;
                self.turns.retain(|&earlier, _| earlier < n);
                self.lost_turn.take_if(|lost| *lost >= n);
                if let Some(prompt) = prompt {
                    turn.tokens = turn.tokens.and_then(|tokens| self.restore(tokens, &prompt));
                }
                let worked = Duration::from_millis(worked_ms);
                self.turns.insert(n, RecordedTurn { turn: *turn, step: None, worked });
            }
            Event::Step { n, step, worked_ms } => {
                if let Some(recorded) = self.turns.get_mut(&n) {
                    (recorded.step, recorded.worked) =
                        (Some(step), Duration::from_millis(worked_ms));
                } else {
                    self.lost_turn.get_or_insert(n);
                }
            }
            Event::Stopped(stop) => (self.stop, self.provider_error) = (Some(stop), None),
            Event::ProviderError(words) => self.provider_error = Some(words),
            Event::Output(output) => (self.output, self.score) = (Some(output), None),
            Event::Judged(reply) => self.judge_replies.push(reply),
            Event::Scored { score, .. } => self.score = Some(score),
            Event::Failed(failure) => (self.failure, self.score) = (Some(failure), None),
            Event::Restarted => {}
        }
    }

    /// Gives a new turn's tokens their prompt back; `None` if damage has taken its base.
    fn restore(&self, tokens: Tokens, prompt: &PromptDelta) -> Option<Tokens> {
        let base = self.turns.values().rev().find_map(|earlier| earlier.turn.tokens.as_ref())?;
        Some(Tokens { prompt_ids: prompt.apply(base)?, ..tokens })
    }

    pub(crate) fn attempts(&self) -> u32 {
        let begun = self.opening.is_some() || self.output.is_some() || self.failure.is_some();
        self.earlier_attempts + u32::from(begun)
    }

    /// Whether it has a conversation, and damage has taken none of its turns.
    pub(crate) fn is_unbroken(&self) -> bool {
        self.opening.is_some() && !self.has_lost_turns()
    }

    pub(crate) fn has_lost_turns(&self) -> bool {
        self.lost_turn.is_some() || self.turns.keys().zip(0..).any(|(&n, at)| n != at)
    }

    /// The tokens of the judge's replies; `None` if there are none.
    pub(crate) fn judge_usage(&self) -> Option<Usage> {
        let replies = self.judge_replies.iter();
        Usage::sum(replies.map(|judged| judged.reply.usage.unwrap_or_else(Usage::unreported)))
    }

    pub(crate) fn worked(&self) -> Duration {
        let at_output = self.output.as_ref().and_then(|output| output.worked_ms);
        let at_last_step = self.turns.values().last().map(|last| last.worked);
        at_output.map(Duration::from_millis).or(at_last_step).unwrap_or_default()
    }

    /// Moves the opening and the turns out.
    pub(crate) fn take_conversation(&mut self) -> Conversation {
        let mut conversation = Conversation::new(self.opening.take().unwrap_or_default());
        for recorded in std::mem::take(&mut self.turns).into_values() {
            let observations = recorded.step.map(Step::into_observations).unwrap_or_default();
            conversation.push(recorded.turn, observations);
        }
        conversation
    }
}
