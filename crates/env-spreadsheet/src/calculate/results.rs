//! The scored cells of a workbook once it is calculated, and the gaps that are left in them.

use std::collections::BTreeSet;

use xlsx_calc::{CalculatedCell, Calculation, Obstacle, Value};

use super::Calculator;
use crate::workbook::{Cell, CellAddress, FormulaResult, SheetCells};
use crate::{CellDiff, Verdict, WorkbookError};

/// Each list has one item for each of the key's sheets.
pub(crate) struct Results {
    /// A cell whose value is not known is empty here.
    pub(crate) sheets: Vec<SheetCells>,
    pub(crate) gaps: Gaps,
    pub(super) used_clock: bool,
    pub(super) used_convention: bool,
}

/// The scored cells whose values are not known, and why.
#[derive(Default)]
pub(crate) struct Gaps {
    sheets: Vec<SheetGaps>,
    obstacles: BTreeSet<Obstacle>,
}

#[derive(Default)]
struct SheetGaps {
    name: String,
    /// Sorted.
    cells: Vec<CellAddress>,
    /// The first cells of dynamic array formulas whose size is not known either.
    spills: Vec<CellAddress>,
}

/// With more spills of unknown size than this, they are not checked one by one: every empty cell
/// below the first counts as unknown.
const MAX_SPILLS: usize = 1000;

impl Results {
    /// Takes the scored cells out of a calculation, which may hold others too.
    pub(super) fn of(
        book: &Calculator<'_>,
        calculation: &Calculation<'_>,
    ) -> Result<Self, WorkbookError> {
        let (mut sheets, mut gaps) = (Vec::new(), Gaps::default());
        for ((name, ranges), stored) in book.key.scored_ranges().zip(book.stored) {
            let mut unknown = SheetGaps { name: name.to_owned(), ..SheetGaps::default() };
            let mut results = Vec::new();
            for cell in on_sheet(calculation, book.engine_name(name)) {
                let at = cell.address;
                let is_scored = ranges.iter().any(|range| range.contains(at));
                if let Err(obstacle) = &cell.value {
                    let spills = stored.formula_at(at).is_some_and(|formula| formula.spills);
                    unknown.cells.extend(is_scored.then_some(at));
                    unknown.spills.extend(spills.then_some(at));
                    gaps.obstacles.extend((is_scored || spills).then(|| obstacle.clone()));
                }
                if is_scored {
                    let value = cell.value.as_ref().unwrap_or(&Value::Empty);
                    results.push(FormulaResult { at, style: cell.style, value });
                }
            }
            if unknown.spills.len() > MAX_SPILLS {
                unknown.spills = vec![CellAddress::new(unknown.spills[0].row(), 1)];
            }
            let sheet = book.reader.sheets().iter().find(|sheet| sheet.name == name);
            let sheet = sheet.ok_or_else(|| WorkbookError::Io("it changed meanwhile".into()))?;
            let mut cells = book.reader.with_results((sheet, ranges), stored, &results)?;
            let left = unknown.cells.iter().filter_map(|&at| stored.formula_at(at));
            cells.formulas = left.cloned().collect();
            sheets.push(cells);
            gaps.sheets.push(unknown);
        }
        let (used_clock, used_convention) =
            (calculation.used_clock(), calculation.used_convention());
        Ok(Self { sheets, gaps, used_clock, used_convention })
    }
}

fn on_sheet<'a>(calculation: &'a Calculation<'_>, name: &str) -> &'a [CalculatedCell] {
    let mut sheets = calculation.cells().chunk_by(|a, b| a.sheet == b.sheet);
    sheets.find(|cells| *cells[0].sheet == *name).unwrap_or_default()
}

impl Gaps {
    /// Each distinct cause. There is none if every scored cell is known.
    pub(crate) fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.obstacles.iter()
    }

    /// Finds the verdict's first wrong cell that stays wrong whatever the unknown cells turn out to
    /// be.
    pub(crate) fn certain_mistake<'a>(&self, verdict: &'a Verdict) -> Option<CellDiff<'a>> {
        verdict.diff()?.wrong_cells().find(|cell| !self.covers_cell(cell))
    }

    pub(crate) fn covers_cell(&self, cell: &CellDiff<'_>) -> bool {
        let sheet = self.sheets.iter().find(|sheet| sheet.name == cell.sheet);
        sheet.is_some_and(|sheet| sheet.covers(cell.address, cell.got.is_blank()))
    }

    /// Whether a cell's value is not known. `sheet` is its place among the key's sheets.
    pub(crate) fn covers(&self, sheet: usize, at: CellAddress, is_blank: bool) -> bool {
        self.sheets.get(sheet).is_some_and(|sheet| sheet.covers(at, is_blank))
    }

    /// The cells that are `known`, with those that another engine gave in the gaps.
    pub(crate) fn fill(&self, known: &[SheetCells], other: &[SheetCells]) -> Vec<SheetCells> {
        let fill = |(gaps, (known, other)): (&SheetGaps, (&SheetCells, &SheetCells))| {
            let is_gap = |cell: &&Cell| gaps.cells.binary_search(&cell.at).is_ok();
            let given = other.cells.iter().filter(is_gap);
            let mut cells: Vec<_> =
                known.cells.iter().filter(|cell| !is_gap(cell)).chain(given).cloned().collect();
            cells.sort_by_key(|cell| cell.at);
            SheetCells::of_values(cells, known.last_row)
        };
        self.sheets.iter().zip(known.iter().zip(other)).map(fill).collect()
    }

    /// Whether a formula of unknown size is among the causes.
    pub(crate) fn has_spills(&self) -> bool {
        self.sheets.iter().any(|sheet| !sheet.spills.is_empty())
    }
}

impl SheetGaps {
    fn covers(&self, at: CellAddress, is_blank: bool) -> bool {
        let reaches =
            |first: &CellAddress| first.row() <= at.row() && first.column() <= at.column();
        self.cells.binary_search(&at).is_ok() || (is_blank && self.spills.iter().any(reaches))
    }
}
