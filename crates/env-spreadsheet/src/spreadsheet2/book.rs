//! The scored sheets of one workbook, as it stores them and as the engine calculates them.

use std::path::{Path, PathBuf};

use xlsx_calc::{Obstacle, Options, StoredValues};

use super::cell::{Cell, Compare};
use crate::calculate::{Calculator, CaseGold, Refusal, Results};
use crate::workbook::{
    self, Budget, CellAddress, CellRange, FontColours, Formula, MAX_OPENPYXL_COLUMN, MAX_ROW,
    Purpose, SheetCells, Workbook, seek, span_by,
};
use crate::{AnswerKey, CellValue, WorkbookError};

pub(super) fn everything() -> CellRange {
    CellRange::new((1, MAX_ROW), (1, MAX_OPENPYXL_COLUMN))
}

/// The benchmark iterates circular references, whatever a workbook says.
pub(crate) fn iterating(options: Options) -> Options {
    options.iterate(100, 0.0001)
}

/// Finds a sheet by its exact name, or else ignoring case and outer spaces.
pub(super) fn find_sheet(workbook: &Workbook, name: &str) -> Option<usize> {
    let loose = |name: &str| name.trim().to_lowercase();
    let sheets = || workbook.sheets().iter();
    let exact = sheets().position(|sheet| sheet.name == name);
    let found = exact.or_else(|| sheets().position(|sheet| loose(&sheet.name) == loose(name)));
    found.filter(|&index| !workbook.sheets()[index].is_chart)
}

/// Some sheets of a workbook. Each list has one item for each sheet that was found.
pub(super) struct Book {
    path: PathBuf,
    /// For each name that was asked for, the place of its sheet in the lists.
    places: Vec<Option<usize>>,
    names: Vec<String>,
    stored: Vec<SheetCells>,
    has_every_sheet: bool,
    /// All of the workbook's sheets, if it lacks one that was asked for.
    pub(super) present: Vec<workbook::Sheet>,
    /// Empty unless the task compares colours.
    colours: Vec<FontColours>,
}

/// A scored range, with the place of its sheet's name among those that were asked for.
pub(super) type Area = (usize, CellRange);

impl Book {
    pub(super) fn read(
        (path, workbook): (&Path, &Workbook),
        names: &[String],
        compare: Compare,
        budget: &mut Budget,
    ) -> Result<Self, WorkbookError> {
        let everything = [everything()];
        let mut wanted: Vec<(&workbook::Sheet, &[CellRange])> = Vec::new();
        let place = |name: &String| {
            let sheet = &workbook.sheets()[find_sheet(workbook, name)?];
            Some(wanted.iter().position(|(known, _)| known.name == sheet.name).unwrap_or_else(
                || {
                    wanted.push((sheet, &everything));
                    wanted.len() - 1
                },
            ))
        };
        let places: Vec<_> = names.iter().map(place).collect();
        let present = if places.contains(&None) { workbook.sheets().to_vec() } else { Vec::new() };
        let colours = match compare {
            Compare::ValuesAndColours => workbook.font_colours(&wanted, budget)?,
            _ => Vec::new(),
        };
        Ok(Self {
            path: path.to_owned(),
            places,
            has_every_sheet: wanted.len()
                == workbook.sheets().iter().filter(|it| !it.is_chart).count(),
            present,
            names: wanted.iter().map(|(sheet, _)| sheet.name.clone()).collect(),
            stored: workbook.read(&wanted, Purpose::Survey, budget)?,
            colours,
        })
    }

    /// Whether some formula has no stored result.
    pub(super) fn lacks_results(&self) -> bool {
        self.stored.iter().any(|sheet| sheet.uncalculated > 0)
    }

    /// Whether it has no other sheets than these, and no formula has a stored result.
    pub(super) fn is_wholly_uncalculated(&self) -> bool {
        self.has_every_sheet && !self.stored.iter().any(|sheet| sheet.has_stored_results)
    }

    /// Whether Excel would calculate any formula on opening the file.
    pub(super) fn awaits_calculation(&self) -> bool {
        self.lacks_results() || self.stored.iter().any(|sheet| sheet.has_stale_results)
    }

    /// Calculates the areas, iterating as the benchmark does. Also gives the first invalid formula
    /// that came with neither the input nor gold.
    pub(super) fn calculate(
        &self,
        areas: &[Area],
        gold: &CaseGold,
        stored: StoredValues,
    ) -> Result<(Results, Option<Obstacle>), Refusal> {
        let ranges = |place| {
            let own = areas.iter().filter(|&&(sheet, _)| self.places[sheet] == Some(place));
            own.map(|&(_, range)| range).collect()
        };
        let key = AnswerKey::of_ranges(self.names.iter().cloned().zip((0..).map(ranges)));
        let book = Calculator::open(&self.path, &key, &self.stored)?;
        let adjust = |options| iterating(options).stored_values(stored);
        let results = gold.calculate_with(&book, adjust)?.results;
        let invalid = gold.new_invalid_formula(&book, &results.gaps)?;
        Ok((results, invalid))
    }

    /// Closes the gaps in `results` with the values in LibreOffice's `copy` of this workbook.
    pub(super) fn fill(&self, results: &mut Results, copy: &Path) -> Result<(), WorkbookError> {
        let mut budget = Budget::trusted();
        let workbook = Workbook::open(copy, &mut budget)?;
        let other = Self::read((copy, &workbook), &self.names, Compare::Values, &mut budget)?;
        results.sheets = std::mem::take(&mut results.gaps).fill(&results.sheets, &other.stored);
        Ok(())
    }

    /// A sheet with these results of the book's formulas, or with the stored ones.
    pub(super) fn sheet<'a>(
        &'a self,
        sheet: usize,
        results: Option<&'a Results>,
    ) -> Option<Sheet<'a>> {
        let place = self.places[sheet]?;
        Some(Sheet {
            place,
            stored: &self.stored[place],
            colours: self.colours.get(place),
            results,
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sheet<'a> {
    place: usize,
    stored: &'a SheetCells,
    colours: Option<&'a FontColours>,
    results: Option<&'a Results>,
}

impl<'a> Sheet<'a> {
    fn values(self) -> &'a SheetCells {
        self.results.map_or(self.stored, |results| &results.sheets[self.place])
    }

    pub(super) fn cell(self, at: CellAddress) -> Cell<'a> {
        self.cell_with(at, self.values().value_at(at), self.stored.formula_at(at))
    }

    /// Gives the cell at each address of a range, or with `None` any cell that the file does not
    /// mention. The addresses must come in order, which saves a search for each.
    pub(super) fn walk(self, range: CellRange) -> impl FnMut(Option<CellAddress>) -> Cell<'a> {
        let (cells, formulas) = (&self.values().cells, &self.stored.formulas);
        let mut cells = &cells[span_by(cells, range, |cell| cell.at)];
        let mut formulas = &formulas[span_by(formulas, range, |formula| formula.at)];
        move |at| {
            let Some(at) = at else {
                return Cell::empty(self.colours.map(|colours| colours.usual).unwrap_or_default());
            };
            let value = seek(&mut cells, at, |cell| cell.at).map(|cell| &cell.value);
            let formula = seek(&mut formulas, at, |formula| formula.at);
            self.cell_with(at, value.unwrap_or(&CellValue::Empty), formula)
        }
    }

    fn cell_with(
        self,
        at: CellAddress,
        value: &'a CellValue,
        formula: Option<&'a Formula>,
    ) -> Cell<'a> {
        let is_gap = |results: &Results| results.gaps.covers(self.place, at, value.is_blank());
        let is_known = !self.results.is_some_and(is_gap);
        Cell {
            value: if is_known { value } else { self.stored.value_at(at) },
            formula,
            colour: self.colours.map(|colours| colours.at(at)).unwrap_or_default(),
            is_known,
            is_uncalculated: self.results.is_none() && formula.is_some_and(|one| !one.has_value),
        }
    }

    /// The addresses in a range that have a value, a formula or a colour, with repeats.
    pub(super) fn mentioned(self, range: CellRange) -> impl Iterator<Item = CellAddress> + 'a {
        fn within<T>(
            items: &[T],
            range: CellRange,
            at: fn(&T) -> CellAddress,
        ) -> impl Iterator<Item = CellAddress> {
            items[span_by(items, range, at)].iter().map(at).filter(move |&at| range.contains(at))
        }
        let colours = self.colours.map_or(&[][..], |colours| &colours.others);
        within(&self.values().cells, range, |cell| cell.at)
            .chain(within(&self.stored.formulas, range, |formula| formula.at))
            .chain(within(colours, range, |&(at, _)| at))
    }
}
