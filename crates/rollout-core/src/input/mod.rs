//! Reading the files that people type and save. Benchmark crates load their datasets with these.

mod float_ids;
mod ids;
mod json;
mod legacy;
mod lossy;
mod predictions;
mod record;
mod sheet;
mod table;
mod text;
#[cfg(feature = "workbook-tables")]
mod workbook;

pub(crate) use self::ids::format_ids;
pub use self::ids::read_ids;
pub use self::lossy::parse_json_lossy;
pub use self::predictions::read_predictions;
pub use self::record::{Record, read_records};
pub use self::text::read_text;
