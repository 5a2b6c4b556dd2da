//! Exit statuses.

use rollout_core::{Ending, Summary};

pub(crate) const HELP: &str = "\
Exit status:
    0  All episodes have a score
    1  An error, or a refusal
    2  A mistake in the arguments
    3  Some episodes have no score yet, or a cap was reached
  130  Interrupted";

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
