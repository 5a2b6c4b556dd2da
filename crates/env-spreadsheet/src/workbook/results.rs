//! Reads the results of formulas as openpyxl would, had Excel saved them in the file.

use xlsx_calc::Value;
use xlsx_reader::{Budget, Result, relationships};

use super::styles::{self, Format};
use super::{Cell, CellAddress, CellRange, CellValue, Sheet, SheetCells, Workbook, seek};

/// What a formula gave for one cell, and the style of that cell.
pub(crate) struct FormulaResult<'a> {
    pub(crate) at: CellAddress,
    pub(crate) style: u32,
    pub(crate) value: &'a Value,
}

impl SheetCells {
    /// Cells that are sorted by address, and hold no formula.
    pub(crate) fn of_values(cells: Vec<Cell>, last_row: u32) -> Self {
        let last_row = last_row.max(cells.last().map_or(0, |cell| cell.at.row()));
        Self { cells, last_row, ..Self::default() }
    }
}

impl Workbook {
    /// Whether the file asks to be calculated on opening, so that no stored result counts.
    pub(crate) fn is_marked_uncalculated(&self) -> bool {
        self.package.never_calculated
    }

    /// Gives each result the type that the number format of its cell calls for.
    pub(crate) fn typed(&self, results: &[FormulaResult<'_>]) -> Result<Vec<Cell>> {
        let numbers = results.iter().filter(|result| matches!(result.value, Value::Number(_)));
        let formats = match numbers.map(|result| result.style).max() {
            Some(last) => styles::read(&self.archive, last, &mut Budget::untrusted(0))?,
            None => Vec::new(),
        };
        let cell = |&FormulaResult { at, style, value }: &FormulaResult<'_>| {
            let value = match value.as_saved() {
                Value::Empty => CellValue::Empty,
                Value::Number(number) => {
                    let format = formats.get(style as usize).unwrap_or(&Format::Number);
                    format.apply(number, self.package.epoch)
                }
                Value::Text(text) => CellValue::Text(text),
                Value::Bool(value) => CellValue::Bool(value),
                Value::Error(kind) => CellValue::Error(kind.name().into()),
            };
            Cell { at, value }
        };
        Ok(results.iter().map(cell).collect())
    }

    /// What `stored`, read from `ranges` of `sheet`, would be with these results in the file.
    /// They must be sorted by address.
    pub(crate) fn with_results(
        &self,
        (sheet, ranges): (&Sheet, &[CellRange]),
        stored: &SheetCells,
        results: &[FormulaResult<'_>],
    ) -> Result<SheetCells> {
        let mut later = results;
        let is_kept = |cell: &&Cell| seek(&mut later, cell.at, |result| result.at).is_none();
        let mut cells = self.typed(results)?;
        cells.retain(|cell| !cell.value.is_blank());
        cells.extend(stored.cells.iter().filter(is_kept).cloned());
        cells.sort_by_key(|cell| cell.at);
        let links = |budget: &mut Budget| relationships(&self.archive, &sheet.part, budget);
        stored.overlays.apply(&mut cells, ranges, &mut Budget::untrusted(0), links)?;
        Ok(SheetCells::of_values(cells, stored.last_row))
    }
}
