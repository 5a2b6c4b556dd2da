//! From each case's result to a score, with its row, its verification text and its grids.

use rollout_core::{Grid, Score};
use serde::Serialize;

use super::case::{Calculation, Judged, Provenance};
use super::{Grids, Shown, Standing};
use crate::calculate::NearMiss;
use crate::output::Failure;
use crate::task::Phase;
use crate::{Finding, Mismatch};

pub(super) struct CaseResult {
    row: CaseRow,
    /// The `fail_reason` and `phase` of the episode, if this is its first case to fail.
    failure: Option<(String, Phase)>,
    report: String,
    grids: Vec<Grid>,
}

/// An item of a row's `cases`.
#[derive(Serialize)]
struct CaseRow {
    no: String,
    stage: Phase,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    near_miss: Option<NearMiss>,
    #[serde(flatten)]
    provenance: Option<Provenance>,
}

impl CaseResult {
    pub(super) fn failed(case: u32, failure: &Failure) -> Self {
        Self {
            row: CaseRow {
                no: case.to_string(),
                stage: Phase::Exec,
                ok: false,
                reason: None,
                error: Some(failure.detail()),
                near_miss: None,
                provenance: None,
            },
            failure: Some((failure.reason(), failure.kind.phase())),
            report: format!("FAIL: {}\n{}", failure.reason(), failure.log).trim_end().to_owned(),
            grids: Vec::new(),
        }
    }

    pub(super) fn judged(case: u32, judged: &Judged) -> Self {
        let Judged { verdict, calculation, provenance, near_miss, .. } = judged;
        let (mut reason, mut report) = (verdict.reason(), verdict.report());
        let mut notes = Vec::from_iter(near_miss.as_ref().map(|(_, note)| note));
        match calculation {
            Calculation::None => {}
            Calculation::Needless(mistake) => {
                reason.clone_from(mistake);
                report = format!(
                    "FAIL: {reason}\nThat settles it, so the formulas with no value that are \
                     listed below may be right.\n{}",
                    report.split_once('\n').map_or("", |(_, cells)| cells)
                );
            }
            Calculation::Done { note } => {
                notes.extend(note);
                report.extend(provenance.as_ref().and_then(provenance_line));
            }
            Calculation::Failed(cause) => {
                (reason, report) = (cause.clone(), format!("FAIL: {cause}"))
            }
        }
        for note in notes {
            reason += &format!(" ({note})");
            report += &format!("\n{note}.");
        }
        let ok = judged.passed();
        Self {
            failure: (!ok).then(|| (format!("eval-mismatch: {reason}"), Phase::Eval)),
            row: CaseRow {
                no: case.to_string(),
                stage: Phase::Eval,
                ok,
                reason: Some(if ok { String::new() } else { reason }),
                error: None,
                near_miss: near_miss.as_ref().map(|(kind, _)| *kind),
                provenance: provenance.clone(),
            },
            report,
            grids: grids(case, judged),
        }
    }
}

/// The cell report's line on what calculated the formulas.
fn provenance_line(provenance: &Provenance) -> Option<String> {
    let Provenance { recalculated_with, setting, .. } = provenance;
    let now = setting.now.as_ref().map(|now| format!(", as on {now}")).unwrap_or_default();
    let convention = setting.convention.map(|name| format!(" ({name})")).unwrap_or_default();
    Some(format!("\nFormulas were calculated by {}{now}{convention}.", recalculated_with.as_ref()?))
}

fn grids(case: u32, judged: &Judged) -> Vec<Grid> {
    let Judged { verdict, calculation, gaps, .. } = judged;
    let not_right = verdict.diff().map_or(0, |diff| diff.wrong_count());
    let mut grids = Grids::new(format!("Case {case}, sheet"), not_right);
    if let Finding::SheetMissing(name) = verdict.finding() {
        grids.set_problem(name, verdict.reason());
    }
    let Some(diff) = verdict.diff() else { return grids.finish() };
    // Where calculating was left undone, a placeholder that happens to match says nothing either.
    let is_undone = matches!(calculation, Calculation::Needless(_) | Calculation::Failed(_));
    let awaits_calculation = diff.awaits_calculation();
    for cell in diff.cells() {
        let is_unknown = || awaits_calculation(&cell) || gaps.covers_cell(&cell);
        let (standing, why) = match cell.mismatch {
            why if (why.is_some() || is_undone) && is_unknown() => {
                (Standing::Unknown, Some(Mismatch::FormulaWithoutValue))
            }
            None => (Standing::Right, None),
            why => (Standing::Wrong, why),
        };
        grids.add(cell.sheet, standing, || {
            let got = cell.uncalculated.map_or(Shown::Value(cell.got), Shown::Formula);
            let why = || why.map(|why| why.to_string()).unwrap_or_default();
            standing.entry(cell.address, [got, Shown::Value(cell.expected)], why)
        });
    }
    grids.finish()
}

pub(super) fn combine(cases: Vec<CaseResult>) -> Score {
    let rows: Vec<_> = cases.iter().map(|case| &case.row).collect();
    let passed = rows.iter().filter(|row| row.ok).count();
    let executed = rows.iter().filter(|row| row.stage == Phase::Eval).count();
    let (score, phase) = match cases.iter().find_map(|case| case.failure.as_ref()) {
        Some((reason, phase)) => (Score::fail(reason), *phase),
        None => (Score::pass(), Phase::Eval),
    };
    let mut columns = serde_json::json!({
        "ok": score.hard,
        "phase": phase,
        "exec_ok": executed == rows.len(),
        "n_cases": rows.len(),
        "n_exec_pass": executed,
        "n_pass": passed,
        "error": rows.iter().find_map(|row| row.error.as_deref()).unwrap_or_default(),
        "cases": rows,
    });
    if let Some(near_miss) = rows.iter().filter_map(|row| row.near_miss).min() {
        columns["near_miss"] = near_miss.name().into();
    }
    let reports: Vec<_> =
        cases.iter().map(|case| format!("## Case {}\n{}", case.row.no, case.report)).collect();
    let score = score
        .with_soft(passed as f64 / rows.len() as f64)
        .with_columns(&columns)
        .with_verification(reports.join("\n\n"));
    cases.into_iter().flat_map(|case| case.grids).fold(score, Score::with_grid)
}
