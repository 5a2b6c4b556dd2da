//! What an episode yields: a workbook for each case, or why there is none.

use std::path::{Path, PathBuf};

use rollout_core::{Columns, Output, Portable};
use serde::{Deserialize, Serialize};

use crate::task::Phase;
use crate::workbook::one_line;

/// The workbooks that an episode produced, case by case, with its script and its failures.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpreadsheetOutput {
    pub(crate) cases: Vec<CaseOutput>,
    /// None for workbooks that were made elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) episode: Option<EpisodeRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CaseOutput {
    pub(crate) case: u32,
    pub(crate) result: Produced,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Produced {
    Workbook(PathBuf),
    Failure(Failure),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EpisodeRecord {
    pub(crate) replied: bool,
    pub(crate) preview: String,
    pub(crate) script: Option<PathBuf>,
    pub(crate) other_files: Vec<PathBuf>,
}

impl SpreadsheetOutput {
    /// An output of these workbooks, by case number. A case that is not among them fails.
    pub fn from_workbooks(workbooks: impl IntoIterator<Item = (u32, PathBuf)>) -> Self {
        let case = |(case, path)| CaseOutput { case, result: Produced::Workbook(path) };
        Self { cases: workbooks.into_iter().map(case).collect(), episode: None }
    }

    /// The workbook that was produced for a case, if one was.
    pub fn workbook(&self, case: u32) -> Option<&Path> {
        match self.produced(case)? {
            Produced::Workbook(path) => Some(path),
            Produced::Failure(_) => None,
        }
    }

    /// The file that holds the agent's final script, if it left one.
    pub fn script(&self) -> Option<&Path> {
        self.episode.as_ref()?.script.as_deref()
    }

    pub(crate) fn produced(&self, case: u32) -> Option<&Produced> {
        self.cases.iter().find(|output| output.case == case).map(|output| &output.result)
    }

    fn workbook_count(&self) -> usize {
        self.cases.iter().filter(|output| matches!(output.result, Produced::Workbook(_))).count()
    }
}

impl Portable for SpreadsheetOutput {
    fn files(&mut self) -> Vec<&mut PathBuf> {
        let workbooks = self.cases.iter_mut().filter_map(|output| match &mut output.result {
            Produced::Workbook(path) => Some(path),
            Produced::Failure(_) => None,
        });
        let texts = (self.episode.iter_mut())
            .flat_map(|episode| episode.script.iter_mut().chain(&mut episode.other_files));
        workbooks.chain(texts).collect()
    }
}

impl Output for SpreadsheetOutput {
    fn is_well_formed(&self) -> bool {
        !self.cases.is_empty() && self.workbook_count() == self.cases.len()
    }

    fn columns(&self) -> Columns {
        let episode = self.episode.as_ref();
        let replied = episode.is_some_and(|episode| episode.replied);
        Columns::of(&serde_json::json!({
            "spreadsheet_preview": episode.map_or("", |episode| &episode.preview),
            "llm_ok": replied,
            "agent_ok": replied,
            "code_ok": self.script().is_some(),
            "exec_ok": self.is_well_formed(),
            "n_exec_pass": self.workbook_count(),
        }))
    }
}

/// Why the agent produced no workbook for a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    /// The cause in one line.
    pub(crate) cause: String,
    /// The end of what the script printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) log: String,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, cause: impl AsRef<str>) -> Self {
        Self { kind, cause: one_line(cause.as_ref(), 400), log: String::new() }
    }

    /// The row's `fail_reason`.
    pub(crate) fn reason(&self) -> String {
        format!("{}: {}", self.kind.word(), self.cause)
    }

    /// What the script printed, and the cause unless that is part of it.
    pub(crate) fn detail(&self) -> String {
        if self.log.contains(self.cause.trim_end_matches('…')) {
            return self.log.clone();
        }
        format!("{}\n{}", self.log, self.cause).trim_start().to_owned()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FailureKind {
    ExecError,
    OutputNotFound,
    EmptyCodeBlock,
    NoSolutionPyForOtherCases,
    TaskTimeout,
    TurnLimit,
    NoAnswer,
    AgentError,
}

impl FailureKind {
    fn word(self) -> &'static str {
        match self {
            Self::ExecError => "exec-error",
            Self::OutputNotFound => "output-not-found",
            Self::EmptyCodeBlock => "empty-code-block",
            Self::NoSolutionPyForOtherCases => "no-solution-py-for-other-cases",
            Self::TaskTimeout => "task-timeout",
            Self::TurnLimit => "turn-limit",
            Self::NoAnswer => "no-answer",
            Self::AgentError => "agent-error",
        }
    }

    pub(crate) fn phase(self) -> Phase {
        match self {
            Self::ExecError | Self::OutputNotFound | Self::NoSolutionPyForOtherCases => Phase::Exec,
            Self::EmptyCodeBlock => Phase::Extract,
            Self::TaskTimeout => Phase::Timeout,
            Self::TurnLimit | Self::AgentError => Phase::Agent,
            Self::NoAnswer => Phase::Llm,
        }
    }
}
