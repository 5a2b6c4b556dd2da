//! What a child does to itself between `fork` and `exec`. The parent has other threads, so nothing
//! here may allocate or lock. `_rollout_warm.py` takes the same steps for scripts.
#![allow(unsafe_code)]

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal};
use rustix::thread::{CapabilitySet, CapabilitySets};

use crate::Limits;

/// Sets of flags to try in turn. The second flag, which keeps signals from interrupting a call
/// that is being answered, needs Linux 5.19.
pub(super) const SECCOMP_FLAGS: [libc::c_ulong; 2] = [
    libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
    libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
];

pub(super) struct Entry {
    pub(super) ruleset: Option<OwnedFd>,
    pub(super) filter: Vec<libc::sock_filter>,
    pub(super) rlimits: [(Resource, u64); 3],
    pub(super) supervisor: OwnedFd,
    pub(super) merge_output: bool,
}

/// The limits that the kernel enforces, none above what this process could grant.
pub(super) fn rlimits(limits: &Limits) -> [(Resource, u64); 3] {
    [(Resource::Data, limits.memory), (Resource::Fsize, limits.file_size), (Resource::Core, 0)].map(
        |(resource, wanted)| {
            let most = rustix::process::getrlimit(resource).maximum.unwrap_or(i64::MAX as u64);
            (resource, wanted.min(most))
        },
    )
}

/// Gives the child a session of its own and none of this process's descriptors, and if `confined`
/// none of its privileges.
pub(super) fn detach(command: &mut std::process::Command, confined: bool) {
    let steps = move || {
        rustix::process::setsid()?;
        close_descriptors_on_exec();
        if confined { drop_privileges() } else { Ok(()) }
    };
    // SAFETY: the steps only make system calls.
    unsafe { command.pre_exec(steps) };
}

impl Entry {
    pub(super) fn attach(self, command: &mut std::process::Command) {
        detach(command, self.ruleset.is_some());
        let parent = rustix::process::getpid();
        let steps = move || {
            // Until the watchdog knows of this child, it dies with the thread that waits for it.
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if rustix::process::getppid() != Some(parent) {
                return Err(io::ErrorKind::Interrupted.into());
            }
            self.enter()?;
            Ok(set_parent_process_death_signal(None)?)
        };
        // SAFETY: the steps only make system calls, on memory that was prepared before the fork.
        unsafe { command.pre_exec(steps) };
    }

    fn enter(&self) -> io::Result<()> {
        // SAFETY: takes no pointers, and replaces only standard error.
        if self.merge_output && unsafe { libc::dup2(1, 2) } < 0 {
            return Err(io::Error::last_os_error());
        }
        rustix::thread::set_no_new_privs(true)?;
        if let Some(ruleset) = &self.ruleset {
            // SAFETY: takes no pointers.
            if unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }
                < 0
            {
                return Err(io::Error::last_os_error());
            }
        }
        let listener = match self.install_filter() {
            Err(error) if self.ruleset.is_some() => return Err(error),
            listener => listener.ok(),
        };
        let pid = rustix::process::getpid().as_raw_pid().to_ne_bytes();
        send(self.supervisor.as_fd(), &pid, listener.as_ref().map(AsFd::as_fd).as_slice())?;
        if rustix::io::retry_on_intr(|| rustix::io::read(&self.supervisor, &mut [0]))? == 0 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        for (resource, value) in self.rlimits {
            let value = Some(value);
            rustix::process::setrlimit(resource, Rlimit { current: value, maximum: value })?;
        }
        Ok(())
    }

    fn install_filter(&self) -> io::Result<OwnedFd> {
        let filter = self.filter.as_ptr().cast_mut();
        let program = libc::sock_fprog { len: self.filter.len() as u16, filter };
        for flags in SECCOMP_FLAGS {
            // SAFETY: `program` points at `len` instructions, which the kernel only reads.
            let fd = unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
            };
            if fd >= 0 {
                // SAFETY: the kernel has just opened this descriptor for us.
                return Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) });
            }
        }
        Err(io::Error::last_os_error())
    }
}

/// Sends one message with up to six descriptors.
pub(super) fn send(socket: BorrowedFd<'_>, bytes: &[u8], fds: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(6))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !fds.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(fds));
    }
    rustix::io::retry_on_intr(|| {
        rustix::net::sendmsg(socket, &[IoSlice::new(bytes)], &mut control, SendFlags::NOSIGNAL)
    })?;
    Ok(())
}

fn close_descriptors_on_exec() {
    // SAFETY: takes no pointers, and closes nothing yet.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } < 0 {
        let most = rustix::process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        for fd in 3..most.min(1 << 16) as i32 {
            // SAFETY: as above; a descriptor that is not open gives an error.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

/// With `no_new_privs`, not even root regains capabilities by `exec`.
fn drop_privileges() -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}
