//! The verdict on one workbook, recalculated if need be.

use std::path::Path;

use rollout_core::Fault;
use rollout_sandbox::Sandbox;
use serde::Serialize;

use super::SpreadsheetEvaluator;
use super::keys::{self, CaseKey};
use crate::calculate::{ENGINE_VERSION, Gaps, NearMiss, UsedSetting};
use crate::{AnswerKey, Diff, Engine, Protocol, RecalcError, Recalculator, Verdict};

/// How much the caller needs to know about a workbook.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Only pass or fail, and any near miss. LibreOffice is skipped if a constant cell is already
    /// wrong.
    Verdict,
    /// Which cells are wrong.
    EveryCell,
}

/// A verdict, and how it was reached.
pub(crate) struct Judged {
    pub(crate) verdict: Verdict,
    pub(crate) calculation: Calculation,
    pub(crate) provenance: Option<Provenance>,
    /// The near miss, with a note for the failure reason.
    pub(crate) near_miss: Option<(NearMiss, String)>,
    /// The cells that the built-in engine could not calculate.
    pub(super) gaps: Gaps,
}

pub(crate) enum Calculation {
    /// The stored values decide.
    None,
    /// There are formulas with no value, but this mistake fails the case whatever they give.
    Needless(String),
    Done {
        note: Option<String>,
    },
    /// The workbook is to blame, and fails its case.
    Failed(String),
}

/// What calculated a case, as its row records it.
#[derive(Clone, Serialize)]
pub(crate) struct Provenance {
    engine: Engine,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) recalculated_with: Option<String>,
    #[serde(flatten)]
    pub(super) setting: UsedSetting,
}

impl Provenance {
    pub(super) fn builtin(setting: UsedSetting) -> Self {
        Self { engine: Engine::Builtin, recalculated_with: Some(ENGINE_VERSION.into()), setting }
    }

    fn libreoffice(version: Option<&str>) -> Self {
        let (recalculated_with, setting) = (version.map(str::to_owned), UsedSetting::default());
        Self { engine: Engine::LibreOffice, recalculated_with, setting }
    }

    /// For a case in which the built-in engine left some cells to another.
    pub(super) fn helped_by(self, version: &str) -> Self {
        Self { recalculated_with: Some(format!("{ENGINE_VERSION} and {version}")), ..self }
    }
}

impl Judged {
    pub(super) fn new(verdict: Verdict, calculation: Calculation) -> Self {
        Self { verdict, calculation, provenance: None, near_miss: None, gaps: Gaps::default() }
    }

    pub(super) fn by(self, provenance: Provenance) -> Self {
        Self { provenance: Some(provenance), ..self }
    }

    pub(crate) fn passed(&self) -> bool {
        self.verdict.passed() && !matches!(self.calculation, Calculation::Failed(_))
    }

    /// What the agent may be told; `None` for a pass.
    pub(crate) fn feedback(&self) -> Option<String> {
        match &self.calculation {
            Calculation::Failed(cause) => Some(format!("The output was not accepted: {cause}.")),
            Calculation::Done { note: Some(note) } => {
                self.verdict.feedback().map(|cells| format!("{note}.\n{cells}"))
            }
            _ => self.verdict.feedback(),
        }
    }
}

impl SpreadsheetEvaluator {
    pub(crate) async fn judge(
        &self,
        case: &CaseKey,
        workbook: &Path,
        detail: Detail,
    ) -> Result<Judged, Fault> {
        // This comparison also checks the whole workbook, if it still has a chance to pass.
        let stored = self.compare(&case.key, workbook).await?;
        match self.calculating_engine().filter(|_| stored.needs_recalculation()) {
            None => Ok(Judged::new(stored, Calculation::None)),
            Some(Engine::Builtin) => self.judge_by_builtin(case, workbook, stored, detail).await,
            Some(Engine::LibreOffice) => {
                self.judge_by_libreoffice(&case.key, workbook, stored, detail).await
            }
        }
    }

    async fn judge_by_libreoffice(
        &self,
        key: &AnswerKey,
        workbook: &Path,
        stored: Verdict,
        detail: Detail,
    ) -> Result<Judged, Fault> {
        let settle = move || {
            Ok((stored.diff().and_then(Diff::settled_mistake).map(|cell| cell.describe()), stored))
        };
        let (mistake, stored) = self.cores.run(settle).await?;
        if let Some(mistake) = mistake.filter(|_| detail == Detail::Verdict || self.office.is_err())
        {
            return Ok(Judged::new(stored, Calculation::Needless(mistake)));
        }
        let recalculate = async {
            let office = self.recalculator().await?;
            match self.protocol {
                Protocol::Corrected => office.recalculate_in_any_mode(workbook).await,
                _ => office.recalculate(workbook).await,
            }
        };
        match recalculate.await {
            Ok(copy) => {
                let verdict = self.compare(key, copy.path()).await?;
                let judged = Judged::new(verdict, Calculation::Done { note: copy.note() });
                Ok(judged.by(Provenance::libreoffice(Some(copy.engine_version()))))
            }
            Err(error) => match error.fault() {
                Some(fault) => Err(fault),
                None => Ok(Judged::new(stored, Calculation::Failed(error.to_string()))
                    .by(Provenance::libreoffice(None))),
            },
        }
    }

    async fn compare(&self, key: &AnswerKey, workbook: &Path) -> Result<Verdict, Fault> {
        let (key, workbook) = (key.clone(), workbook.to_owned());
        self.cores.run(move || key.score(workbook).map_err(keys::fault)).await
    }

    pub(crate) async fn recalculator(&self) -> Result<&Recalculator, RecalcError> {
        let office = self.office.clone().map_err(RecalcError::Unavailable)?;
        let start = || async {
            let sandbox = match self.confined {
                true => Sandbox::confined().await,
                false => Sandbox::unconfined().await,
            };
            sandbox.map(|sandbox| Recalculator::new(&sandbox, office)).map_err(RecalcError::sandbox)
        };
        self.recalculator.get_or_try_init(start).await
    }
}
