//! Why a report, a comparison or an export was refused.

use std::path::{Path, PathBuf};

/// Why a report, a comparison or an export was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A run could not be read, or a file could not be written.
    #[error(transparent)]
    Core(#[from] rollout_core::Error),
    /// A difference between the two runs' scores would mean nothing.
    #[error("{} and {} cannot be compared: {why}", a.display(), b.display())]
    #[non_exhaustive]
    Incomparable {
        /// The first run's folder.
        a: PathBuf,
        /// The second run's folder.
        b: PathBuf,
        /// What stands in the way.
        why: String,
    },
    /// The run holds test data that must stay out of training.
    #[error("{} is marked training_prohibited, so it cannot be exported", folder.display())]
    #[non_exhaustive]
    TrainingProhibited {
        /// The run folder.
        folder: PathBuf,
    },
}

impl Error {
    pub(crate) fn io(path: &Path, error: impl Into<std::io::Error>) -> Self {
        rollout_core::Error::io(path, error.into()).into()
    }

    pub(crate) fn input(path: &Path, problem: impl std::fmt::Display) -> Self {
        rollout_core::Error::input(path, problem).into()
    }
}
