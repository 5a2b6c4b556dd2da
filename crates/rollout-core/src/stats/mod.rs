//! Intervals and tests for scores.
//!
//! The unit of chance is the task: samples of one task are not independent, so they are counted
//! together. Where tasks come in [families](crate::Task::family), the unit is the family. Every
//! interval is a 95% interval.
//!
//! ```
//! use rollout_core::stats::{Mean, mcnemar, pass_at_k};
//!
//! let mut hard = Mean::default();
//! for (passed, samples) in [(4.0, 4), (1.0, 4), (0.0, 3)] {
//!     hard.add_task(passed, samples);
//! }
//! let (mean, interval) = (hard.value().unwrap(), hard.interval().unwrap());
//! assert!(interval.contains(mean));
//! assert_eq!(pass_at_k(4, 1, 2), Some(0.5));
//! assert!(mcnemar(12, 2) < 0.05);
//! ```

mod clustered;
mod mean;
mod paired;
mod pass_rates;
mod permutation;

use serde::{Deserialize, Serialize};

pub use self::clustered::{clustered_difference, sign_flip_test};
pub use self::mean::{Mean, pass_at_k};
pub use self::paired::{mcnemar, paired_bootstrap};
pub use self::pass_rates::{Passes, pass_rate_test};
pub use self::permutation::{Permutation, permutation_test};

/// A range of values, with both ends included. In JSON it is `[low, high]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f64; 2]", into = "[f64; 2]")]
pub struct Interval {
    /// Its lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    /// Whether `value` lies in it.
    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

impl From<[f64; 2]> for Interval {
    fn from([low, high]: [f64; 2]) -> Self {
        Self { low, high }
    }
}

impl From<Interval> for [f64; 2] {
    fn from(interval: Interval) -> Self {
        [interval.low, interval.high]
    }
}
