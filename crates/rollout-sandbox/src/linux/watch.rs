//! Holding a running child to its limits.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::account::WorkClock;
use super::calls::Calls;
use super::pause::Pause;
use super::resources::Disk;
use super::session::{Session, memory_exceeds};
use super::supervisor::SupervisorConfig;
use crate::Limit;
use crate::unix::files::folder_exceeds;

/// Samples are a quarter of the child's age apart, within these bounds, so that a short child is
/// measured as well as a long one.
const MIN_PERIOD: Duration = Duration::from_millis(10);
const MAX_PERIOD: Duration = Duration::from_millis(100);
const FOLDER_PERIOD: Duration = Duration::from_millis(500);

pub(super) struct Watch<'a> {
    config: &'a SupervisorConfig,
    started: Instant,
    account: WorkClock,
    disk: Disk,
    pause: Option<Pause>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(config: &'a SupervisorConfig) -> Self {
        let disk = Disk::new(config.folder.clone());
        let pause = config.give_way.clone().map(Pause::new);
        Self { config, started: Instant::now(), account: WorkClock::open(), disk, pause }
    }

    /// Returns when the leader has ended or must be stopped.
    pub(super) fn run(
        mut self,
        session: &mut Session,
        mut calls: Option<&mut Calls>,
        exited: Option<OwnedFd>,
    ) -> io::Result<Option<Limit>> {
        let (mut sample_due, mut folder_due) = (MIN_PERIOD, FOLDER_PERIOD);
        loop {
            let listener = calls.as_ref().map(|calls| calls.listener.as_fd());
            let [exited, stopped, called] = wait(
                [exited.as_ref().map(AsFd::as_fd), Some(self.config.stop.event()), listener],
                sample_due.saturating_sub(self.started.elapsed()),
            )?;
            if !(exited | stopped).is_empty() {
                if exited.is_empty() && session.leader_is_alive() {
                    // The kill that follows was asked for here, and is no signal from outside.
                    session.signals.add(libc::SIGKILL as u64);
                }
                self.disk.sample(&self.config.meter);
                return Ok(None);
            }
            let now = self.started.elapsed();
            if now >= sample_due {
                if let Some(limit) = self.sample(session, listener)? {
                    return Ok(Some(limit));
                }
                sample_due = self.next_check(now, (now / 4).clamp(MIN_PERIOD, MAX_PERIOD));
            } else if called.contains(PollFlags::HUP) {
                calls = None;
            } else if let Some(calls) = calls.as_mut().filter(|_| called.contains(PollFlags::IN))
                && let Err(limit) = calls.serve(session)
            {
                return Ok(Some(limit));
            }
            if now >= folder_due {
                if folder_exceeds(&self.config.folder, self.config.limits.folder_size) {
                    return Ok(Some(Limit::Disk));
                }
                folder_due = self.next_check(now, FOLDER_PERIOD);
            }
        }
    }

    /// Brings the accounts up to date, and names a limit that has been passed.
    fn sample(
        &mut self,
        session: &Session,
        listener: Option<BorrowedFd<'_>>,
    ) -> io::Result<Option<Limit>> {
        let SupervisorConfig { limits, meter, episode, .. } = self.config;
        let (members, mut activity) = session.survey();
        // A thread that waits for the supervisor's answer looks asleep, but must not be charged for
        // it.
        activity.is_held_up |= wait([listener], Duration::ZERO)?[0].contains(PollFlags::IN);
        activity.is_held_up |= self.pause.as_ref().is_some_and(Pause::is_on);
        let (worked, used) = self.account.sample(&activity);
        {
            let mut reading = meter.reading();
            reading.working_time += worked;
            reading.processor_time += used;
        }
        episode.iter().for_each(|episode| episode.charge(worked));
        self.disk.sample(meter);

        if let Some(pause) = &mut self.pause {
            pause.update(session, &activity, self.account.worked());
        }
        if self.account.is_starved() {
            return Err(io::Error::other("it is stopped, or the machine is too busy to run it"));
        }
        Ok(if self.account.worked() >= limits.time {
            Some(Limit::Time)
        } else if memory_exceeds(&members, limits.memory) {
            Some(Limit::Memory)
        } else if listener.is_none() {
            // With no listener, processes and threads can only be counted after the fact.
            let (processes, threads) = session.count_among(members);
            let too_many_threads = (threads > limits.threads).then_some(Limit::Threads);
            (processes > limits.processes).then_some(Limit::Processes).or(too_many_threads)
        } else {
            None
        })
    }

    /// Spaces checks out where they are slow, as on a machine with very many processes.
    fn next_check(&self, began: Duration, period: Duration) -> Duration {
        let now = self.started.elapsed();
        now + ((now - began) * 10).clamp(period, period * 10)
    }
}

pub(super) fn wait<const N: usize>(
    fds: [Option<BorrowedFd<'_>>; N],
    timeout: Duration,
) -> io::Result<[PollFlags; N]> {
    let mut polled: Vec<_> =
        fds.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    let timeout = Timespec::try_from(timeout).ok();
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, timeout.as_ref()))?;
    let mut events = polled.iter().map(PollFd::revents);
    Ok(fds.map(|fd| fd.and_then(|_| events.next()).unwrap_or(PollFlags::empty())))
}
