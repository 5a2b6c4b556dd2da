//! Telling a child's own failure from one that the machine or another process brought about.
//!
//! What a child prints is never enough, since it could print anything to escape a score. It counts
//! only together with something that was seen from outside.

use std::io;

use rustix::process::{Resource, getrlimit};

use crate::unix::ENDING_SIGNALS;
use crate::{Error, Exit, Finished, Limit, Limits, Meter};

pub(super) const STOPPING_SIGNALS: [i32; 4] =
    [libc::SIGSTOP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

const DISK_FULL: &[&str] = &["No space left on device", "IO_ENOSPC"];
const NO_THREADS: &[&str] = &["can't start new thread", "Resource temporarily unavailable"];
const NO_MEMORY: &[&str] = &["MemoryError", "Cannot allocate memory", "can't start new thread"];
const TOO_LARGE: &[&str] = &["File too large", "File size limit exceeded", "IO_EFBIG"];

/// The signals that a child has sent to itself or caused, as a bit set.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct OwnSignals(u64);

impl OwnSignals {
    /// For a child that may have sent any.
    pub(super) const ALL: Self = Self(u64::MAX);

    pub(super) fn add(&mut self, signal: u64) {
        self.0 |= 1_u64.checked_shl(signal as u32).unwrap_or(0);
    }

    pub(super) fn has(self, signal: i32) -> bool {
        self.0.checked_shr(signal as u32).is_some_and(|bits| bits & 1 == 1)
    }

    pub(super) fn are_unknown(self) -> bool {
        self.0 == Self::ALL.0
    }

    pub(super) fn has_a_stop(self) -> bool {
        STOPPING_SIGNALS.iter().any(|&signal| self.has(signal))
    }
}

/// Fails if the child got no fair run.
pub(super) fn check(
    finished: &Finished,
    limits: &Limits,
    meter: &Meter,
    signals: OwnSignals,
) -> Result<(), Error> {
    if let Exit::Signal(signal) = finished.exit
        && ENDING_SIGNALS.contains(&signal)
        && !signals.has(signal)
    {
        return Err(Error::Interrupted(format!("signal {signal} from outside ended a child")));
    }
    // A script may catch an error, print it, and exit with status 0.
    let printed = format!("{}{}", finished.stdout, finished.stderr);
    let says = |signs: &[&str]| signs.iter().any(|sign| printed.contains(sign));
    let reading = meter.reading();
    let was_cramped = reading.min_free_bytes.is_some_and(|room| room < limits.file_size);
    if reading.disk_was_full || was_cramped && says(DISK_FULL) {
        return Err(Error::disk_full());
    }
    if reading.lacked_threads && (!finished.exit.success() || says(NO_THREADS)) {
        return Err(Error::out_of_threads());
    }

    let is_below = |limit: Option<u64>, promised| limit.is_some_and(|limit| limit < promised);
    let too_low = |flags: &str| Error::Io {
        action: "give a child its usual limits".into(),
        cause: io::Error::other(format!("it met this process's lower one; raise {flags}")),
    };
    if is_below(getrlimit(Resource::Fsize).maximum, limits.file_size)
        && (says(TOO_LARGE) || finished.exit == Exit::Limit(Limit::Disk))
    {
        return Err(too_low("`ulimit -f`"));
    }
    let memory = [getrlimit(Resource::Data).maximum, getrlimit(Resource::As).current];
    if memory.iter().any(|&limit| is_below(limit, limits.memory)) && says(NO_MEMORY) {
        return Err(too_low("`ulimit -v` and `ulimit -d`"));
    }
    Ok(())
}
