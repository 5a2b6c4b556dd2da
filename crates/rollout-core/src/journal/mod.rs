//! The append-only journal. It is the source of truth, from which a run's other files are made.

mod dead_end;
mod history;
mod index;
mod info;
mod line;
mod prompt;
mod record;
mod salvage;
mod scan;
mod writer;

pub(crate) use self::history::History;
pub(crate) use self::index::{EpisodeState, Index, MAX_SAMPLES};
pub(crate) use self::info::FORMAT;
pub use self::info::{RunInfo, TaskInfo};
pub(crate) use self::prompt::PromptDelta;
pub(crate) use self::record::{
    Effect, Event, Failure, JudgeReply, Plan, Record, StoredFile, StoredOutput,
};
pub(crate) use self::salvage::Salvage;
pub(crate) use self::scan::JournalReader;
pub(crate) use self::writer::Journal;
