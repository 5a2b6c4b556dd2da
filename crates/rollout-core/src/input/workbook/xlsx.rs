//! An .xlsx file, read cell by cell, so that a sheet's stated extent costs nothing.

use std::collections::{BTreeMap, HashSet};
use std::io::Cursor;

use calamine::{Data, DataRef, Reader, Style, Xlsx};

use super::cell::{Cell, Format};
use super::{Parts, Position, Result, Size, damaged, holds, sheet_of, too_large, visible};
use crate::input::sheet::Sheet;

/// Twice what Excel allows.
const MAX_STYLES: usize = 1 << 17;
const MAX_STYLE_TAG_BYTES: usize = 2048;

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], parts: &Parts) -> Result<Vec<Sheet>> {
    let named = |end: &'static str| {
        let is_named = move |name: &str| name.to_ascii_lowercase().ends_with(end);
        parts.iter().filter(move |(name, _)| is_named(name)).map(|(_, part)| part)
    };
    if named("workbook.bin").next().is_some() {
        return Err("is an .xlsb workbook; save it as .xlsx".to_owned());
    }
    named("styles.xml").try_for_each(|part| check_styles(part))?;
    // XlsxWriter calculates nothing: it stores 0 for each formula, and sets this flag.
    let has_dummy_zeros = named("workbook.xml").any(|part| holds(part, "fullCalcOnLoad=\"1\""));

    let mut book = Book::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut stored, mut kept) = (Size::default(), Size::default());
    let names = visible(&book)?;
    let read = |(_, name): (usize, String)| {
        let uncalculated = uncalculated(&mut book, &name, has_dummy_zeros, &mut stored)?;
        let mut reader = book.worksheet_cells_reader(&name).map_err(damaged)?;
        let mut cells = BTreeMap::new();
        while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(damaged)? {
            let position = cell.get_position();
            let cell = match Data::from(cell.get_value().clone()) {
                _ if uncalculated.contains(&position) => Cell::uncalculated(),
                Data::Empty => continue,
                value => Cell::new(value, reader.styles().get(style).and_then(format_of)),
            };
            kept.add(0, cell.text.len())?;
            cells.insert(position, cell);
        }
        sheet_of(name, cells, &mut kept)
    };
    names.into_iter().map(read).collect()
}

/// calamine gives each style its own copy of its font's name and its format code.
fn check_styles(part: &[u8]) -> Result<()> {
    let tags = || part.split(|&byte| byte == b'<');
    let is_style = |tag: &&[u8]| {
        let name = tag.split(|byte| b" \t\r\n/>".contains(byte)).next();
        name.is_some_and(|name| name == b"xf" || name.ends_with(b":xf"))
    };
    if tags().any(|tag| tag.len() > MAX_STYLE_TAG_BYTES) {
        return Err(too_large(format!("{MAX_STYLE_TAG_BYTES} bytes in a style")));
    }
    if tags().filter(is_style).count() > MAX_STYLES {
        return Err(too_large(format!("{MAX_STYLES} styles")));
    }
    Ok(())
}

/// The formulas that have no value.
fn uncalculated(
    book: &mut Book,
    sheet: &str,
    has_dummy_zeros: bool,
    size: &mut Size,
) -> Result<HashSet<Position>> {
    let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut found = HashSet::new();
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
        size.add(1, 0)?;
        let is_dummy = has_dummy_zeros && cell.value == DataRef::Float(0.0);
        if cell.formula.is_some() && (is_dummy || cell.value == DataRef::Empty) {
            found.insert(cell.pos);
        }
    }
    Ok(found)
}

fn format_of(style: &Style) -> Option<Format> {
    Format::of_code(&style.number_format.as_ref()?.format_code)
}
