//! What starting any child takes. The parent has other threads, so nothing that runs between `fork`
//! and `exec` may allocate or lock.
#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::ptr::null_mut;

use rustix::process::{Resource, Rlimit, getrlimit};

use crate::{Command, Error, Limits};

/// The program with its arguments, environment, folder and pipes.
pub(crate) fn process_for(command: &Command) -> tokio::process::Command {
    let mut process = tokio::process::Command::new(&command.program);
    process.args(&command.args).env_clear().envs(command.environment());
    process.current_dir(&command.folder);
    process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    detach(process.as_std_mut());
    if command.merge_output {
        // SAFETY: `dup2` takes no pointers, and replaces only standard error.
        let merge = || match unsafe { libc::dup2(1, 2) } {
            0.. => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        // SAFETY: this only makes a system call.
        unsafe { process.pre_exec(merge) };
    }
    process
}

/// Says why `command` did not start.
pub(crate) fn failure(command: &Command, cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::ArgumentListTooLong => {
            Error::Invalid("an argument is too long (the limit is 128 KiB)".into())
        }
        ErrorKind::InvalidInput if cause.raw_os_error().is_none() => {
            Error::Invalid("an argument holds a NUL character".into())
        }
        _ => Error::Io { action: format!("start {}", command.program.display()), cause },
    }
}

/// The limits that the kernel enforces, none above what this process could grant.
pub(crate) fn rlimits(limits: &Limits) -> [(Resource, u64); 3] {
    [(Resource::Data, limits.memory), (Resource::Fsize, limits.file_size), (Resource::Core, 0)].map(
        |(resource, wanted)| {
            (resource, wanted.min(getrlimit(resource).maximum.unwrap_or(i64::MAX as u64)))
        },
    )
}

pub(crate) fn set_rlimit((resource, value): (Resource, u64)) -> io::Result<()> {
    let value = Some(value);
    Ok(rustix::process::setrlimit(resource, Rlimit { current: value, maximum: value })?)
}

/// Gives the child those of its limits that this kernel accepts. macOS refuses one on memory that
/// is below what the process has mapped already.
pub(super) fn limit_where_possible(process: &mut tokio::process::Command, limits: &Limits) {
    let rlimits = rlimits(limits);
    let steps = move || {
        rlimits.into_iter().for_each(|limit| drop(set_rlimit(limit)));
        Ok(())
    };
    // SAFETY: the steps only make system calls.
    unsafe { process.pre_exec(steps) };
}

/// Gives the child a session of its own, and none of this process's descriptors or signal settings.
pub(crate) fn detach(command: &mut std::process::Command) {
    let steps = || {
        rustix::process::setsid()?;
        close_descriptors_on_exec();
        reset_signals();
        Ok(())
    };
    // SAFETY: the steps only make system calls.
    unsafe { command.pre_exec(steps) };
}

/// The descriptors from `first` on that may be open, for kernels that cannot close a range.
pub(crate) fn descriptors_from(first: i32) -> Range<i32> {
    first..getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16) as i32
}

/// `nohup`, a shell's `&` and an embedding Python all ignore signals, and `exec` would keep that.
fn reset_signals() {
    let mut none = MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read. A signal that cannot be reset gives an error.
    unsafe {
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), null_mut());
    }
}

fn close_descriptors_on_exec() {
    #[cfg(target_os = "linux")]
    // SAFETY: takes no pointers, and closes nothing yet.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } == 0
    {
        return;
    }
    for fd in descriptors_from(3) {
        // SAFETY: takes no pointers; a descriptor that is not open gives an error.
        unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
