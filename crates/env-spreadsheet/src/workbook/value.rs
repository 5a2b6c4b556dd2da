use std::fmt;
use std::sync::Arc;

use rollout_core::GridEntry;

use super::dates;

/// A cell's cached value, as openpyxl 3.1 reads it with `data_only=True`.
///
/// `==` asks whether two values are identical. [`CellValue::matches`] is the benchmark's rule.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum CellValue {
    /// No value.
    Empty,
    /// A number whose format is not a date's.
    Number(f64),
    /// `TRUE` or `FALSE`.
    Bool(bool),
    /// Text, exactly as stored.
    Text(Arc<str>),
    /// An error such as `#N/A`.
    Error(Arc<str>),
    /// A date with a time of day.
    DateTime {
        /// Days since 1899-12-30.
        days: i32,
        /// Milliseconds since midnight.
        millis: u32,
    },
    /// A date stored as ISO 8601 text with no time. Date-formatted numbers are never this.
    Date {
        /// Days since 1899-12-30.
        days: i32,
    },
    /// A time of day.
    Time {
        /// Milliseconds since midnight.
        millis: u32,
    },
    /// Elapsed time.
    Duration {
        /// Its length in milliseconds.
        millis: i64,
    },
}

impl CellValue {
    /// Whether there is no value, or only the empty text.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Empty => true,
            Self::Text(text) => text.is_empty(),
            _ => false,
        }
    }

    /// The value on one line: text in quotes, cut at `limit` characters.
    pub(crate) fn shown(&self, limit: usize) -> String {
        match self {
            Self::Empty => "(empty)".to_owned(),
            Self::Text(text) => super::quoted(text, limit),
            Self::Error(text) => super::one_line(text, limit),
            other => other.to_string(),
        }
    }

    /// Both values as [`shown`](Self::shown) gives them, but long texts are cut around the place
    /// where they differ.
    pub(crate) fn shown_beside(&self, other: &Self, limit: usize) -> [String; 2] {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => {
                GridEntry::excerpts([a, b], limit).map(|text| format!("{text:?}"))
            }
            _ => [self, other].map(|value| value.shown(limit)),
        }
    }
}

impl fmt::Display for CellValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Empty => Ok(()),
            Self::Number(number) if number == 0.0 || (1e-7..1e16).contains(&number.abs()) => {
                write!(f, "{number}")
            }
            Self::Number(number) => write!(f, "{number:e}"),
            Self::Bool(value) => f.write_str(if value { "TRUE" } else { "FALSE" }),
            Self::Text(ref text) | Self::Error(ref text) => f.write_str(text),
            Self::DateTime { days, millis } => {
                write!(f, "{} {}", Self::Date { days }, Self::Time { millis })
            }
            Self::Date { days } => {
                let (year, month, day) = dates::civil_from_days(days);
                write!(f, "{year:04}-{month:02}-{day:02}")
            }
            Self::Time { millis } => write_clock(f, millis.into()),
            Self::Duration { millis } => {
                f.write_str(if millis < 0 { "-" } else { "" })?;
                write_clock(f, millis.unsigned_abs())?;
                f.write_str(" elapsed")
            }
        }
    }
}

fn write_clock(f: &mut fmt::Formatter<'_>, millis: u64) -> fmt::Result {
    let seconds = millis / 1000;
    write!(f, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    match millis % 1000 {
        0 => Ok(()),
        fraction => write!(f, ".{fraction:03}"),
    }
}
