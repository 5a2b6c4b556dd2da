//! Where calamine's reader departs from openpyxl, which is why cells are not read with it.
//!
//! `openpyxl.rs` checks that our side of each difference is the right one.

use std::path::Path;

use calamine::{Data, Reader, Xlsx, XlsxError};
use env_spreadsheet::CellValue;

use crate::books::{Book, read, with_mismatched_times};

fn first_cell(path: &Path) -> Result<Data, XlsxError> {
    let range = calamine::open_workbook::<Xlsx<_>, _>(path)?.worksheet_range("Sheet1")?;
    Ok(range.get_value((0, 0)).cloned().unwrap_or_default())
}

#[test]
fn it_refuses_mismatched_timestamps() {
    let book = Book::of("<row><c><v>1</v></c></row>", "");
    assert_eq!(first_cell(&book.save()).unwrap(), Data::Float(1.0));
    let file = with_mismatched_times(&book);
    assert!(first_cell(&file).is_err());
    assert_eq!(read(&file, "A1")["A1"], CellValue::Number(1.0));
}

#[test]
fn it_changes_text() {
    for text in [" a ", "a_x000D_"] {
        let mut book = Book::of(r#"<row><c t="s"><v>0</v></c></row>"#, "");
        book.strings.push(format!("<t>{text}</t>"));
        let file = book.save();
        assert_ne!(first_cell(&file).unwrap(), Data::String(text.into()));
        assert_eq!(read(&file, "A1")["A1"], CellValue::Text(text.into()));
    }
}

#[test]
fn it_judges_date_formats_otherwise() {
    let mut book = Book::of(r#"<row><c s="1"><v>2</v></c></row>"#, "");
    book.formats.push("[H]");
    let file = book.save();
    assert!(matches!(first_cell(&file).unwrap(), Data::DateTime(_)));
    assert_eq!(read(&file, "A1")["A1"], CellValue::Number(2.0));
}
