//! Groups of flags that several commands share.

mod model;
mod officeqa;
mod prompts;
mod spreadsheet;
mod tasks;

use std::time::Duration;

pub(crate) use self::model::ModelFlags;
pub(crate) use self::officeqa::{CorpusFlags, OfficeQaScoring};
pub(crate) use self::prompts::PromptFlags;
pub(crate) use self::spreadsheet::{SandboxChoice, ScriptFlags, SpreadsheetScoring};
pub(crate) use self::tasks::TaskFlags;

/// Reads a number of seconds, which may have a fraction.
pub(crate) fn seconds(text: &str) -> Result<Duration, String> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    match text.trim().parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => Ok(Duration::from_secs_f64(seconds.min(YEAR))),
        _ => Err("expected a number of seconds, 0 or more".to_owned()),
    }
}
