//! An .xls file. Its records are those of Microsoft's specification [MS-XLS].

use std::collections::HashMap;
use std::io::{Cursor, Read};

use calamine::{Xls, XlsError, XlsOptions};

use super::cell::Format;
use super::{
    ENCRYPTED, Formats, MAX_CELLS, MAX_FILE_BYTES, Result, Size, check_sheets, damaged,
    loaded_sheets, too_many_cells,
};
use crate::input::sheet::Sheet;

const FORMULA: usize = 0x0006;
const EOF: usize = 0x000A;
const FILE_PASS: usize = 0x002F;
const CONTINUE: usize = 0x003C;
const BOUND_SHEET: usize = 0x0085;
const MUL_RK: usize = 0x00BD;
const XF: usize = 0x00E0;
const SST: usize = 0x00FC;
const LABEL_SST: usize = 0x00FD;
const NUMBER: usize = 0x0203;
const RK: usize = 0x027E;
const FORMAT: usize = 0x041E;
const BOF: usize = 0x0809;

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Sheet>> {
    let mut file = cfb::CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?;
    // An encrypted .xlsx is a compound file too.
    if file.exists("EncryptedPackage") {
        return Err(ENCRYPTED.to_owned());
    }
    let name = if file.exists("Workbook") { "Workbook" } else { "Book" };
    let stream = file.open_stream(name).map_err(|_| damaged("it holds no workbook"))?;
    let mut content = Vec::new();
    if stream.take(MAX_FILE_BYTES as u64).read_to_end(&mut content).map_err(damaged)? > bytes.len()
    {
        return Err(damaged("its workbook is larger than the file"));
    }
    let formats = survey(&content)?;
    let mut options = XlsOptions::default();
    options.max_cells = MAX_CELLS;
    match Xls::new_with_options(Cursor::new(bytes), options) {
        Ok(book) => loaded_sheets(book, &formats),
        Err(XlsError::CellLimitExceeded { .. }) => Err(too_many_cells()),
        Err(error) => Err(damaged(error)),
    }
}

/// The little-endian number in these bytes of a record; 0 if it is too short.
fn number(data: &[u8], at: usize, bytes: usize) -> usize {
    let bytes = data.get(at..at + bytes).unwrap_or_default();
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// The type and the data of each record of the workbook's own part, or of one sheet's.
fn records(mut rest: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    // A chart's records lie within its sheet's, between a BOF and an EOF of their own.
    let mut depth = 0;
    std::iter::from_fn(move || {
        let (kind, data);
        (kind, (data, rest)) =
            (number(rest, 0, 2), rest.get(4..)?.split_at_checked(number(rest, 2, 2))?);
        depth += i32::from(kind == BOF) - i32::from(kind == EOF);
        (kind != EOF || depth > 0).then_some((kind, data))
    })
}

fn survey(stream: &[u8]) -> Result<Formats> {
    let (mut codes, mut styles, mut starts) = (HashMap::new(), Vec::new(), Vec::new());
    let (mut lengths, mut globals) = (Vec::new(), records(stream).peekable());
    let is_biff8 = number(stream, 4, 2) == 0x0600;
    while let Some((kind, data)) = globals.next() {
        match kind {
            FILE_PASS => return Err(ENCRYPTED.to_owned()),
            FORMAT => _ = codes.insert(number(data, 0, 2), format_code(data, is_biff8)),
            XF => styles.push(number(data, 2, 2)),
            BOUND_SHEET => starts.push(number(data, 0, 4)),
            SST => {
                let more = std::iter::from_fn(|| globals.next_if(|it| it.0 == CONTINUE));
                lengths = string_lengths(data, more.map(|it| it.1));
            }
            _ => {}
        }
    }
    check_sheets(starts.len())?;
    let format =
        |id: &usize| codes.get(id).map_or(Format::of_id(*id as u32), |it| Format::of_code(it));
    let styles: Vec<_> = styles.iter().map(format).collect();

    let mut size = Size::default();
    let survey_sheet = |start: usize| {
        let mut formats = HashMap::new();
        for (kind, data) in records(stream.get(start..).unwrap_or_default()) {
            let (cells, shared) = match kind {
                NUMBER | RK | FORMULA => (1, None),
                MUL_RK => (data.len().saturating_sub(6) / 6, None),
                LABEL_SST => (0, lengths.get(number(data, 6, 4))),
                _ => (0, None),
            };
            size.add(cells.max(1), data.len() + shared.unwrap_or(&0))?;
            for cell in 0..cells {
                let position = (number(data, 0, 2) as u32, (number(data, 2, 2) + cell) as u32);
                let format = styles.get(number(data, 4 + 6 * cell, 2)).copied().flatten();
                formats.extend(format.map(|format| (position, format)));
            }
        }
        Ok(formats)
    };
    starts.into_iter().map(survey_sheet).collect()
}

/// Only its ASCII symbols matter.
fn format_code(data: &[u8], is_biff8: bool) -> String {
    let (start, width) = if is_biff8 { (5, 1 + (number(data, 4, 1) & 1)) } else { (3, 1) };
    let units = data.get(start..).unwrap_or_default().chunks(width);
    units.map(|unit| char::from_u32(number(unit, 0, width) as u32).unwrap_or('?')).collect()
}

/// The length of each shared string. calamine copies one for every cell that names it.
fn string_lengths<'a>(first: &'a [u8], mut more: impl Iterator<Item = &'a [u8]>) -> Vec<usize> {
    let mut rest = first.get(8..).unwrap_or_default();
    let read = || {
        if rest.is_empty() {
            rest = more.next()?;
        }
        let (length, flags) = (number(rest, 0, 2), number(rest, 2, 1));
        let (runs_size, phonetic_size) = (if flags & 8 > 0 { 2 } else { 0 }, flags & 4);
        let mut extra = 4 * number(rest, 3, runs_size) + number(rest, 3 + runs_size, phonetic_size);
        rest = rest.get(3 + runs_size + phonetic_size..)?;
        // Where the characters go on in the next record, that begins with their width.
        let (mut left, mut width) = (length, 1 + (flags & 1));
        while left * width > rest.len() {
            left -= rest.len() / width;
            let (flags, characters) = more.next()?.split_first()?;
            (width, rest) = (1 + usize::from(flags & 1), characters);
        }
        rest = &rest[left * width..];
        while extra > rest.len() {
            extra -= rest.len();
            rest = more.next()?;
        }
        rest = &rest[extra..];
        Some(length)
    };
    std::iter::from_fn(read).collect()
}
