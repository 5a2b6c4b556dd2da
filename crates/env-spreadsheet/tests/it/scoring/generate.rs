//! Seeded workbooks full of awkward values.

use fastrand::Rng;
use rust_xlsxwriter::{Format, Formula};
use tempfile::TempPath;

use crate::books::{self, Book, SHEET, escape};

pub(super) const ROWS: u32 = 30;
pub(super) const COLUMNS: u8 = 8;

#[rustfmt::skip]
pub(super) const TEXTS: &[&str] = &[
    "", " ", "a", "A", " a", "a ", "a\nb", "a\r\nb", "\ta", "a&b<c>\"'", "</row>", "ref", "é😀", "5", " 5 ",
    "\u{a0}5\u{3000}", "5.", ".5", "+5", "-0", "1e3", "1E-3", "1e", "1e999", "1_000", "1__0", "_1", "1_", "1_.5",
    "1e1_0", "1,000", "0x10", "inf", "-Infinity", "infinit", "nan", "NaN", "１２", "１２.５", "１２．５", "٣", "²", "−5",
    "2.675", "2.67", "0.125", "0.12", "TRUE", "1", "12:00", "12:00:00", "06:00", "00:00", "#N/A", "#VALUE!",
    "_x000D_", "a_x005F_x000D_", "x005F_", "45000", "50%",
];

#[rustfmt::skip]
pub(super) const FORMATS: &[&str] = &[
    "0.00", "yyyy-mm-dd", "h:mm", "[h]:mm", "[H]:MM", "[H]", "[mm]:ss.000", "[ss]", "[Red]0.0", "[$-409]d-mmm",
    "0 \"days\"", "0\\d", "0_m", "0;yyyy", "\"a;b\"d", "\"open d", "[x d", "0.00E+00", "@", "General", "\\\"d\"",
    "0 h", "\"[h]\"d", "_\"x\"d", "[hhh]",
];

const BUILT_IN: &[&str] = &["1", "14", "18", "22", "27", "31", "45", "46", "47", "49", "57"];

#[rustfmt::skip]
const NUMBERS: &[f64] = &[
    0.0, 1.0, 5.0, 12.0, 1000.0, 2.675, 2.67, 0.125, 0.375, 0.12, 1.005, -0.004, 0.5, 0.25, 0.500_01, 0.999_999_999,
    0.999_99, 59.0, 59.5, 60.0, 61.0, -1.0, -0.25, 45_000.0, 45_000.5, 45_001.5, 45_000.500_005, 46_462.0,
    2_958_465.0, 2_958_465.999_999_999, 2_958_466.0, -693_593.0, -693_594.0, 1e9, 1e21, 1e-9,
];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

pub(super) fn number(rng: &mut Rng) -> f64 {
    match rng.u8(..6) {
        0 => rng.f64(),
        1 => rng.f64() * 100_000.0 - 20_000.0,
        2 => f64::from(rng.i32(-100..100)) / 200.0,
        _ => pick(rng, NUMBERS),
    }
}

pub(super) fn address(row: u32, column: u8) -> String {
    format!("{}{row}", char::from(b'A' + column - 1))
}

pub(super) fn range(rng: &mut Rng) -> String {
    let (row, column) = (rng.u32(1..=ROWS), rng.u8(1..=COLUMNS));
    format!("{}:{}", address(row, column), address(rng.u32(row..=ROWS), rng.u8(column..=COLUMNS)))
}

pub(super) fn with_rust_xlsxwriter(rng: &mut Rng) -> TempPath {
    books::written(|sheet| {
        sheet.merge_range(2, 1, 4, 2, "merged", &Format::new()).unwrap();
        for (row, column) in
            (0..ROWS).flat_map(|row| (0..COLUMNS.into()).map(move |column| (row, column)))
        {
            let format = Format::new().set_num_format(pick(rng, FORMATS));
            let written = match rng.u8(..8) {
                0 | 1 => sheet.write(row, column, pick(rng, TEXTS)),
                2 => sheet.write(row, column, rng.bool()),
                3 => sheet.write(
                    row,
                    column,
                    Formula::new("=1").set_result(pick(rng, &["", "7", "x", "#DIV/0!", "TRUE"])),
                ),
                4 => sheet.write_blank(row, column, &format),
                _ => sheet.write_with_format(row, column, number(rng), &format),
            };
            written.unwrap();
        }
    })
}

fn text_content(rng: &mut Rng) -> String {
    let text = pick(rng, TEXTS);
    match rng.u8(..8) {
        0 => format!("<![CDATA[{text}]]>"),
        1 => text.chars().map(|character| format!("&#x{:x};", u32::from(character))).collect(),
        2 => format!("{}<!-- </row></si> -->{}", escape(text), escape(pick(rng, TEXTS))),
        _ => escape(text),
    }
}

fn rich_text(rng: &mut Rng) -> String {
    let (first, second) = (text_content(rng), text_content(rng));
    match rng.u8(..5) {
        0 => format!("<r><rPr><b/></rPr><t>{first}</t></r>\n<r><t>{second}</t></r>"),
        1 => format!(r#"<t>{first}</t><rPh sb="0" eb="1"><t>{second}</t></rPh>"#),
        2 => format!(r#"<t xml:space="preserve">{first}</t>"#),
        _ => format!("<t>{first}</t>"),
    }
}

fn cell(rng: &mut Rng, book: &Book, place: &str) -> String {
    #[rustfmt::skip]
    const ISO: &[&str] = &["2023-03-15", "2023-03-15T12:00:01Z", "1900-02-28T06:00:00.123", "12:00", "06:00:30.5", "PT36H1.5S"];
    let style = rng.usize(..=book.formats.len());
    let (kind, content) = match rng.u8(..14) {
        0 | 1 => ("s", format!("<v>{}</v>", rng.usize(..book.strings.len()))),
        2 => ("inlineStr", format!("<is>{}</is>", rich_text(rng))),
        3 => ("str", format!("<f>A1&amp;\"x\"</f><v>{}</v>", text_content(rng))),
        4 => ("b", format!("<v>{}</v>", rng.u8(..2))),
        5 => ("e", format!("<v>{}</v>", pick(rng, &["#N/A", "#SPILL!", "#CALC!", "#VALUE!"]))),
        6 => ("d", format!("<v>{}</v>", pick(rng, ISO))),
        7 => (
            "n",
            pick(rng, &["", "<v/>", "<f>1</f><v></v>", "<v> 7 </v>", "<v>1E3</v>"]).to_owned(),
        ),
        8 => return format!("<c {place}/>"),
        _ => return format!("<c {place} s = '{style}'><v>{:?}</v></c >", number(rng)),
    };
    format!(r#"<c t="{kind}" {place} s="{style}">{content}</c>"#)
}

/// A workbook in one of the many spellings that XML allows, with rows in any order.
pub(super) fn from_xml(rng: &mut Rng) -> TempPath {
    let mut book = Book {
        formats: [FORMATS, BUILT_IN].concat(),
        date1904: rng.u8(..3) == 0,
        ..Book::default()
    };
    book.strings = (0..40).map(|_| rich_text(rng)).collect();
    let addressed = rng.u8(..4) > 0;
    let place = |text: String| if addressed { format!("r=\"{text}\"") } else { String::new() };
    let mut numbers: Vec<u32> = (1..=ROWS).collect();
    if addressed && rng.u8(..3) == 0 {
        numbers.extend([3, 9, 20]);
        rng.shuffle(&mut numbers);
    }
    // Padding moves the cells across the boundaries of the reader's buffer.
    let padding = " ".repeat(pick(rng, &[0, 0, 2, 9973]));
    let plain = rng.bool();
    let mut rows = String::new();
    for row in numbers {
        rows += &format!("<row {}>", place(row.to_string()));
        for column in 1..=COLUMNS {
            let mut cells =
                std::iter::repeat_with(|| cell(rng, &book, &place(address(row, column))));
            rows += &cells.find(|cell| !(plain && cell.contains("<!"))).unwrap();
        }
        rows += &format!("{padding}</row{}>", pick(rng, &["", "", "\n"]));
    }
    let after = format!(
        "<mergeCells><mergeCell ref=\"B3:C5\"/><mergeCell ref=\"E{0}:H{0}\"/></mergeCells><hyperlinks>\
         <hyperlink ref=\"C4\" location=\"Sheet1!A1\"/><hyperlink ref=\"{1}\" r:id=\"web\"/></hyperlinks>",
        rng.u32(1..=ROWS),
        range(rng),
    );
    book.sheets = Book::of(&rows, &after).sheets;
    let mut parts = book.parts();
    let xml = String::from_utf8(parts[SHEET].clone()).unwrap();
    let bytes = match rng.u8(..6) {
        0 => format!("\u{feff}<?xml version='1.0' encoding='UTF-16'?>{xml}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        1 => format!("\u{feff}<?xml version=\"1.0\"?>\r\n{xml}").into_bytes(),
        2 if plain => xml
            .replace('<', "<x:")
            .replace("<x:/", "</x:")
            .replace("xmlns=", "xmlns:x=")
            .into_bytes(),
        _ => xml.into_bytes(),
    };
    parts.insert(SHEET.to_owned(), bytes);
    books::save(&books::zip(&parts))
}
