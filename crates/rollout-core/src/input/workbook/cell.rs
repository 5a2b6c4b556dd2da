//! A cell's value as text.

use calamine::{Data, ExcelDateTime};

use crate::input::sheet::Flaw;

const ERROR: Flaw = Flaw { problem: "is a spreadsheet's error value", only_as_id: false };
const UNCALCULATED: Flaw = Flaw {
    problem: "is a formula with no stored value; save the file from a spreadsheet program, or \
              store the cell as text",
    only_as_id: false,
};
const CONVERTED: Flaw = Flaw {
    problem: "is stored as a date or a time, which a spreadsheet makes of typed text such as 13-1 \
              or 2:5; format the column as text, and type the value again",
    only_as_id: false,
};
const DATE: Flaw = Flaw { only_as_id: true, ..CONVERTED };
const LONG_NUMBER: Flaw = Flaw {
    problem: "is stored as a number, of which a spreadsheet keeps 15 digits; format the column as \
              text, and type the value again",
    only_as_id: true,
};

/// The number formats that change what a value means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Percent,
    /// Zeros in front make up this many digits, as in `007`.
    Padded(usize),
    /// It hides the day or the year of a date, which were then most likely never typed.
    PartOfDate,
}

impl Format {
    /// Reads a format code of Excel's.
    pub(super) fn of_code(code: &str) -> Option<Self> {
        let (mut symbols, mut chars) = (String::new(), code.chars().take(255));
        while let Some(c) = chars.next() {
            match c {
                ';' => break,
                '"' => _ = chars.find(|&c| c == '"'),
                '[' => _ = chars.find(|&c| c == ']'),
                '\\' | '_' | '*' => _ = chars.next(),
                _ => symbols.push(c.to_ascii_lowercase()),
            }
        }
        let has = |symbol| symbols.contains(symbol);
        if has('%') {
            Some(Self::Percent)
        } else if code.len() > 1 && code == symbols && code.bytes().all(|byte| byte == b'0') {
            Some(Self::Padded(code.len()))
        } else {
            (has('m') && !(has('d') && has('y'))).then_some(Self::PartOfDate)
        }
    }

    /// The same for a built-in format, which a file names only by its number.
    pub(super) fn of_id(id: u32) -> Option<Self> {
        match id {
            9 | 10 => Some(Self::Percent),
            16..=21 | 45..=47 => Some(Self::PartOfDate),
            _ => None,
        }
    }
}

pub(super) struct Cell {
    pub(super) text: String,
    pub(super) flaw: Option<Flaw>,
}

impl Cell {
    pub(super) fn uncalculated() -> Self {
        Self { text: "=…".to_owned(), flaw: Some(UNCALCULATED) }
    }

    pub(super) fn new(value: Data, format: Option<Format>) -> Self {
        let date_flaw = if format == Some(Format::PartOfDate) { CONVERTED } else { DATE };
        let (text, flaw) = match value {
            Data::Empty => (String::new(), None),
            Data::String(text) => (text.replace("\r\n", "\n").replace('\r', "\n"), None),
            Data::Bool(value) => (if value { "TRUE" } else { "FALSE" }.to_owned(), None),
            Data::Int(value) => number(value as f64, format),
            Data::Float(value) => number(value, format),
            Data::DateTime(value) => date(value).map_or_else(
                || (value.as_f64().to_string(), Some(CONVERTED)),
                |text| (text, Some(date_flaw)),
            ),
            Data::DateTimeIso(text) => {
                (text.trim_end_matches("T00:00:00").replace('T', " "), Some(date_flaw))
            }
            Data::DurationIso(text) => (text, Some(CONVERTED)),
            Data::Error(error) => {
                (format!("#{}", error.to_string().trim_matches('#')), Some(ERROR))
            }
        };
        Self { text, flaw }
    }
}

fn number(value: f64, format: Option<Format>) -> (String, Option<Flaw>) {
    // Digits past the 15th are the noise of binary fractions, as in 0.1 + 0.2.
    let clean = |value: f64| match value.fract() {
        0.0 => value,
        _ => format!("{value:.14e}").parse().unwrap_or(value),
    };
    let text = match format {
        Some(Format::Percent) => format!("{}%", clean(value * 100.0)),
        Some(Format::Padded(width)) => format!("{:0width$}", clean(value)),
        _ => clean(value).to_string(),
    };
    (text, (value.abs() >= 1e15).then_some(LONG_NUMBER))
}

/// `None` for a time of day, a duration, and a number that is no date.
fn date(value: ExcelDateTime) -> Option<String> {
    const YEAR_10000: f64 = 2_958_466.0;
    if value.is_duration() || !(1.0..YEAR_10000).contains(&value.as_f64()) {
        return None;
    }
    let (year, month, day, hour, minute, second, _) = value.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    Some(match (hour, minute, second) {
        (0, 0, 0) => date,
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}"),
    })
}
