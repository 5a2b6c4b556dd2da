//! SpreadsheetBench 2, and a user's own workbooks.

mod episodes;
mod evidence;
mod grids;
mod own_workbooks;
mod scoring;

use std::path::PathBuf;
use std::process::Command;

use rust_xlsxwriter::Workbook;
use serde_json::{Value, json};

use crate::support::{Ran, TestDir};

/// A path whose folder exists.
fn place(dir: &TestDir, name: &str) -> PathBuf {
    dir.write(name, "");
    dir.path(name)
}

/// Saves sheets of one row each. A cell is a number, a formula with any stored result after `|`,
/// or text.
fn save(dir: &TestDir, name: &str, sheets: &[(&str, &[&str])]) {
    let mut book = Workbook::new();
    for (name, cells) in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        for (column, cell) in (0..).zip(*cells) {
            let (formula, result) = cell.split_once('|').unwrap_or((cell, "0"));
            match cell.parse::<f64>() {
                Ok(number) => sheet.write(0, column, number),
                _ if cell.starts_with('=') => sheet.write(
                    0,
                    column,
                    rust_xlsxwriter::Formula::new(formula).set_result(result),
                ),
                _ => sheet.write(0, column, *cell),
            }
            .unwrap();
        }
    }
    book.save(place(dir, name)).unwrap();
}

/// A record of a category's `dataset.json`.
fn record(id: &str, input: &str, gold: &str, position: &str) -> Value {
    json!({
        "id": id,
        "instruction": "Put the model right.",
        "spreadsheet_path": input,
        "golden_response_path": gold,
        "answer_position": position,
    })
}

fn scoring(dir: &TestDir, data: &str, flags: &str) -> Command {
    dir.command(&format!(
        "score spreadsheet2 --data {data} --predictions outputs --out scored {flags}"
    ))
}

/// Scores the folder `outputs` against `data`, and gives the rows.
fn score(dir: &TestDir, data: &str, flags: &str) -> Vec<Value> {
    let _ = std::fs::remove_dir_all(dir.path("scored"));
    let ran = Ran::of(&mut scoring(dir, data, flags));
    assert!(dir.path("scored/results.jsonl").exists(), "{ran:?}");
    dir.rows("scored")
}

fn row<'a>(rows: &'a [Value], id: &str) -> &'a Value {
    rows.iter().find(|row| row["id"] == id).unwrap_or_else(|| panic!("no row {id} in {rows:?}"))
}

/// The right and all regression cells, the same of the modification cells, and `hard`.
fn outcome(rows: &[Value], id: &str) -> Value {
    let row = row(rows, id);
    json!([row["regression_cells"], row["modification_cells"], row["hard"]])
}
