//! Tasks with their gold, and choosing among them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::benchmark::check_digest;
use crate::files::recorded_path;
use crate::{Digest, Error, Portable, Task, TaskId};

/// Tasks in order, each with its gold. The two are separate types, so that an env can be given
/// one without the other.
#[derive(Clone, Debug)]
pub struct Dataset<T, G> {
    pub(crate) entries: Vec<Entry<T, G>>,
    pub(crate) source: Option<String>,
    /// The shard, with a digest of all the ids before they were divided.
    pub(crate) shard: Option<(Shard, Digest)>,
    /// The index of each id in `entries`. It is made by the first lookup, since a run needs none.
    by_id: OnceLock<HashMap<TaskId, usize>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry<T, G> {
    pub(crate) task: T,
    pub(crate) gold: G,
}

impl<T: Task, G> Dataset<T, G> {
    /// A dataset of these tasks. Refuses an empty or repeated id.
    pub fn new(tasks: impl IntoIterator<Item = (T, G)>) -> Result<Self, Error> {
        let entries: Vec<_> = tasks.into_iter().map(|(task, gold)| Entry { task, gold }).collect();
        let mut seen = HashSet::with_capacity(entries.len());
        for (number, entry) in (1..).zip(&entries) {
            let id = entry.task.id();
            if id.as_str().trim().is_empty() {
                return Err(Error::Invalid(format!("task number {number} has an empty id")));
            }
            if !seen.insert(id) {
                return Err(Error::Invalid(format!(
                    "the id `{id}` is repeated in task number {number}"
                )));
            }
        }
        Ok(Self { entries, source: None, shard: None, by_id: OnceLock::new() })
    }

    /// Notes where it was loaded from. A run records this, so that it can be scored again.
    #[must_use]
    pub fn with_source(self, path: impl Into<PathBuf>) -> Self {
        Self { source: Some(recorded_path(&path.into())), ..self }
    }

    /// Keeps the tasks with these ids, in the dataset's order. Refuses an id that it lacks.
    pub fn select(self, ids: &[TaskId]) -> Result<Self, Error> {
        let missing: Vec<_> = ids.iter().filter(|id| self.resolve(id).is_none()).collect();
        if !missing.is_empty() {
            let named = TaskId::name_some(&missing);
            return Err(Error::Invalid(format!("the dataset has no task with the id {named}")));
        }
        let wanted: HashSet<_> = ids.iter().filter_map(|id| self.resolve(id)).cloned().collect();
        Ok(self.filter(|task, _| wanted.contains(task.id())))
    }

    /// The id of the task that an id from a user's list stands for, if there is one.
    pub fn resolve(&self, id: &TaskId) -> Option<&TaskId> {
        // `read_ids` turns `2.0` into `2`, so an id that is unknown is also tried with `.0`.
        self.get(id).or_else(|| self.get(&format!("{id}.0").into())).map(|(task, _)| task.id())
    }

    /// Keeps the tasks for which `keep` is true, in the dataset's order.
    #[must_use]
    pub fn filter(mut self, mut keep: impl FnMut(&T, &G) -> bool) -> Self {
        self.entries.retain(|entry| keep(&entry.task, &entry.gold));
        Self { by_id: OnceLock::new(), ..self }
    }

    /// Keeps the first `count` tasks.
    #[must_use]
    pub fn limit(mut self, count: usize) -> Self {
        self.entries.truncate(count);
        Self { by_id: OnceLock::new(), ..self }
    }

    /// Keeps `count` tasks drawn at random, in the dataset's order.
    ///
    /// They are those with the lowest SHA-256 digest of `SEED:ID`. So the draw is the same on every
    /// machine and in every release, and a larger count includes a smaller one.
    #[must_use]
    pub fn sample(self, count: usize, seed: u64) -> Self {
        let rank = |task: &T| Digest::of_bytes(format!("{seed}:{}", task.id()));
        let mut ranks: Vec<_> = self.iter().map(|(task, _)| rank(task)).collect();
        ranks.sort_unstable();
        let first_left_out = ranks.get(count).copied();
        self.filter(|task, _| first_left_out.is_none_or(|bound| rank(task) < bound))
    }

    /// Keeps one shard: every `count`-th task, starting at `index`.
    #[must_use]
    pub fn shard(self, shard: Shard) -> Self {
        let ids = Digest::of_all(self.iter().map(|(task, _)| Digest::of_bytes(task.id().as_str())));
        let entries = self.entries.into_iter().skip(shard.index).step_by(shard.count).collect();
        Self { entries, shard: Some((shard, ids)), by_id: OnceLock::new(), ..self }
    }

    /// The task with this id, and its gold. After the first call it takes constant time.
    pub fn get(&self, id: &TaskId) -> Option<(&T, &G)> {
        let by_id = self.by_id.get_or_init(|| self.ids().into_iter().zip(0..).collect());
        let entry = self.entries.get(*by_id.get(id)?)?;
        Some((&entry.task, &entry.gold))
    }

    /// The number of tasks.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it has no task.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Each task with its gold, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&T, &G)> {
        self.entries.iter().map(|entry| (&entry.task, &entry.gold))
    }

    pub(crate) fn ids(&self) -> Vec<TaskId> {
        self.entries.iter().map(|entry| entry.task.id().clone()).collect()
    }
}

impl<T: Task, G: Portable> Dataset<T, G> {
    pub(crate) fn check_digests(&self) -> Result<(), Error> {
        self.iter().try_for_each(|(task, gold)| {
            check_digest(task, "content", task.id())?;
            check_digest(gold, "gold", task.id())
        })
    }
}

/// One of several disjoint parts of a dataset, written `INDEX/COUNT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Part `index` of `count`, counting from 0.
    pub fn new(index: usize, count: usize) -> Result<Self, Error> {
        if index >= count {
            return Err(Error::Invalid(format!(
                "there is no shard {index}/{count}: they count from 0"
            )));
        }
        Ok(Self { index, count })
    }

    /// Its number, from 0.
    pub fn index(self) -> usize {
        self.index
    }

    /// How many shards there are.
    pub fn count(self) -> usize {
        self.count
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = |part: &str| part.trim().parse().ok();
        match text.split_once('/').map(|(index, count)| (number(index), number(count))) {
            Some((Some(index), Some(count))) => Self::new(index, count),
            _ => {
                Err(Error::Invalid(format!("`{text}` is no shard: write INDEX/COUNT, such as 0/4")))
            }
        }
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
