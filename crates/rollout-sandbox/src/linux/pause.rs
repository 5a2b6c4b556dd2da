//! Pausing a slow script while short ones need every core.
//!
//! A low priority would not do. The kernel often leaves one core to the slow scripts while the
//! others share the next, and raising a priority again needs a privilege.

use std::time::Duration;

use rollout_core::time::Instant;
use rustix::process::{Signal, kill_process_group};

use super::account::Activity;
use super::session::Session;
use crate::runner::GiveWay;

/// A script is paused for this long in all, so that it reaches its limit however much else comes.
/// It is less than the time after which a script counts as starved.
const MAX_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Pause {
    rule: GiveWay,
    since: Option<Instant>,
    left: Duration,
}

impl Pause {
    pub(super) fn new(rule: GiveWay) -> Self {
        Self { rule, since: None, left: MAX_PAUSE }
    }

    pub(super) fn is_on(&self) -> bool {
        self.since.is_some()
    }

    /// A script that sleeps is in nobody's way, and pausing it would only stop its clock.
    pub(super) fn update(&mut self, session: &Session, activity: &Activity) {
        let paused = self.since.map_or(Duration::ZERO, Instant::elapsed);
        let is_due = paused < self.left && self.rule.is_due();
        if is_due && activity.ready > 0 {
            self.since.get_or_insert_with(Instant::now);
            signal(session, Signal::STOP);
        } else if !is_due && self.since.take().is_some() {
            self.left = self.left.saturating_sub(paused);
            signal(session, Signal::CONT);
        }
    }
}

fn signal(session: &Session, signal: Signal) {
    for group in session.groups() {
        // The group may have ended.
        let _ = kill_process_group(group, signal);
    }
}
