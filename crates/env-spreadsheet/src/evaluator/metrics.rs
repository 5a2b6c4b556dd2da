//! How near a failing output came: the metrics from which a trainer builds its reward.

use std::path::{Path, PathBuf};

use rollout_core::{Fault, Score};
use xlsx_calc::{Options, StoredValues};

use super::case::{Calculation, Judged};
use super::{CaseKey, machine_fault};
use crate::calculate::{Calculator, Refusal};
use crate::workbook::SheetCells;
use crate::{AnswerKey, CellAddress, Diff, Finding, Verdict};

pub(crate) const RAN: &str = "ran";
pub(crate) const CELLS_FIXED: &str = "cells_fixed";
pub(crate) const CELLS_KEPT: &str = "cells_kept";

/// A failure earns at most half of what a pass does, and nothing for leaving the input alone.
/// One that was scored before these metrics existed gives NaN.
pub(crate) fn dense_reward(score: &Score) -> f64 {
    let missing = if score.metrics.contains_key(RAN) { 0.0 } else { f64::NAN };
    let metric = |name| score.metrics.get(name).copied().unwrap_or(missing);
    if score.hard { 1.0 } else { 0.5 * metric(CELLS_FIXED) * metric(CELLS_KEPT) }
}

/// Some cells, and how many of them are right.
#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    pub(crate) right: u64,
    pub(crate) all: u64,
}

impl Count {
    /// The share that is right, unless there are no cells.
    pub(crate) fn share(self) -> Option<f64> {
        (self.all > 0).then(|| self.right as f64 / self.all as f64)
    }

    fn add(&mut self, all: u64, wrong: u64) {
        // Whole columns have no end, so more of their cells can be wrong than the task has.
        self.all += all.max(wrong);
        self.right += all.saturating_sub(wrong);
    }
}

/// A case, with its output and the verdict on that if there is one.
pub(super) struct Case {
    pub(super) key: CaseKey,
    pub(super) output: Option<(PathBuf, Judged)>,
}

/// Adds the metrics to a task's score. `calculates` says whether formulas are calculated. Blocks.
pub(super) fn add(score: Score, cases: &[Case], calculates: bool) -> Result<Score, Fault> {
    let ran = cases.iter().filter_map(Case::workbook).count() as f64 / cases.len() as f64;
    let score = score.with_metric(RAN, ran);
    // Without inputs even a pass goes unmeasured, or a mean would cover only the best and worst.
    let inputs: Option<Vec<_>> = cases.iter().map(|case| case.key.gold.input()).collect();
    let Some(inputs) = inputs else { return Ok(score) };
    if score.hard || ran == 0.0 {
        return Ok(score.with_metric(CELLS_FIXED, ran).with_metric(CELLS_KEPT, ran));
    }
    let (mut fixed, mut kept) = (Count::default(), Count::default());
    for (case, input) in cases.iter().zip(inputs) {
        let Some(before) = case.read(input, calculates)? else { return Ok(score) };
        let to_fix = before.wrong_cells();
        let to_fix_count = to_fix.len() as u64;
        let scored = before.verdict.diff().map_or(0, Diff::cell_count);
        let others = scored.saturating_sub(to_fix_count);

        let read_again = match case.workbook() {
            Some((path, judged)) if is_cut_short(judged) => case.read(path, calculates)?,
            _ => None,
        };
        let after = match &read_again {
            // A sheet that was deleted is not one that was cleared.
            Some(after) => after.has_sheets_of(&before).then_some(&after.verdict),
            None => case.workbook().map(|(_, judged)| &judged.verdict),
        };
        let (unfixed, broken) = match after.and_then(Verdict::diff) {
            Some(after) => {
                let unfixed = places(after).filter(|place| to_fix.binary_search(place).is_ok());
                let unfixed = unfixed.count() as u64;
                (unfixed, after.wrong_count() - unfixed)
            }
            None => (to_fix_count, others),
        };
        fixed.add(to_fix_count, unfixed);
        kept.add(others, broken);
    }
    let (fixed, kept) = (fixed.share().unwrap_or(0.0), kept.share().unwrap_or(1.0));
    Ok(score.with_metric(CELLS_FIXED, fixed).with_metric(CELLS_KEPT, kept))
}

/// Whether the verdict was certain before each cell had been looked at.
fn is_cut_short(judged: &Judged) -> bool {
    matches!(judged.verdict.finding(), Finding::SheetMissing(_))
        || matches!(judged.calculation, Calculation::Needless(_)) && judged.provenance.is_none()
}

fn places(diff: &Diff) -> impl Iterator<Item = (&str, CellAddress)> {
    diff.wrong_cells().map(|cell| (cell.sheet, cell.address))
}

impl Case {
    /// The output, if it is a workbook.
    fn workbook(&self) -> Option<&(PathBuf, Judged)> {
        let output = self.output.as_ref();
        output.filter(|(_, judged)| !matches!(judged.verdict.finding(), Finding::Unreadable(_)))
    }

    /// Gives `None` if the file cannot be read, which is no reason to withhold the verdict.
    fn read(&self, path: &Path, calculates: bool) -> Result<Option<Reading>, Fault> {
        let CaseKey { key, gold } = &self.key;
        let Some((part, cells)) = if_possible(key.read_part(path).map_err(Refusal::from))? else {
            return Ok(None);
        };
        let has_formulas =
            |sheet: &SheetCells| sheet.has_stored_results || !sheet.formulas.is_empty();
        let mut calculated = None;
        if calculates && cells.iter().any(has_formulas) {
            let book = Calculator::open(path, &part, &cells);
            let afresh = |options: Options| options.stored_values(StoredValues::Ignore);
            calculated = if_possible(book.and_then(|book| gold.calculate_with(&book, afresh)))?;
        }
        let stored = key.verdict_on_part(&part, cells);
        let (verdict, stored) = match calculated {
            Some(calculated) => (
                key.verdict_on_part(&part, calculated.results.sheets),
                Some(stored).filter(|stored| !stored.needs_recalculation()),
            ),
            None => (stored, None),
        };
        Ok(Some(Reading { part, verdict, stored }))
    }
}

fn if_possible<T>(result: Result<T, Refusal>) -> Result<Option<T>, Fault> {
    match result {
        Err(refusal) if refusal.is_transient() => Err(machine_fault(refusal)),
        result => Ok(result.ok()),
    }
}

/// A workbook's scored cells. A sheet that it lacks counts as empty.
struct Reading {
    /// The scored sheets that it has.
    part: AnswerKey,
    verdict: Verdict,
    /// The verdict on its stored results, if formulas were calculated although those are trusted.
    stored: Option<Verdict>,
}

impl Reading {
    /// The cells that are wrong whether the file is copied, which keeps its stored results, or is
    /// saved by a library that drops them. Sorted.
    fn wrong_cells(&self) -> Vec<(&str, CellAddress)> {
        fn sorted(verdict: &Verdict) -> Vec<(&str, CellAddress)> {
            let mut cells: Vec<_> = verdict.diff().into_iter().flat_map(places).collect();
            cells.sort();
            cells
        }
        let mut cells = sorted(&self.verdict);
        if let Some(stored) = self.stored.as_ref().map(sorted) {
            cells.retain(|place| stored.binary_search(place).is_ok());
        }
        cells
    }

    fn has_sheets_of(&self, other: &Self) -> bool {
        let has = |name| self.part.scored_ranges().any(|(own, _)| own == name);
        other.part.scored_ranges().all(|(name, _)| has(name))
    }
}
