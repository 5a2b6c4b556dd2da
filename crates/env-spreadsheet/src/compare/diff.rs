//! The typed difference between a prediction and its gold.

use std::fmt;
use std::sync::Arc;

use super::key::Expected;
use crate::Protocol;
use crate::position::sheet_label;
use crate::workbook::{CellAddress, CellRange, CellValue, MAX_ROW, SheetCells};

const VALUE_CHARACTERS: usize = 60;
/// With more array formulas than this, searching them is slower than just calculating.
const MAX_ARRAYS: usize = 1000;

/// Why a cell is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// The kinds agree but the values do not.
    Value,
    /// The kinds differ: text for a number, say, or nothing for something.
    Type,
    /// The cell holds a formula that was never calculated.
    FormulaWithoutValue,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Value => "value",
            Self::Type => "type",
            Self::FormulaWithoutValue => "formula with no value",
        })
    }
}

/// One scored cell in both workbooks.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CellDiff<'a> {
    /// The cell's sheet.
    pub sheet: &'a str,
    /// The cell's place.
    pub address: CellAddress,
    /// What the prediction holds.
    pub got: &'a CellValue,
    /// What gold holds.
    pub expected: &'a CellValue,
    /// Why the cell is wrong, if it is.
    pub mismatch: Option<Mismatch>,
    /// The prediction's formula, without its `=`, if that has no trustworthy value.
    pub uncalculated: Option<&'a str>,
}

impl CellDiff<'_> {
    pub(crate) fn place(&self) -> String {
        format!("{}!{}", sheet_label(self.sheet), self.address)
    }

    /// The cell and both its values, in one line.
    pub(crate) fn describe(&self) -> String {
        let [got, expected] = self.got.shown_beside(self.expected, VALUE_CHARACTERS);
        format!("{}: got {got}, expected {expected}", self.place())
    }
}

/// A formula with no trustworthy value that is in a scored cell or may fill one.
pub(crate) struct UncalculatedFormula<'a> {
    pub(crate) sheet: &'a str,
    /// An array formula's own cell may lie outside the scored areas.
    pub(crate) address: CellAddress,
    fills: Option<CellRange>,
}

pub(super) fn uncalculated<'a>(
    sheet: &'a str,
    cells: &'a SheetCells,
) -> impl Iterator<Item = UncalculatedFormula<'a>> {
    cells.formulas.iter().map(move |formula| UncalculatedFormula {
        sheet,
        address: formula.at,
        fills: formula.fills,
    })
}

/// The scored cells of a prediction beside those of its gold.
#[derive(Debug)]
pub struct Diff {
    expected: Arc<Expected>,
    /// One for each of gold's scored sheets.
    pub(super) got: Vec<SheetCells>,
    wrong: u64,
    listed: u64,
}

impl Diff {
    pub(super) fn new(expected: Arc<Expected>, got: Vec<SheetCells>) -> Self {
        let diff = Self { expected, got, wrong: 0, listed: 0 };
        let (wrong, listed) = diff.cells().fold((0, 0), |(wrong, listed), cell| {
            (wrong + u64::from(cell.mismatch.is_some()), listed + 1)
        });
        Self { wrong, listed, ..diff }
    }

    /// Every scored cell that is not empty in both workbooks: area by area, then row by row.
    pub fn cells(&self) -> impl Iterator<Item = CellDiff<'_>> {
        let protocol = self.expected.protocol;
        (self.ranges())
            .flat_map(move |(sheet, range, got, gold)| compare(sheet, range, got, gold, protocol))
    }

    /// The wrong cells, in the same order.
    pub fn wrong_cells(&self) -> impl Iterator<Item = CellDiff<'_>> {
        self.cells().filter(|cell| cell.mismatch.is_some())
    }

    /// How many cells are scored. Whole columns end at the last used row of either workbook.
    pub fn cell_count(&self) -> u64 {
        let count = |(_, mut range, got, expected): (_, CellRange, &SheetCells, &SheetCells)| {
            if range.last().row() == MAX_ROW {
                let (first, last) = (range.first(), range.last());
                let last_row = got.last_row.max(expected.last_row).clamp(first.row(), MAX_ROW);
                range = CellRange::new((first.row(), last_row), (first.column(), last.column()));
            }
            range.cell_count()
        };
        self.ranges().map(count).sum::<u64>().max(self.listed)
    }

    /// How many cells are wrong.
    pub fn wrong_count(&self) -> u64 {
        self.wrong
    }

    /// How many cells are empty in both workbooks.
    pub fn empty_count(&self) -> u64 {
        self.cell_count() - self.listed
    }

    /// The prediction's cells on each scored sheet.
    pub(crate) fn got(&self) -> &[SheetCells] {
        &self.got
    }

    pub(super) fn uncalculated(&self) -> impl Iterator<Item = UncalculatedFormula<'_>> {
        let sheets = self.expected.sheets.iter().zip(&self.got);
        sheets.flat_map(|(sheet, got)| uncalculated(&sheet.name, got))
    }

    /// Whether it passes, or has formulas whose calculation could change that.
    pub(super) fn may_pass(&self) -> bool {
        let has_formulas =
            |sheet: &SheetCells| sheet.has_stored_results || !sheet.formulas.is_empty();
        self.wrong == 0 || self.got.iter().any(has_formulas)
    }

    /// The first wrong cell that no calculation could put right.
    pub(crate) fn settled_mistake(&self) -> Option<CellDiff<'_>> {
        let arrays =
            self.uncalculated().filter_map(|formula| Some((formula.sheet, formula.fills?)));
        let arrays: Vec<_> = arrays.take(MAX_ARRAYS).collect();
        if arrays.len() == MAX_ARRAYS || self.got.iter().any(|sheet| sheet.has_stored_results) {
            return None;
        }
        let filled = |cell: &CellDiff<'_>| {
            arrays.iter().any(|(sheet, range)| *sheet == cell.sheet && range.contains(cell.address))
        };
        self.wrong_cells().find(|cell| cell.uncalculated.is_none() && !filled(cell))
    }

    /// Tells whether a cell holds a formula with no value, or may be filled by one.
    pub(crate) fn awaits_calculation(&self) -> impl Fn(&CellDiff<'_>) -> bool {
        let sheets = self.expected.sheets.iter().zip(&self.got);
        let arrays = sheets.flat_map(|(sheet, got)| {
            got.formulas.iter().filter_map(|one| Some((&*sheet.name, one.fills?, one.spills)))
        });
        let arrays: Vec<_> = arrays.take(MAX_ARRAYS).collect();
        move |cell| {
            let fills = |&(sheet, range, spills): &(&str, CellRange, bool)| {
                let (first, at) = (range.first(), cell.address);
                let may_spill = spills && first.row() <= at.row() && first.column() <= at.column();
                (range.contains(at) || (may_spill && cell.got.is_blank())) && sheet == cell.sheet
            };
            cell.uncalculated.is_some() || arrays.iter().any(fills)
        }
    }

    fn ranges(&self) -> impl Iterator<Item = (&str, CellRange, &SheetCells, &SheetCells)> {
        self.expected.areas.iter().filter_map(|area| {
            let at = self.expected.sheets.iter().position(|sheet| sheet.name == area.sheet())?;
            Some((area.sheet(), area.range()?, self.got.get(at)?, self.expected.cells.get(at)?))
        })
    }
}

/// Walks both sorted lists of cells together, so that empty cells cost nothing.
fn compare<'a>(
    sheet: &'a str,
    range: CellRange,
    prediction: &'a SheetCells,
    gold: &'a SheetCells,
    protocol: Protocol,
) -> impl Iterator<Item = CellDiff<'a>> {
    static EMPTY: CellValue = CellValue::Empty;
    let mut sides = [prediction.within(range).peekable(), gold.within(range).peekable()];
    std::iter::from_fn(move || {
        let address = sides.iter_mut().filter_map(|side| side.peek().map(|cell| cell.at)).min()?;
        let [got, expected] = sides
            .each_mut()
            .map(|side| side.next_if(|cell| cell.at == address).map_or(&EMPTY, |cell| &cell.value));
        let uncalculated = prediction.formula_at(address).map(|formula| formula.text.as_str());
        let mismatch = (!got.matches_under(expected, protocol)).then(|| match uncalculated {
            Some(_) => Mismatch::FormulaWithoutValue,
            None if !expected.is_blank() && got.is_same_kind(expected) => Mismatch::Value,
            None => Mismatch::Type,
        });
        Some(CellDiff { sheet, address, got, expected, mismatch, uncalculated })
    })
}
