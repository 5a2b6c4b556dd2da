//! Shows what a run means: its scores with intervals, a paired comparison with another run, a
//! table of several, a page to browse, a workbook, and its conversations to read or to train on.
//!
//! Everything here reads a [`RunFolder`](rollout_core::RunFolder) of any benchmark, finished or
//! not, one episode at a time. Every call blocks.
//!
//! ```
//! use std::path::Path;
//!
//! use rollout_core::RunFolder;
//! use rollout_report::{Comparison, Error, Export, ExportFormat, Report};
//!
//! fn did_it_help(before: &Path, after: &Path) -> Result<bool, Error> {
//!     let (a, b) = (RunFolder::open(before)?, RunFolder::open(after)?);
//!     println!("{}", Report::of(&b)?);
//!     rollout_report::write_html(&b, "report.html")?;
//!     Export::new(ExportFormat::Sft).passing_only(true).write(&b, "train.jsonl")?;
//!     Ok(Comparison::of(&a, &b)?.interval.low > 0.0)
//! }
//!
//! let refused = did_it_help(Path::new("runs/missing"), Path::new("runs/skill")).unwrap_err();
//! assert!(refused.to_string().starts_with("runs/missing"));
//! ```

mod compare;
mod error;
mod export;
mod format;
mod html;
mod output;
mod report;
mod show;
mod source;
mod table;
mod terminal;
mod xlsx;

pub use self::compare::{Comparison, Side};
pub use self::error::Error;
pub use self::export::{Export, ExportFormat, Exported};
pub use self::html::{write_comparison_html, write_html};
pub use self::report::{Estimate, PassAtK, Report, Scores};
pub use self::show::{list_episodes, show_episode};
pub use self::table::{Table, TableFormat};
pub use self::xlsx::write_xlsx;
