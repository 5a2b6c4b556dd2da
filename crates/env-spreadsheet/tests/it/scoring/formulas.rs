//! Which formulas call for recalculation.

use std::path::Path;

use env_spreadsheet::{AnswerKey, Protocol, score_workbook};
use rust_xlsxwriter::Formula;

use super::books::{Book, score, written};

fn uncalculated(prediction: &Path, position: &str) -> Vec<String> {
    let verdict = score(prediction, &Book::of("", "").save(), position);
    let found: Vec<_> = verdict
        .uncalculated()
        .map(|found| format!("{}={}", found.address, found.formula))
        .collect();
    assert_eq!(verdict.needs_recalculation(), !found.is_empty());
    found
}

#[test]
fn only_formulas_with_no_real_value_count() {
    let row = r#"<row><c><f>1+1</f><v/></c><c><f>2+2</f></c><c><f>0*1</f><v>0</v></c>
        <c t="str"><f>""</f><v></v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c><f>unscored</f></c></row>"#;
    let file = Book::of(row, "").save();
    assert_eq!(uncalculated(&file, "A1:E1"), ["A1=1+1", "B1=2+2"]);
    assert!(uncalculated(&file, "C1:E9").is_empty());

    let key = AnswerKey::read(&file, &"B1:E1".into(), Protocol::Skillopt).unwrap();
    assert_eq!(key.uncalculated().map(|found| found.formula).collect::<Vec<_>>(), ["2+2"]);
    let verdict = score_workbook(&file, &file, &"A1".into(), Protocol::Skillopt).unwrap();
    assert!(!verdict.needs_recalculation() && verdict.uncalculated().count() == 1);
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
    assert_eq!(uncalculated(&array(""), "C5:D9"), ["B2=X"]);
    assert!(uncalculated(&array(""), "C7:D9").is_empty());
    assert!(uncalculated(&array("<v>1</v>"), "C5:D9").is_empty());

    let spill = written(|sheet| {
        sheet.write_dynamic_formula(1, 1, "=SEQUENCE(9)").unwrap();
    });
    assert_eq!(uncalculated(&spill, "B5:B6"), ["B2=_xlfn.SEQUENCE(9)"]);
    assert!(uncalculated(&spill, "A5:A6").is_empty());
}

#[test]
fn a_shared_formula_is_shifted_from_its_first_cell() {
    let rows = r#"<row r="1"><c r="B1"><f t="shared" si="0" ref="B1:B9">A1*$A$1</f><v>1</v></c></row>
        <row r="7"><c r="B7"><f t="shared" si="0"/></c></row>"#;
    assert_eq!(uncalculated(&Book::of(rows, "").save(), "B7"), ["B7=A7*$A$1"]);
}
