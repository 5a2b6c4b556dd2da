//! Records with named fields, whatever the file's format.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Map, Value};

use super::table::Table;
use super::text::{Source, line_at, trim};
use super::{float_ids, json};
use crate::{Error, TaskId};

/// Reads a file of records, and makes a value of each with `make`.
///
/// The file may be a JSON list, such a list under `data`, an object of records keyed by id, JSON
/// Lines, or a table cut at commas, tabs, semicolons or bars. A table may have a `sep=` line, up
/// to 50 title rows, blank rows and repeats of its header. With the feature `workbook-tables`, it
/// may be the one visible sheet of an .xlsx, .xls or .ods file that has the required columns.
///
/// `id` holds the names that the id goes by, best first. Each group in `required` does so for a
/// field that every record must have, though it may be empty. Names are matched on their letters
/// and digits alone, in any case. A missing or repeated id is refused, and so is an empty file.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("questions.csv");
/// std::fs::write(&path, "My questions\n\nUID;Ground Truth\n7;1.50\n")?;
/// let answer = ["answer", "ground_truth"];
/// let rows = rollout_core::input::read_records(&path, &["uid", "id"], &[&answer], |record| {
///     Ok(format!("{}: {}", record.id(), record.require(&answer)?))
/// })?;
/// assert_eq!(rows, ["7: 1.50"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_records<T>(
    path: &Path,
    id: &[&str],
    required: &[&[&str]],
    mut make: impl FnMut(&Record<'_>) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    let wanted: Vec<_> = [id].into_iter().chain(required.iter().copied()).collect();
    let source = &json::without_nan(Source::read(path, &wanted, false)?);
    let mut made = Vec::new();
    let mut seen = HashMap::new();
    let has_fractions = LazyCell::new(|| {
        let mut found = false;
        // An error is met again, and reported, by the main pass.
        let _ = each_row(source, id, &wanted, |_, own_id, _| {
            found |= own_id.is_some_and(float_ids::has_fraction);
            Ok(())
        });
        found
    });
    each_row(source, id, &wanted, |place, own_id, fields| {
        let own_id = own_id
            .ok_or_else(|| place.error(source, format!("{} is missing or empty", either(id))))?;
        let own_id = float_ids::as_whole(own_id).filter(|_| !*has_fractions).unwrap_or(own_id);
        first_filled(fields, id).map_or(Ok(()), |at| source.check_id(place.offset, at, own_id))?;
        let record = Record { source, place, id: own_id.into(), fields, flaw: OnceLock::new() };
        if let Some(first) = seen.insert(record.id.clone(), place) {
            let problem = format!(
                "the id `{own_id}` is repeated; it is first used on {}",
                first.name(source)
            );
            return Err(place.error(source, problem));
        }
        record.check(id, required)?;
        let value = make(&record);
        record.flaw.get().map_or(Ok(()), |problem| Err(record.error(problem)))?;
        made.push(value?);
        Ok(())
    })?;
    if made.is_empty() { Err(Error::input(path, "holds no records")) } else { Ok(made) }
}

/// Calls `visit` with the place, the id and the fields of each record.
fn each_row(
    source: &Source,
    id: &[&str],
    wanted: &[&[&str]],
    mut visit: impl FnMut(Place, Option<&str>, &[Field]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut add = |place: Place, key: Option<&str>, fields: &[Field]| {
        visit(place, first_text(fields, id).or(key.map(trim)).filter(|id| !id.is_empty()), fields)
    };
    if let Some(entries) = json::entries(source, id)? {
        for (number, entry) in (1..).zip(entries) {
            let place = Place { offset: source.offset(entry.json), number: Some(number) };
            let fields = json::fields(entry.json).ok_or_else(|| {
                place.error(source, format!("expected an object, not {:.40}", entry.json))
            })?;
            add(place, entry.key.as_deref(), &fields)?;
        }
    } else {
        let table = Table::find(source, wanted)?;
        let header = table.header.clone();
        for row in table {
            let row = row?;
            let cells = row.cells.into_iter().chain(std::iter::repeat(Cow::Borrowed("")));
            let fields: Vec<_> = header
                .iter()
                .zip(cells)
                .map(|(name, value)| Field { name: Cow::Borrowed(name), value, is_text: true })
                .collect();
            add(Place { offset: row.offset, number: None }, None, &fields)?;
        }
    }
    Ok(())
}

/// A row of a table, or a JSON object. See [`read_records`].
pub struct Record<'a> {
    source: &'a Source<'a>,
    place: Place,
    id: TaskId,
    fields: &'a [Field<'a>],
    /// What is wrong with the first cell of a sheet that was asked for and cannot be trusted.
    flaw: OnceLock<String>,
}

impl Record<'_> {
    /// Its id, unique in the file.
    pub fn id(&self) -> &TaskId {
        &self.id
    }

    /// The first of these fields that is not empty or null, without outer blank space. A JSON
    /// number, list or object is given as it is written, so `1.50` stays `1.50`.
    pub fn text(&self, names: &[&str]) -> Option<&str> {
        self.value(names).map(trim)
    }

    /// Like [`text`](Self::text), but a JSON string keeps its outer blank space. In a table that
    /// space is only padding, and is still dropped.
    pub fn verbatim(&self, names: &[&str]) -> Option<&str> {
        let value = self.value(names)?;
        Some(if self.place.number.is_some() { value } else { trim(value) })
    }

    /// Like [`text`](Self::text), for a field that may not be empty.
    pub fn require(&self, names: &[&str]) -> Result<&str, Error> {
        self.text(names).ok_or_else(|| self.error(format!("{} is empty", either(names))))
    }

    /// Like [`require`](Self::require), for a path that is relative to `folder`. It may have the
    /// backslashes of Windows, and the quotes that Explorer's "Copy as path" adds.
    pub fn path(&self, names: &[&str], folder: &Path) -> Result<PathBuf, Error> {
        let name = self.require(names)?;
        let as_written = Some(folder.join(name)).filter(|path| path.exists());
        Ok(as_written.unwrap_or_else(|| folder.join(name.trim_matches('"').replace('\\', "/"))))
    }

    /// The items of a field that is a JSON list, in a table's cell too; otherwise `None`.
    pub fn list(&self, names: &[&str]) -> Option<Vec<String>> {
        let items = json::items(self.text(names)?)?;
        Some(items.into_iter().map(|item| trim(&json::text(item)).to_owned()).collect())
    }

    /// Every field. A value from JSON keeps its type, and a table's is text. An empty one is null.
    /// A name that matches one of `names`, in any letter case, is spelt as it is there.
    pub fn to_json(&self, names: &[&str]) -> Map<String, Value> {
        names.iter().for_each(|name| _ = self.value(&[name]));
        let mut fields = Map::new();
        for Field { name, value, is_text } in self.fields.iter().filter(|it| !it.name.is_empty()) {
            let name =
                names.iter().find(|known| same_name(known, name)).map_or(trim(name), |it| it);
            let value = match trim(value) {
                "" => Value::Null,
                text if *is_text => text.into(),
                json => serde_json::from_str(json).unwrap_or_else(|_| json.into()),
            };
            if fields.get(name).is_none_or(Value::is_null) {
                fields.insert(name.to_owned(), value);
            }
        }
        fields
    }

    /// An error that names the file, this record's place and id, and `problem`.
    pub fn error(&self, problem: impl fmt::Display) -> Error {
        Error::input(
            self.source.path,
            format!("{} (id `{}`): {problem}", self.place.name(self.source), self.id),
        )
    }

    fn value(&self, names: &[&str]) -> Option<&str> {
        let at = first_filled(self.fields, names)?;
        let Field { name, value, .. } = &self.fields[at];
        if let Some(flaw) = self.source.flaw(self.place.offset, at).filter(|it| !it.only_as_id) {
            self.flaw.get_or_init(|| format!("`{}` ({value:.40}) {}", trim(name), flaw.problem));
        }
        Some(value)
    }

    fn check(&self, id: &[&str], required: &[&[&str]]) -> Result<(), Error> {
        for name in id.iter().chain(required.iter().copied().flatten()) {
            let mut values = values(self.fields, name).map(trim).filter(|value| !value.is_empty());
            if let Some(first) = values.next()
                && values.any(|other| other != first)
            {
                return Err(self.error(format!("`{name}` is given twice, with different values")));
            }
        }
        let has = |name: &&str| values(self.fields, name).next().is_some();
        match required.iter().find(|names| !names.iter().any(has)) {
            Some(names) => Err(self.error(format!("no field {}", either(names)))),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.fields.iter().map(|field| (&field.name, &field.value))).finish()
    }
}

pub(super) struct Field<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) value: Cow<'a, str>,
    /// Whether the value is text, and not JSON of another type.
    pub(super) is_text: bool,
}

fn values<'a>(fields: &'a [Field], name: &str) -> impl Iterator<Item = &'a str> {
    fields.iter().filter(move |field| same_name(name, &field.name)).map(|field| &*field.value)
}

/// The index of the field that has the best of these names, and is not empty.
fn first_filled(fields: &[Field], names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| {
        fields.iter().position(|it| same_name(name, &it.name) && !trim(&it.value).is_empty())
    })
}

pub(super) fn first_text<'a>(fields: &'a [Field], names: &[&str]) -> Option<&'a str> {
    first_filled(fields, names).map(|at| trim(&fields[at].value))
}

/// Where a record lies. Its line is worked out only for an error, which keeps reading linear.
#[derive(Clone, Copy)]
struct Place {
    offset: usize,
    /// Its number in a JSON file, which may have all its records on one line.
    number: Option<usize>,
}

impl Place {
    fn name(self, source: &Source) -> String {
        let line = line_at(&source.text, self.offset);
        match self.number {
            Some(number) if number != line => format!("line {line}, record {number}"),
            _ => source.name_of(self.offset),
        }
    }

    fn error(self, source: &Source, problem: String) -> Error {
        Error::input(source.path, format!("{}: {problem}", self.name(source)))
    }
}

pub(super) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

pub(super) fn either(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ")
}
