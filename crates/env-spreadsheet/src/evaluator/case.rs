//! The verdict on one workbook, recalculated if need be.

use std::path::Path;

use rollout_core::Fault;
use rollout_sandbox::Sandbox;

use super::{SpreadsheetEvaluator, keys};
use crate::{AnswerKey, Diff, RecalcError, Recalculator, Verdict};

/// What a workbook is judged for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Pass or fail. A wrong constant settles that, whatever the formulas give.
    Verdict,
    /// Which cells are wrong.
    EveryCell,
}

/// A verdict, and how it was reached.
pub(crate) struct Judged {
    pub(crate) verdict: Verdict,
    pub(crate) calculation: Calculation,
}

pub(crate) enum Calculation {
    /// The stored values decide.
    None,
    /// There are formulas with no value, but the case fails whatever they give.
    Needless,
    Done {
        engine: String,
        note: Option<String>,
    },
    /// The workbook is to blame, and fails its case.
    Failed(String),
}

impl Judged {
    pub(crate) fn passed(&self) -> bool {
        self.verdict.passed() && !matches!(self.calculation, Calculation::Failed(_))
    }

    /// What the agent may be told; `None` for a pass.
    pub(crate) fn feedback(&self) -> Option<String> {
        match &self.calculation {
            Calculation::Failed(_) => {
                Some("LibreOffice cannot calculate the output workbook.".into())
            }
            Calculation::Done { note: Some(note), .. } => {
                self.verdict.feedback().map(|cells| format!("{note}.\n{cells}"))
            }
            _ => self.verdict.feedback(),
        }
    }
}

impl SpreadsheetEvaluator {
    pub(crate) async fn judge(
        &self,
        key: &AnswerKey,
        workbook: &Path,
        effort: Effort,
    ) -> Result<Judged, Fault> {
        let verdict = self.compare(key, workbook).await?;
        if !self.recalculates() || !verdict.needs_recalculation() {
            return Ok(Judged { verdict, calculation: Calculation::None });
        }
        let settle =
            move || Ok((verdict.diff().and_then(Diff::settled_mistake).is_some(), verdict));
        let (settled, verdict) = self.cores.run(settle).await?;
        if settled && (effort == Effort::Verdict || self.office.is_err()) {
            return Ok(Judged { verdict, calculation: Calculation::Needless });
        }
        match async { self.recalculator().await?.recalculate(workbook).await }.await {
            Ok(copy) => Ok(Judged {
                verdict: self.compare(key, copy.path()).await?,
                calculation: Calculation::Done {
                    engine: copy.engine_version().into(),
                    note: copy.note(),
                },
            }),
            Err(error) => match error.fault() {
                Some(fault) => Err(fault),
                None => Ok(Judged { verdict, calculation: Calculation::Failed(error.to_string()) }),
            },
        }
    }

    async fn compare(&self, key: &AnswerKey, workbook: &Path) -> Result<Verdict, Fault> {
        let (key, workbook) = (key.clone(), workbook.to_owned());
        self.cores.run(move || key.score(workbook).map_err(keys::fault)).await
    }

    async fn recalculator(&self) -> Result<&Recalculator, RecalcError> {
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
