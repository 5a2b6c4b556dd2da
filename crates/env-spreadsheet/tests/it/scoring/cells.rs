//! The rules for comparing cells, on fixed examples.

use env_spreadsheet::{CellValue, Finding};

use crate::books::{Book, read, score, text, written};

fn formatted(serial: f64, format: &'static str, date1904: bool) -> CellValue {
    let book = Book::of(&format!(r#"<row><c s="1"><v>{serial}</v></c></row>"#), "");
    read(&Book { formats: vec![format], date1904, ..book }.save(), "A1").remove("A1").unwrap()
}

#[test]
fn values_are_normalised() {
    use CellValue::{Bool, Empty, Error, Number};
    let date = |serial| formatted(serial, "yyyy-mm-dd", false);
    let elapsed = |serial| formatted(serial, "[h]:mm", false);
    let same = [
        (Number(2.675), Number(2.67)),
        (Number(0.125), Number(0.12)),
        (Number(0.375), Number(0.38)),
        (Number(-0.001), Number(0.0)),
        (Bool(true), text("1")),
        (text(" 1_000 "), text("1e3")),
        (text("１２"), Number(12.0)),
        (text("inf"), text("Infinity")),
        (text(""), Empty),
        (Error("#SPILL!".into()), text("#SPILL!")),
        (date(0.5001), text("12:00:08.640")),
        (date(0.5 + 30.0 / 86_400.0), text("12:00")),
        (date(45_000.5), Number(45_000.0)),
        (date(45_001.5), Number(45_002.0)),
        (date(59.0), Number(60.0)),
        (date(3e6), text("#VALUE!")),
        (formatted(100.0, "14", true), Number(1562.0)),
        (elapsed(1.5), elapsed(1.500_000_001)),
    ];
    let different = [
        (Number(2.675), Number(2.68)),
        (Number(1.004), Number(1.006)),
        (text("nan"), text("nan")),
        (text("1,000"), Number(1000.0)),
        (text("a "), text("a")),
        (text("A"), text("a")),
        (text(" "), Empty),
        (Number(0.0), Empty),
        (Bool(true), text("TRUE")),
        (date(0.5), Number(0.5)),
        (elapsed(1.5), Number(1.5)),
        (elapsed(0.5), date(0.5)),
    ];
    for (pairs, expected) in [(&same[..], true), (&different[..], false)] {
        for (a, b) in pairs {
            assert_eq!((a.matches(b), b.matches(a)), (expected, expected), "{a:?} and {b:?}");
        }
    }
}

#[test]
fn a_cell_in_the_far_corner_is_scored_only_where_asked() {
    let book = |corner: u8| {
        written(|sheet| {
            sheet.write(0, 0, "same").unwrap().write(1_048_575, 16_383, corner).unwrap();
        })
    };
    let (prediction, gold) = (book(1), book(2));
    for (position, passes) in
        [("A1:C9", true), ("A:G", true), ("XFD1048576", false), ("A:XFD", false)]
    {
        assert_eq!(score(&prediction, &gold, position).passed(), passes, "{position}");
    }
    let verdict = score(&gold, &gold, "A1:XFD1048576");
    assert!(verdict.passed());
    assert_eq!(verdict.diff().unwrap().empty_count(), (1 << 34) - 2);
}

#[test]
fn whole_columns_reach_the_last_row_of_either_workbook() {
    let book = |rows: u32| {
        written(|sheet| {
            sheet.write_column(0, 1, 0..rows).unwrap();
        })
    };
    let (short, long) = (book(3), book(5));
    for verdict in [score(&short, &long, "A:B"), score(&long, &short, "A:B")] {
        let diff = verdict.diff().unwrap();
        assert_eq!((diff.wrong_count(), diff.cell_count()), (2, 10));
    }
}

#[test]
fn a_missing_sheet_fails_even_if_gold_is_empty_there() {
    let verdict = score(&Book::named(&["out"]).save(), &Book::named(&["Out"]).save(), "Out!A1");
    assert!(!verdict.passed());
    assert!(matches!(verdict.finding(), Finding::SheetMissing(name) if name == "Out"));
}
