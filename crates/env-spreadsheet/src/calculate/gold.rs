//! A task's gold and input files, and the date and locale under which its formulas are calculated.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use xlsx_calc::{Options, StoredValues};

use super::setting::{self, Setting};
use super::{Calculator, Refusal, Results, UsedSetting};
use crate::{AnswerKey, SpreadsheetGold};

/// One case's share of a task's gold. Clones are cheap.
#[derive(Clone, Debug)]
pub(crate) struct CaseGold {
    task: Arc<TaskGold>,
    index: usize,
}

#[derive(Debug)]
struct TaskGold {
    cases: Vec<CaseFiles>,
    /// One for each case, chosen when a formula first depends on it.
    settings: Mutex<Option<Vec<Setting>>>,
}

#[derive(Debug)]
struct CaseFiles {
    gold: PathBuf,
    /// Not known for gold that comes without its dataset.
    input: Option<PathBuf>,
    /// What gold stores.
    key: AnswerKey,
}

/// A workbook's scored cells under its task's setting.
pub(crate) struct Calculated {
    pub(crate) results: Results,
    pub(crate) setting: UsedSetting,
}

impl CaseGold {
    /// Makes one for each key. Each key comes with the index of its workbook in `gold`.
    pub(crate) fn of_task(
        gold: &SpreadsheetGold,
        keys: impl IntoIterator<Item = (usize, AnswerKey)>,
    ) -> Vec<Self> {
        let files = |(index, key): (usize, _)| CaseFiles {
            gold: gold.workbooks[index].path.clone(),
            input: gold.notes.inputs.get(index).map(|input| input.path.clone()),
            key,
        };
        let cases = keys.into_iter().map(files).collect();
        let task = Arc::new(TaskGold { cases, settings: Mutex::default() });
        (0..task.cases.len()).map(|index| Self { task: task.clone(), index }).collect()
    }

    /// For a task with one case, whose setting is chosen from all of gold's formulas alike.
    pub(crate) fn of_files(gold: PathBuf, input: PathBuf) -> Self {
        let cases = vec![CaseFiles { gold, input: Some(input), key: AnswerKey::of_ranges([]) }];
        Self { task: Arc::new(TaskGold { cases, settings: Mutex::default() }), index: 0 }
    }

    fn files(&self) -> &CaseFiles {
        &self.task.cases[self.index]
    }

    pub(crate) fn path(&self) -> &Path {
        &self.files().gold
    }

    pub(crate) fn input(&self) -> Option<&Path> {
        self.files().input.as_deref()
    }

    /// The key with the values that gold stores.
    pub(crate) fn stored_key(&self) -> &AnswerKey {
        &self.files().key
    }

    /// The case's gold and input workbooks.
    pub(super) fn own_files(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(self.path()).chain(self.input())
    }

    /// Calculates a workbook as Excel would on opening it.
    pub(crate) fn calculate(&self, book: &Calculator<'_>) -> Result<Calculated, Refusal> {
        self.calculate_with(book, |options| options)
    }

    /// Calculates gold's own scored cells.
    pub(crate) fn calculate_gold(&self, stored: StoredValues) -> Result<Calculated, Refusal> {
        self.calculate_with(&self.files().open()?, |options| options.stored_values(stored))
    }

    pub(crate) fn calculate_with(
        &self,
        book: &Calculator<'_>,
        adjust: impl Fn(Options) -> Options,
    ) -> Result<Calculated, Refusal> {
        // Choosing a setting is slow and most formulas depend on none, so try the default first.
        let mut setting = Setting::default();
        let mut results = book.calculate(&adjust(setting.options()))?;
        if results.used_clock || results.used_convention {
            let chosen = self.setting()?;
            if chosen != setting {
                drop(results);
                (setting, results) = (chosen, book.calculate(&adjust(chosen.options()))?);
            }
        }
        Ok(Calculated { setting: setting.as_used_by(&results), results })
    }

    /// The part of the task's setting that these results depended on.
    pub(crate) fn setting_of(&self, results: &Results) -> Result<UsedSetting, Refusal> {
        match results.used_clock || results.used_convention {
            true => Ok(self.setting()?.as_used_by(results)),
            false => Ok(UsedSetting::default()),
        }
    }

    fn setting(&self) -> Result<Setting, Refusal> {
        let mut settings = self.task.settings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(settings) = &*settings {
            return Ok(settings[self.index]);
        }
        let golds = self.task.cases.iter().map(|case| match case.open() {
            Err(refusal) if refusal.is_transient() => Err(refusal),
            gold => Ok(gold.ok()),
        });
        let golds = golds.collect::<Result<Vec<_>, _>>()?;
        Ok(settings.insert(setting::choose(&golds)?)[self.index])
    }
}

impl CaseFiles {
    fn open(&self) -> Result<Calculator<'_>, Refusal> {
        Calculator::open(&self.gold, &self.key, self.key.cells())
    }
}
