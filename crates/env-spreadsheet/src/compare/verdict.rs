use std::sync::Arc;

use super::diff::Diff;
use super::key::Expected;
use super::{feedback, report};
use crate::workbook::{Sheet, SheetCells};
use crate::{Area, PositionError, Protocol, WorkbookError};

/// What came of comparing a prediction with its gold.
#[derive(Debug)]
#[non_exhaustive]
pub enum Finding {
    /// The cells were compared. The case passes if none is wrong.
    Compared(Diff),
    /// The prediction is missing, corrupt or too large.
    Unreadable(WorkbookError),
    /// The prediction lacks this scored sheet.
    SheetMissing(String),
    /// The protocol cannot read the answer position, so no prediction passes under it.
    PositionUnreadable(PositionError),
}

/// The result of one case.
///
/// All of it but [`Verdict::passed`] and [`Verdict::feedback`] may show gold, so keep the rest
/// from the agent.
#[derive(Debug)]
pub struct Verdict {
    pub(super) expected: Arc<Expected>,
    pub(super) finding: Finding,
    /// The prediction's sheets, if it lacks a scored one.
    pub(super) sheets: Vec<Sheet>,
}

impl Verdict {
    /// Whether every scored cell matches gold.
    pub fn passed(&self) -> bool {
        self.diff().is_some_and(|diff| diff.wrong_count() == 0)
    }

    /// What was found.
    pub fn finding(&self) -> &Finding {
        &self.finding
    }

    /// The cells side by side, if it came to comparing them.
    pub fn diff(&self) -> Option<&Diff> {
        match &self.finding {
            Finding::Compared(diff) => Some(diff),
            _ => None,
        }
    }

    /// The areas that the protocol read from the answer position.
    pub fn areas(&self) -> &[Area] {
        &self.expected.areas
    }

    /// Whether the verdict is provisional: the protocol recalculates, and the prediction has a
    /// formula with no trustworthy value in a scored cell, or one that may fill such a cell.
    /// Under [`Protocol::Corrected`], no stored result is trusted in a workbook that asks to be
    /// calculated on opening. Recalculating can also turn a pass into a failure.
    pub fn needs_recalculation(&self) -> bool {
        let protocol = self.expected.protocol;
        let is_stale = |sheet: &SheetCells| sheet.has_stale_results;
        protocol.recalculates()
            && self.diff().is_some_and(|diff| {
                diff.uncalculated().next().is_some()
                    || (protocol == Protocol::Corrected && diff.got.iter().any(is_stale))
            })
    }

    /// The prediction's cells on each scored sheet, if it came to comparing them.
    pub(crate) fn into_cells(self) -> Vec<SheetCells> {
        match self.finding {
            Finding::Compared(diff) => diff.got,
            _ => Vec::new(),
        }
    }

    /// The result in one line, with the first wrong cell and its expected value.
    pub fn reason(&self) -> String {
        report::reason(self)
    }

    /// The cell report, in at most 12,000 characters. A longer one keeps its head and its tail.
    pub fn report(&self) -> String {
        report::cell_report(self)
    }

    /// What an agent may be told about a failure: which cells are wrong and what they hold, never
    /// what they should hold. At most 3,000 characters; `None` for a pass.
    pub fn feedback(&self) -> Option<String> {
        (!self.passed()).then(|| feedback::describe(self))
    }
}
