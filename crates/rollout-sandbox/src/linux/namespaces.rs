//! Moves a forked child into a new PID namespace. `_rollout_namespaces.py` does the same for scripts.
//!
//! Only a process's later children join such a namespace, and the first of them, process 1, ignores
//! signals. So there are three processes. The one that the parent started stays outside, and in the
//! end dies as the program did. Process 1 collects orphans, and its end kills all that is left. Its
//! child runs the program. Like `enter`, nothing here may allocate or lock.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::null_mut;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::retry_on_intr;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{
    DumpableBehavior, Signal, WaitOptions, set_dumpable_behavior, set_parent_process_death_signal,
};

use crate::unix::start::descriptors_from;

/// Returns only in the process that is to run the program, or with an error.
pub(super) fn fork_inside() -> io::Result<()> {
    let (status, status_writer) = pipe_with(PipeFlags::CLOEXEC)?;
    let (started, started_writer) = pipe_with(PipeFlags::CLOEXEC)?;
    // The two that wait have the parent's signal handlers, which must never run.
    let usual = block_signals();
    if fork()? != 0 {
        drop((status_writer, started_writer));
        // Once the program has started, the watchdog knows of it, and the thread that forked this
        // process may end.
        let _ = retry_on_intr(|| rustix::io::read(&started, &mut [0]));
        let _ = set_parent_process_death_signal(None);
        end_as_the_program(keep_only(&status));
    }
    drop((status, started));
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let mut reader = [PollFd::new(&status_writer, PollFlags::empty())];
    if rustix::event::poll(&mut reader, Some(&Timespec::default()))? > 0 {
        return Err(io::ErrorKind::Interrupted.into());
    }
    let program = fork()?;
    if program != 0 {
        collect_children(program, keep_only(&status_writer));
    }
    // It closes on `exec`.
    std::mem::forget(started_writer);
    // SAFETY: reads one whole signal set.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &usual, null_mut()) };
    Ok(rustix::process::setsid().map(drop)?)
}

fn collect_children(program: i32, pipe: BorrowedFd<'_>) -> ! {
    while let Ok(Some((pid, status))) =
        retry_on_intr(|| rustix::process::wait(WaitOptions::empty()))
    {
        if pid.as_raw_pid() == program {
            let _ = rustix::io::write(pipe, &status.as_raw().to_ne_bytes());
            break;
        }
    }
    // SAFETY: ends this process without running anything more.
    unsafe { libc::_exit(0) }
}

fn end_as_the_program(pipe: BorrowedFd<'_>) -> ! {
    // If process 1 reports nothing, it was killed, and the program with it.
    let mut status = libc::SIGKILL.to_ne_bytes();
    let _ = retry_on_intr(|| rustix::io::read(pipe, &mut status));
    let _ = retry_on_intr(|| rustix::process::wait(WaitOptions::empty()));
    let status = i32::from_ne_bytes(status);
    // A core file would hold the parent's memory.
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
    // SAFETY: the signal set is plain integers, and no other pointers are passed.
    unsafe {
        if libc::WIFSIGNALED(status) {
            let (signal, mut only) = (libc::WTERMSIG(status), std::mem::zeroed());
            libc::sigaddset(&mut only, signal);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, &only, null_mut());
            libc::kill(rustix::process::getpid().as_raw_pid(), signal);
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
}

/// The C library's `fork` would run the handlers of whatever the parent has loaded.
fn fork() -> io::Result<i32> {
    // SAFETY: this process has one thread, and both copies go on to make only system calls.
    match unsafe {
        libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0_usize, 0_usize, 0_usize, 0_usize)
    } {
        pid @ 0.. => Ok(pid as i32),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Gives the signals that were blocked before.
fn block_signals() -> libc::sigset_t {
    // SAFETY: signal sets are plain integers, and both outlive the calls.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        before
    }
}

/// Closes every other descriptor, so that this process holds none of the parent's pipes or locks.
fn keep_only(pipe: &OwnedFd) -> BorrowedFd<'static> {
    // SAFETY: the callers never return, so the owners of those descriptors never use them again.
    unsafe {
        libc::dup2(pipe.as_raw_fd(), 0);
        if libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) < 0 {
            for fd in descriptors_from(1) {
                libc::close(fd);
            }
        }
        BorrowedFd::borrow_raw(0)
    }
}
