//! Detects that code may have failed for an outside reason that the sandbox could not see.
//!
//! Code can print anything, so such output never excuses a failure. It only causes one more run
//! from the same state, and that run's result is final.

use std::sync::LazyLock;

use regex::Regex;
use rollout_sandbox::{Exit, Finished};

const OVER_QUOTA: [&str; 2] = ["Disk quota exceeded", "IO_EDQUOT"];
const DISK_FULL: [&str; 2] = ["No space left on device", "IO_ENOSPC"];

/// What Python and the shell print when they catch a signal, when a signal ends one of their own
/// children, or when the whole system is short of something.
static DISTURBED: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"^KeyboardInterrupt|died with <Signals\.|BrokenProcessPool",
        r"^(.*line \d+: +\d+ )?(Terminated|Killed|Hangup)(  |$)",
        r"can't start new thread|Resource temporarily unavailable|Cannot allocate memory",
        r"Too many open files in system",
    ];
    Regex::new(&format!("(?m){}", signs.join("|"))).expect("the pattern is valid")
});

/// Whether a second run might end otherwise.
pub(super) fn seems_disturbed(finished: &Finished) -> bool {
    // By convention, a status above 128 is 128 plus a signal's number. Signal 13 is a closed pipe.
    matches!(finished.exit, Exit::Code(129..=140 | 142 | 143))
        || finished.may_be_disturbed
        || blames_the_disk(finished)
        || DISTURBED.is_match(&printed(finished))
}

pub(super) fn blames_the_disk(finished: &Finished) -> bool {
    let printed = printed(finished);
    DISK_FULL.iter().chain(&OVER_QUOTA).any(|sign| printed.contains(sign))
}

pub(super) fn blames_a_quota(finished: &Finished) -> bool {
    let printed = printed(finished);
    OVER_QUOTA.iter().any(|sign| printed.contains(sign))
}

/// What the code printed. It is ignored if the code hit a limit, which is always its own fault.
fn printed(finished: &Finished) -> String {
    match finished.exit {
        Exit::Limit(_) => String::new(),
        _ => format!("{}\n{}", finished.stdout, finished.stderr),
    }
}
