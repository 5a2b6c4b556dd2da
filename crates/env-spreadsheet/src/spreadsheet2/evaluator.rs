//! Scoring an output against a task's input and gold.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use rollout_core::{Evaluator, Fault, Score, Scoring};
use tokio::sync::OnceCell;

use super::key::{Key, Method, unreadable};
use super::score::{Progress, failure, mismatch};
use super::tally::Tally;
use super::{Spreadsheet2Gold, Spreadsheet2Output};
use crate::cores::Cores;
use crate::evaluator::{second_opinion, unavailable};
use crate::output::Produced;
use crate::{Protocol, Recalc, RecalcError, Recalculated, SpreadsheetEvaluator};

/// Raised whenever a verdict may change.
const VERSION: u32 = 1;

/// Scores the outputs of [`SpreadsheetBench2`](crate::SpreadsheetBench2), which builds it.
pub struct Spreadsheet2Evaluator {
    method: Method,
    recalc: Recalc,
    office: Option<Office>,
    /// Its LibreOffice is asked where the built-in engine lacks a function, and sees only outputs.
    fallback: SpreadsheetEvaluator,
    /// The key that was checked last, which scoring often needs next. Keys are too large to keep
    /// one for each episode in flight.
    checked: Mutex<Option<(Spreadsheet2Gold, Key)>>,
    cores: Cores,
}

/// LibreOffice, for the protocol that has it calculate every workbook.
struct Office {
    /// An engine that has seen gold must never be given an output, so there are two pools.
    for_tasks: SpreadsheetEvaluator,
    for_outputs: SpreadsheetEvaluator,
    /// The saved copy of each input and gold.
    copies: Mutex<HashMap<PathBuf, Arc<OnceCell<Recalculated>>>>,
}

impl Office {
    async fn save(pool: &SpreadsheetEvaluator, path: &Path) -> Result<Recalculated, RecalcError> {
        pool.recalculator().await?.iterate_and_save(path).await
    }

    async fn copy_of(&self, role: &str, path: &Path) -> Result<PathBuf, Fault> {
        let kept = {
            let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
            copies.entry(path.to_owned()).or_default().clone()
        };
        match kept.get_or_try_init(|| Self::save(&self.for_tasks, path)).await {
            Ok(copy) => Ok(copy.path().to_owned()),
            Err(RecalcError::Unreadable(cause)) => Err(unreadable(role, path, cause)),
            Err(error) => Err(error
                .fault()
                .unwrap_or_else(|| unavailable(format!("{}: {error}", path.display())))),
        }
    }
}

impl fmt::Debug for Spreadsheet2Evaluator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Spreadsheet2Evaluator").field(&self.scoring()).finish()
    }
}

impl Spreadsheet2Evaluator {
    pub(super) fn new(protocol: Protocol, recalc: Recalc, confined: bool) -> Self {
        let pool = || SpreadsheetEvaluator::new(protocol).confined(confined);
        let office = (recalc == Recalc::Auto && protocol == Protocol::Official).then(|| Office {
            for_tasks: pool(),
            for_outputs: pool(),
            copies: Mutex::default(),
        });
        if let Some(missing) = office.as_ref().and_then(|office| office.for_tasks.missing_engine())
        {
            tracing::warn!("{missing}. Until then, every task stays unscored.");
        }
        let method = Method { protocol, calculates: recalc == Recalc::Auto && office.is_none() };
        Self {
            method,
            recalc,
            office,
            fallback: pool(),
            checked: Mutex::default(),
            cores: Cores::new(),
        }
    }

    /// Runs blocking work with a task's key. Reading it is part of the same job, so that tasks
    /// which wait for a core hold no memory.
    pub(super) async fn with_key<T: Send + 'static>(
        &self,
        gold: &Spreadsheet2Gold,
        work: impl FnOnce(Key) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let kept = self
            .checked
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take_if(|(of, _)| of == gold);
        if let Some((_, key)) = kept {
            return self.cores.run(move || work(key)).await;
        }
        let (input, workbook) = match &self.office {
            Some(office) => (
                office.copy_of("input", &gold.input).await?,
                office.copy_of("gold", &gold.workbook).await?,
            ),
            None => (gold.input.clone(), gold.workbook.clone()),
        };
        let (gold, method) = (gold.clone(), self.method);
        self.cores.run(move || work(Key::read(&gold, [&input, &workbook], method)?)).await
    }
}

/// Under `corrected`, refuses a task in which nothing is to change.
fn scorable(key: Key) -> Result<Key, Fault> {
    if key.method.protocol == Protocol::Corrected && !Tally::has_modifications(&key) {
        let mut cause = "the input already matches gold in every scored cell".to_owned();
        cause.extend(key.skipped_note().map(|note| format!("; {note}")));
        return Err(Fault::task(cause).with_reason("no-modification-cell"));
    }
    Ok(key)
}

#[async_trait]
impl Evaluator for Spreadsheet2Evaluator {
    type Output = Spreadsheet2Output;
    type Gold = Spreadsheet2Gold;

    fn scoring(&self) -> Scoring {
        Scoring::new(self.method.protocol.name(), VERSION).with("recalc", self.recalc.name())
    }

    async fn check(&self, gold: &Spreadsheet2Gold) -> Result<(), Fault> {
        let key = self.with_key(gold, scorable).await?;
        *self.checked.lock().unwrap_or_else(PoisonError::into_inner) = Some((gold.clone(), key));
        Ok(())
    }

    async fn evaluate(
        &self,
        output: &Spreadsheet2Output,
        gold: &Spreadsheet2Gold,
    ) -> Result<Score, Fault> {
        let failed = |score| self.with_key(gold, |key| scorable(key).map(|_| score));
        let path = match &output.0 {
            Produced::Workbook(path) => path,
            Produced::Failure(cause) => return failed(failure(cause.reason())).await,
        };
        if !tokio::fs::try_exists(path).await.unwrap_or(true) {
            return Err(Fault::task(format!("the workbook {} has been removed", path.display())));
        }
        let copy = match &self.office {
            Some(office) => match Office::save(&office.for_outputs, path).await {
                Ok(copy) => Some(copy),
                Err(error) => match error.fault() {
                    Some(fault) => return Err(fault),
                    None => return failed(mismatch(error)).await,
                },
            },
            None => None,
        };
        let path = copy.as_ref().map_or(&**path, Recalculated::path).to_owned();
        let own = path.clone();
        let (cause, gaps, setting) =
            match self.with_key(gold, move |key| scorable(key)?.score(&own, None)).await? {
                Progress::Scored(score) => return Ok(score),
                Progress::Open { cause, gaps, setting } => (cause, gaps, setting),
            };
        let iterate = async { self.fallback.recalculator().await?.iterate(&path).await };
        let copy = second_opinion(&cause, &gaps, &setting, iterate).await?;
        match self.with_key(gold, move |key| key.score(&path, Some(&copy))).await? {
            Progress::Scored(score) => Ok(score),
            Progress::Open { cause, .. } => Err(unavailable(cause)),
        }
    }
}
