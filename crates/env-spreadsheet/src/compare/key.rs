//! Gold's scored cells, read once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::diff::{self, Diff, UncalculatedFormula};
use super::verdict::{Finding, Verdict};
use crate::workbook::{
    Budget, CellRange, Purpose, Sheet, SheetCells, Workbook, WorkbookError, quoted,
};
use crate::{AnswerPosition, Area, PositionError, Protocol};

/// Why a case got no verdict. None of these is the prediction's fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScoreError {
    /// Gold is missing or unreadable: a fault of the task.
    #[error("gold workbook {}: {cause}", path.display())]
    Gold {
        /// The gold file.
        path: PathBuf,
        /// What is wrong with it.
        #[source]
        cause: WorkbookError,
    },
    /// The position means nothing under [`Protocol::Corrected`]: a fault of the task.
    #[error("answer position {}: {cause}", quoted(position, 200))]
    Position {
        /// The position as given.
        position: String,
        /// What is wrong with it.
        #[source]
        cause: PositionError,
    },
    /// The machine failed to read one of the files. Another try may succeed.
    #[error("could not read {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's message.
        cause: String,
    },
}

#[derive(Clone, Debug)]
pub(super) struct ExpectedSheet {
    pub(super) name: String,
    ranges: Vec<CellRange>,
}

#[derive(Debug)]
pub(super) struct Expected {
    pub(super) position: AnswerPosition,
    pub(super) protocol: Protocol,
    pub(super) areas: Vec<Area>,
    pub(super) sheets: Vec<ExpectedSheet>,
    /// One for each of `sheets`.
    pub(super) cells: Vec<SheetCells>,
    position_error: Option<PositionError>,
    all_sheets: Vec<Sheet>,
    memory: usize,
}

/// The scored cells of one gold workbook under one protocol.
///
/// Reading a key checks a case before any model is called. One key scores any number of
/// predictions, and is cheap to clone.
#[derive(Debug, Clone)]
pub struct AnswerKey(Arc<Expected>);

impl AnswerKey {
    /// Reads the cells of `gold` at `position`. This blocks on file input.
    ///
    /// # Errors
    ///
    /// If gold cannot be read, or the position means nothing under [`Protocol::Corrected`]. The
    /// other protocols fail every prediction instead, with [`Finding::PositionUnreadable`].
    pub fn read(
        gold: impl AsRef<Path>,
        position: &AnswerPosition,
        protocol: Protocol,
    ) -> Result<Self, ScoreError> {
        let unreadable = |cause| {
            let path = gold.as_ref().to_owned();
            match cause {
                WorkbookError::Io(cause) => ScoreError::Io { path, cause },
                cause => ScoreError::Gold { path, cause },
            }
        };
        let mut budget = Budget::trusted();
        let workbook = Workbook::open(gold.as_ref(), &mut budget).map_err(unreadable)?;
        let (areas, position_error) = match position.read(protocol, workbook.sheets()) {
            Ok(areas) => (areas, None),
            Err(cause) if protocol == Protocol::Corrected => {
                return Err(ScoreError::Position { position: position.text().to_owned(), cause });
            }
            Err(cause) => (Vec::new(), Some(cause)),
        };
        let mut sheets: Vec<ExpectedSheet> = Vec::new();
        for area in &areas {
            match sheets.iter_mut().find(|sheet| sheet.name == area.sheet()) {
                Some(sheet) => sheet.ranges.extend(area.range()),
                None => sheets.push(ExpectedSheet {
                    name: area.sheet().to_owned(),
                    ranges: area.range().into_iter().collect(),
                }),
            }
        }
        let wanted: Vec<_> = sheets.iter().filter_map(|sheet| sheet.find_in(&workbook)).collect();
        let mut cells = workbook.read(&wanted, Purpose::Score, &mut budget).map_err(unreadable)?;
        cells.resize_with(sheets.len(), SheetCells::default);
        Ok(Self(Arc::new(Expected {
            position: position.clone(),
            protocol,
            areas,
            sheets,
            cells,
            position_error,
            all_sheets: workbook.into_sheets(),
            memory: budget.held(),
        })))
    }

    /// A key that expects nothing, and only says which ranges of which sheets to calculate.
    pub(crate) fn of_ranges(sheets: impl IntoIterator<Item = (String, Vec<CellRange>)>) -> Self {
        Self(Arc::new(Expected {
            position: AnswerPosition::new(""),
            protocol: Protocol::Corrected,
            areas: Vec::new(),
            sheets: sheets
                .into_iter()
                .map(|(name, ranges)| ExpectedSheet { name, ranges })
                .collect(),
            cells: Vec::new(),
            position_error: None,
            all_sheets: Vec::new(),
            memory: 0,
        }))
    }

    /// Compares a prediction's cached values with the key. This blocks on file input.
    ///
    /// A missing, corrupt or oversized prediction is a failing verdict, not an error. So is one
    /// that would pass, as it is or once calculated, but that openpyxl would refuse to load.
    ///
    /// # Errors
    ///
    /// Only [`ScoreError::Io`].
    pub fn score(&self, prediction: impl AsRef<Path>) -> Result<Verdict, ScoreError> {
        match self.compare(prediction.as_ref()) {
            Ok(verdict) => Ok(verdict),
            Err(WorkbookError::Io(cause)) => {
                Err(ScoreError::Io { path: prediction.as_ref().to_owned(), cause })
            }
            Err(cause) => Ok(self.verdict(Finding::Unreadable(cause))),
        }
    }

    fn verdict(&self, finding: Finding) -> Verdict {
        Verdict { expected: self.0.clone(), finding, sheets: Vec::new() }
    }

    fn compare(&self, prediction: &Path) -> Result<Verdict, WorkbookError> {
        let mut budget = Budget::untrusted(self.0.memory);
        let workbook = Workbook::open_strict(prediction, &mut budget)?;
        if let Some(error) = &self.0.position_error {
            return Ok(self.verdict(Finding::PositionUnreadable(error.clone())));
        }
        let mut wanted = Vec::new();
        for sheet in &self.0.sheets {
            match sheet.find_in(&workbook) {
                Some(found) => wanted.push(found),
                None => {
                    let verdict = self.verdict(Finding::SheetMissing(sheet.name.clone()));
                    return Ok(Verdict { sheets: workbook.into_sheets(), ..verdict });
                }
            }
        }
        let got = workbook.read(&wanted, Purpose::Score, &mut budget)?;
        let diff = Diff::new(self.0.clone(), got);
        if diff.may_pass() {
            workbook.check_whole(&mut budget)?;
        }
        Ok(self.verdict(Finding::Compared(diff)))
    }

    /// The verdict on cells that were not read from a file: one item for each scored sheet.
    pub(crate) fn verdict_on(&self, got: Vec<SheetCells>) -> Verdict {
        let finding = match &self.0.position_error {
            Some(error) => Finding::PositionUnreadable(error.clone()),
            None => Finding::Compared(Diff::new(self.0.clone(), got)),
        };
        self.verdict(finding)
    }

    /// Reads those of the scored sheets that a workbook has, and gives a key for them alone.
    pub(crate) fn read_part(&self, path: &Path) -> Result<(Self, Vec<SheetCells>), WorkbookError> {
        let mut budget = Budget::untrusted(self.0.memory);
        let workbook = Workbook::open(path, &mut budget)?;
        let found: Vec<_> = self.0.sheets.iter().filter_map(|own| own.find_in(&workbook)).collect();
        let part = found.iter().map(|(sheet, ranges)| (sheet.name.clone(), ranges.to_vec()));
        Ok((Self::of_ranges(part), workbook.read(&found, Purpose::Score, &mut budget)?))
    }

    /// The verdict on the cells of a [part](Self::read_part), as if the other sheets were empty.
    pub(crate) fn verdict_on_part(&self, part: &Self, got: Vec<SheetCells>) -> Verdict {
        let mut got = part.0.sheets.iter().zip(got).peekable();
        let of_sheet = |sheet: &ExpectedSheet| {
            got.next_if(|(of, _)| of.name == sheet.name).map(|(_, cells)| cells).unwrap_or_default()
        };
        self.verdict_on(self.0.sheets.iter().map(of_sheet).collect())
    }

    /// The same key, but expecting these cells: one item for each scored sheet.
    pub(crate) fn with_cells(&self, cells: Vec<SheetCells>) -> Self {
        let held: usize = cells.iter().map(|sheet| size_of_val(&sheet.cells[..])).sum();
        Self(Arc::new(Expected {
            position: self.0.position.clone(),
            protocol: self.0.protocol,
            areas: self.0.areas.clone(),
            sheets: self.0.sheets.clone(),
            cells,
            position_error: self.0.position_error.clone(),
            all_sheets: self.0.all_sheets.clone(),
            memory: self.0.memory + held,
        }))
    }

    /// The name of each scored sheet, and its ranges.
    pub(crate) fn scored_ranges(&self) -> impl Iterator<Item = (&str, &[CellRange])> {
        self.0.sheets.iter().map(|sheet| (&*sheet.name, &*sheet.ranges))
    }

    /// What is expected on each scored sheet.
    pub(crate) fn cells(&self) -> &[SheetCells] {
        &self.0.cells
    }

    /// Whether any of gold's formulas may decide a scored cell.
    pub(crate) fn has_formulas(&self) -> bool {
        self.0.cells.iter().any(|sheet| sheet.has_stored_results || !sheet.formulas.is_empty())
    }

    /// The areas that are compared.
    pub fn areas(&self) -> &[Area] {
        &self.0.areas
    }

    /// Describes the answer position if it is misspelt or the protocols read it differently. The
    /// result is the same under every protocol.
    pub(crate) fn irregularity(&self) -> Option<String> {
        self.0.position.irregularity(&self.0.all_sheets)
    }

    /// Gold's own formulas that bear on scored cells and have no cached value.
    pub(crate) fn uncalculated(&self) -> impl Iterator<Item = UncalculatedFormula<'_>> {
        let sheets = self.0.sheets.iter().zip(&self.0.cells);
        sheets.flat_map(|(sheet, cells)| diff::uncalculated(&sheet.name, cells))
    }
}

impl ExpectedSheet {
    fn find_in<'a>(&'a self, workbook: &'a Workbook) -> Option<(&'a Sheet, &'a [CellRange])> {
        let fits =
            |sheet: &&Sheet| sheet.name == self.name && (!sheet.is_chart || self.ranges.is_empty());
        Some((workbook.sheets().iter().find(fits)?, &self.ranges))
    }
}
