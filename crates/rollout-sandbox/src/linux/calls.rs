//! Answers the system calls that the filter passes to the supervisor.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rustix::io::Errno;

use super::blame::{OwnSignals, STOPPING_SIGNALS};
use super::filter::{SIGNALS, TUNING};
use super::metadata;
use super::resources::Threads;
use super::session::{Role, Session};
use crate::{Limit, Limits, Meter};

/// Beyond this many waiting `accept` calls, the oldest fails.
const MAX_WAITING: usize = 64;

pub(super) struct Call {
    id: u64,
    pub(super) thread: u32,
    pub(super) number: libc::c_long,
    pub(super) args: [u64; 6],
}

enum Answer {
    /// The kernel carries the call out. Safe only where the decision rests on no memory that the
    /// child could change meanwhile.
    Proceed,
    Return(Result<(), Errno>),
}

pub(super) struct Calls {
    pub(super) listener: OwnedFd,
    folder: PathBuf,
    limits: Limits,
    /// Upper bounds on the counts. An exact count is slow, so it is made only when a bound reaches
    /// its limit.
    processes: usize,
    threads: usize,
    accepting: Vec<u64>,
    supply: Threads,
    meter: Meter,
}

impl Calls {
    pub(super) fn new(listener: OwnedFd, folder: PathBuf, limits: Limits, meter: Meter) -> Self {
        let (accepting, supply) = Default::default();
        Self { listener, folder, limits, processes: 1, threads: 0, accepting, supply, meter }
    }

    /// Handles one call, or leaves it unanswered and names the limit that it would pass.
    pub(super) fn serve(&mut self, session: &mut Session) -> Result<(), Limit> {
        let Some(call) = self.receive() else { return Ok(()) };
        let target = call.args[0] as i32;
        let permit = |ours| if ours { Answer::Proceed } else { Answer::Return(Err(Errno::PERM)) };
        call.note_signals(session);
        let answer = match call.number {
            libc::SYS_timer_create | libc::SYS_prctl | libc::SYS_setrlimit => Answer::Proceed,
            libc::SYS_prlimit64 if target == 0 => Answer::Proceed,
            libc::SYS_clone => self.admit(session, &call, target & libc::CLONE_THREAD != 0)?,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_fork | libc::SYS_vfork => self.admit(session, &call, false)?,
            libc::SYS_kill if target == 0 => Answer::Proceed,
            libc::SYS_kill if target < -1 => {
                // The filter fakes `setsid`, so no such group exists. Signal the process that
                // called it instead.
                let group = target.saturating_neg();
                match session.follower(group) {
                    Some(pid) => Answer::Return(signal(pid, call.args[1])),
                    None => permit(session.has_own_ids || session.holds_group(group)),
                }
            }
            number if SIGNALS.contains(&number) || TUNING.contains(&number) => {
                // In its own namespace, every process but the first is the child's.
                match session.has_own_ids {
                    _ if call.is_aimed_at_the_relay(session) => permit(false),
                    true => permit(target > 1),
                    false if signal(target, 0) == Err(Errno::SRCH) => {
                        Answer::Return(Err(Errno::SRCH))
                    }
                    false => permit(session.holds(target)),
                }
            }
            libc::SYS_rt_sigaction => {
                let _ = self.restart_after_handler(&call);
                Answer::Proceed
            }
            libc::SYS_accept | libc::SYS_accept4 => {
                self.accepting.push(call.id);
                self.end_accepts(MAX_WAITING);
                return Ok(());
            }
            libc::SYS_shutdown => {
                self.end_accepts(0);
                Answer::Proceed
            }
            _ => Answer::Return(metadata::change(&call, &self.folder, self.limits.file_size)),
        };
        self.reply(call.id, answer);
        Ok(())
    }

    fn admit(
        &mut self,
        session: &mut Session,
        call: &Call,
        is_thread: bool,
    ) -> Result<Answer, Limit> {
        let is_full = |calls: &Self| match is_thread {
            true => calls.threads >= calls.limits.threads,
            false => calls.processes >= calls.limits.processes,
        };
        if is_full(self) {
            let Ok(counts) = session.count() else { return Ok(Answer::Return(Err(Errno::AGAIN))) };
            (self.processes, self.threads) = counts;
            if is_full(self) {
                return Err(if is_thread { Limit::Threads } else { Limit::Processes });
            }
        }
        *(if is_thread { &mut self.threads } else { &mut self.processes }) += 1;
        session.has_forked |= !is_thread;
        if self.supply.take_one(call.thread) {
            self.meter.reading().lacked_threads = true;
        }
        Ok(Answer::Proceed)
    }

    /// A signal can interrupt a `fork` that waits for its answer, which no program expects: dash
    /// would fail whenever one stage of a pipeline ended as it started the next. So handlers for
    /// `SIGCHLD` are given `SA_RESTART`.
    fn restart_after_handler(&self, call: &Call) -> io::Result<()> {
        if call.args[1] == 0 {
            return Ok(());
        }
        let memory = File::options().read(true).write(true).open(call.proc("mem"))?;
        // The notification's id is valid only while the thread waits, which proves that the memory
        // just opened is that thread's.
        self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id })?;
        let (mut flags, address) = ([0; 8], call.args[1].wrapping_add(8));
        memory.read_exact_at(&mut flags, address)?;
        let flags = u64::from_ne_bytes(flags) | libc::SA_RESTART as u64;
        memory.write_all_at(&flags.to_ne_bytes(), address)
    }

    fn end_accepts(&mut self, keep: usize) {
        while self.accepting.len() > keep {
            let id = self.accepting.remove(0);
            self.reply(id, Answer::Return(Err(Errno::INVAL)));
        }
    }

    fn receive(&self) -> Option<Call> {
        // SAFETY: the record holds only integers, and the kernel requires it zeroed.
        let mut raw: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut raw).ok()?;
        Some(Call { id: raw.id, thread: raw.pid, number: raw.data.nr.into(), args: raw.data.args })
    }

    fn reply(&self, id: u64, answer: Answer) {
        let (error, flags) = match answer {
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Return(result) => (result.err().map_or(0, |errno| -errno.raw_os_error()), 0),
        };
        let mut response = libc::seccomp_notif_resp { id, val: 0, error, flags };
        // This fails only if the caller has been interrupted or killed.
        let _ = self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    fn request<T>(&self, request: libc::Ioctl, record: &mut T) -> io::Result<()> {
        assert_eq!((request as usize >> 16) & 0x3fff, size_of::<T>());
        // SAFETY: the kernel touches only the size that the request encodes, which is `record`'s,
        // and every record used here is plain integers.
        match unsafe { libc::ioctl(self.listener.as_raw_fd(), request, std::ptr::from_mut(record)) }
        {
            0.. => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Call {
    /// Records the signals that this call may send to the leader, now or later, and any stop
    /// signal.
    fn note_signals(&self, session: &mut Session) {
        let target = self.args[0] as i32;
        let is_leaders = match session.role {
            // A signal to another process, as from a pool to its workers, does not explain the
            // leader's death.
            Role::Works => {
                SIGNALS.contains(&self.number) && (target <= 0 || session.names_the_leader(target))
            }
            // Any may be passed on to the leader. What it sends itself was first sent by another.
            Role::Relays => !self.is_from_the_leader(session),
        };
        let signals = &mut session.signals;
        match self.number {
            number if SIGNALS.contains(&number) => {
                let names_thread = matches!(number, libc::SYS_tgkill | libc::SYS_rt_tgsigqueueinfo);
                let signal = self.args[1 + usize::from(names_thread)];
                if STOPPING_SIGNALS.contains(&(signal as i32)) || is_leaders {
                    signals.add(signal);
                }
            }
            libc::SYS_prctl => signals.add(self.args[1]),
            // With no new value, the call only reads the limit.
            libc::SYS_prlimit64 if self.args[2] == 0 => {}
            // A spent limit on processor time ends in this signal.
            libc::SYS_setrlimit | libc::SYS_prlimit64 => signals.add(libc::SIGKILL as u64),
            libc::SYS_timer_create if self.args[1] != 0 => match self.timer_signal() {
                Ok(signal) => signals.add(signal.into()),
                Err(_) => *signals = OwnSignals::ALL,
            },
            _ => {}
        }
    }

    /// A shell's server is out of the command's reach, as the parent of a cold shell is.
    fn is_aimed_at_the_relay(&self, session: &Session) -> bool {
        session.role == Role::Relays
            && !self.is_from_the_leader(session)
            && session.names_the_leader(self.args[0] as i32)
    }

    fn is_from_the_leader(&self, session: &Session) -> bool {
        self.thread as i32 == session.leader.as_raw_pid()
    }

    fn timer_signal(&self) -> io::Result<u32> {
        let (mut signal, offset) = ([0; 4], std::mem::offset_of!(libc::sigevent, sigev_signo));
        let address = self.args[1].wrapping_add(offset as u64);
        File::open(self.proc("mem"))?.read_exact_at(&mut signal, address)?;
        Ok(u32::from_ne_bytes(signal))
    }

    /// An entry of the calling thread's folder in `/proc`.
    pub(super) fn proc(&self, entry: &str) -> String {
        format!("/proc/{}/{entry}", self.thread)
    }
}

/// Signals one process, never a group.
fn signal(pid: i32, number: u64) -> Result<(), Errno> {
    if pid <= 0 {
        return Err(Errno::PERM);
    }
    // SAFETY: takes no pointers.
    match unsafe { libc::kill(pid, number as i32) } {
        0 => Ok(()),
        _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::PERM)),
    }
}
