//! Scores one workbook against its gold.

mod diff;
mod feedback;
mod key;
mod report;
mod rules;
mod verdict;

use std::path::Path;

pub use diff::{CellDiff, Diff, Mismatch};
pub use key::{AnswerKey, ScoreError};
pub(crate) use report::missing_sheet;
pub use verdict::{Finding, Verdict};

use crate::{AnswerPosition, Protocol};

/// Compares the cached values of `prediction` and `gold` at `position`.
///
/// Nothing is recalculated: see [`Verdict::needs_recalculation`]. This blocks on file input.
///
/// # Errors
///
/// If gold or the position is at fault, or the machine fails to read a file. A missing, corrupt
/// or oversized prediction is a failing verdict, not an error.
pub fn score_workbook(
    prediction: impl AsRef<Path>,
    gold: impl AsRef<Path>,
    position: &AnswerPosition,
    protocol: Protocol,
) -> Result<Verdict, ScoreError> {
    AnswerKey::read(gold, position, protocol)?.score(prediction)
}
