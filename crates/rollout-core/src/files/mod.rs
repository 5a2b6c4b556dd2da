//! File helpers that the journal and the run folder share.

mod atomic;
mod lock;

use std::path::{Path, PathBuf};

pub use self::atomic::AtomicFile;
pub(crate) use self::atomic::{replace, replace_durably, replace_with, sync_folder};
pub(crate) use self::lock::Lock;
use crate::Error;

pub(crate) fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(|error| Error::io(path, error))
}

/// A path as a run records it: absolute if possible, so that it holds in any working directory.
pub(crate) fn recorded_path(path: &Path) -> String {
    absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}
