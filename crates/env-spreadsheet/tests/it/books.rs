//! Workbooks built from XML, for what no writer library would produce.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::Path;

use env_spreadsheet::{CellValue, Protocol, Verdict, score_workbook};
use tempfile::TempPath;
use zip::write::SimpleFileOptions;

pub(crate) const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
pub(crate) const LINKS: &str =
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
pub(crate) const SHEET: &str = "xl/worksheets/sheet1.xml";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const TYPES: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";

#[derive(Clone, Default)]
pub(crate) struct Book {
    /// Each sheet's name and the content of its `worksheet` element.
    pub(crate) sheets: Vec<(String, String)>,
    /// The content of each `si` element.
    pub(crate) strings: Vec<String>,
    /// Style `n + 1` has the `n`th format: a built-in id, or a code.
    pub(crate) formats: Vec<&'static str>,
    pub(crate) date1904: bool,
}

impl Book {
    /// One sheet, `Sheet1`, with these rows and then these other elements.
    pub(crate) fn of(rows: &str, after: &str) -> Self {
        let sheet = ("Sheet1".to_owned(), format!("<sheetData>{rows}</sheetData>{after}"));
        Self { sheets: vec![sheet], ..Self::default() }
    }

    /// Empty sheets with these names.
    pub(crate) fn named(names: &[&str]) -> Self {
        let sheets = names.iter().map(|name| (name.to_string(), "<sheetData/>".to_owned()));
        Self { sheets: sheets.collect(), ..Self::default() }
    }

    pub(crate) fn parts(&self) -> BTreeMap<String, Vec<u8>> {
        let mut parts = BTreeMap::new();
        let mut add = |name: &str, xml: String| parts.insert(name.to_owned(), xml.into_bytes());
        let (mut sheets, mut links) = (String::new(), String::new());
        for (n, (name, content)) in (1..).zip(&self.sheets) {
            let xml =
                format!(r#"<worksheet xmlns="{MAIN}" xmlns:r="{LINKS}">{content}</worksheet>"#);
            add(&format!("xl/worksheets/sheet{n}.xml"), xml);
            sheets += &format!(r#"<sheet name="{}" sheetId="{n}" r:id="s{n}"/>"#, escape(name));
            links += &format!(
                r#"<Relationship Id="s{n}" Type="{LINKS}/worksheet" Target="worksheets/sheet{n}.xml"/>"#
            );
        }
        let relationships = |links: &str| {
            format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{links}</Relationships>"#)
        };
        add("xl/_rels/workbook.xml.rels", relationships(&links));
        let root = format!(
            r#"<Relationship Id="w" Type="{LINKS}/officeDocument" Target="xl/workbook.xml"/>"#
        );
        add("_rels/.rels", relationships(&root));
        let web = format!(
            r#"<Relationship Id="web" Type="{LINKS}/hyperlink" Target="https://example.com/?a&amp;b" TargetMode="External"/>"#
        );
        add("xl/worksheets/_rels/sheet1.xml.rels", relationships(&web));
        let head = format!(r#"<workbookPr date1904="{}"/>"#, self.date1904);
        add(
            "xl/workbook.xml",
            format!(
                r#"<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">{head}<sheets>{sheets}</sheets></workbook>"#
            ),
        );
        let strings: String = self.strings.iter().map(|item| format!("<si>{item}</si>")).collect();
        add("xl/sharedStrings.xml", format!(r#"<sst xmlns="{MAIN}">{strings}</sst>"#));
        add("xl/styles.xml", self.styles());
        let types =
            [("workbook", "sheet.main"), ("sharedStrings", "sharedStrings")].map(|(part, kind)| {
                format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{TYPES}.{kind}+xml"/>"#)
            });
        add(
            "[Content_Types].xml",
            format!(r#"<Types xmlns="{PACKAGE}/content-types">{}</Types>"#, types.concat()),
        );
        parts
    }

    fn styles(&self) -> String {
        let (mut codes, mut styles) = (String::new(), String::from("<xf/>"));
        for (custom, format) in (164..).zip(&self.formats) {
            let id = format.parse().unwrap_or(custom);
            if id == custom {
                codes += &format!(r#"<numFmt numFmtId="{id}" formatCode="{}"/>"#, escape(format));
            }
            styles += &format!(r#"<xf numFmtId="{id}"><alignment wrapText="1"/></xf>"#);
        }
        format!(
            "<styleSheet xmlns=\"{MAIN}\"><numFmts>{codes}</numFmts><fonts><font/></fonts>\
             <fills><fill><patternFill/></fill></fills><borders><border/></borders>\
             <cellStyleXfs><xf numFmtId=\"14\"/></cellStyleXfs><cellXfs>{styles}</cellXfs></styleSheet>"
        )
    }

    pub(crate) fn save(&self) -> TempPath {
        save(&zip(&self.parts()))
    }
}

pub(crate) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub(crate) fn zip(parts: &BTreeMap<String, Vec<u8>>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A workbook whose parts each carry another time than the archive's directory gives them.
pub(crate) fn with_mismatched_times(book: &Book) -> TempPath {
    let mut bytes = zip(&book.parts());
    for header in 0..bytes.len() {
        if bytes[header..].starts_with(b"PK\x03\x04") {
            bytes[header + 10] ^= 1;
        }
    }
    save(&bytes)
}

pub(crate) fn save(bytes: &[u8]) -> TempPath {
    let mut file = tempfile::Builder::new().suffix(".xlsx").tempfile().unwrap();
    file.write_all(bytes).unwrap();
    file.into_temp_path()
}

/// A workbook from rust_xlsxwriter, with one sheet.
pub(crate) fn written(fill: impl FnOnce(&mut rust_xlsxwriter::Worksheet)) -> TempPath {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    fill(workbook.add_worksheet());
    save(&workbook.save_to_buffer().unwrap())
}

pub(crate) fn score(prediction: &Path, gold: &Path, position: &str) -> Verdict {
    score_workbook(prediction, gold, &position.into(), Protocol::Corrected).unwrap()
}

/// The cells at a position that are not blank, by address.
pub(crate) fn read(path: &Path, position: &str) -> BTreeMap<String, CellValue> {
    let verdict = score(path, path, position);
    let cells = verdict.diff().unwrap().cells();
    cells.map(|cell| (cell.address.to_string(), cell.got.clone())).collect()
}

pub(crate) fn text(text: &str) -> CellValue {
    CellValue::Text(text.into())
}
