//! The sheets of .xlsx, .xls and .ods files, read with calamine.
//!
//! calamine takes what memory a file asks for, and gives number formats only for .xlsx. So each
//! format is first surveyed here, for its size and for those formats.

mod cell;
mod ods;
mod xls;
mod xlsx;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::io::{Cursor, Read};
use std::panic::catch_unwind;

use calamine::{Reader, SheetType, SheetVisible};
use zip::ZipArchive;

use self::cell::{Cell, Format};
use super::sheet::{Sheet, ZIP};

const MAX_FILE_BYTES: usize = 32 << 20;
/// For the parts of an archive, and for the text of all cells.
const MAX_UNPACKED_BYTES: usize = 128 << 20;
const MAX_CELLS: usize = 5_000_000;
const MAX_SHEETS: usize = 256;
const MAX_PARTS: usize = 10_000;
const ENCRYPTED: &str = "is encrypted; save a copy without a password";

/// An error is the problem, without the file's name.
type Result<T> = std::result::Result<T, String>;
/// A row and a column, from 0.
type Position = (u32, u32);
/// The formats that matter, for each sheet in order.
type Formats = Vec<HashMap<Position, Format>>;

/// The visible sheets that are not empty.
pub(super) fn read_sheets(bytes: &[u8]) -> Result<Vec<Sheet>> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(too_large(format!("{} MiB", MAX_FILE_BYTES >> 20)));
    }
    let read = || match bytes.starts_with(ZIP).then(|| unpack(bytes)).transpose()? {
        None => xls::read(bytes),
        Some(parts) if parts.contains_key("META-INF/manifest.xml") => ods::read(bytes, &parts),
        Some(parts) => xlsx::read(bytes, &parts),
    };
    // calamine indexes by numbers from the file, so damage may make it panic.
    let mut sheets = catch_unwind(read).unwrap_or_else(|_| Err(damaged("it is malformed")))?;
    sheets.retain(|sheet| !sheet.rows.is_empty());
    Ok(sheets)
}

fn damaged(cause: impl Display) -> String {
    format!("is damaged, or is no .xlsx, .xls or .ods workbook: {:.200}", cause.to_string())
}

fn too_large(limit: impl Display) -> String {
    format!("is beyond the limit of {limit} for a workbook; save the table alone, or as CSV")
}

fn too_many_cells() -> String {
    too_large("5 million cells (empty ones between values count)")
}

/// The parts of an archive by name.
type Parts = BTreeMap<String, Vec<u8>>;

fn unpack(bytes: &[u8]) -> Result<Parts> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if archive.len() > MAX_PARTS {
        return Err(too_large(format!("{MAX_PARTS} parts")));
    }
    let (mut parts, mut left) = (Parts::new(), MAX_UNPACKED_BYTES as u64);
    for at in 0..archive.len() {
        let part = archive.by_index(at).map_err(damaged)?;
        let (name, size) = (String::from_utf8_lossy(part.name_raw()).into_owned(), part.size());
        let limit = || too_large(format!("{} MiB unpacked", MAX_UNPACKED_BYTES >> 20));
        left = left.checked_sub(size).ok_or_else(limit)?;
        let mut content = Vec::new();
        if part.take(size + 1).read_to_end(&mut content).map_err(damaged)? as u64 > size {
            return Err(damaged(format!("{name} unpacks to more than its stated size")));
        }
        parts.insert(name, content);
    }
    Ok(parts)
}

fn holds(part: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(part).contains(text)
}

/// What a workbook has needed so far.
#[derive(Default)]
struct Size {
    cells: usize,
    text: usize,
}

impl Size {
    fn add(&mut self, cells: usize, text: usize) -> Result<()> {
        self.cells = self.cells.saturating_add(cells);
        self.text = self.text.saturating_add(text);
        if self.cells > MAX_CELLS {
            return Err(too_many_cells());
        }
        if self.text > MAX_UNPACKED_BYTES {
            return Err(too_large(format!("{} MiB of text", MAX_UNPACKED_BYTES >> 20)));
        }
        Ok(())
    }
}

fn check_sheets(count: usize) -> Result<()> {
    if count > MAX_SHEETS { Err(too_large(format!("{MAX_SHEETS} sheets"))) } else { Ok(()) }
}

/// The index and the name of each visible worksheet.
fn visible<'a>(book: &impl Reader<Cursor<&'a [u8]>>) -> Result<Vec<(usize, String)>> {
    check_sheets(book.sheets_metadata().len())?;
    let sheets = book.sheets_metadata().iter().enumerate();
    Ok(sheets
        .filter(|(_, it)| it.visible == SheetVisible::Visible && it.typ == SheetType::WorkSheet)
        .map(|(at, sheet)| (at, sheet.name.clone()))
        .collect())
}

/// The sheets of an .xls or .ods file, which calamine has loaded whole.
fn loaded_sheets<'a, B>(mut book: B, formats: &Formats) -> Result<Vec<Sheet>>
where
    B: Reader<Cursor<&'a [u8]>, Error: Display>,
{
    let (names, mut size) = (visible(&book)?, Size::default());
    let read = |(at, name): (usize, String)| {
        let values = book.worksheet_range(&name).map_err(damaged)?;
        let formulas = book.worksheet_formula(&name).map_err(damaged)?;
        let place = |start: Option<Position>, row: usize, column: usize| {
            let (top, left) = start.unwrap_or_default();
            (top + row as u32, left + column as u32)
        };
        let mut cells = BTreeMap::new();
        for (row, column, _) in formulas.used_cells() {
            cells.insert(place(formulas.start(), row, column), Cell::uncalculated());
        }
        for (row, column, value) in values.used_cells() {
            let position = place(values.start(), row, column);
            let format = formats.get(at).and_then(|formats| formats.get(&position));
            cells.insert(position, Cell::new(value.clone(), format.copied()));
        }
        sheet_of(name, cells, &mut size)
    };
    names.into_iter().map(read).collect()
}

fn sheet_of(name: String, mut cells: BTreeMap<Position, Cell>, size: &mut Size) -> Result<Sheet> {
    cells.retain(|_, cell| !super::text::trim(&cell.text).is_empty());
    let columns = Vec::from_iter(cells.keys().map(|at| at.1).collect::<BTreeSet<_>>());
    let mut sheet = Sheet { name, rows: Vec::new(), flaws: HashMap::new() };
    for ((row, column), Cell { text, flaw }) in cells {
        let (number, index) = (row as usize + 1, columns.partition_point(|&other| other < column));
        let mut row = sheet.rows.pop_if(|last| last.0 == number).map_or(Vec::new(), |last| last.1);
        size.add(index + 1 - row.len(), 0)?;
        row.resize(index, String::new());
        row.push(text);
        sheet.rows.push((number, row));
        sheet.flaws.extend(flaw.map(|flaw| ((number, index), flaw)));
    }
    Ok(sheet)
}
