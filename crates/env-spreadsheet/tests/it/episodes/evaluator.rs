use env_spreadsheet::{Engine, Protocol, Recalc, SpreadsheetEvaluator, SpreadsheetOutput};
use rollout_core::{Evaluator, Fault, FaultKind, Score, ValueKind};
use rust_xlsxwriter::Worksheet;

use super::support::*;

/// Scores a workbook whose column A is the input's, and whose column B is to be 2 and 22.
async fn score(
    evaluator: &SpreadsheetEvaluator,
    fill: impl FnOnce(&mut Worksheet),
) -> Result<Score, Fault> {
    let bench = Bench::new(1);
    save(&bench.path("output.xlsx"), |sheet| fill(sheet.write_column(0, 0, [1, 11]).unwrap()));
    let output = SpreadsheetOutput::from_workbooks([(1, bench.path("output.xlsx"))]);
    evaluator.evaluate(&output, bench.dataset().iter().next().unwrap().1).await
}

fn formulas(second: &str) -> impl FnOnce(&mut Worksheet) {
    move |sheet| {
        _ = sheet.write_formula(0, 1, "=A1*2").unwrap().write_formula(1, 1, second).unwrap()
    }
}

fn array(sheet: &mut Worksheet) {
    sheet.write_array_formula(0, 1, 1, 1, "=A1:A2*2").unwrap();
}

/// The second formula stores a wrong result, which calculating the first one replaces.
fn stale(sheet: &mut Worksheet) {
    formulas("=A2*2")(sheet);
    sheet.set_formula_result(1, 1, "99");
}

fn without_engine(protocol: Protocol) -> SpreadsheetEvaluator {
    SpreadsheetEvaluator::new(protocol).engine(Engine::LibreOffice).libreoffice("/nowhere/soffice")
}

#[tokio::test]
async fn with_no_engine_only_a_case_that_depends_on_it_is_unscored() {
    let evaluator = without_engine(Protocol::Corrected);
    assert_holds(&evaluator.missing_engine().unwrap().to_string(), "apt-get install");
    for fault in [
        score(&evaluator, formulas("=A2*2")).await,
        score(&evaluator, array).await,
        score(&evaluator, stale).await,
    ] {
        let fault = fault.unwrap_err();
        assert_eq!((fault.kind(), fault.reason()), (FaultKind::Task, "recalc-unavailable"));
        assert_holds(&fault.to_string(), "apt-get install");
    }

    let elsewhere = score(&evaluator, |sheet| {
        sheet.write_column(0, 1, [2, 22]).unwrap().write_formula(0, 2, "=A1").unwrap();
    });
    assert!(elsewhere.await.unwrap().hard);
    let settled = score(&evaluator, |sheet| {
        sheet.write_formula(0, 1, "=A1*2").unwrap().write(1, 1, 23).unwrap();
    });
    assert_eq!(settled.await.unwrap().fail_reason, "eval-mismatch: 'Data'!B2: got 23, expected 22");
}

#[tokio::test]
async fn without_recalculation_a_formula_is_wrong() {
    let off = without_engine(Protocol::Official).recalc(Recalc::Off);
    assert_ne!(off.scoring(), without_engine(Protocol::Official).scoring());
    for evaluator in [off, without_engine(Protocol::Skillopt)] {
        assert!(evaluator.missing_engine().is_none());
        let score = score(&evaluator, formulas("=A2*2")).await.unwrap();
        assert_holds(&score.fail_reason, "formula with no value");
    }
}

#[tokio::test]
async fn a_grid_keeps_the_wrong_cells_of_a_large_range() {
    let mut bench = Bench::new(1);
    bench.records[0]["answer_position"] = "A:A".into();
    let numbers = |last| {
        move |sheet: &mut Worksheet| _ = sheet.write_column(0, 0, (1..1000).chain([last])).unwrap()
    };
    save(&bench.file("t", "1_t_answer.xlsx"), numbers(1000));
    save(&bench.path("output.xlsx"), numbers(0));
    let output = SpreadsheetOutput::from_workbooks([(1, bench.path("output.xlsx"))]);
    let dataset = bench.dataset();
    let gold = dataset.iter().next().unwrap().1;
    let score = SpreadsheetEvaluator::default().evaluate(&output, gold).await.unwrap();
    let [grid] = &score.grids[..] else { panic!("{:?}", score.grids) };
    assert_eq!((grid.entries.len(), grid.omitted), (200, 800));
    let wrong = &grid.entries[0];
    assert_eq!((wrong.row, &*wrong.got, &*wrong.expected), (1000, "0", "1000"));
    assert_eq!(wrong.mismatch.as_deref(), Some("value"));
}

#[tokio::test]
async fn cells_that_were_never_calculated_are_unknown_and_not_wrong() {
    let standings = |score: Score| -> Vec<_> {
        let entries = score.grids[0].entries.iter();
        entries.map(|one| (one.row, one.is_wrong(), one.is_unknown())).collect()
    };
    let beside_a_mistake = |formula: &'static str| {
        move |sheet: &mut Worksheet| {
            sheet.write_formula(0, 1, formula).unwrap().write(1, 1, 23).unwrap();
        }
    };
    let settled = score(&without_engine(Protocol::Corrected), beside_a_mistake("=A1*2")).await;
    assert_eq!(standings(settled.unwrap()), [(2, true, false), (1, false, true)]);
    let builtin = SpreadsheetEvaluator::default();
    let calculated = score(&builtin, beside_a_mistake("=A1*3")).await;
    assert_eq!(standings(calculated.unwrap()), [(1, true, false), (2, true, false)]);
    let filled = score(&without_engine(Protocol::Skillopt), array).await;
    assert_eq!(standings(filled.unwrap()), [(1, false, true), (2, false, true)]);
}

#[tokio::test]
async fn long_texts_are_cut_around_their_difference_and_keep_their_kinds() {
    let bench = Bench::new(1);
    let text = |end: &str| format!("{}{end}{}", "é".repeat(500), "z".repeat(500));
    save(&bench.file("t", "1_t_answer.xlsx"), |sheet| {
        sheet.write(0, 1, text("gold")).unwrap().write(1, 1, true).unwrap();
    });
    save(&bench.path("output.xlsx"), |sheet| {
        sheet.write(0, 1, text("lead")).unwrap().write(1, 1, "TRUE").unwrap();
    });
    let output = SpreadsheetOutput::from_workbooks([(1, bench.path("output.xlsx"))]);
    let dataset = bench.dataset();
    let gold = dataset.iter().next().unwrap().1;
    let score = SpreadsheetEvaluator::default().evaluate(&output, gold).await.unwrap();
    let [long, boolean] = &score.grids[0].entries[..] else { panic!("{:?}", score.grids) };
    for (shown, part) in [(&long.got, "éleadz"), (&long.expected, "égoldz")] {
        assert!(shown.contains(part) && shown.chars().count() == 122, "{shown}");
        assert_holds(&score.fail_reason, part);
    }
    assert_eq!(boolean.kinds, Some([ValueKind::Text, ValueKind::Boolean]));
}

#[tokio::test]
async fn a_missing_sheet_is_told_with_those_that_there_are() {
    let renamed = |sheet: &mut Worksheet| _ = sheet.set_name("Data ").unwrap();
    let score = score(&SpreadsheetEvaluator::default(), renamed).await.unwrap();
    let problem = "the prediction has no sheet 'Data'; it has 'Data '";
    assert_eq!(score.fail_reason, format!("eval-mismatch: {problem}"));
    assert_eq!(score.grids[0].problem.as_deref(), Some(problem));
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn the_report_names_the_engine_and_what_it_lacks() {
    let evaluator = SpreadsheetEvaluator::new(Protocol::Official);
    let right = score(&evaluator, formulas("=A2*2")).await.unwrap();
    assert!(right.hard && score(&evaluator, array).await.unwrap().hard);
    assert!(score(&evaluator, stale).await.unwrap().hard);
    assert_holds(&right.verification.unwrap(), "calculated by LibreOffice");
    let lacking = score(&evaluator, formulas("=_xlfn.STOCKHISTORY(A2)")).await.unwrap();
    assert_holds(&lacking.fail_reason, "#NAME?");
    assert_holds(&lacking.verification.unwrap(), "lacks STOCKHISTORY");
}
