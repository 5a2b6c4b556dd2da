//! A child's working time: how long it would have taken so far on a machine with nothing else to do.
//!
//! That is its processor time plus the time in which all of it was asleep. The kernel counts the
//! first, for processes that have ended too. The second is estimated from samples. What remains of
//! the wall-clock time was spent suspended, or waiting for a core or a disk.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::time::Duration;

use rollout_core::time::Instant;

/// After this grace period, a child that has run for under a hundredth of the elapsed time counts
/// as starved.
const STARVATION_GRACE: Duration = Duration::from_secs(60);
const MAX_SLOWDOWN: u32 = 100;
/// The kernel rounds user time and system time to 10 ms each.
const ROUNDING: Duration = Duration::from_millis(20);

/// Threads that are ready at once would run in parallel on an idle machine, so their processor time
/// is divided by their number. The divisor is capped, or a child could gain time by starting many
/// threads.
static MAX_PARALLELISM: LazyLock<u32> =
    LazyLock::new(|| 2 * std::thread::available_parallelism().map_or(1, NonZeroUsize::get) as u32);

/// What all of a child's processes are doing at one moment.
#[derive(Debug, Default)]
pub(super) struct Activity {
    /// Since the start.
    pub(super) processor_time: Duration,
    /// The threads that have a core or wait for one.
    pub(super) ready: u32,
    /// Whether any waits for a disk or for this process, or was stopped from outside.
    pub(super) is_held_up: bool,
}

pub(super) struct WorkClock {
    started: Instant,
    sampled: Instant,
    processor_time: Duration,
    worked: Duration,
}

impl WorkClock {
    pub(super) fn open() -> Self {
        let now = Instant::now();
        Self { started: now, sampled: now, processor_time: Duration::ZERO, worked: Duration::ZERO }
    }

    /// Gives the working time and the processor time since the last sample.
    pub(super) fn sample(&mut self, activity: &Activity) -> (Duration, Duration) {
        let now = Instant::now();
        let interval = now - std::mem::replace(&mut self.sampled, now);
        // The total can fall: when an orphan ends, its time is not added to any of the child's
        // processes.
        let before = std::mem::replace(&mut self.processor_time, activity.processor_time);
        let used = activity.processor_time.saturating_sub(before);

        let running = (used / activity.ready.clamp(1, *MAX_PARALLELISM)).min(interval + ROUNDING);
        let is_asleep = activity.ready == 0 && !activity.is_held_up;
        let sleeping = if is_asleep { interval } else { Duration::ZERO };
        let worked = (running + sleeping).min((now - self.started).saturating_sub(self.worked));
        self.worked += worked;
        (worked, used)
    }

    pub(super) fn worked(&self) -> Duration {
        self.worked
    }

    /// Whether the child gets so little processor time that reaching its limit could take hours.
    pub(super) fn is_starved(&self) -> bool {
        self.sampled - self.started > STARVATION_GRACE + self.worked * MAX_SLOWDOWN
    }
}
