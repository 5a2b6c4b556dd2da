//! A workbook's sheet as rows of text, and choosing the sheet that holds a table.

use std::collections::HashMap;
use std::path::Path;

use super::table::Table;
use super::text::{Source, decode_file, read_bytes};
#[cfg(feature = "workbook-tables")]
use super::workbook::read_sheets;
use crate::Error;

/// The first bytes of a zip archive, such as .xlsx and .ods, and of a compound file, such as .xls.
pub(super) const ZIP: &[u8] = b"PK\x03\x04";
pub(super) const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";

/// A visible sheet, without its empty rows and columns.
pub(super) struct Sheet {
    pub(super) name: String,
    /// Each row's number, from 1, and its cells up to the last that is not empty.
    pub(super) rows: Vec<(usize, Vec<String>)>,
    /// By the row's number and the cell's index.
    pub(super) flaws: HashMap<(usize, usize), Flaw>,
}

/// Why a cell's text may not be what its author meant. It matters only if the cell is used.
#[derive(Clone, Copy)]
pub(super) struct Flaw {
    pub(super) problem: &'static str,
    /// Whether the text is right for any field but an id.
    pub(super) only_as_id: bool,
}

#[cfg(not(feature = "workbook-tables"))]
fn read_sheets(_: &[u8]) -> Result<Vec<Sheet>, String> {
    Err("is a workbook or another archive, and this program reads none: save it as CSV, or build \
         with the feature `workbook-tables` of rollout-core"
        .to_owned())
}

impl<'a> Source<'a> {
    /// Reads a text file, or the one visible sheet of a workbook that has the `wanted` columns.
    ///
    /// If `may_be_list`, a workbook whose only content is one column needs no header.
    pub(super) fn read(
        path: &'a Path,
        wanted: &[&[&str]],
        may_be_list: bool,
    ) -> Result<Self, Error> {
        let bytes = read_bytes(path)?;
        if ![ZIP, COMPOUND_FILE].iter().any(|start| bytes.starts_with(start)) {
            return Ok(Self::of_text(path, decode_file(path, bytes)?));
        }
        let sheets = read_sheets(&bytes).map_err(|problem| Error::input(path, problem))?;
        let of_sheet = |sheet| Self { path, text: String::new(), sheet: Some(sheet) };
        let (mut tables, mut others): (Vec<_>, Vec<_>) = (sheets.into_iter().map(of_sheet))
            .partition(|it| Table::find(it, wanted).is_ok_and(|mut rows| rows.next().is_some()));
        if tables.len() > 1 {
            let problem = format!(
                "the sheets {} each hold such a table; hide or delete all but one",
                names(&tables)
            );
            return Err(Error::input(path, problem));
        }
        if let Some(table) = tables.pop() {
            return Ok(table);
        }
        let names = names(&others);
        let is_alone = others.len() == 1;
        // The longest sheet is most likely the one that was meant.
        others.sort_by_key(|it| it.sheet_rows().len());
        let Some(longest) = others.pop() else {
            return Err(Error::input(path, "has no visible sheet with anything on it"));
        };
        if may_be_list && is_alone && longest.sheet_rows().iter().all(|row| row.1.len() == 1) {
            return Ok(longest);
        }
        let refusal = Table::find(&longest, wanted).err();
        match refusal {
            Some(Error::Input { problem, .. }) => {
                let advice = match may_be_list {
                    true => {
                        ". A list needs the header `id`, unless the workbook holds nothing else"
                    }
                    false => "",
                };
                let problem = format!("{problem}{advice}. The visible sheets are: {names}");
                Err(Error::input(path, problem))
            }
            _ => Ok(longest),
        }
    }

    pub(super) fn sheet_rows(&self) -> &[(usize, Vec<String>)] {
        self.sheet.as_ref().map_or(&[], |sheet| &sheet.rows)
    }

    pub(super) fn flaw(&self, row: usize, column: usize) -> Option<Flaw> {
        self.sheet.as_ref()?.flaws.get(&(row, column)).copied()
    }

    /// Refuses a cell that cannot be trusted as an id.
    pub(super) fn check_id(&self, row: usize, column: usize, id: &str) -> Result<(), Error> {
        match self.flaw(row, column) {
            Some(flaw) => Err(self.error_at(row, format!("the id `{id}` {}", flaw.problem))),
            None => Ok(()),
        }
    }
}

fn names(sources: &[Source]) -> String {
    let sheets = sources.iter().filter_map(|source| source.sheet.as_ref());
    sheets.map(|sheet| format!("`{:.40}`", sheet.name)).collect::<Vec<_>>().join(", ")
}
