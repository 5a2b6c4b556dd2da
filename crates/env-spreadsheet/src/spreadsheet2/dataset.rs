//! Loading the benchmark's category folders, or a table of a user's own workbooks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rollout_core::input::{Record, read_records};
use rollout_core::{Dataset, Error};

use super::cell::Compare;
use super::{Spreadsheet2Gold, Spreadsheet2Task, Tasks};
use crate::AnswerPosition;
use crate::dataset::list;

const INDEX: &str = "dataset.json";
const CHARTS: &str = "Visualization";
const WHY_NO_CHARTS: &str = "chart tasks need Excel and a vision judge, and are left out";
/// The benchmark's name for each field, then that in a user's table.
const INPUT: &[&str] = &["spreadsheet_path", "input"];
const GOLD: &[&str] = &["golden_response_path", "gold"];
const POSITION: &[&str] = &["answer_position"];

/// Loads a table, a category's folder or the parent of such folders. No workbook is opened.
pub(super) fn load(path: &Path) -> Result<Tasks, Error> {
    let mut tasks = Vec::new();
    for index in indexes(path)? {
        let parent = index.parent().filter(|parent| !parent.as_os_str().is_empty());
        let folder = parent.unwrap_or(Path::new("."));
        let folder = match folder.file_name() {
            Some(_) => std::path::absolute(folder),
            // A path such as `..` does not show the category's name.
            None => folder.canonicalize(),
        };
        let folder = folder.map_err(|error| Error::io(&index, error))?;
        if folder.ends_with(CHARTS) && index.ends_with(INDEX) {
            return Err(Error::input(path, WHY_NO_CHARTS));
        }
        let required = [&["instruction"], INPUT, GOLD];
        tasks.extend(read_records(&index, &["id"], &required, |record| entry(record, &folder))?);
    }
    name_families(&mut tasks);
    Ok(Dataset::new(tasks)?.with_source(path))
}

/// Tasks that share a gold file are a family. It is named after the first of them, because a task
/// must not show its gold's path.
fn name_families(tasks: &mut [(Spreadsheet2Task, Spreadsheet2Gold)]) {
    let mut by_gold: HashMap<_, Vec<_>> = HashMap::new();
    for (task, Spreadsheet2Gold { workbook, .. }) in tasks {
        let file = workbook.canonicalize().unwrap_or_else(|_| workbook.clone());
        by_gold.entry(file).or_default().push(task);
    }
    for family in by_gold.into_values().filter(|family| family.len() > 1) {
        let name = family.iter().map(|task| task.id.to_string()).min();
        family.into_iter().for_each(|task| task.family.clone_from(&name));
    }
}

fn indexes(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.metadata().map_err(|error| Error::io(path, error))?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    if path.join(INDEX).exists() {
        return Ok(vec![path.join(INDEX)]);
    }
    let mut indexes = Vec::new();
    for folder in list(path).map_err(|error| Error::io(path, error))? {
        if folder.ends_with(CHARTS) {
            tracing::warn!("{}: {WHY_NO_CHARTS}", folder.display());
        } else if folder.join(INDEX).exists() {
            indexes.push(folder.join(INDEX));
        }
    }
    if indexes.is_empty() {
        let problem = format!(
            "holds no {INDEX}, nor a category's folder with one; for workbooks of your own, name \
             the table that lists them"
        );
        return Err(Error::input(path, problem));
    }
    Ok(indexes)
}

fn entry(
    record: &Record<'_>,
    folder: &Path,
) -> Result<(Spreadsheet2Task, Spreadsheet2Gold), Error> {
    let (id, category, compare) = match record.text(&INPUT[..1]) {
        Some(input) => {
            let category = folder.file_name().unwrap_or_default().to_string_lossy();
            let compare = match category.contains("Debugging") {
                true if input.contains("Embedded") => Compare::Contents,
                true if input.contains("Color") => Compare::ValuesAndColours,
                _ => Compare::Values,
            };
            (format!("{category}/{}", record.id()).into(), category.into_owned(), compare)
        }
        None => {
            record.require(&["instruction"])?;
            let category = record.text(&["category"]).unwrap_or("default");
            (record.id().clone(), category.to_owned(), Compare::Values)
        }
    };
    let input = record.path(INPUT, folder)?;
    let position = match record.list(POSITION) {
        Some(ranges) => Some(ranges.join(",")).filter(|text| !text.is_empty()),
        None => record.text(POSITION).map(str::to_owned),
    };
    let gold = Spreadsheet2Gold {
        input: input.clone(),
        workbook: record.path(GOLD, folder)?,
        position: position.map(AnswerPosition::new),
        compare,
    };
    let instruction = record.verbatim(&["instruction"]).unwrap_or_default().to_owned();
    Ok((Spreadsheet2Task { id, category, family: None, instruction, input }, gold))
}
