use std::io;
use std::path::PathBuf;

use rollout_core::Fault;

/// Why a child got no fair run. A child's own failure is a [`Finished`](crate::Finished).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This machine cannot enforce confinement.
    #[error(
        "cannot confine model-written code here: {0}. Change that, or pass `--sandbox none` to run \
         it with access to your files and network"
    )]
    Unenforceable(String),
    /// This system cannot run children at all.
    #[error(
        "running model-written code needs Linux, macOS or another Unix, even with `--sandbox none`. \
         Use WSL 2, a Linux container or a virtual machine"
    )]
    Unsupported,
    /// No usable Python was found or could be built.
    #[error("{0}")]
    Python(String),
    /// A path that must stay hidden overlaps one that children may read.
    #[error(
        "model-written code could read {}, because it must be able to read {}. Move it elsewhere",
        protected.display(), readable.display()
    )]
    Exposed {
        /// The path that was to stay hidden.
        protected: PathBuf,
        /// The readable path that overlaps it.
        readable: PathBuf,
    },
    /// The request cannot be run as given, such as an argument that is too long or holds a NUL.
    /// If a model wrote that argument, the mistake is the model's.
    #[error("cannot run this: {0}")]
    Invalid(String),
    /// A helper process died or stalled, a signal came from outside, or the machine had no
    /// threads or no time for the child. Try again.
    #[error("the run was interrupted: {0}")]
    Interrupted(String),
    /// The operating system refused something.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was being done.
        action: String,
        /// What the system said.
        #[source]
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn disk_full() -> Self {
        let folder = std::env::temp_dir();
        Self::Io {
            action: format!("run code in {} (TMPDIR moves it)", folder.display()),
            cause: io::Error::new(io::ErrorKind::StorageFull, "No space left on device"),
        }
    }

    pub(crate) fn out_of_threads() -> Self {
        let advice = "raise `ulimit -u` or the job's limit on processes";
        Self::Interrupted(format!("the system has too few threads left for a child; {advice}"))
    }

    /// Whether the same call may well succeed if it is made again.
    pub fn is_transient(&self) -> bool {
        use io::ErrorKind::{Interrupted, OutOfMemory, WouldBlock};
        const OUT_OF_DESCRIPTORS: [Option<i32>; 2] = [Some(23), Some(24)];
        match self {
            Self::Interrupted(_) => true,
            Self::Io { cause, .. } => {
                matches!(cause.kind(), Interrupted | OutOfMemory | WouldBlock)
                    || OUT_OF_DESCRIPTORS.contains(&cause.raw_os_error())
            }
            _ => false,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let fault = match &error {
            _ if error.is_transient() => Self::transient(&error),
            Error::Io { action, cause } => Self::io(format!("cannot {action}"), cause),
            Error::Invalid(_) => Self::task(&error),
            _ => Self::fatal(&error),
        };
        fault.with_source(error)
    }
}

/// Lets [`rollout_core::unblock`] report a panic in blocking work.
impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Io { action: "finish blocking work".to_owned(), cause: io::Error::other(fault) }
    }
}

/// Why a file could not be moved into or out of a [`Scratch`](crate::Scratch) folder.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// There is no such file.
    #[error("{} does not exist", .0.display())]
    Missing(PathBuf),
    /// The name, or what the child left under it, is not acceptable.
    #[error("{} {reason}", name.display())]
    Refused {
        /// The name that was asked for.
        name: PathBuf,
        /// What is wrong, as the rest of a sentence.
        reason: String,
    },
    /// A fault of the machine, such as a full disk. The child is not to blame.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file concerned.
        path: PathBuf,
        /// What the system said.
        #[source]
        cause: io::Error,
    },
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Io { path, cause } => {
                Self::Io { action: format!("use {}", path.display()), cause }
            }
            other => Self::Invalid(other.to_string()),
        }
    }
}

/// Lets [`rollout_core::unblock`] report a panic in blocking work.
impl From<Fault> for FileError {
    fn from(fault: Fault) -> Self {
        Self::Io { path: std::env::temp_dir(), cause: io::Error::other(fault) }
    }
}

/// Names the action that an I/O error came from.
pub(crate) trait IoContext<T> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { action: action.to_string(), cause: cause.into() })
    }
}
