//! Lowering a slow child's priority while others work, and raising it again.
//!
//! Where the kernel shares the cores out by session, only the session's "autogroup" has a say. In a
//! control group, as in most containers, only each thread's nice value has. So both are set.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use rustix::process::{getpriority_process, setpriority_pgrp};

use super::session::Session;
use crate::runner::GiveWay;

/// A child gives way for this long in all, so that it reaches its limit however much else comes.
const MAX_LOWERED: Duration = Duration::from_secs(30);
/// The slots may be free for a moment in the midst of a batch.
const LULL: Duration = Duration::from_secs(1);
/// Leaves a tenth of a share. It is no less because taking it back needs a privilege.
const NICE_STEP: i32 = 10;
/// The kernel lets all unprivileged processes together change an autogroup only this often.
const AUTOGROUP_PERIOD: Duration = Duration::from_millis(100);

pub(super) struct Priority {
    rule: GiveWay,
    updated: Instant,
    others_seen: Option<Instant>,
    lowered_for: Duration,
    is_low: bool,
    /// Unlike its path, the open file can never come to mean another process.
    autogroup: Option<File>,
    autogroup_is_low: bool,
}

impl Priority {
    pub(super) fn new(rule: GiveWay) -> Self {
        Self {
            rule,
            updated: Instant::now(),
            others_seen: None,
            lowered_for: Duration::ZERO,
            is_low: false,
            autogroup: None,
            autogroup_is_low: false,
        }
    }

    pub(super) fn update(&mut self, session: &Session) {
        let now = Instant::now();
        let interval = now - std::mem::replace(&mut self.updated, now);
        if self.is_low {
            self.lowered_for += interval;
        }
        if self.rule.is_due() {
            self.others_seen = Some(now);
        }
        let is_wanted = self.others_seen.is_some_and(|seen| now - seen < LULL);
        self.set(session, is_wanted && self.lowered_for < MAX_LOWERED);
    }

    pub(super) fn was_lowered(&self) -> bool {
        !self.lowered_for.is_zero()
    }

    /// A process needs a core even to die.
    pub(super) fn restore(&mut self, session: &Session) {
        self.set(session, false);
        if self.autogroup_is_low && session.leader_is_alive() {
            std::thread::sleep(AUTOGROUP_PERIOD);
            self.set(session, false);
        }
    }

    /// A refusal costs only speed. The autogroup is tried again at the next call.
    fn set(&mut self, session: &Session, low: bool) {
        if std::mem::replace(&mut self.is_low, low) != low {
            let nice = getpriority_process(None).unwrap_or(0) + if low { NICE_STEP } else { 0 };
            for group in session.groups() {
                let _ = setpriority_pgrp(Some(group), nice);
            }
        }
        if self.autogroup_is_low != low {
            let path = format!("/proc/{}/autogroup", session.leader);
            let open = || File::options().write(true).open(path).ok();
            self.autogroup = self.autogroup.take().or_else(open);
            if let Some(file) = &mut self.autogroup
                && file.write_all(if low { b"19" } else { b"0" }).is_ok()
            {
                self.autogroup_is_low = low;
            }
        }
    }
}
