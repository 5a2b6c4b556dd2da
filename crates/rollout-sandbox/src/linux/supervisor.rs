//! One thread for each child, from its first report until its last process is dead. It needs no
//! runtime, so limits hold even while the caller's is busy or gone.

use std::fs;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::process::{Pid, PidfdFlags};
use tokio::sync::oneshot;

use super::calls::Calls;
use super::session::Session;
use super::watchdog::Watchdog;
use super::{Engine, enter};
use crate::error::Doing;
use crate::{Error, Limit, Limits};

const REPORT_TIMEOUT: Duration = Duration::from_secs(60);
const MEMORY_PERIOD: Duration = Duration::from_millis(100);
const DISK_PERIOD: Duration = Duration::from_millis(500);
/// In time limits. It needs a bound, since a child can keep the cores busy itself.
const MOST_WAITING: u32 = 3;

#[derive(Debug)]
pub(super) struct Verdict {
    pub(super) limit: Option<Limit>,
    pub(super) elapsed: Duration,
}

/// Dropping this kills the child.
#[derive(Debug)]
pub(super) struct Supervisor {
    stop: Stop,
    verdict: oneshot::Receiver<io::Result<Verdict>>,
}

/// Asks the supervisor to kill the child.
#[derive(Debug, Clone)]
pub(super) struct Stop(Arc<(OwnedFd, OnceLock<Limit>)>);

impl Stop {
    pub(super) fn now(&self) {
        let _ = rustix::io::write(self.event(), &1_u64.to_ne_bytes());
    }

    pub(super) fn at_limit(&self, limit: Limit) {
        let _ = self.0.1.set(limit);
        self.now();
    }

    pub(super) fn limit(&self) -> Option<Limit> {
        self.0.1.get().copied()
    }

    fn event(&self) -> BorrowedFd<'_> {
        self.0.0.as_fd()
    }
}

impl Supervisor {
    /// Also gives the socket on which the child is to report.
    pub(super) fn start(
        engine: &Engine,
        folder: &Path,
        limits: Limits,
    ) -> Result<(Self, OwnedFd), Error> {
        let action = "supervise a child";
        let (ours, theirs) = UnixStream::pair().doing(action)?;
        let event = rustix::event::eventfd(0, EventfdFlags::CLOEXEC).doing(action)?;
        let stop = Stop(Arc::new((event, OnceLock::new())));
        let watch = Watch {
            folder: folder.into(),
            limits,
            confined: engine.is_confined(),
            watchdog: engine.watchdog.clone(),
            stop: stop.clone(),
        };
        let (sender, verdict) = oneshot::channel();
        let thread = std::thread::Builder::new().name("sandbox".into());
        thread.spawn(move || drop(sender.send(watch.run(ours)))).doing(action)?;
        Ok((Self { stop, verdict }, theirs.into()))
    }

    pub(super) fn stop(&self) -> &Stop {
        &self.stop
    }

    /// Resolves, once, when every process of the child is dead.
    pub(super) async fn verdict(&mut self) -> Result<Verdict, Error> {
        let verdict = (&mut self.verdict).await.map_err(io::Error::other).flatten();
        verdict.map_err(|cause| Error::Interrupted(format!("cannot supervise a child: {cause}")))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop.now();
    }
}

struct Watch {
    folder: PathBuf,
    limits: Limits,
    confined: bool,
    watchdog: Arc<Watchdog>,
    stop: Stop,
}

impl Watch {
    fn run(self, socket: UnixStream) -> io::Result<Verdict> {
        let (leader, listener) = self.receive_report(&socket)?;
        let mut session = Session { leader, has_forked: listener.is_none() };
        // The listener stays open until the end, so that calls wait rather than fail.
        let mut calls = listener.map(|fd| Calls::new(fd, self.folder.clone(), self.limits));
        let exited = rustix::process::pidfd_open(leader, PidfdFlags::empty()).ok();
        // If the machine runs out of memory, the child goes before the harness.
        let _ = fs::write(format!("/proc/{leader}/oom_score_adj"), "1000");
        self.watchdog.add(leader)?;

        let started = Instant::now();
        let limit = enter::send(socket.as_fd(), b"!", &[]).and_then(|()| {
            drop(socket);
            self.watch(&mut session, calls.as_mut(), exited, started)
        });
        let elapsed = started.elapsed();
        if session.kill() {
            self.watchdog.remove(leader);
        } else {
            tracing::warn!("a process in session {leader} was killed but has not ended");
        }
        Ok(Verdict { limit: limit?, elapsed })
    }

    /// The child's process id, and the listener for its filter.
    fn receive_report(&self, socket: &UnixStream) -> io::Result<(Pid, Option<OwnedFd>)> {
        let [reported, _] = wait([Some(socket.as_fd()), Some(self.stop.event())], REPORT_TIMEOUT)?;
        let mut pid = [0; 4];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        if !reported.is_empty() {
            let buffers = &mut [IoSliceMut::new(&mut pid)];
            rustix::net::recvmsg(socket, buffers, &mut control, RecvFlags::CMSG_CLOEXEC)?;
        }
        let listener = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
            _ => None,
        });
        match Pid::from_raw(i32::from_ne_bytes(pid).max(0)) {
            Some(pid) if listener.is_some() || !self.confined => Ok((pid, listener)),
            _ => Err(io::Error::other("it did not start")),
        }
    }

    /// Returns when the leader has ended or must be stopped.
    fn watch(
        &self,
        session: &mut Session,
        mut calls: Option<&mut Calls>,
        exited: Option<OwnedFd>,
        started: Instant,
    ) -> io::Result<Option<Limit>> {
        let Limits { time, memory, folder_size, processes, .. } = self.limits;
        let (mut time_due, mut memory_due, mut disk_due) = (time, MEMORY_PERIOD, DISK_PERIOD);
        loop {
            let listener = calls.as_ref().map(|calls| calls.listener.as_fd());
            let [exited, stopped, called] = wait(
                [exited.as_ref().map(AsFd::as_fd), Some(self.stop.event()), listener],
                time_due.min(memory_due).saturating_sub(started.elapsed()),
            )?;
            if !(exited | stopped).is_empty() {
                return Ok(None);
            }
            if called.contains(PollFlags::HUP) {
                calls = None;
            } else if let Some(calls) = calls.as_mut().filter(|_| called.contains(PollFlags::IN))
                && let Err(limit) = calls.serve(session)
            {
                return Ok(Some(limit));
            }

            let now = started.elapsed();
            if now >= time_due {
                // A busy machine must not turn a right answer into a wrong one.
                let waited = session.waited_for_a_core().min(time.saturating_mul(MOST_WAITING));
                time_due = time.saturating_add(waited);
                if now >= time_due {
                    return Ok(Some(Limit::Time));
                }
            }
            if now >= memory_due {
                if session.memory_exceeds(memory) {
                    return Ok(Some(Limit::Memory));
                }
                // With no filter, forks can only be counted after the fact.
                if calls.is_none() && session.count().is_ok_and(|(count, _)| count > processes) {
                    return Ok(Some(Limit::Processes));
                }
                memory_due = next_check(started, now, MEMORY_PERIOD);
            }
            if now >= disk_due {
                if folder_exceeds(&self.folder, folder_size) {
                    return Ok(Some(Limit::Disk));
                }
                disk_due = next_check(started, now, DISK_PERIOD);
            }
        }
    }
}

/// Spaces checks out where they are slow, as on a machine with very many processes.
fn next_check(started: Instant, began: Duration, period: Duration) -> Duration {
    let now = started.elapsed();
    now + ((now - began) * 10).clamp(period, period * 10)
}

fn wait<const N: usize>(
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

/// Each entry counts as at least 16 KiB, which bounds their number and so this walk.
fn folder_exceeds(folder: &Path, limit: u64) -> bool {
    let (mut pending, mut total) = (vec![folder.to_owned()], 0);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            total += (metadata.blocks() * 512).max(16 << 10);
            if total > limit {
                return true;
            }
            if metadata.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    false
}
