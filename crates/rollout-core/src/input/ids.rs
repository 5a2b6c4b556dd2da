//! Lists of task ids.

use std::collections::HashSet;
use std::path::Path;

use super::record::{first_text, same_name};
use super::table::Table;
use super::text::{Source, is_comment, trim};
use super::{float_ids, json};
use crate::{Error, TaskId};

const ID: [&str; 3] = ["id", "uid", "task_id"];

/// Reads a list of task ids, in order and without repeats. An empty list is refused.
///
/// The file has one id a line, with `#` comments and quotes if wanted. Or it is JSON or JSON Lines
/// of ids or of objects with an `id`, or a table with an `id` column. The feature
/// `workbook-tables` adds workbooks with such a table, or with one column of ids.
pub fn read_ids(path: &Path) -> Result<Vec<TaskId>, Error> {
    ids_in(Source::read(path, &[&ID], true)?)
}

/// One id a line, or a JSON list if an id would then be misread, as one that starts with `#` is.
pub(crate) fn format_ids(ids: &[TaskId]) -> String {
    let lines: String = ids.iter().map(|id| format!("{id}\n")).collect();
    match ids_in(Source::of_text(Path::new(""), lines.clone())) {
        Ok(read) if read == ids => lines,
        _ => format!("{:#}\n", serde_json::json!(ids)),
    }
}

fn ids_in(source: Source) -> Result<Vec<TaskId>, Error> {
    let source = json::without_nan(source);
    let mut ids: Vec<TaskId> = Vec::new();
    if let Some(entries) = json::entries(&source, &ID)? {
        for (number, entry) in (1..).zip(entries) {
            let id = match json::fields(entry.json) {
                Some(fields) => first_text(&fields, &ID).or(entry.key.as_deref()).map(TaskId::from),
                None if entry.json.starts_with('[') => None,
                None => Some(trim(&json::text(entry.json)).into()),
            };
            let problem = || format!("entry {number} is neither an id nor an object with an `id`");
            let id = id.filter(|id| !id.as_str().is_empty());
            ids.push(id.ok_or_else(|| source.error_at(source.offset(entry.json), problem()))?);
        }
    } else if let Some((column, table)) = id_column(&source) {
        let is_alone = table.header.len() == 1;
        for row in table {
            let row = row?;
            match row.cells.get(column).map(|cell| trim(cell)).filter(|id| !id.is_empty()) {
                Some(id) => {
                    source.check_id(row.offset, column, id)?;
                    ids.extend(if is_alone { on_line(id) } else { Some(id.into()) });
                }
                None => return Err(source.error_at(row.offset, "the id is empty")),
            }
        }
    } else {
        for (row, cells) in source.sheet_rows() {
            source.check_id(*row, 0, &cells[0])?;
            ids.extend(cells[0].lines().filter_map(on_line));
        }
        ids.extend(source.text.lines().filter_map(on_line));
    }
    if !ids.iter().any(|id| float_ids::has_fraction(id.as_str())) {
        for id in &mut ids {
            *id = float_ids::as_whole(id.as_str()).unwrap_or(id.as_str()).into();
        }
    }
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    if ids.is_empty() { Err(Error::input(source.path, "lists no ids")) } else { Ok(ids) }
}

fn id_column<'a>(source: &'a Source) -> Option<(usize, Table<'a>)> {
    let table = Table::find(source, &[&ID]).ok()?;
    // `# id` is a comment, not a header.
    let is = |name, cell: &str| same_name(name, cell) && !is_comment(cell);
    let column = ID.iter().find_map(|name| table.header.iter().position(|cell| is(name, cell)))?;
    Some((column, table))
}

fn on_line(line: &str) -> Option<TaskId> {
    let line = Some(trim(line)).filter(|line| !is_comment(line))?;
    let quoted = [('"', '"'), ('\'', '\''), ('“', '”')].into_iter().find_map(|(open, close)| {
        Some(line.strip_prefix(open)?.rsplit_once(close)?.0.replace("\"\"", "\""))
    });
    let id = quoted.as_deref().unwrap_or_else(|| {
        let starts_comment = |&at: &usize| line[..at].ends_with(char::is_whitespace);
        let end =
            line.match_indices('#').map(|(at, _)| at).find(starts_comment).unwrap_or(line.len());
        trim(&line[..end]).trim_end_matches([',', ';'])
    });
    Some(trim(id)).filter(|id| !id.is_empty()).map(TaskId::from)
}
