//! `ran`, `cells_fixed`, `cells_kept`, and the dense reward.

use std::path::Path;

use env_spreadsheet::{
    AnswerPosition, Engine, Protocol, SpreadsheetBench, SpreadsheetEvaluator, SpreadsheetGold,
    SpreadsheetOutput,
};
use rollout_core::{Benchmark, Evaluator, Score};
use rust_xlsxwriter::{Formula, Workbook};

use super::support::*;

/// Saves sheets such as `Data: 1 _ =A1*2 =A1>7; New: 3`. Each lists its column A, in which `_` is
/// empty, and what follows `>` is a formula's stored result.
fn save_book(path: &Path, sheets: &str) {
    let mut book = Workbook::new();
    for (name, cells) in sheets.split(';').filter_map(|sheet| sheet.split_once(':')) {
        let sheet = book.add_worksheet().set_name(name.trim()).unwrap();
        sheet.set_formula_result_default("");
        for (row, cell) in (0..).zip(cells.split_whitespace()).filter(|(_, cell)| *cell != "_") {
            match (cell.parse::<f64>(), cell.split_once('>')) {
                (Ok(number), _) => sheet.write(row, 0, number),
                (_, Some((text, result))) => {
                    sheet.write(row, 0, Formula::new(text).set_result(result))
                }
                _ => sheet.write(row, 0, Formula::new(cell)),
            }
            .unwrap();
        }
    }
    match sheets {
        "corrupt" => std::fs::write(path, sheets).unwrap(),
        _ => book.save(path).unwrap(),
    }
}

/// Each case is its input, its gold and its output. An empty output is none.
async fn score_by(evaluator: SpreadsheetEvaluator, position: &str, cases: &[[&str; 3]]) -> Score {
    let mut bench = Bench::new(cases.len() as u32);
    bench.records[0]["answer_position"] = position.into();
    let mut outputs = Vec::new();
    for (case, [input, gold, output]) in (1..).zip(cases) {
        save_book(&bench.file("t", &format!("{case}_t_input.xlsx")), input);
        save_book(&bench.file("t", &format!("{case}_t_answer.xlsx")), gold);
        if !output.is_empty() {
            let path = bench.path(&format!("{case}.xlsx"));
            save_book(&path, output);
            outputs.push((case, path));
        }
    }
    let (dataset, output) = (bench.dataset(), SpreadsheetOutput::from_workbooks(outputs));
    evaluator.evaluate(&output, dataset.iter().next().unwrap().1).await.unwrap()
}

/// `ran`, `cells_fixed`, `cells_kept` and the dense reward.
fn figures(score: &Score) -> [f64; 4] {
    let [ran, fixed, kept] = ["ran", "cells_fixed", "cells_kept"].map(|name| score.metrics[name]);
    [ran, fixed, kept, SpreadsheetBench.dense_reward().unwrap()(score)]
}

async fn measure(position: &str, cases: &[[&str; 3]]) -> [f64; 4] {
    figures(&score_by(SpreadsheetEvaluator::default(), position, cases).await)
}

#[tokio::test]
async fn cells_to_fix_and_cells_to_keep_are_counted_apart() {
    let (input, gold) = ("Data: 1 2 3 _ 9 9 9 _", "Data: 1 2 3 4 5 6 _ _");
    for (output, expected) in [
        (gold, [1.0; 4]),
        (input, [1.0, 0.0, 1.0, 0.0]),
        ("Data: 1 2 3 4 5 6 9", [1.0, 0.75, 1.0, 0.375]),
        ("Data: 1 2 3 =A2*2 =A4+1 =A1 =A1", [1.0, 0.5, 1.0, 0.25]),
        ("Data: 0 2 3 4 5 6 _ 8", [1.0, 1.0, 0.5, 0.25]),
        ("Data: _", [1.0, 0.25, 0.25, 0.03125]),
        ("Renamed: 1 2 3 4 5 6", [1.0, 0.0, 0.0, 0.0]),
        ("corrupt", [0.0; 4]),
        ("", [0.0; 4]),
    ] {
        assert_eq!(measure("A1:A8", &[[input, gold, output]]).await, expected, "{output}");
    }
}

#[tokio::test]
async fn a_task_may_have_nothing_to_fix_or_nothing_to_keep() {
    let same = "Data: 1 2";
    assert_eq!(measure("A1:A2", &[[same; 3]]).await, [1.0; 4]);
    assert_eq!(measure("A1:A2", &[[same, same, "Data: 1 3"]]).await, [1.0, 0.0, 0.5, 0.0]);
    assert_eq!(measure("A1:A2", &[["Data:", same, "Data: 1 3"]]).await, [1.0, 0.5, 1.0, 0.25]);
}

#[tokio::test]
async fn an_output_cannot_dilute_its_damage_in_whole_columns() {
    let output = format!("Data: 0 0 3 4 5 {} 7", "_ ".repeat(1000));
    let case = ["Data: 1 2 3 4", "Data: 1 2 3 4 5", &output];
    assert_eq!(measure("A:A", &[case]).await, [1.0, 1.0, 0.25, 0.125]);
}

#[tokio::test]
async fn a_sheet_that_is_to_be_made_starts_empty() {
    let (input, gold) = ("Data: 1 9", "New: 3 4 5; Data: 1 2");
    for (output, expected) in [
        (input, [1.0, 0.0, 1.0, 0.0]),
        ("Data: 1 =A1*2", [1.0, 0.25, 1.0, 0.125]),
        ("Data: 1 9; New: 3 4 5 6", [1.0, 0.75, 0.5, 0.1875]),
    ] {
        let found = measure("New!A1:A4,Data!A1:A2", &[[input, gold, output]]).await;
        assert_eq!(found, expected, "{output}");
    }
}

#[tokio::test]
async fn the_inputs_own_formulas_earn_nothing() {
    let gold = "Data: 1 =A1*2 3 4";
    for input in ["Data: 1 =A1*2", "Data: 1 =A1*2>2", "Data: 1 =A1*2>99"] {
        for (output, fixed) in [(input, 0.0), ("Data: 1 =A1*2", 0.0), ("Data: 1 =A1*2 3", 0.5)] {
            let found = measure("A1:A4", &[[input, gold, output]]).await;
            assert_eq!(found[..3], [1.0, fixed, 1.0], "{input} to {output}");
        }
    }
}

#[tokio::test]
async fn formulas_count_although_a_wrong_constant_spares_libreoffice() {
    let evaluator = SpreadsheetEvaluator::new(Protocol::Official).libreoffice("/nowhere");
    let case = ["Data: 1", "Data: 1 2 3", "Data: 1 =A1*2 9"];
    let score = score_by(evaluator.engine(Engine::LibreOffice), "A1:A3", &[case]).await;
    assert_eq!(figures(&score), [1.0, 0.5, 1.0, 0.25]);
    let score = score_by(SpreadsheetEvaluator::new(Protocol::Skillopt), "A1:A3", &[case]).await;
    assert_eq!(figures(&score), [1.0, 0.0, 1.0, 0.0]);
}

#[tokio::test]
async fn the_cells_of_all_cases_count_together() {
    let (input, gold) = ("Data: 1", "Data: 1 2");
    let untouched = [[gold; 3], [input, gold, input]];
    assert_eq!(measure("A1:A2", &untouched).await, [1.0, 0.0, 1.0, 0.0]);
    let one_crash = [[input, gold, gold], [input, gold, ""]];
    assert_eq!(measure("A1:A2", &one_crash).await, [0.5, 0.5, 0.5, 0.125]);
}

#[tokio::test]
async fn without_its_input_a_case_keeps_its_verdict() {
    let case = ["corrupt", "Data: 1 2", "Data: 1 3"];
    let score = score_by(SpreadsheetEvaluator::default(), "A1:A2", &[case]).await;
    assert_holds(&score.fail_reason, "got 3, expected 2");
    assert_eq!(Vec::from_iter(score.metrics), [("ran".to_owned(), 1.0)]);

    let bench = Bench::new(1);
    let files = [(1, bench.file("t", "1_t_answer.xlsx"))];
    let gold = SpreadsheetGold::from_workbooks(AnswerPosition::new("B1"), files.clone());
    let output = SpreadsheetOutput::from_workbooks(files);
    let score = SpreadsheetEvaluator::default().evaluate(&output, &gold).await.unwrap();
    assert_eq!((score.hard, Vec::from_iter(score.metrics)), (true, vec![("ran".to_owned(), 1.0)]));
}
