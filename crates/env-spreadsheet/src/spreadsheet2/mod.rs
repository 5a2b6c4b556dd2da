//! SpreadsheetBench 2: the agent edits a whole workbook, and is scored both on the cells that
//! should change and on those that should not.

mod audit;
mod benchmark;
mod book;
mod cell;
mod dataset;
mod env;
mod evaluator;
mod key;
mod predictions;
mod score;
mod shown;
mod tally;
mod task;

pub use self::benchmark::{Spreadsheet2Options, SpreadsheetBench2};
pub(crate) use self::book::iterating;
pub use self::env::Spreadsheet2Env;
pub use self::evaluator::Spreadsheet2Evaluator;
pub use self::task::{Spreadsheet2Gold, Spreadsheet2Output, Spreadsheet2Task};

const NAME: &str = "spreadsheet2";

type Tasks = rollout_core::Dataset<Spreadsheet2Task, Spreadsheet2Gold>;
