//! Exit statuses.

use std::process::ExitCode;

use rollout_core::{Ending, Summary};

pub(crate) const HELP: &str = "\
Exit status: 0 every planned episode was scored; 1 refused, or stopped by an error; 2 wrong usage;
3 ended with unscored episodes or at a cap; 130 interrupted.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Success = 0,
    Failure = 1,
    Incomplete = 3,
    Interrupted = 130,
}

impl Status {
    pub(crate) fn of(ending: Ending, summary: &Summary) -> Self {
        match ending {
            Ending::Interrupted => Self::Interrupted,
            Ending::Complete if summary.totals.unscored == 0 => Self::Success,
            _ => Self::Incomplete,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}
