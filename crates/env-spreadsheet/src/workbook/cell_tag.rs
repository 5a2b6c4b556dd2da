//! The attributes of rows and cells, and the numbers that cells store, as openpyxl reads them.

use xlsx_reader::{CellAddress, Result, WorkbookError, Xml, parse_column, parse_digits};

use super::text::{python_float, python_int, quoted};

/// How a cell stores its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    Number,
    Shared,
    Inline,
    Bool,
    Iso,
    Error,
    Text,
}

pub(super) struct CellTag {
    pub(super) at: CellAddress,
    pub(super) storage: Storage,
    pub(super) style: i64,
    /// Cell metadata, which marks an array formula that sizes its own result.
    pub(super) dynamic: bool,
}

impl CellTag {
    /// Reads the cell just opened, which lies at `at` unless it says otherwise.
    #[inline]
    pub(super) fn read(xml: &Xml<'_>, at: CellAddress) -> Result<Self> {
        let mut tag = Self { at, storage: Storage::Number, style: 0, dynamic: false };
        for (name, raw) in xml.raw_attributes() {
            match (name, raw) {
                (b"r", b"") => {}
                (b"r", _) => {
                    tag.at = CellAddress::parse(raw).map_or_else(|| odd_address(xml, raw), Ok)?
                }
                (b"s", _) => {
                    tag.style = match parse_digits(raw) {
                        Some(style) => style.into(),
                        None => integer(xml, &xml.decode(raw)?, "style")?,
                    }
                }
                (b"t", _) => {
                    tag.storage = match storage(raw) {
                        Storage::Text => storage(xml.decode(raw)?.as_bytes()),
                        known => known,
                    }
                }
                (b"cm", _) => tag.dynamic = true,
                _ => {}
            }
        }
        Ok(tag)
    }
}

#[inline]
fn storage(name: &[u8]) -> Storage {
    match name {
        b"n" => Storage::Number,
        b"s" => Storage::Shared,
        b"inlineStr" => Storage::Inline,
        b"b" => Storage::Bool,
        b"d" => Storage::Iso,
        b"e" => Storage::Error,
        _ => Storage::Text,
    }
}

/// An address whose row is any integer to Python, such as 0. No range holds a row off the sheet.
#[cold]
fn odd_address(xml: &Xml<'_>, raw: &[u8]) -> Result<CellAddress> {
    let text = xml.decode(raw)?;
    let address = || {
        let (letters, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let row = u32::try_from(python_int(digits)?).unwrap_or(u32::MAX);
        Some(CellAddress::new(row, parse_column(letters.as_bytes())?))
    };
    address().ok_or_else(|| invalid(xml, &text, "cell address"))
}

/// The number of the row just opened, if it gives one.
#[inline]
pub(super) fn row_number(xml: &Xml<'_>) -> Result<Option<u32>> {
    let Some((_, raw)) = xml.raw_attributes().find(|(name, _)| *name == b"r") else {
        return Ok(None);
    };
    let loosely = || {
        let text = xml.decode(raw)?;
        let number = python_float(&text).filter(|number| number.fract() == 0.0);
        number.map(|number| number as u32).ok_or_else(|| invalid(xml, &text, "row number"))
    };
    parse_digits(raw).map_or_else(loosely, Ok).map(Some)
}

#[inline]
pub(super) fn integer(xml: &Xml<'_>, text: &str, what: &str) -> Result<i64> {
    python_int(text).ok_or_else(|| invalid(xml, text, what))
}

#[inline]
pub(super) fn number(xml: &Xml<'_>, text: &str) -> Result<f64> {
    if let Some(whole) = parse_digits(text.as_bytes()) {
        return Ok(whole.into());
    }
    // openpyxl refuses a stored `nan` or `inf`, but reads `1e999`.
    let number =
        python_float(text).filter(|number| number.is_finite() || !text.contains(['n', 'N']));
    number.ok_or_else(|| invalid(xml, text, "number"))
}

/// Whether a text is plainly a [`number`], which is quicker to tell than its value.
#[inline]
pub(super) fn is_decimal(text: &str) -> bool {
    let mut runs = text.strip_prefix('-').unwrap_or(text).as_bytes().splitn(2, |&b| b == b'.');
    runs.all(|run| !run.is_empty() && run.iter().all(u8::is_ascii_digit))
}

#[cold]
pub(super) fn invalid(xml: &Xml<'_>, text: &str, what: &str) -> WorkbookError {
    xml.damaged(format!("{} is not a valid {what}", quoted(text, 40)))
}
