//! What an agent is shown of a workbook.

use env_spreadsheet::{WorkbookError, preview};
use rust_xlsxwriter::{Chart, ChartType, Workbook};

use crate::books::{Book, save, score, written};

#[test]
fn a_preview_shows_the_corner_of_each_sheet() {
    let rows = format!(
        r#"<row r="1"><c t="str"><v>{}</v></c><c><f t="shared" si="0" ref="B1:B2">A1*2</f><v>4</v></c></row>
        <row r="2"><c s="1"><v>45000.25</v></c><c><f t="shared" si="0"/><v>6</v></c><c r="U2"><v>9</v></c></row>
        <row r="6"><c><v>9</v></c></row>"#,
        "é".repeat(41)
    );
    let mut book = Book { formats: vec!["14"], ..Book::of(&rows, "") };
    book.sheets.extend(Book::named(&["Bob's"]).sheets);
    let preview = preview(book.save()).unwrap();
    let expected = format!(
        "Sheet 'Sheet1' (A1:U6; rows: 6, columns: 21)\nA1: \"{}…\" | B1: =A1*2\n\
         A2: 2023-03-15 06:00:00 | B2: =A2*2\n\nSheet 'Bob''s' (empty)",
        "é".repeat(40)
    );
    assert_eq!(preview.to_string(), expected);
    assert_eq!(preview.as_output(), expected);
    assert_eq!(preview.sheet_names(), ["Sheet1", "Bob's"]);
}

#[test]
fn a_look_at_an_output_names_formulas_with_no_value_anywhere() {
    let file = written(|sheet| {
        for row in 100..130 {
            sheet.write_formula(row, 0, "=B1+1").unwrap();
        }
    });
    let text = preview(file).unwrap().as_output();
    assert!(
        text.starts_with(
            "Formulas with no calculated value: 30, such as\n  'Sheet1'!A101: =B1+1\n"
        )
    );
    assert_eq!(text.matches("=B1+1").count(), 10);
    assert!(text.ends_with("[nothing in A1:T5]"));
    assert_eq!(preview(save(b"a,b")).unwrap_err(), WorkbookError::PlainText);
}

#[test]
fn a_chart_sheet_has_no_cells() {
    let mut workbook = Workbook::new();
    let mut chart = Chart::new(ChartType::Line);
    chart.add_series().set_values("Data!$A$1:$A$2");
    workbook.add_chartsheet().insert_chart(0, 0, &chart).unwrap();
    workbook.add_worksheet().set_name("Data").unwrap().write(0, 0, 1).unwrap();
    let file = save(&workbook.save_to_buffer().unwrap());
    assert!(
        preview(&file).unwrap().to_string().starts_with("Sheet 'Chart1' (a chart)\n\nSheet 'Data'")
    );
    assert_eq!(score(&file, &file, "A1").areas()[0].sheet(), "Data");
}
