//! Tables of questions, ids and predictions that are workbooks.

use std::io::{Cursor, Read, Write};

use rollout_core::input::{read_ids, read_records};
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};
use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::support::{Ran, TestDir};

#[derive(Clone, Copy)]
enum Cell {
    Text(&'static str),
    /// With its format.
    Number(f64, &'static str),
    /// With its stored value.
    Formula(&'static str, &'static str),
}
use Cell::{Number, Text};

/// 13 January 2024.
const DAY: f64 = 45304.0;
const HEADER: [Cell; 3] = [Text("UID"), Text("Answer"), Text("Notes")];

/// Writes the rows from C4 on, under a title.
fn fill(sheet: &mut Worksheet, rows: &[&[Cell]]) {
    sheet.write(0, 2, "My questions").unwrap();
    for (row, cells) in (3..).zip(rows) {
        for (column, cell) in (2..).zip(*cells) {
            match *cell {
                Text(text) => sheet.write(row, column, text),
                Number(value, code) => {
                    sheet.write_with_format(row, column, value, &Format::new().set_num_format(code))
                }
                Cell::Formula(text, value) => {
                    sheet.write(row, column, Formula::new(text).set_result(value))
                }
            }
            .unwrap();
        }
    }
}

fn workbook(rows: &[&[Cell]]) -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Read me").unwrap().write(0, 0, "See the next sheet.").unwrap();
    fill(book.add_worksheet().set_name("Q").unwrap(), rows);
    fill(book.add_worksheet().set_hidden(true), &[&HEADER, &[Text("old"), Text("1")]]);
    book.save_to_buffer().unwrap()
}

/// Each id with its answer, or the error.
fn read(bytes: &[u8]) -> Result<Vec<String>, String> {
    let dir = TestDir::new();
    dir.write("table.csv", bytes);
    let rows = read_records(&dir.path("table.csv"), &["uid"], &[&["answer"]], |record| {
        Ok(format!("{}={}", record.id(), record.text(&["answer"]).unwrap_or_default()))
    });
    rows.map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(bytes: &[u8], parts: &[&str]) {
    let error = read(bytes).unwrap_err();
    assert!(parts.iter().all(|part| error.contains(part)), "no {parts:?} in: {error}");
}

fn archive<'a>(parts: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn edited(bytes: &[u8], mut edit: impl FnMut(&str, String) -> String) -> Vec<u8> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let parts = Vec::from_iter((0..zip.len()).map(|at| {
        let (mut part, mut text) = (zip.by_index(at).unwrap(), String::new());
        part.read_to_string(&mut text).unwrap();
        let name = String::from_utf8(part.name_raw().to_vec()).unwrap();
        (edit(&name, text), name)
    }));
    archive(parts.iter().map(|(text, name)| (name.as_str(), text.as_bytes())))
}

fn ods(rows: &str, manifest: &str) -> Vec<u8> {
    let cell = |text| {
        format!(
            "<table:table-cell office:value-type='string'><text:p>{text}</text:p></table:table-cell>"
        )
    };
    let header = format!("<table:table-row>{}{}</table:table-row>", cell("uid"), cell("answer"));
    let content = format!("<d><table:table table:name='Q'>{header}{rows}</table:table></d>");
    archive([
        ("mimetype", &b"application/vnd.oasis.opendocument.spreadsheet"[..]),
        ("META-INF/manifest.xml", manifest.as_bytes()),
        ("content.xml", content.as_bytes()),
    ])
}

const TYPED: [&[Cell]; 9] = [
    &HEADER,
    &[Number(42930.0, "General"), Number(2602.5, "$#,##0.00"), Cell::Formula("=NA()", "#N/A")],
    &[Number(7.0, "000"), Number(0.07, "0.0%"), Number(DAY, "d-mmm"), Text("beside the table")],
    &[],
    &[Text(" 13-1 "), Number(0.1 + 0.2, "0.00\" %\"")],
    &[Text("date"), Number(DAY, "mm/dd/yyyy")],
    &[Text("formula"), Cell::Formula("=2*21", "42")],
    &[Text("share"), Number(0.125, "0%")],
    &[Text("text"), Text("Zürich,\n\"1.50\"")],
];
const TYPED_AS_TEXT: [&str; 7] = [
    "42930=2602.5",
    "007=7%",
    "13-1=0.3",
    "date=2024-01-13",
    "formula=42",
    "share=12.5%",
    "text=Zürich,\n\"1.50\"",
];

const UNTRUSTED: [([Cell; 2], &str); 6] = [
    ([Number(DAY, "d-mmm"), Text("1")], "the id `2024-01-13` is stored as a date"),
    ([Number(DAY, "yyyy-mm-dd"), Text("1")], "is stored as a date"),
    ([Number(12345678901234567890.0, "0"), Text("1")], "15 digits"),
    ([Text("q"), Number(DAY, "mmm-yy")], "`Answer` (2024-01-13) is stored as a date"),
    ([Text("q"), Number(0.25, "h:mm")], "or a time"),
    ([Text("q"), Cell::Formula("=1/0", "#DIV/0!")], "error value"),
];

#[test]
fn cells_are_read_as_their_author_meant_them() {
    assert_eq!(read(&workbook(&TYPED)).unwrap(), TYPED_AS_TEXT);
}

#[test]
fn a_cell_that_cannot_be_trusted_is_refused_with_its_place() {
    for (row, cause) in UNTRUSTED {
        assert_refused(&workbook(&[&HEADER, &row]), &["table.csv: sheet `Q`, row 5", cause]);
    }
    let dummy = workbook(&[&HEADER, &[Text("q"), Cell::Formula("=1-1", "0")]]);
    assert_refused(&dummy, &["row 5", "no stored value"]);
    let calculated = edited(&dummy, |_, text| text.replace("fullCalcOnLoad=\"1\"", ""));
    assert_eq!(read(&calculated).unwrap(), ["q=0"]);
    let bare = edited(&calculated, |_, text| text.replace("</f><v>0</v>", "</f><v/>"));
    assert_refused(&bare, &["row 5", "no stored value"]);
}

#[test]
fn the_sheet_is_never_guessed() {
    let unhidden = edited(&workbook(&TYPED), |_, text| text.replace("state=\"hidden\"", ""));
    assert_refused(&unhidden, &["`Q`, `Sheet3`", "hide or delete"]);
    let misnamed = workbook(&[&[Text("uid"), Text("gold")], &[Text("q"), Text("1")]]);
    assert_refused(&misnamed, &["sheet `Q`, row 4: no column `answer`", "`Read me`, `Q`"]);
    assert_refused(&workbook(&[&HEADER]), &["holds no records"]);
}

#[test]
fn a_lone_column_is_a_list_of_ids() {
    let dir = TestDir::new();
    let ids = |last: Cell| {
        let mut book = Workbook::new();
        let sheet = book.add_worksheet();
        fill(sheet, &[&[Text("13-1")], &[], &[Number(7.0, "General")], &[last]]);
        sheet.write(0, 2, "# chosen by hand").unwrap();
        dir.write("ids.xlsx", book.save_to_buffer().unwrap());
        read_ids(&dir.path("ids.xlsx")).map_err(|error| error.to_string())
    };
    assert_eq!(ids(Text("a")).unwrap(), ["13-1", "7", "a"].map(Into::into));
    assert!(ids(Number(DAY, "d-mmm")).unwrap_err().contains("row 7: the id `2024-01-13`"));
    assert!(ids(Cell::Formula("=NA()", "#N/A")).unwrap_err().contains("row 7: the id `#N/A`"));
}

#[test]
fn a_small_file_cannot_ask_for_much_memory() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    fill(sheet, &[&HEADER, &[Text("q"), Text("1")]]);
    sheet.write(1_048_575, 16_383, "far").unwrap();
    assert_refused(&book.save_to_buffer().unwrap(), &["row 1048576", "`uid` is missing"]);

    let rows = [&HEADER[..]].into_iter().chain([&[Text("LONG"); 100][..]; 3]);
    let long = "x".repeat(1 << 20);
    let shared = edited(&workbook(&Vec::from_iter(rows)), |_, text| text.replace("LONG", &long));
    assert_refused(&shared, &["limit of 128 MiB of text"]);

    let row = |rows: u32, columns: u32, text: &str| {
        let cell = format!("table:number-columns-repeated='{columns}' office:value-type='string'");
        let cell = format!("<table:table-cell {cell}><text:p>{text}</text:p></table:table-cell>");
        ods(
            &format!(
                "<table:table-row table:number-rows-repeated='{rows}'>{cell}</table:table-row>"
            ),
            "",
        )
    };
    assert_eq!(read(&row(1, 2, "a")).unwrap(), ["a=a"]);
    assert_refused(&row(6000, 16_000, "a"), &["limit of 5 million cells"]);
    assert_refused(&row(1000, 1000, "<text:s text:c='30000'/>a"), &["128 MiB of text"]);

    let mut stated = archive([("xl/sharedStrings.xml", &b"x"[..])]);
    let entry = stated.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    stated[entry + 24..entry + 28].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    assert_refused(&stated, &["limit of 128 MiB unpacked"]);
    stated.resize(33 << 20, 0);
    assert_refused(&stated, &["limit of 32 MiB"]);
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert_refused(&ods("", "<manifest:encryption-data/>"), &["is encrypted"]);
    assert_refused(&archive([("xl/workbook.bin", &b""[..])]), &[".xlsb"]);
    assert_refused(&archive([("a.csv", &b""[..])]), &["is no .xlsx, .xls or .ods workbook"]);
    assert_refused(&workbook(&TYPED)[..900], &["is damaged"]);
    assert_refused(b"\xD0\xCF\x11\xE0 and no more", &["is damaged"]);
}

#[test]
fn damage_to_any_part_gives_records_or_an_error() {
    let (sound, mut rng) = (workbook(&TYPED), fastrand::Rng::with_seed(17));
    let results = Vec::from_iter((0..100).map(|_| {
        read(&edited(&sound, |_, text| {
            let mut chars: Vec<_> = text.chars().collect();
            let at = rng.usize(..chars.len() * 3);
            if let Some(old) = chars.get_mut(at) {
                *old = *rng.choice(&['9', '<', '"', '-', 'Z', 'é']).unwrap();
            }
            String::from_iter(chars)
        }))
    }));
    assert!(results.iter().any(Result::is_ok) && results.iter().any(Result::is_err));
    assert!(results.iter().filter_map(|it| it.as_ref().err()).all(|it| it.contains("table.csv")));
}

#[test]
fn the_command_takes_workbooks_for_questions_ids_and_predictions() {
    let dir = TestDir::new();
    let ids = [1.0, 2.0, 3.0].map(|id| Number(id, "General"));
    let [a, b, c] = ids.map(|id| [id, Text("What share?"), Number(0.125, "0.0%")]);
    dir.write("q.xlsx", workbook(&[&["uid", "question", "answer"].map(Text), &a, &b, &c]));
    dir.write("ids.xlsx", workbook(&[&[Text("Task ID")], &ids[..1], &ids[2..]]));
    let header = ["id", "predicted_answer"].map(Text);
    dir.write("p.xlsx", workbook(&[&header, &[ids[0], Text("12.5")], &[ids[2], Text("3")]]));
    dir.rollout("score officeqa --data q.xlsx --ids ids.xlsx --predictions p.xlsx --out run")
        .exits(0);
    assert_eq!(dir.column("run", "id"), json!(["1", "3"]));
    assert_eq!(dir.column("run", "hard"), json!([1, 0]));
}

#[test]
fn a_table_of_own_workbooks_may_be_one_itself() {
    let dir = TestDir::new();
    dir.workbook("in.xlsx", &[1.0]);
    dir.workbook("gold.xlsx", &[1.0, 2.0]);
    let split = |instruction| {
        let row = ["a", instruction, "in.xlsx", "gold.xlsx"].map(Text);
        dir.write("own.xlsx", workbook(&[&["id", "instruction", "input", "gold"].map(Text), &row]));
        dir.rollout("split spreadsheet2 --data own.xlsx --ratio 0:1 --out lists")
    };
    split(" ").exits(1).says("row 5 (id `a`): `instruction` is empty");
    split("Double it.").exits(0);
    assert_eq!(dir.read("lists/test.txt"), "a\n");
}

#[test]
#[ignore = "needs LibreOffice"]
fn xls_and_ods_are_read_as_xlsx_is() {
    let dir = TestDir::new();
    let mut books = vec![workbook(&TYPED)];
    books.extend(UNTRUSTED.map(|(row, _)| workbook(&[&HEADER, &row])));
    // Strings that run on through several records of an .xls file, the last named by many cells.
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["é".repeat(9000), "€".repeat(9000), "short".to_owned()]).unwrap();
    sheet.write_column(1, 0, vec!["x".repeat(32_000).as_str(); 4400]).unwrap();
    books.push(book.save_to_buffer().unwrap());
    let names = Vec::from_iter((0..books.len()).map(|n| format!("{n}.xlsx")));
    names.iter().zip(&books).for_each(|(name, book)| dir.write(name, book));

    for (format, count) in [("xls", books.len()), ("ods", books.len() - 1)] {
        let profile = format!("-env:UserInstallation=file://{}", dir.path("profile").display());
        let mut soffice = dir.program("soffice");
        Ran::of(soffice.args([&profile, "--convert-to", format]).args(&names[..count])).exits(0);
        let converted = |n: usize| std::fs::read(dir.path(format!("{n}.{format}"))).unwrap();
        assert_eq!(read(&converted(0)).unwrap(), TYPED_AS_TEXT, "{format}");
        for (n, (_, cause)) in (1..).zip(UNTRUSTED) {
            assert_refused(&converted(n), &["sheet `Q`, row 5", cause]);
        }
    }
    let mut xls = std::fs::read(dir.path(format!("{}.xls", books.len() - 1))).unwrap();
    assert_refused(&xls, &["128 MiB of text"]);
    // The record after the first, which names the code page of the interface, becomes FilePass.
    let first = xls.windows(6).position(|bytes| bytes == b"\x09\x08\x10\0\0\x06").unwrap();
    xls[first + 20..first + 22].copy_from_slice(&[0x2F, 0]);
    assert_refused(&xls, &["is encrypted"]);
}
