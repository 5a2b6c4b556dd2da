//! From an output workbook to a score, with its row, its verification text and its grids.

use std::path::Path;

use rollout_core::{Fault, Score};
use serde_json::json;
use xlsx_calc::StoredValues;

use super::book::Book;
use super::key::Key;
use super::tally::{Counts, Tally};
use crate::calculate::{Gaps, Refusal, UsedSetting};
use crate::evaluator::metrics::{CELLS_FIXED, CELLS_KEPT, Count, RAN};
use crate::evaluator::{Standing, machine_fault, unavailable};
use crate::workbook::{Budget, Workbook, one_line};
use crate::{Protocol, Recalculated, WorkbookError};

/// How many wrong cells the verification text lists.
const LISTED_CELLS: usize = 50;

/// How far scoring came.
pub(super) enum Progress {
    Scored(Score),
    /// The verdict depends on cells of the output that the engine cannot calculate.
    Open {
        cause: String,
        gaps: Gaps,
        setting: UsedSetting,
    },
}

/// The score of an output whose cells were never compared.
pub(super) fn failure(reason: impl AsRef<str>) -> Score {
    let reason = one_line(reason.as_ref(), 500);
    let score = Score::fail(&reason).with_verification(format!("FAIL: {reason}"));
    with_progress(with_accuracies(score, [0.0; 2], Counts::default()), [0.0; 3])
}

pub(super) fn mismatch(cause: impl std::fmt::Display) -> Score {
    failure(format!("eval-mismatch: {cause}"))
}

/// The score of a workbook that could be read, but not calculated.
fn incalculable(cause: impl std::fmt::Display) -> Score {
    mismatch(cause).with_metric(RAN, 1.0)
}

fn with_progress(score: Score, [ran, fixed, kept]: [f64; 3]) -> Score {
    score.with_metric(RAN, ran).with_metric(CELLS_FIXED, fixed).with_metric(CELLS_KEPT, kept)
}

fn with_accuracies(score: Score, [regression, modification]: [f64; 2], counts: Counts) -> Score {
    let cells = |count: Count| [count.right, count.all];
    let columns = json!({
        "regression_accuracy": regression,
        "modification_accuracy": modification,
        "regression_cells": cells(counts.regression),
        "modification_cells": cells(counts.modification),
    });
    (score.with_soft(regression * modification).with_columns(&columns))
        .with_metric("regression_accuracy", regression)
        .with_metric("modification_accuracy", modification)
}

impl Key {
    /// Scores an output. LibreOffice's `copy` of it gives what the engine cannot. Blocks.
    pub(super) fn score(
        &self,
        path: &Path,
        copy: Option<&Recalculated>,
    ) -> Result<Progress, Fault> {
        let fails = |cause: String| Ok(Progress::Scored(mismatch(cause)));
        if let Some(error) = &self.position_error {
            return fails(format!(
                "the official protocol cannot read the answer position: {error}"
            ));
        }
        let output = match self.read_output(path) {
            Ok(output) => output,
            Err(WorkbookError::Io(cause)) => {
                return Err(Fault::transient(format!("{}: {cause}", path.display())));
            }
            Err(cause) => return fails(format!("the output cannot be read: {cause}")),
        };
        let is_calculated = self.needs_engine() && output.awaits_calculation();
        let calculate = || output.calculate(&self.areas, &self.files, StoredValues::Believe);
        let mut results = match is_calculated.then(calculate) {
            None => None,
            Some(Ok((results, None))) => Some(results),
            Some(Ok((_, Some(invalid)))) => return Ok(Progress::Scored(incalculable(invalid))),
            Some(Err(refusal)) => return self.refused(refusal).map(Progress::Scored),
        };
        if let (Some(results), Some(copy)) = (&mut results, copy) {
            output.fill(results, copy.path()).map_err(|error| machine_fault(error.into()))?;
        }
        let mut tally = Tally::of(self, |sheet| output.sheet(sheet, results.as_ref()));
        let mut excused = 0;
        if self.needs_engine() && !self.gold_is_fresh() && tally.may_excuse(self) {
            match self.gold_afresh() {
                Ok((gold, afresh)) => excused = tally.excuse(self, gold, &afresh),
                Err(refusal) if refusal.is_transient() => return Err(machine_fault(refusal)),
                Err(_) => {}
            }
        }
        let passes = |counts: Counts| counts.accuracies(self) == [1.0; 2];
        let is_open = !passes(tally.counts) && passes(tally.at_best());
        let Some(cell) = tally.notable.iter().find(|cell| is_open && cell.is_undecided()) else {
            return Ok(Progress::Scored(self.report(&tally, excused, &output, copy)));
        };
        let place = self.place(cell);
        let depends = |cause: String| format!("the verdict depends on {place}: {cause}");
        let obstacle = results.as_ref().and_then(|results| results.gaps.obstacles().next());
        match (obstacle.map(ToString::to_string), results) {
            (Some(obstacle), Some(results)) => {
                let setting = self.files.setting_of(&results).map_err(machine_fault)?;
                Ok(Progress::Open { cause: depends(obstacle), gaps: results.gaps, setting })
            }
            _ => Err(unavailable(depends(
                "gold stores no result there, and the engine cannot calculate one; open gold in \
                 Excel and save it"
                    .into(),
            ))),
        }
    }

    fn read_output(&self, path: &Path) -> Result<Book, WorkbookError> {
        let mut budget = Budget::untrusted(self.memory);
        // Some inputs have XML that openpyxl refuses and spreadsheet programs open, and an output
        // may inherit it. Only the official scorer holds that against it.
        let is_strict = self.method.protocol == Protocol::Official;
        let open = if is_strict { Workbook::open_strict } else { Workbook::open };
        let workbook = open(path, &mut budget)?;
        let book = Book::read((path, &workbook), &self.names, self.compare, &mut budget)?;
        if is_strict {
            workbook.check_whole(&mut budget)?;
        }
        Ok(book)
    }

    /// An output that the engine refuses fails, unless the task's own files are refused likewise.
    fn refused(&self, refusal: Refusal) -> Result<Score, Fault> {
        if refusal.is_transient() {
            return Err(machine_fault(refusal));
        }
        let cause = format!("the workbook cannot be calculated: {refusal}");
        match self.files.refused_likewise(&refusal).map_err(machine_fault)? {
            Some(own) => Err(unavailable(format!("{cause}; nor can {}", own.display()))),
            None => Ok(incalculable(cause)),
        }
    }

    fn report(
        &self,
        tally: &Tally<'_>,
        excused: u64,
        output: &Book,
        copy: Option<&Recalculated>,
    ) -> Score {
        let Counts { regression, modification } = tally.counts;
        let accuracies = tally.counts.accuracies(self);
        let summary = format!(
            "{} of {} modification cells and {} of {} regression cells right",
            modification.right, modification.all, regression.right, regression.all
        );
        let wrong = || tally.notable.iter().filter(|cell| !cell.is_right);
        let first = wrong().find(|cell| self.standing(cell) == Standing::Wrong);
        let first = first.or_else(|| wrong().next()).map(|cell| match cell.got {
            Some(_) => format!(", first wrong {}", self.describe(cell)),
            None => format!(", and {}", self.missing_sheet(cell.sheet, output)),
        });
        let (score, verdict) = match accuracies == [1.0; 2] {
            true => (Score::pass(), "PASS"),
            false => (
                Score::fail(format!("eval-mismatch: {summary}{}", first.unwrap_or_default())),
                "FAIL",
            ),
        };
        let mut lines = vec![format!("{verdict}: {summary}")];
        lines.extend(self.skipped_note().map(|note| format!("[{note}]")));
        lines.extend(copy.map(|copy| {
            format!("{} gave the cells that the engine cannot calculate", copy.engine_version())
        }));
        lines.extend((excused > 0).then(|| {
            format!(
                "Cells counted as right, as the engine cannot reproduce them in gold: {excused}"
            )
        }));
        lines.extend(wrong().take(LISTED_CELLS).map(|cell| self.describe(cell)));
        let unlisted = wrong().skip(LISTED_CELLS).count();
        lines.extend((unlisted > 0).then(|| format!("[and {unlisted} more wrong cells]")));

        let score =
            with_accuracies(score, accuracies, tally.counts).with_verification(lines.join("\n"));
        let (fixed, kept) =
            (modification.share().unwrap_or(0.0), regression.share().unwrap_or(1.0));
        let score = with_progress(score, [1.0, fixed, kept]);
        self.grids(tally, output).into_iter().fold(score, Score::with_grid)
    }
}
