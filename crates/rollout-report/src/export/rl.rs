//! An episode as the tokens that were sampled, for reinforcement learning.

use std::collections::BTreeMap;
use std::iter::repeat_n;

use rollout_core::{Conversation, EpisodeId, Score, TaskId, Tokens};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Line<'a> {
    id: &'a TaskId,
    sample: u32,
    reward: f64,
    metrics: &'a BTreeMap<String, f64>,
    #[serde(flatten)]
    sequence: Sequence<'a>,
}

/// Turns of which each prompt extends the prompt and the reply before it.
#[derive(Default, Serialize)]
struct Sequence<'a> {
    prompt_ids: &'a [u32],
    completion_ids: Vec<u32>,
    logprobs: Vec<f64>,
    env_mask: Vec<u8>,
}

impl Sequence<'_> {
    /// What `prompt` adds to this sequence, if it begins with it.
    fn added_by<'p>(&self, prompt: &'p [u32]) -> Option<&'p [u32]> {
        prompt.strip_prefix(self.prompt_ids)?.strip_prefix(self.completion_ids.as_slice())
    }

    /// Appends ids that the model was given, and then the reply that it sampled.
    fn push(&mut self, given: &[u32], reply: &Tokens) {
        self.completion_ids.extend(given.iter().chain(&reply.ids));
        self.logprobs.extend(repeat_n(&0.0, given.len()).chain(&reply.logprobs));
        self.env_mask.extend(repeat_n(0, given.len()).chain(repeat_n(1, reply.ids.len())));
    }
}

/// Each turn's tokens, if every turn has a prompt, and a log-probability for each id of its reply.
pub(super) fn tokens(conversation: &Conversation) -> Option<Vec<&Tokens>> {
    let is_whole = |tokens: &&Tokens| {
        !tokens.prompt_ids.is_empty() && tokens.ids.len() == tokens.logprobs.len()
    };
    let exchanges = conversation.exchanges.iter();
    exchanges.map(|exchange| exchange.turn.tokens.as_ref().filter(is_whole)).collect()
}

pub(super) fn lines<'a>(
    episode: &'a EpisodeId,
    turns: Vec<&'a Tokens>,
    score: &'a Score,
    reward: f64,
) -> impl Iterator<Item = Line<'a>> {
    let mut turns = turns.into_iter().peekable();
    std::iter::from_fn(move || {
        let mut sequence = Sequence { prompt_ids: &turns.peek()?.prompt_ids, ..Default::default() };
        while let Some(given) = turns.peek().and_then(|turn| sequence.added_by(&turn.prompt_ids)) {
            sequence.push(given, turns.next()?);
        }
        let (id, sample) = (&episode.task, episode.sample);
        Some(Line { id, sample, reward, metrics: &score.metrics, sequence })
    })
}
