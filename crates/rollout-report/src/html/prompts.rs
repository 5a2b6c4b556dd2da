//! Which system prompts belong to one task. The page's search leaves the others out.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rollout_core::{EpisodeRecord, TaskId};

/// What stands for an episode's system prompt within one page.
pub(super) fn key(episode: &EpisodeRecord) -> String {
    let mut hasher = DefaultHasher::new();
    episode.conversation.opening.system.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// For the key of each prompt, the only task that has it, or `None` if several do.
#[derive(Default)]
pub(super) struct SystemPrompts(HashMap<String, Option<TaskId>>);

impl SystemPrompts {
    pub(super) fn add(&mut self, episode: &EpisodeRecord) {
        // An episode that never began has none.
        if !episode.conversation.opening.system.is_empty() {
            let task = &episode.id.task;
            let owner = self.0.entry(key(episode)).or_insert_with(|| Some(task.clone()));
            owner.take_if(|owner| owner != task);
        }
    }

    /// The keys of the prompts that set a task apart from the others, in order.
    pub(super) fn own(&self) -> Vec<&str> {
        let first = self.0.values().next();
        let are_several_tasks = self.0.values().any(|owner| Some(owner) != first);
        let own = self.0.iter().filter(|(_, owner)| are_several_tasks && owner.is_some());
        let mut keys: Vec<_> = own.map(|(key, _)| key.as_str()).collect();
        keys.sort_unstable();
        keys
    }
}
