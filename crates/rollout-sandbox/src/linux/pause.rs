//! Pausing a slow script while short ones need every core.
//!
//! A low priority would not do. The kernel often leaves one core to the slow scripts while the
//! others share the next, and raising a priority again needs a privilege.

use std::collections::HashSet;
use std::time::Duration;

use rollout_core::time::Instant;
use rustix::process::{Pid, Signal, kill_process_group};

use super::account::Activity;
use super::session::Session;
use crate::runner::GiveWay;

/// Nearly all right scripts have ended after this much working time, and so are never paused.
const MIN_WORK: Duration = Duration::from_secs(1);
/// A script is paused for this long in all, so that it reaches its limit however much else comes.
/// It is less than the time after which a script counts as starved.
const MAX_PAUSE: Duration = Duration::from_secs(30);

/// What Python code names in order to read the clock, set a timer or wait with a deadline.
const CLOCK_WORDS: &str = "time() time_ns monotonic perf_counter timeit now( alarm setitimer \
    timeout asyncio concurrent multiprocessing subprocess threading";

/// Whether a pause might pass a deadline that the script has set itself, and so change its answer.
pub(super) fn may_watch_the_clock(source: &str) -> bool {
    CLOCK_WORDS.split(' ').any(|word| source.contains(word))
}

pub(super) struct Pause {
    rule: GiveWay,
    since: Option<Instant>,
    left: Duration,
    /// Remembered, since a later search of `/proc` could fail and leave them stopped.
    stopped_groups: HashSet<Pid>,
}

impl Pause {
    pub(super) fn new(rule: GiveWay) -> Self {
        Self { rule, since: None, left: MAX_PAUSE, stopped_groups: HashSet::new() }
    }

    pub(super) fn is_on(&self) -> bool {
        self.since.is_some()
    }

    /// A script that sleeps is in nobody's way, and pausing it would only stop its clock.
    pub(super) fn update(&mut self, session: &Session, activity: &Activity, worked: Duration) {
        let paused = self.since.map_or(Duration::ZERO, Instant::elapsed);
        let is_due = worked >= MIN_WORK && paused < self.left && self.rule.is_due();
        if is_due && activity.ready > 0 {
            self.since.get_or_insert_with(Instant::now);
            for group in session.groups() {
                self.stopped_groups.insert(group);
                signal(group, Signal::STOP);
            }
        } else if !is_due && self.since.take().is_some() {
            self.left = self.left.saturating_sub(paused);
            self.stopped_groups.drain().for_each(|group| signal(group, Signal::CONT));
        }
    }
}

fn signal(group: Pid, signal: Signal) {
    // The group may have ended.
    let _ = kill_process_group(group, signal);
}
