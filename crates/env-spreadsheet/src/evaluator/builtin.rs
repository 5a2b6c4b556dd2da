//! The verdict on a workbook whose formulas the built-in engine calculates.

use std::path::Path;

use rollout_core::{Fault, FaultKind};
use xlsx_calc::{Obstacle, StoredValues};

use super::SpreadsheetEvaluator;
use super::case::{Calculation, Detail, Judged, Provenance};
use super::keys::{self, CaseKey};
use crate::calculate::{Calculated, Calculator, CaseGold, Gaps, Refusal, Results, UsedSetting};
use crate::{AnswerKey, Diff, Protocol, RecalcError, Recalculated, Recalculator, Verdict};

/// How far the built-in engine came with a prediction.
pub(crate) enum Progress {
    Judged(Judged),
    /// The verdict depends on cells that the engine cannot calculate.
    Open {
        known: Verdict,
        gaps: Gaps,
        setting: UsedSetting,
    },
}

impl CaseKey {
    /// Calculates `workbook`, starting from the verdict on its stored values. Blocks.
    pub(crate) fn calculate(
        &self,
        workbook: &Path,
        stored: Verdict,
        detail: Detail,
    ) -> Result<Progress, Fault> {
        let cells = stored.diff().map_or(&[][..], Diff::got);
        let attempt = Calculator::open(workbook, &self.key, cells)
            .and_then(|book| Ok((self.gold.calculate(&book)?, book)));
        let (Calculated { results, setting }, book) = match attempt {
            Ok(done) => done,
            Err(refusal) => return self.refused(stored, &refusal).map(Progress::Judged),
        };
        let Results { sheets, gaps, .. } = results;
        let verdict = self.key.verdict_on(sheets);
        let calculation = if gaps.obstacles().next().is_none() {
            Calculation::Done { note: None }
        } else if let Some(invalid) =
            self.gold.new_invalid_formula(&book, &gaps).map_err(machine_fault)?
        {
            Calculation::Failed(invalid.to_string())
        } else if let Some(mistake) = gaps.certain_mistake(&verdict) {
            Calculation::Needless(mistake.describe())
        } else {
            return Ok(Progress::Open { known: verdict, gaps, setting });
        };
        let mut judged = Judged::new(verdict, calculation).by(Provenance::builtin(setting));
        judged.gaps = gaps;
        if !judged.passed() && detail == Detail::Verdict {
            judged.near_miss = self.gold.near_miss(&book).map_err(machine_fault)?;
        }
        Ok(Progress::Judged(judged))
    }

    fn refused(&self, stored: Verdict, refusal: &Refusal) -> Result<Judged, Fault> {
        if refusal.is_transient() {
            return Err(machine_fault(refusal.clone()));
        }
        let cause = format!("the workbook cannot be calculated: {refusal}");
        let mistake = stored.diff().and_then(Diff::settled_mistake).map(|cell| cell.describe());
        let calculation =
            match (self.gold.refused_likewise(refusal).map_err(machine_fault)?, mistake) {
                (None, _) => Calculation::Failed(cause),
                (Some(_), Some(mistake)) => Calculation::Needless(mistake),
                (Some(own), None) => {
                    let own = own.file_name().unwrap_or_default().display();
                    return Err(unavailable(format!("{cause}; nor can the task's own {own}")));
                }
            };
        Ok(Judged::new(stored, calculation).by(Provenance::builtin(UsedSetting::default())))
    }
}

impl SpreadsheetEvaluator {
    pub(super) async fn judge_by_builtin(
        &self,
        case: &CaseKey,
        workbook: &Path,
        stored: Verdict,
        detail: Detail,
    ) -> Result<Judged, Fault> {
        let (own, path) = (case.clone(), workbook.to_owned());
        let (known, gaps, setting) =
            match self.cores.run(move || own.calculate(&path, stored, detail)).await? {
                Progress::Judged(judged) => return Ok(judged),
                Progress::Open { known, gaps, setting } => (known, gaps, setting),
            };
        let office = self.recalculator().await.cloned();
        let (verdict, version) =
            self.fill_gaps(office, &case.key, workbook, known, gaps, &setting).await?;
        let provenance = Provenance::builtin(setting).helped_by(&version);
        Ok(Judged::new(verdict, Calculation::Done { note: None }).by(provenance))
    }

    /// The key for a case. Gold is calculated too, if it has scored formulas with no value.
    pub(super) async fn key_of(&self, gold: CaseGold) -> Result<CaseKey, Fault> {
        let stored = gold.stored_key().clone();
        let is_calculated =
            self.protocol == Protocol::Corrected && self.calculating_engine().is_some();
        if !is_calculated || stored.uncalculated().next().is_none() {
            return Ok(CaseKey { key: stored, gold });
        }
        let named = |fault: Fault| {
            let cause = format!("gold workbook {}: {fault}", gold.path().display());
            if fault.kind() == FaultKind::Task { unavailable(cause) } else { fault }
        };
        let own = gold.clone();
        let calculate = move || {
            own.calculate_gold(StoredValues::Believe).map_err(|refusal| match refusal {
                refusal if refusal.is_transient() => machine_fault(refusal),
                refusal => unavailable(refusal.to_string()),
            })
        };
        let Calculated { results, setting } = self.cores.run(calculate).await.map_err(named)?;
        let Results { mut sheets, gaps, .. } = results;
        if gaps.obstacles().next().is_some() {
            // An engine that has seen gold must never be given a prediction, so it is not shared.
            let office = self.recalculator().await.map(|shared| shared.clone().with_max_engines(1));
            let known = stored.verdict_on(sheets);
            let filled = self.fill_gaps(office, &stored, gold.path(), known, gaps, &setting).await;
            sheets = filled.map_err(named)?.0.into_cells();
        }
        Ok(CaseKey { key: stored.with_cells(sheets), gold })
    }

    /// Asks LibreOffice for the cells that the built-in engine left open. Gives its version too.
    async fn fill_gaps(
        &self,
        office: Result<Recalculator, RecalcError>,
        key: &AnswerKey,
        workbook: &Path,
        known: Verdict,
        gaps: Gaps,
        setting: &UsedSetting,
    ) -> Result<(Verdict, String), Fault> {
        let obstacle = gaps.obstacles().next().map(Obstacle::to_string).unwrap_or_default();
        let recalculate = async { office?.recalculate_in_any_mode(workbook).await };
        let copy = second_opinion(&obstacle, &gaps, setting, recalculate).await?;
        let key = key.clone();
        let fill = move || {
            let other = key.score(copy.path()).map_err(keys::fault)?;
            let Some(other) = other.diff() else {
                return Err(unavailable(format!("{obstacle}; {}", other.reason())));
            };
            let known = known.into_cells();
            Ok((key.verdict_on(gaps.fill(&known, other.got())), copy.engine_version().to_owned()))
        };
        self.cores.run(fill).await
    }
}

/// Awaits LibreOffice's copy of a workbook, if its values can stand in the `gaps`. Otherwise the
/// fault gives the `obstacle`, and why LibreOffice is of no help.
pub(crate) async fn second_opinion(
    obstacle: &str,
    gaps: &Gaps,
    setting: &UsedSetting,
    recalculate: impl Future<Output = Result<Recalculated, RecalcError>>,
) -> Result<Recalculated, Fault> {
    let left_open = |why: &str| unavailable(format!("{obstacle}; {why}"));
    if !setting.is_ordinary() {
        return Err(left_open("LibreOffice cannot take the day or the convention of gold"));
    }
    let copy = match recalculate.await {
        Ok(copy) => copy,
        Err(error @ (RecalcError::Interrupted(_) | RecalcError::Machine(_))) => {
            return Err(error.fault().unwrap_or_else(|| Fault::transient(error)));
        }
        Err(error) => return Err(left_open(&error.to_string())),
    };
    // LibreOffice gives `#NAME?` for a function that it lacks, and `IFERROR` could turn that into a
    // plausible result.
    if let Some(missing_functions) = copy.missing_functions() {
        return Err(left_open(&missing_functions));
    }
    if gaps.has_spills() {
        return Err(left_open("LibreOffice does not spill array formulas"));
    }
    Ok(copy)
}

pub(crate) fn unavailable(cause: String) -> Fault {
    Fault::task(cause).with_reason("recalc-unavailable")
}

pub(crate) fn machine_fault(refusal: Refusal) -> Fault {
    Fault::transient(refusal).with_reason("recalc-unavailable")
}
