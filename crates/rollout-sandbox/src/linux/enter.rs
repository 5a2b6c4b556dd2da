//! What a child does to itself between `fork` and `exec`. The parent has other threads, so nothing
//! here may allocate or lock. `_rollout_warm.py` takes the same steps for scripts.
#![allow(unsafe_code)]

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::sync::Arc;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::{Resource, Signal, set_parent_process_death_signal};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::mounts::Plan;
use super::{Method, listener, namespaces, steps};
use crate::Error;
use crate::unix::start;

/// A child that fails can report one number only. The bits of the error's number from this one on
/// say what failed: Landlock, the filter, or a step of its plan.
const STAGE_SHIFT: u32 = 16;
const LANDLOCK: usize = 1;
const FILTER: usize = 2;
const FIRST_STEP: usize = 3;

pub(super) struct Entry {
    pub(super) method: Method,
    pub(super) plan: Option<Arc<Plan>>,
    pub(super) ruleset: Option<OwnedFd>,
    pub(super) filter: Vec<libc::sock_filter>,
    pub(super) rlimits: [(Resource, u64); 3],
    pub(super) supervisor: OwnedFd,
}

/// Detaches the warm interpreter, and takes from it the privileges that its scripts may not have.
pub(super) fn prepare_interpreter(
    command: &mut std::process::Command,
    method: Method,
    plan: Option<Arc<Plan>>,
) {
    start::detach(command);
    let steps = move || match &plan {
        Some(plan) => take_steps(plan, 0..plan.steps.len()),
        None if method.is_confined() => drop_privileges(),
        None => Ok(()),
    };
    // SAFETY: the steps only make system calls.
    unsafe { command.pre_exec(steps) };
}

impl Entry {
    pub(super) fn attach(self, command: &mut std::process::Command) {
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
        if let Some(plan) = &self.plan {
            take_steps(plan, 0..plan.inside)?;
            namespaces::fork_inside()?;
            take_steps(plan, plan.inside..plan.steps.len())?;
        }
        if self.method.is_confined() {
            drop_privileges()?;
        }
        rustix::thread::set_no_new_privs(true)?;
        if let Some(ruleset) = &self.ruleset {
            // SAFETY: takes no pointers.
            if unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }
                < 0
            {
                return Err(at_stage(LANDLOCK, io::Error::last_os_error()));
            }
        }
        let listener = match listener::install(&self.filter, self.method.listener) {
            Err(error) if self.method.is_confined() => return Err(at_stage(FILTER, error)),
            listener => listener.ok().flatten(),
        };
        let pid = rustix::process::getpid().as_raw_pid().to_ne_bytes();
        send(self.supervisor.as_fd(), &pid, listener.as_ref().map(AsFd::as_fd).as_slice())?;
        if rustix::io::retry_on_intr(|| rustix::io::read(&self.supervisor, &mut [0]))? == 0 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        self.rlimits.into_iter().try_for_each(start::set_rlimit)
    }
}

fn take_steps(plan: &Plan, range: std::ops::Range<usize>) -> io::Result<()> {
    let first = FIRST_STEP + range.start;
    steps::take(&plan.steps[range]).map_err(|(index, error)| at_stage(first + index, error))
}

fn at_stage(stage: usize, error: io::Error) -> io::Error {
    io::Error::from_raw_os_error((stage as i32) << STAGE_SHIFT | error.raw_os_error().unwrap_or(0))
}

/// Says which part of its confinement a child failed at, if that is why it did not start.
pub(super) fn failure(error: &io::Error, plan: Option<&Plan>) -> Option<Error> {
    let code = error.raw_os_error()?;
    let (stage, errno) = ((code >> STAGE_SHIFT) as usize, code & ((1 << STAGE_SHIFT) - 1));
    let action = match stage {
        LANDLOCK => "apply Landlock's rules",
        FILTER => "install a seccomp filter",
        _ => &plan?.steps.get(stage.checked_sub(FIRST_STEP)?)?.what,
    };
    let cause = io::Error::from_raw_os_error(errno);
    let explained = |why: &str| io::Error::other(format!("{cause} ({why})"));
    let cause = match errno {
        // This must not pass for a full disk.
        libc::ENOSPC if stage == FIRST_STEP => io::Error::other(
            "the sysctl `user.max_user_namespaces`, or its like for another kind, allows no more",
        ),
        libc::ENOSPC => io::Error::other("the sysctl `fs.mount-max` allows no more"),
        libc::EPERM | libc::EACCES if stage >= FIRST_STEP => explained(
            "a container's seccomp profile may forbid user namespaces, or the sysctl \
             `kernel.unprivileged_userns_clone` or `kernel.apparmor_restrict_unprivileged_userns`",
        ),
        _ => cause,
    };
    Some(Error::Io { action: action.into(), cause })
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

/// With `no_new_privs`, not even root regains capabilities by `exec`.
fn drop_privileges() -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}
