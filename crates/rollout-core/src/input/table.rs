//! CSV and its relatives. The `csv` crate is not used, since it lets a quote that is never closed
//! swallow the rows below it without a word.

use std::borrow::Cow;

use super::record::{either, same_name};
use super::text::{Source, is_comment, trim};
use crate::Error;

const DELIMITERS: [char; 4] = [',', '\t', ';', '|'];
/// How far down the header is looked for.
const MAX_TITLE_ROWS: usize = 50;

pub(super) struct Row<'a> {
    pub(super) offset: usize,
    /// Without the empty cells at its end.
    pub(super) cells: Vec<Cow<'a, str>>,
}

/// The rows under a header, less blank rows, comments and repeats of the header.
pub(super) struct Table<'a> {
    pub(super) header: Vec<Cow<'a, str>>,
    source: &'a Source<'a>,
    /// A sheet has none.
    delimiter: Option<char>,
    rows: AnyRows<'a>,
}

/// The rows that are not blank. An error is the offset of a quote that is never closed.
type AnyRows<'a> = Box<dyn Iterator<Item = Result<Row<'a>, usize>> + 'a>;

fn rows_of<'a>(source: &'a Source<'a>, delimiter: Option<char>) -> AnyRows<'a> {
    match delimiter {
        Some(delimiter) => Box::new(Rows { source, rest: &source.text, delimiter }),
        None => Box::new(source.sheet_rows().iter().map(|(number, cells)| {
            Ok(Row { offset: *number, cells: cells.iter().map(Cow::from).collect() })
        })),
    }
}

impl<'a> Table<'a> {
    /// Finds the delimiter and the row that name one column of each group in `wanted`.
    pub(super) fn find(source: &'a Source<'a>, wanted: &[&[&str]]) -> Result<Self, Error> {
        let first_line = source.text.lines().next().unwrap_or_default().trim_matches('"');
        let declared = first_line
            .to_ascii_lowercase()
            .strip_prefix("sep=")
            .and_then(|rest| rest.chars().next());
        let mut nearest: Option<(Vec<_>, Row)> = None;
        let delimiters = match source.sheet {
            Some(_) => vec![None],
            None => declared.into_iter().chain(DELIMITERS).map(Some).collect(),
        };
        for delimiter in delimiters {
            let mut rows = rows_of(source, delimiter);
            for _ in 0..MAX_TITLE_ROWS {
                let Some(row) = rows.next() else { break };
                let Ok(row) = row else { continue };
                let has = |name: &&str| row.cells.iter().any(|cell| same_name(name, cell));
                let missing: Vec<_> =
                    wanted.iter().filter(|names| !names.iter().any(has)).collect();
                if missing.is_empty() {
                    return Ok(Self { header: row.cells, source, delimiter, rows });
                }
                if nearest.as_ref().is_none_or(|(fewest, _)| missing.len() < fewest.len()) {
                    nearest = Some((missing, row));
                }
            }
        }
        let Some((missing, row)) = nearest else {
            return Err(Error::input(source.path, "holds no records"));
        };
        let missing: Vec<_> = missing.into_iter().map(|names| either(names)).collect();
        let found = row.cells.join(", ");
        let problem =
            format!("no column {}; the header has: {found:.200}", missing.join(", and no column "));
        Err(source.error_at(row.offset, problem))
    }

    fn is_header(&self, row: &Row) -> bool {
        row.cells.len() == self.header.len()
            && row.cells.iter().zip(&self.header).all(|(a, b)| same_name(a, b))
    }
}

impl<'a> Iterator for Table<'a> {
    type Item = Result<Row<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let Self { source, delimiter, .. } = *self;
        loop {
            let row = match self.rows.next()? {
                Ok(row) => row,
                Err(offset) => {
                    let problem = "a quote opens a cell and is never closed; write a quote inside a cell twice";
                    return Some(Err(source.error_at(offset, problem)));
                }
            };
            let (cells, columns) = (row.cells.len(), self.header.len());
            // A sheet's `#N/A` is no comment.
            let is_text = source.flaw(row.offset, 0).is_none();
            if self.is_header(&row) || (cells == 1 && is_text && is_comment(&row.cells[0])) {
                continue;
            }
            // In a sheet, cells beyond the header are only notes.
            if let Some(delimiter) = delimiter.filter(|_| cells > columns) {
                let problem = format!(
                    "{cells} cells under a header of {columns}; put double quotes around a cell that holds {delimiter:?}"
                );
                return Some(Err(source.error_at(row.offset, problem)));
            }
            return Some(Ok(row));
        }
    }
}

/// The rows of a text.
struct Rows<'a> {
    source: &'a Source<'a>,
    rest: &'a str,
    delimiter: char,
}

impl<'a> Iterator for Rows<'a> {
    type Item = Result<Row<'a>, usize>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            let mut row = Row { offset: self.source.offset(self.rest), cells: Vec::new() };
            loop {
                let Some(cell) = self.cell() else {
                    let offset = self.source.offset(self.rest);
                    self.rest = self.rest.split_once('\n').map_or("", |(_, below)| below);
                    return Some(Err(offset));
                };
                row.cells.push(cell);
                let mut chars = self.rest.chars();
                let end = chars.next();
                self.rest = chars.as_str();
                if end != Some(self.delimiter) {
                    break;
                }
            }
            while row.cells.pop_if(|cell| trim(cell).is_empty()).is_some() {}
            if !row.cells.is_empty() {
                return Some(Ok(row));
            }
        }
        None
    }
}

impl<'a> Rows<'a> {
    /// Takes a cell, up to its delimiter or line end.
    fn cell(&mut self) -> Option<Cow<'a, str>> {
        let ends = [self.delimiter, '\n'];
        let padding = |c| matches!(c, ' ' | '\u{FEFF}') && c != self.delimiter;
        if let Some(inside) = self.rest.trim_start_matches(padding).strip_prefix('"') {
            let mut close = inside.find('"')?;
            while inside[close + 1..].starts_with('"') {
                close += 2 + inside[close + 2..].find('"')?;
            }
            let (cell, after) = (&inside[..close], inside[close + 1..].trim_start_matches(padding));
            if after.is_empty() || after.starts_with(ends) {
                self.rest = after;
                return Some(if cell.contains('"') {
                    cell.replace("\"\"", "\"").into()
                } else {
                    cell.into()
                });
            }
            // Otherwise the quotes are part of typed text, as in `"Net" receipts`.
            if cell.contains(ends) {
                return None;
            }
        }
        let (cell, after) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = after;
        Some(cell.into())
    }
}
