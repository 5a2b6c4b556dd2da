//! The tasks on offer, in splits, and how a client chooses one.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rollout_core::input::read_ids;
use rollout_core::{Error, TaskId, TaskInfo};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::refusal::Refusal;

const TRAIN: &str = "train";

/// What a client may know of a task. A benchmark's own columns are left out, since they may hold
/// hints that the agent is not given.
#[derive(Clone, Serialize)]
pub(crate) struct Listing {
    pub(crate) id: TaskId,
    category: String,
    description: String,
}

pub(crate) struct Tasks {
    /// There is at least one.
    splits: Vec<(String, Vec<Listing>)>,
    ids: HashSet<TaskId>,
}

/// The ways to name a task.
#[derive(Default, Deserialize)]
pub(crate) struct Choice {
    task_id: Option<Value>,
    /// The key in a [`Listing`], so that one can be sent back as it is.
    id: Option<Value>,
    split: Option<String>,
    index: Option<i64>,
    /// All that some trainers send.
    seed: Option<u64>,
}

impl Tasks {
    /// Blocks.
    pub(crate) fn new(all: Vec<TaskInfo>, lists: &[(String, PathBuf)]) -> Result<Self, Error> {
        let listing =
            |TaskInfo { id, category, description, .. }| Listing { id, category, description };
        let all: Vec<_> = all.into_iter().map(listing).collect();
        if all.is_empty() {
            return Err(Error::Invalid("there is no task to serve".into()));
        }
        let mut splits: Vec<(String, _)> = Vec::new();
        for (name, path) in lists {
            if splits.iter().any(|(earlier, _)| earlier == name) {
                return Err(Error::option("split", format!("`{name}` is given twice")));
            }
            splits.push((name.clone(), listed(&all, path)?));
        }
        if splits.is_empty() {
            splits.push((TRAIN.to_owned(), all));
        }
        let ids = splits.iter().flat_map(|(_, tasks)| tasks).map(|task| task.id.clone()).collect();
        Ok(Self { splits, ids })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Listing> {
        self.splits.iter().flat_map(|(_, tasks)| tasks)
    }

    pub(crate) fn split_names(&self) -> impl Iterator<Item = &str> {
        self.splits.iter().map(|(name, _)| name.as_str())
    }

    /// With no name it is `train`, or else the first.
    pub(crate) fn split(&self, name: Option<&str>) -> Result<&[Listing], Refusal> {
        let named = self.splits.iter().find(|(known, _)| known == name.unwrap_or(TRAIN));
        let split = named.or(self.splits.first().filter(|_| name.is_none()));
        split.map(|(_, tasks)| &tasks[..]).ok_or_else(|| {
            let known = self.split_names().collect::<Vec<_>>().join(", ");
            let name = name.unwrap_or_default();
            Refusal::invalid(format!("there is no split `{name:.100}`; the splits are {known}"))
        })
    }

    /// A negative index counts from the end, as in Python.
    pub(crate) fn at(&self, split: Option<&str>, index: i64) -> Result<&Listing, Refusal> {
        let tasks = self.split(split)?;
        let count = tasks.len() as i64;
        let at = usize::try_from(if index < 0 { index + count } else { index }).ok();
        at.and_then(|at| tasks.get(at)).ok_or_else(|| {
            Refusal::invalid(format!("there is no index {index}; the split has {count} tasks"))
        })
    }

    pub(crate) fn choose(&self, choice: Choice) -> Result<TaskId, Refusal> {
        let split = choice.split.as_deref();
        match (choice.task_id.or(choice.id), choice.index, choice.seed) {
            (Some(id), ..) => {
                let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
                let unknown = || Refusal::invalid(format!("no task has the id `{id:.100}`"));
                self.ids.get(id.as_str()).cloned().ok_or_else(unknown)
            }
            (None, Some(index), _) => Ok(self.at(split, index)?.id.clone()),
            (None, None, Some(seed)) => {
                let tasks = self.split(split)?;
                Ok(tasks[(seed % tasks.len() as u64) as usize].id.clone())
            }
            _ => Err(Refusal::invalid("name a task by `task_id`, or by `split` and `index`")),
        }
    }
}

/// The tasks that a file lists, in its order. There is at least one. Blocks.
fn listed(all: &[Listing], path: &Path) -> Result<Vec<Listing>, Error> {
    let by_id: HashMap<_, _> = all.iter().map(|task| (task.id.as_str(), task)).collect();
    let find = |id: &TaskId| {
        // `read_ids` turns `2.0` into `2`.
        let task = by_id.get(id.as_str()).or_else(|| by_id.get(format!("{id}.0").as_str()));
        let unknown = || Error::input(path, format!("none of the chosen tasks has the id `{id}`"));
        task.map(|&task| task.clone()).ok_or_else(unknown)
    };
    read_ids(path)?.iter().map(find).collect()
}
