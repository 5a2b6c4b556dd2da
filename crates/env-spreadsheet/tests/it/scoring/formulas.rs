//! Which formulas call for recalculation.

use std::path::Path;

use env_spreadsheet::{Protocol, score_workbook};
use rust_xlsxwriter::Formula;

use crate::books::{Book, score, written};

fn waits(prediction: &Path, position: &str) -> bool {
    score(prediction, &Book::of("", "").save(), position).needs_recalculation()
}

/// The formulas with no value in the first rows, as the cell report gets them.
fn uncalculated(prediction: &Path, position: &str) -> Vec<String> {
    let gold = written(|sheet| _ = sheet.write_row_matrix(0, 0, [[7; 9]; 9]).unwrap());
    let verdict = score(prediction, &gold, position);
    let cells = verdict.diff().unwrap().cells();
    cells.filter_map(|cell| Some(format!("{}={}", cell.address, cell.uncalculated?))).collect()
}

#[test]
fn only_formulas_with_no_real_value_count() {
    let row = r#"<row><c><f>1+1</f><v/></c><c><f>2+2</f></c><c><f>0*1</f><v>0</v></c>
        <c t="str"><f>""</f><v></v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c><f>unscored</f></c></row>"#;
    let file = Book::of(row, "").save();
    assert_eq!(uncalculated(&file, "A1:E1"), ["A1=1+1", "B1=2+2"]);
    assert!(!waits(&file, "C1:E9"));

    let verdict = score_workbook(&file, &file, &"A1".into(), Protocol::Skillopt).unwrap();
    assert!(!verdict.needs_recalculation() && waits(&file, "A1"));
}

#[test]
fn the_zero_that_xlsxwriter_stores_is_no_value() {
    let file = written(|sheet| {
        sheet.write(0, 0, Formula::new("=1+1")).unwrap().write(0, 1, 0).unwrap();
        sheet.write(0, 2, Formula::new("=2+2").set_result("4")).unwrap();
    });
    assert_eq!(uncalculated(&file, "A1:C1"), ["A1=1+1"]);
    let zero = Book::of("<row><c><v>0</v></c></row>", "").save();
    let verdict = score(&file, &zero, "A1");
    assert!(verdict.passed() && verdict.needs_recalculation());
}

#[test]
fn an_array_formula_outside_the_area_may_fill_it() {
    let array = |value: &str| {
        Book::of(
            &format!(r#"<row r="2"><c r="B2"><f t="array" ref="B2:C6">X</f>{value}</c></row>"#),
            "",
        )
        .save()
    };
    assert!(waits(&array(""), "C5:D9"));
    assert!(!waits(&array(""), "C7:D9"));
    assert!(!waits(&array("<v>1</v>"), "C5:D9"));

    let spill = written(|sheet| {
        sheet.write_dynamic_formula(1, 1, "=SEQUENCE(9)").unwrap();
    });
    assert!(waits(&spill, "B5:B6"));
    assert!(!waits(&spill, "A5:A6"));
}

#[test]
fn a_shared_formula_is_shifted_from_its_first_cell() {
    let rows = r#"<row r="1"><c r="B1"><f t="shared" si="0" ref="B1:B9">A1*$A$1</f><v>1</v></c></row>
        <row r="7"><c r="B7"><f t="shared" si="0"/></c></row>"#;
    assert_eq!(uncalculated(&Book::of(rows, "").save(), "B7"), ["B7=A7*$A$1"]);
}
