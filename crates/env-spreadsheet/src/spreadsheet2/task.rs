//! A task, its gold and its output.

use std::path::{Path, PathBuf};

use rollout_core::{Output, Portable, Task, TaskId};
use serde::{Deserialize, Serialize};

use super::cell::Compare;
use crate::AnswerPosition;
use crate::output::Produced;

/// An instruction and the workbook to carry it out on. It holds nothing of the gold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spreadsheet2Task {
    pub(super) id: TaskId,
    pub(super) category: String,
    /// Set if other tasks have the same gold file, of which it tells nothing.
    pub(super) family: Option<String>,
    pub(super) instruction: String,
    pub(super) input: PathBuf,
}

impl Spreadsheet2Task {
    /// `7` for `Debugging/7`, and `None` for an id that does not begin with its category.
    pub(super) fn short_id(&self) -> Option<&str> {
        self.id.as_str().strip_prefix(&self.category)?.strip_prefix('/')
    }
}

impl Portable for Spreadsheet2Task {
    fn files(&mut self) -> Vec<&mut PathBuf> {
        vec![&mut self.input]
    }
}

impl Task for Spreadsheet2Task {
    fn id(&self) -> &TaskId {
        &self.id
    }

    fn description(&self) -> &str {
        &self.instruction
    }

    fn category(&self) -> &str {
        &self.category
    }

    fn family(&self) -> Option<&str> {
        self.family.as_deref()
    }
}

/// A task's finished workbook, with the input that tells which of its cells were to change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spreadsheet2Gold {
    pub(super) input: PathBuf,
    pub(super) workbook: PathBuf,
    /// `None` stands for all that either workbook uses.
    pub(super) position: Option<AnswerPosition>,
    pub(super) compare: Compare,
}

impl Portable for Spreadsheet2Gold {
    fn files(&mut self) -> Vec<&mut PathBuf> {
        vec![&mut self.input, &mut self.workbook]
    }
}

/// The workbook that an episode left, or why there is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spreadsheet2Output(pub(crate) Produced);

impl Spreadsheet2Output {
    /// A workbook that was made elsewhere.
    pub fn from_workbook(path: impl Into<PathBuf>) -> Self {
        Self(Produced::Workbook(path.into()))
    }

    /// Where the workbook lies, if there is one.
    pub fn workbook(&self) -> Option<&Path> {
        match &self.0 {
            Produced::Workbook(path) => Some(path),
            Produced::Failure(_) => None,
        }
    }
}

impl Portable for Spreadsheet2Output {
    fn files(&mut self) -> Vec<&mut PathBuf> {
        match &mut self.0 {
            Produced::Workbook(path) => vec![path],
            Produced::Failure(_) => Vec::new(),
        }
    }
}

impl Output for Spreadsheet2Output {
    fn is_well_formed(&self) -> bool {
        self.workbook().is_some()
    }
}
