//! SpreadsheetBench for Rollout: dataset, episodes and scoring.
//!
//! Scoring one workbook against its gold needs no scheduler and no Python:
//!
//! ```
//! use env_spreadsheet::{AnswerPosition, Protocol, score_workbook};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (prediction, gold) = (folder.path().join("output.xlsx"), folder.path().join("gold.xlsx"));
//! # for (path, total) in [(&prediction, 41), (&gold, 42)] {
//! #     let mut workbook = rust_xlsxwriter::Workbook::new();
//! #     workbook.add_worksheet().set_name("Totals")?.write(1, 1, total)?;
//! #     workbook.save(path)?;
//! # }
//! let position = AnswerPosition::new("B2:B3").with_sheet("Totals");
//! let verdict = score_workbook(&prediction, &gold, &position, Protocol::Corrected)?;
//! assert!(!verdict.passed());
//! assert_eq!(
//!     verdict.reason(),
//!     "1 of 2 cells wrong, first 'Totals'!B2: got 41, expected 42: wrong (value)"
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compare;
mod position;
mod preview;
mod protocol;
mod workbook;

pub use compare::{
    AnswerKey, CellDiff, Diff, Finding, Mismatch, ScoreError, UncalculatedFormula, Verdict,
    score_workbook,
};
pub use position::{AnswerPosition, Area, PositionError};
pub use preview::{Preview, preview};
pub use protocol::{Protocol, UnknownProtocol};
pub use workbook::{CellAddress, CellRange, CellValue, WorkbookError};
