//! Reads chosen cells of an `.xlsx` file as openpyxl 3.1 does with `data_only=True`.
//!
//! The XML is read directly, because calamine's reader gives other values than openpyxl, loads
//! every string and style up front and has no bound on memory. `tests/it/scoring/calamine.rs` shows where
//! it differs. calamine expands shared formulas.

mod cell_tag;
mod check;
mod dates;
mod fonts;
mod overlay;
mod package;
mod results;
mod sheet;
mod strings;
mod styles;
mod text;
mod value;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

pub(crate) use fonts::{Colour, FontColours};
pub(crate) use overlay::{seek, span_by};
pub(crate) use package::Sheet;
pub(crate) use results::FormulaResult;
pub(crate) use text::{ascii_digit, one_line, python_float, quoted};
pub use value::CellValue;
pub(crate) use xlsx_reader::{Budget, MAX_COLUMN, MAX_ROW, clip, parse_column, parse_digits};
pub use xlsx_reader::{CellAddress, CellRange, WorkbookError};

use check::References;
use overlay::Overlays;
use package::Package;
use sheet::{RawSheet, SheetReader};
use xlsx_reader::{Archive, Element, Part, Result, Xml, relationships};

/// The namespaces of a workbook's own elements, and of the attributes that name a link.
const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// Column `ZZZ`, the last that openpyxl can address.
pub(crate) const MAX_OPENPYXL_COLUMN: u32 = 18_278;

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub(crate) at: CellAddress,
    pub(crate) value: CellValue,
}

#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub(crate) at: CellAddress,
    /// Without the leading `=`.
    pub(crate) text: String,
    /// The cells that it fills, if it is an array formula.
    pub(crate) fills: Option<CellRange>,
    /// Whether it is a dynamic array formula, whose result decides how far it reaches.
    pub(crate) spills: bool,
    /// Whether its stored value is a real result.
    pub(crate) has_value: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Skip rows outside the ranges, unless the workbook was opened strictly.
    /// Keep the formulas with no value that bear on the ranges.
    Score,
    /// As `Score`, but a number stays one whatever its format.
    Results,
    /// Keep only the style of each cell in the ranges.
    Styles,
    /// Visit every cell. Keep the formulas in the ranges, and the first few with no value.
    Survey,
}

/// What was read from one sheet.
#[derive(Debug, Default)]
pub(crate) struct SheetCells {
    /// Sorted by address. Cells with no value may be absent.
    pub(crate) cells: Vec<Cell>,
    /// Sorted by address.
    pub(crate) formulas: Vec<Formula>,
    /// The extent of the rows that were visited; 0 if they had no cell.
    pub(crate) last_row: u32,
    pub(crate) last_column: u32,
    /// How many formulas a survey found with no value.
    pub(crate) uncalculated: u64,
    /// Whether a scored cell may hold a formula's stored result, which calculating could change.
    pub(crate) has_stored_results: bool,
    /// Whether there are such results although the workbook asks to be calculated on opening.
    pub(crate) has_stale_results: bool,
    overlays: Overlays,
    /// Only for [`Purpose::Styles`].
    styles: Vec<(CellAddress, u32)>,
}

impl SheetCells {
    /// The cells in a range that are not blank, row by row.
    pub(crate) fn within(&self, range: CellRange) -> impl Iterator<Item = &Cell> {
        let span = &self.cells[overlay::span(&self.cells, range)];
        span.iter().filter(move |cell| range.contains(cell.at) && !cell.value.is_blank())
    }

    pub(crate) fn value_at(&self, at: CellAddress) -> &CellValue {
        let found = self.cells.binary_search_by_key(&at, |cell| cell.at);
        found.map_or(&CellValue::Empty, |index| &self.cells[index].value)
    }

    pub(crate) fn formula_at(&self, at: CellAddress) -> Option<&Formula> {
        let index = self.formulas.binary_search_by_key(&at, |formula| formula.at).ok()?;
        self.formulas.get(index)
    }
}

/// Makes the cursor for a part, strict or not.
type Open = for<'a> fn(Part<'a>) -> Result<(Xml<'a>, Element)>;

pub(crate) struct Workbook {
    archive: Archive,
    package: Package,
    open: Open,
    /// What the sheets that have been read refer to, by part.
    references: RefCell<HashMap<String, References>>,
}

impl Workbook {
    /// Opens a workbook that is taken to be sound, so that unwanted rows can be jumped over.
    pub(crate) fn open(path: &Path, budget: &mut Budget) -> Result<Self> {
        Self::open_with(path, |part| Xml::open(part), budget)
    }

    /// Opens a prediction. Each sheet that is read is parsed and checked to its end.
    pub(crate) fn open_strict(path: &Path, budget: &mut Budget) -> Result<Self> {
        Self::open_with(path, |part| Xml::open_strict(part), budget)
    }

    fn open_with(path: &Path, open: Open, budget: &mut Budget) -> Result<Self> {
        let archive = Archive::open(path)?;
        let package = Package::read(&archive, open, budget)?;
        Ok(Self { archive, package, open, references: RefCell::default() })
    }

    /// The sheets in tab order. There is at least one.
    pub(crate) fn sheets(&self) -> &[Sheet] {
        &self.package.sheets
    }

    pub(crate) fn into_sheets(self) -> Vec<Sheet> {
        self.package.sheets
    }

    /// Reads some ranges of each sheet, then only the strings and styles that their cells use.
    pub(crate) fn read(
        &self,
        wanted: &[(&Sheet, &[CellRange])],
        purpose: Purpose,
        budget: &mut Budget,
    ) -> Result<Vec<SheetCells>> {
        let mut sheets = Vec::with_capacity(wanted.len());
        for &(sheet, ranges) in wanted {
            sheets.push(if ranges.is_empty() {
                RawSheet::default()
            } else {
                let xml = (self.open)(self.archive.part(&sheet.part)?)?;
                let mut raw =
                    SheetReader::read(xml, ranges, purpose, self.package.never_calculated, budget)?;
                let references = std::mem::take(&mut raw.references);
                self.references.borrow_mut().insert(sheet.part.clone(), references);
                raw
            });
        }
        self.fill_strings(&mut sheets, budget)?;
        if purpose != Purpose::Results {
            self.apply_formats(&mut sheets, budget)?;
        }
        let finish = |(raw, &(sheet, ranges)): (RawSheet, &(&Sheet, &[CellRange]))| {
            let mut read = raw.sheet;
            if raw.unordered {
                // Of two cells with one address, the later counts.
                read.cells.reverse();
                read.cells.sort_by_key(|cell| cell.at);
                read.cells.dedup_by_key(|cell| cell.at);
                read.cells.retain(|cell| cell.value != CellValue::Empty);
            }
            read.formulas.sort_unstable_by_key(|formula| formula.at);
            let links = |budget: &mut Budget| relationships(&self.archive, &sheet.part, budget);
            raw.overlays.apply(&mut read.cells, ranges, budget, links)?;
            read.overlays = raw.overlays;
            read.has_stale_results = read.has_stored_results && self.package.never_calculated;
            // Many cells can share one stored text, and each converts it again, so each is charged.
            for cell in &read.cells {
                match &cell.value {
                    CellValue::Text(text) if text::is_long_numeral(text) => {
                        budget.work(text.len())?
                    }
                    _ => {}
                }
            }
            Ok(read)
        };
        sheets.into_iter().zip(wanted).map(finish).collect()
    }

    fn fill_strings(&self, sheets: &mut [RawSheet], budget: &mut Budget) -> Result<()> {
        let mut wanted: Vec<u32> =
            sheets.iter().flat_map(|raw| &raw.strings).map(|&(_, index)| index).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        wanted.sort_unstable();
        wanted.dedup();
        let part = (self.package.shared_strings.as_deref())
            .ok_or_else(|| WorkbookError::damaged("the workbook", "it has no shared strings"))?;
        let texts = strings::read_shared((self.open)(self.archive.part(part)?)?, &wanted, budget)?;
        for raw in sheets {
            for &(place, index) in &raw.strings {
                let text = &texts[wanted.partition_point(|&other| other < index)];
                raw.sheet.cells[place as usize].value = CellValue::Text(text.clone());
            }
        }
        Ok(())
    }

    fn apply_formats(&self, sheets: &mut [RawSheet], budget: &mut Budget) -> Result<()> {
        let Some(last) = sheets.iter().flat_map(|raw| &raw.numbers).map(|&(_, style)| style).max()
        else {
            return Ok(());
        };
        let formats = styles::read(&self.archive, last, budget)?;
        if formats.len() <= last as usize {
            return Err(WorkbookError::damaged(
                styles::PART,
                format!("a cell has style {last}, which it lacks"),
            ));
        }
        for raw in sheets {
            for &(place, style) in &raw.numbers {
                let value = &mut raw.sheet.cells[place as usize].value;
                if let CellValue::Number(number) = *value {
                    *value = formats[style as usize].apply(number, self.package.epoch);
                }
            }
        }
        Ok(())
    }
}
