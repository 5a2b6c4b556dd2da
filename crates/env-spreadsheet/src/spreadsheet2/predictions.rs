//! Finding workbooks that were made elsewhere.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rollout_core::{Error, Predictor};

use super::{Spreadsheet2Output, Spreadsheet2Task, SpreadsheetBench2, Tasks};
use crate::dataset::{list, workbook_stem};
use crate::output::{Failure, FailureKind, Produced};

/// Finds each `<id>_output.xlsx`: in its category's folder, or directly in `folder` if that
/// cannot be another task's.
pub(super) fn load(folder: &Path, tasks: &Tasks) -> Result<Predictor<SpreadsheetBench2>, Error> {
    let root = std::path::absolute(folder).map_err(|error| Error::io(folder, error))?;
    // The files are listed, and not joined to the folder, because an id could lead anywhere.
    let mut found = HashMap::new();
    for entry in list(&root).map_err(|error| Error::io(folder, error))? {
        let inner = list(&entry).unwrap_or_default();
        let files = inner.into_iter().chain([entry]).filter(|path| path.is_file());
        found.extend(
            files.filter_map(|path| Some((name_of(path.strip_prefix(&root).ok()?)?, path))),
        );
    }
    if found.is_empty() {
        return Err(Error::input(
            folder,
            "holds no ID_output.xlsx, nor a category's folder with one",
        ));
    }
    let categories: HashSet<_> = tasks.iter().map(|(task, _)| &task.category).collect();
    let has_one_category = categories.len() == 1;
    if !has_one_category
        && found.keys().all(|name| !name.contains('/'))
        && tasks.iter().all(|(task, _)| task.short_id().is_some())
    {
        let problem = "ids repeat across categories, so each workbook must lie in a folder that is \
            named after its category; or give --data one category's folder";
        return Err(Error::input(folder, problem));
    }
    let find = move |task: &Spreadsheet2Task| {
        let (Spreadsheet2Task { id, category, .. }, short) = (task, task.short_id());
        let own = short.unwrap_or(id.as_str());
        let nested = format!("{category}/{own}");
        let direct = found.get(own).filter(|_| has_one_category || short.is_none());
        match found.get(&nested).or(direct) {
            Some(path) => Spreadsheet2Output::from_workbook(path),
            None => Spreadsheet2Output(Produced::Failure(Failure::new(
                FailureKind::OutputNotFound,
                format!("there is no {nested}_output.xlsx"),
            ))),
        }
    };
    Ok(Box::new(find))
}

/// `Debugging/7` for `Debugging/7_output.xlsx`.
fn name_of(relative: &Path) -> Option<String> {
    let parts: Option<Vec<_>> = relative.iter().map(|part| part.to_str()).collect();
    let name = parts?.join("/");
    let (stem, end) = name.rsplit_once('_')?;
    (workbook_stem(end)? == "output").then(|| stem.to_owned())
}
