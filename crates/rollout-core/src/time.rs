//! Time that stands still while this process is suspended, in the shape of [`tokio::time`].
//!
//! Use it for any limit that can decide a score. By an ordinary clock, Ctrl-Z, a job scheduler or
//! a paused virtual machine would spend the limit while nothing could run.
//!
//! No signal announces all of these. So a heartbeat thread reads the ordinary clock every 25 ms,
//! and a gap between two readings counts as 50 ms at most. The thread starts on first use.

use std::ops::{Add, Sub};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(25);
const MAX_GAP_MS: u32 = 50;

/// A moment on a clock that leaves out suspension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(tokio::time::Instant);

impl Instant {
    /// The present moment.
    pub fn now() -> Self {
        loop {
            let (last, now) = (Reading::last(), tokio::time::Instant::now());
            // A busy run reads many times a millisecond, and only the first can follow a gap.
            // Otherwise, a suspension that fell between the readings shows as a different total.
            if last.at == milliseconds(now.into_std()) || Reading::take().total == last.total {
                let suspended = Duration::from_millis(last.total.into());
                return Self(now.checked_sub(suspended).unwrap_or(now));
            }
        }
    }

    /// The time since this moment, or zero if it is still to come.
    pub fn elapsed(self) -> Duration {
        Self::now() - self
    }

    /// A later moment, if there can be one that late.
    pub fn checked_add(self, time: Duration) -> Option<Self> {
        self.0.checked_add(time).map(Self)
    }

    /// The time since `earlier`, unless that is later.
    pub fn checked_duration_since(self, earlier: Self) -> Option<Duration> {
        self.0.checked_duration_since(earlier.0)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, time: Duration) -> Self {
        Self(self.0 + time)
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_duration_since(earlier.0)
    }
}

/// The error of a [`timeout`] whose time ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the time ran out")]
#[non_exhaustive]
pub struct Elapsed;

/// Runs `work` until it ends, or drops it once `limit` has passed.
pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, Elapsed> {
    tokio::select! {
        biased;
        done = work => Ok(done),
        () = sleep(limit) => Err(Elapsed),
    }
}

/// Runs `work` until it ends, or drops it at `deadline`.
pub async fn timeout_at<T>(deadline: Instant, work: impl Future<Output = T>) -> Result<T, Elapsed> {
    timeout(deadline - Instant::now(), work).await
}

pub(crate) async fn sleep(time: Duration) {
    let (began, mut left) = (Instant::now(), time);
    while !left.is_zero() {
        tokio::time::sleep(left).await;
        left = time.saturating_sub(began.elapsed());
    }
}

/// A reading of the ordinary clock, in milliseconds.
#[derive(Clone, Copy)]
struct Reading {
    at: u32,
    /// The total of all suspensions until then.
    total: u32,
}

/// The latest reading. Its parts share a word so that they change together without a lock, which a
/// forked process could inherit while it is held. It starts a millisecond before the origin, so
/// that the first reading starts the heartbeat.
static LAST_READING: AtomicU64 = AtomicU64::new((u32::MAX as u64) << 32);

impl Reading {
    fn last() -> Self {
        Self::unpack(LAST_READING.load(SeqCst))
    }

    fn take() -> Self {
        let has_heartbeat = ensure_heartbeat();
        let mut new = Self::last();
        let _ = LAST_READING.fetch_update(SeqCst, SeqCst, |last| {
            let (last, at) = (Self::unpack(last), milliseconds(std::time::Instant::now()));
            let gap = if has_heartbeat { at.wrapping_sub(last.at) } else { 0 };
            new = Self { at, total: last.total.saturating_add(gap.saturating_sub(MAX_GAP_MS)) };
            Some(u64::from(new.at) << 32 | u64::from(new.total))
        });
        new
    }

    fn unpack(word: u64) -> Self {
        Self { at: (word >> 32) as u32, total: word as u32 }
    }
}

/// The time since the first reading. It wraps after 49 days, which changes no shorter gap.
fn milliseconds(moment: std::time::Instant) -> u32 {
    static ORIGIN: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
    moment.saturating_duration_since(*ORIGIN.get_or_init(std::time::Instant::now)).as_millis()
        as u32
}

/// Starts this process's heartbeat thread if need be, and says whether it was running already. If
/// it was not, a gap between readings is no sign of a suspension.
fn ensure_heartbeat() -> bool {
    /// The id of the process that has the thread. A forked process needs one of its own.
    static OWNER: AtomicU32 = AtomicU32::new(0);

    let process = std::process::id();
    if OWNER.swap(process, SeqCst) == process {
        return true;
    }
    let beat = || {
        loop {
            std::thread::sleep(HEARTBEAT_INTERVAL);
            Reading::take();
        }
    };
    if std::thread::Builder::new().name("heartbeat".into()).spawn(beat).is_err() {
        OWNER.store(0, SeqCst);
    }
    false
}
