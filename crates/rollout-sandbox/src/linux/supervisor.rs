//! One thread for each child, from its first report until its last process is dead. It needs no
//! runtime, so limits hold even while the caller's is busy or gone.

use std::fs;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rollout_core::Context;
use rustix::event::EventfdFlags;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::process::{Pid, PidfdFlags};
use tokio::sync::oneshot;

use super::blame::OwnSignals;
use super::calls::Calls;
use super::session::{Role, Session};
use super::watch::{Watch, wait};
use super::{Engine, Method, enter};
use crate::error::IoContext;
use crate::runner::GiveWay;
use crate::unix::watchdog::Watchdog;
use crate::{Command, Error, Limit, Limits, Meter};

const REPORT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Verdict {
    pub(super) limit: Option<Limit>,
    pub(super) elapsed: Duration,
    pub(super) signals: OwnSignals,
}

/// The child that is to be supervised.
pub(super) struct Supervised {
    pub(super) folder: PathBuf,
    pub(super) limits: Limits,
    /// The episode that is charged its working time.
    pub(super) episode: Option<Context>,
    pub(super) give_way: Option<GiveWay>,
    pub(super) leader: Role,
}

impl Supervised {
    pub(super) fn of(command: &Command) -> Self {
        let (folder, episode) = (command.folder.clone(), command.episode.clone());
        Self { folder, limits: command.limits, episode, give_way: None, leader: Role::Works }
    }
}

/// Dropping this kills the child.
#[derive(Debug)]
pub(super) struct Supervisor {
    pub(super) limits: Limits,
    pub(super) meter: Meter,
    stop: Stop,
    leader: Arc<OnceLock<Pid>>,
    verdict: oneshot::Receiver<io::Result<Verdict>>,
}

/// Asks the supervisor to kill the child.
#[derive(Debug, Clone)]
pub(super) struct Stop(Arc<(OwnedFd, OnceLock<Limit>)>);

impl Stop {
    pub(super) fn now(&self) {
        let _ = rustix::io::write(self.event(), &1_u64.to_ne_bytes());
    }

    /// A call that kills the child for passing a limit.
    pub(super) fn at_limit(&self) -> impl FnOnce(Limit) + Send + use<> {
        let stop = self.clone();
        move |limit| {
            let _ = stop.0.1.set(limit);
            stop.now();
        }
    }

    pub(super) fn limit(&self) -> Option<Limit> {
        self.0.1.get().copied()
    }

    pub(super) fn event(&self) -> BorrowedFd<'_> {
        self.0.0.as_fd()
    }
}

impl Supervisor {
    /// Also gives the socket on which the child is to report.
    pub(super) fn start(engine: &Engine, child: Supervised) -> Result<(Self, OwnedFd), Error> {
        let Supervised { folder, limits, episode, give_way, leader: role } = child;
        let action = "supervise a child";
        let (ours, theirs) = UnixStream::pair().doing(action)?;
        if engine.method.namespaces {
            // The child knows only its id inside. The kernel adds the one outside to its report.
            rustix::net::sockopt::set_socket_passcred(&ours, true).doing(action)?;
        }
        let event = rustix::event::eventfd(0, EventfdFlags::CLOEXEC).doing(action)?;
        let stop = Stop(Arc::new((event, OnceLock::new())));
        let (meter, leader) = (Meter::default(), Arc::<OnceLock<_>>::default());
        let config = SupervisorConfig {
            folder,
            role,
            limits,
            meter: meter.clone(),
            episode,
            give_way,
            method: engine.method,
            leader: leader.clone(),
            watchdog: engine.watchdog.clone(),
            stop: stop.clone(),
        };
        let (sender, verdict) = oneshot::channel();
        let thread = std::thread::Builder::new().name("sandbox".into());
        thread.spawn(move || drop(sender.send(config.run(ours)))).doing(action)?;
        Ok((Self { limits, meter, stop, leader, verdict }, theirs.into()))
    }

    /// The id of the child's first process, once that has started.
    pub(super) fn leader(&self) -> u32 {
        self.leader.get().map_or(0, |pid| pid.as_raw_pid() as u32)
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

/// What a supervisor's thread knows before the child has reported.
pub(super) struct SupervisorConfig {
    pub(super) folder: PathBuf,
    pub(super) limits: Limits,
    pub(super) meter: Meter,
    pub(super) episode: Option<Context>,
    pub(super) give_way: Option<GiveWay>,
    pub(super) stop: Stop,
    method: Method,
    role: Role,
    leader: Arc<OnceLock<Pid>>,
    watchdog: Arc<Watchdog>,
}

impl SupervisorConfig {
    fn run(self, socket: UnixStream) -> io::Result<Verdict> {
        let (leader, listener) = self.receive_report(&socket)?;
        let _ = self.leader.set(leader);
        // With no listener, forks and signals go unseen.
        let signals = if listener.is_some() { OwnSignals::default() } else { OwnSignals::ALL };
        let (has_forked, has_own_ids) = (listener.is_none(), self.method.namespaces);
        let mut session = Session { leader, role: self.role, has_forked, has_own_ids, signals };
        // The listener stays open until the end, so that calls wait rather than fail.
        let mut calls =
            listener.map(|fd| Calls::new(fd, self.folder.clone(), self.limits, self.meter.clone()));
        let exited = rustix::process::pidfd_open(leader, PidfdFlags::empty()).ok();
        // If the machine runs out of memory, the child goes before the harness.
        let _ = fs::write(format!("/proc/{leader}/oom_score_adj"), "1000");
        self.watchdog.add(leader)?;

        let (started, watch) = (Instant::now(), Watch::new(&self));
        let limit = enter::send(socket.as_fd(), b"!", &[]).and_then(|()| {
            drop(socket);
            watch.run(&mut session, calls.as_mut(), exited)
        });
        let elapsed = started.elapsed();
        if session.kill() {
            self.watchdog.remove(leader);
        } else {
            tracing::warn!("a process in session {leader} was killed but has not ended");
        }
        self.meter.reading().has_ended = true;
        Ok(Verdict { limit: limit?, elapsed, signals: session.signals })
    }

    /// The child's process id, and the listener for its filter.
    fn receive_report(&self, socket: &UnixStream) -> io::Result<(Pid, Option<OwnedFd>)> {
        let [reported, _] = wait([Some(socket.as_fd()), Some(self.stop.event())], REPORT_TIMEOUT)?;
        let mut pid = [0; 4];
        let mut space =
            [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1), ScmCredentials(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        // At the stream's end the credentials name process 0, which a `Pid` cannot hold.
        if !reported.is_empty() && rustix::net::recv(socket, &mut [0], RecvFlags::PEEK)?.1 > 0 {
            let buffers = &mut [IoSliceMut::new(&mut pid)];
            rustix::net::recvmsg(socket, buffers, &mut control, RecvFlags::CMSG_CLOEXEC)?;
        }
        let (mut pid, mut listener) = (Pid::from_raw(i32::from_ne_bytes(pid).max(0)), None);
        let mut outside = None;
        for message in control.drain() {
            match message {
                RecvAncillaryMessage::ScmRights(mut fds) => listener = fds.next(),
                RecvAncillaryMessage::ScmCredentials(sender) => outside = Some(sender.pid),
                _ => {}
            }
        }
        if self.method.namespaces {
            pid = pid.and(outside);
        }
        let needs_listener = self.method.listener && self.method.is_confined();
        match pid {
            Some(pid) if listener.is_some() || !needs_listener => Ok((pid, listener)),
            _ => Err(io::Error::other("it did not start")),
        }
    }
}
