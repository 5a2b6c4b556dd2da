//! Scoring an episode's output against a task's gold.

mod builtin;
mod case;
mod grids;
mod keys;
pub(crate) mod metrics;
mod score;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use rollout_core::{Evaluator, Fault, Score, Scoring};
use tokio::sync::OnceCell;

pub(crate) use self::builtin::{Progress, machine_fault, second_opinion, unavailable};
pub(crate) use self::case::Detail;
pub(crate) use self::grids::{Grids, Shown, Standing, VALUE_CHARACTERS};
pub(crate) use self::keys::CaseKey;
use self::keys::CheckedKeys;
use self::score::CaseResult;
use crate::cores::Cores;
use crate::output::{Failure, FailureKind, Produced};
use crate::{
    Engine, Finding, LibreOffice, Protocol, Recalc, RecalcError, Recalculator, SpreadsheetGold,
    SpreadsheetOutput, WorkbookError,
};

/// Raised whenever a verdict may change.
const VERSION: u32 = 2;

/// Scores each case's workbook under one [`Protocol`]. It needs no Python.
///
/// Formulas are calculated by the [`Engine`] of the protocol, or by the one that is chosen.
/// LibreOffice starts only when a case needs it, and clones share it.
#[derive(Clone, Debug)]
pub struct SpreadsheetEvaluator {
    protocol: Protocol,
    recalc: Recalc,
    engine: Engine,
    confined: bool,
    /// The LibreOffice installation, or why none was found.
    office: Result<LibreOffice, String>,
    recalculator: Arc<OnceCell<Recalculator>>,
    checked: Arc<CheckedKeys>,
    cores: Cores,
}

impl Default for SpreadsheetEvaluator {
    fn default() -> Self {
        Self::new(Protocol::default())
    }
}

impl SpreadsheetEvaluator {
    /// An evaluator that recalculates as `protocol` does.
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            recalc: Recalc::default(),
            engine: protocol.engine(),
            confined: true,
            office: LibreOffice::find().map_err(absence),
            recalculator: Arc::default(),
            checked: Arc::default(),
            cores: Cores::new(),
        }
    }

    /// Sets whether formulas are calculated.
    #[must_use]
    pub fn recalc(self, recalc: Recalc) -> Self {
        Self { recalc, ..self }
    }

    /// Sets what calculates formulas; [`Protocol::engine`] by default.
    #[must_use]
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Where to find LibreOffice if it is needed: its `soffice` program, or the folder that holds
    /// it. This does not make it the [`engine`](Self::engine).
    #[must_use]
    pub fn libreoffice(self, path: impl AsRef<Path>) -> Self {
        Self {
            office: LibreOffice::at(path).map_err(absence),
            recalculator: Arc::default(),
            ..self
        }
    }

    /// Whether LibreOffice is confined, as it is by default.
    #[must_use]
    pub fn confined(self, confined: bool) -> Self {
        Self { confined, recalculator: Arc::default(), ..self }
    }

    /// What to warn of before a run, if LibreOffice is to calculate formulas and is not there. The
    /// message has the install command. Only the cases that need it would stay unscored.
    pub fn missing_engine(&self) -> Option<RecalcError> {
        let is_needed = self.calculating_engine() == Some(Engine::LibreOffice);
        let cause = self.office.as_ref().err().filter(|_| is_needed)?;
        Some(RecalcError::Unavailable(cause.clone()))
    }

    fn calculating_engine(&self) -> Option<Engine> {
        self.recalc.applies_under(self.protocol).then_some(self.engine)
    }
}

fn absence(error: RecalcError) -> String {
    match error {
        RecalcError::Unavailable(cause) => cause,
        error => error.to_string(),
    }
}

#[async_trait]
impl Evaluator for SpreadsheetEvaluator {
    type Output = SpreadsheetOutput;
    type Gold = SpreadsheetGold;

    fn scoring(&self) -> Scoring {
        let scoring = Scoring::new(self.protocol.name(), VERSION);
        match self.calculating_engine() {
            Some(engine) => {
                scoring.with("recalc", Recalc::Auto.name()).with("engine", engine.name())
            }
            None => scoring.with("recalc", Recalc::Off.name()),
        }
    }

    async fn check(&self, gold: &SpreadsheetGold) -> Result<(), Fault> {
        let keys = self.read_keys(gold).await?;
        self.checked.keep(gold, keys);
        Ok(())
    }

    async fn evaluate(
        &self,
        output: &SpreadsheetOutput,
        gold: &SpreadsheetGold,
    ) -> Result<Score, Fault> {
        let keys = match self.checked.take(gold) {
            Some(keys) => keys,
            None => self.read_keys(gold).await?,
        };
        let (mut cases, mut measured) = (Vec::new(), Vec::new());
        for (file, key) in gold.workbooks.iter().zip(keys) {
            let mut workbook = None;
            let result = match output.produced(file.case) {
                Some(Produced::Workbook(path)) => {
                    let judged = self.judge(&key, path, Detail::Verdict).await?;
                    let gone = matches!(
                        judged.verdict.finding(),
                        Finding::Unreadable(WorkbookError::Missing)
                    );
                    if gone && output.episode.is_some() {
                        let path = path.display();
                        return Err(Fault::task(format!(
                            "the episode's workbook {path} has been removed"
                        )));
                    }
                    // Formatting the result visits every scored cell, so it runs off the async
                    // threads.
                    let case = file.case;
                    let format = move || Ok((CaseResult::judged(case, &judged), judged));
                    let (result, judged) = self.cores.run(format).await?;
                    workbook = Some((path.clone(), judged));
                    result
                }
                Some(Produced::Failure(failure)) => CaseResult::failed(file.case, failure),
                None => {
                    let cause = "the output has no workbook for this case";
                    CaseResult::failed(file.case, &Failure::new(FailureKind::OutputNotFound, cause))
                }
            };
            cases.push(result);
            measured.push(metrics::Case { key, output: workbook });
        }
        let (score, calculates) = (score::combine(cases), self.calculating_engine().is_some());
        if score.hard {
            // A pass needs no file read.
            return metrics::add(score, &measured, calculates);
        }
        self.cores.run(move || metrics::add(score, &measured, calculates)).await
    }
}
