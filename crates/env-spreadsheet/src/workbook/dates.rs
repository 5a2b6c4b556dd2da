//! Serial numbers and ISO 8601 text as dates, with the arithmetic of openpyxl and Python.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

use super::CellValue;

const MILLIS_PER_DAY: u32 = 86_400_000;
/// Years 1 to 9999, in days since 1899-12-30.
const PYTHON_DAYS: RangeInclusive<f64> = -693_593.0..=2_958_465.0;
/// From 0000-03-01, where the calendar's cycle starts, to 1899-12-30.
const EPOCH_IN_CYCLE: i32 = 693_899;

/// The year that a workbook counts its days from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Epoch {
    Of1900,
    Of1904,
}

pub(super) fn date_from_serial(serial: f64, epoch: Epoch) -> Option<CellValue> {
    let mut day = serial.floor();
    let millis = ((serial - day) * 86_400.0 * 1000.0).round_ties_even() as u32;
    if day == 0.0 && millis < MILLIS_PER_DAY {
        return Some(CellValue::Time { millis });
    }
    match epoch {
        // Excel counts a 29 February 1900, which never was.
        Epoch::Of1900 if serial > 0.0 && serial < 60.0 => day += 1.0,
        Epoch::Of1900 => {}
        Epoch::Of1904 => day += 1462.0,
    }
    let carried = day + f64::from(millis / MILLIS_PER_DAY);
    (PYTHON_DAYS.contains(&day) && PYTHON_DAYS.contains(&carried))
        .then_some(CellValue::DateTime { days: carried as i32, millis: millis % MILLIS_PER_DAY })
}

pub(super) fn duration_from_serial(serial: f64) -> Option<CellValue> {
    if !(-999_999_999.0..1e9).contains(&serial) {
        return None;
    }
    // Python rounds twice: to the microsecond, then to the millisecond.
    let micros = (serial.fract() * 86_400e6).round_ties_even();
    let millis = (micros / 1000.0).round_ties_even() as i64;
    Some(CellValue::Duration { millis: serial.trunc() as i64 * i64::from(MILLIS_PER_DAY) + millis })
}

pub(super) fn from_iso(text: &str) -> Option<CellValue> {
    static MOMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?-u)^(?:(\d{4})-(\d\d)-(\d\d))?T?(?:(\d\d):(\d\d)(?::(\d\d)(\.\d{1,3})?)?)?")
            .ok()
    });
    let found = MOMENT.as_ref()?.captures(text)?;
    let field = |index| found.get(index).and_then(|field| field.as_str().parse::<f64>().ok());
    let whole = |index| field(index).unwrap_or(0.0) as i32;
    let days = match field(1) {
        Some(_) => Some(days_from_civil(whole(1), whole(2), whole(3))?),
        None => None,
    };
    if field(4).is_none() {
        return days.map(|days| CellValue::Date { days }).or_else(|| duration_from_iso(text));
    }
    if whole(4) > 23 || whole(5) > 59 || whole(6) > 59 {
        return None;
    }
    let seconds = (whole(4) * 3600 + whole(5) * 60 + whole(6)) as u32;
    let millis = seconds * 1000 + (field(7).unwrap_or(0.0) * 1e6) as u32 / 1000;
    Some(days.map_or(CellValue::Time { millis }, |days| CellValue::DateTime { days, millis }))
}

fn duration_from_iso(text: &str) -> Option<CellValue> {
    let mut rest = text.strip_prefix("PT")?;
    let mut total = None;
    for (unit, millis) in [('H', 3_600_000.0), ('M', 60_000.0), ('S', 1000.0)] {
        if let Some((number, after)) = rest.split_once(unit) {
            *total.get_or_insert(0.0) += number.parse::<f64>().ok()? * millis;
            rest = after;
        }
    }
    total.map(|millis: f64| CellValue::Duration { millis: millis.round() as i64 })
}

/// Days since 1899-12-30, if the date exists.
fn days_from_civil(year: i32, month: i32, day: i32) -> Option<i32> {
    let years = year - i32::from(month <= 2);
    let in_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    let days = years * 365 + years / 4 - years / 100 + years / 400 + in_year - EPOCH_IN_CYCLE;
    (year > 0 && civil_from_days(days) == (year.into(), month.into(), day.into())).then_some(days)
}

pub(super) fn civil_from_days(days: i32) -> (i64, i64, i64) {
    let days = i64::from(days) + i64::from(EPOCH_IN_CYCLE);
    let in_cycle = days.rem_euclid(146_097);
    let year = (in_cycle - in_cycle / 1460 + in_cycle / 36_524 - in_cycle / 146_096) / 365;
    let in_year = in_cycle - (365 * year + year / 4 - year / 100);
    let from_march = (5 * in_year + 2) / 153;
    let month = (from_march + 2) % 12 + 1;
    let year = year + days.div_euclid(146_097) * 400 + i64::from(month <= 2);
    (year, month, in_year - (153 * from_march + 2) / 5 + 1)
}
