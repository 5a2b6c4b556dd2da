//! The cell report, and feedback for the agent.

use rust_xlsxwriter::Formula;

use crate::books::{Book, score, written};

#[test]
fn the_report_gives_each_cell_and_why_it_is_wrong() {
    let gold = written(|sheet| {
        sheet.write_row(0, 0, [1, 2, 3, 4, 5]).unwrap();
    });
    let prediction = written(|sheet| {
        sheet
            .write_row(0, 0, ["1", "7", "a\nb"])
            .unwrap()
            .write(0, 3, Formula::new("=2+2"))
            .unwrap();
    });
    let verdict = score(&prediction, &gold, "A1:E2");
    let report = r#"FAIL: 4 of 10 cells wrong, first 'Sheet1'!B1: got "7", expected 2: wrong (value)
Areas: 'Sheet1'!A1:E2
Cells that are rightly empty, not listed: 5
'Sheet1'!A1: got "1", expected 1: right
'Sheet1'!B1: got "7", expected 2: wrong (value)
'Sheet1'!C1: got "a\nb", expected 3: wrong (type)
'Sheet1'!D1: got =2+2, expected 4: wrong (formula with no value)
'Sheet1'!E1: got (empty), expected 5: wrong (type)"#;
    assert_eq!(verdict.report(), report);
    let feedback = r#"Wrong cells in the answer position: 4.
'Sheet1'!B1 holds "7"
'Sheet1'!C1 holds "a\nb"
'Sheet1'!D1 holds the formula =2+2, which has no calculated value
'Sheet1'!E1 is empty"#;
    assert_eq!(verdict.feedback().unwrap(), feedback);
    assert_eq!(score(&gold, &gold, "A1:E2").feedback(), None);
}

#[test]
fn a_long_report_keeps_its_head_and_tail() {
    for (rows, value) in [(5000, "é".to_owned()), (200, "\u{a0}".repeat(3000))] {
        let gold = written(|sheet| {
            sheet.write_column(0, 0, vec![value.as_str(); rows]).unwrap();
        });
        let verdict = score(&Book::of("", "").save(), &gold, "A:A");
        let report = verdict.report();
        assert!((10_500..=12_000).contains(&report.chars().count()));
        let lines: Vec<_> = report.lines().filter(|line| line.starts_with("'Sheet1'!")).collect();
        assert!(
            lines[0].contains("!A1:") && lines[lines.len() - 1].contains(&format!("!A{rows}:"))
        );
        let left_out = rows - lines.len();
        assert!(report.contains(&format!("[{left_out} cells left out, {left_out} of them wrong]")));
        let feedback = verdict.feedback().unwrap();
        assert!(feedback.chars().count() <= 3000 && feedback.ends_with("more]"));
    }
}

#[test]
fn feedback_is_the_same_whatever_gold_holds() {
    let prediction = Book::of("<row><c><v>1</v></c></row>", "").save();
    let number = Book::of("<row><c><v>2</v></c><c><v>3</v></c></row>", "");
    let text = Book::of(r#"<row><c/><c t="str"><v>secret</v></c></row><row r="90"><c/></row>"#, "");
    let feedback =
        |gold: &Book, position| score(&prediction, &gold.save(), position).feedback().unwrap();
    assert_eq!(feedback(&number, "A:B"), feedback(&text, "A:B"));
    assert!(!feedback(&Book::named(&["Secret"]), "A1").contains("Secret"));
    assert!(feedback(&Book::named(&["Asked"]), "Asked!A1").contains("Asked"));
}
