//! What needs nothing but POSIX: the folders and pipes of all children, and a runner that confines
//! nothing, for systems that `linux` does not cover.

pub(crate) mod capture;
pub(crate) mod files;
mod process;
mod root;
pub(crate) mod start;
mod supervisor;
pub(crate) mod watchdog;

use std::num::NonZeroUsize;
pub(crate) use std::os::unix::fs::symlink;

pub(crate) use files::{create_file, open_file, unlock_folder, write_program};
pub(crate) use process::{Engine, Process};
pub(crate) use root::Root;

/// The signals with which people, job schedulers and the out-of-memory killer end a process.
pub(crate) const ENDING_SIGNALS: [i32; 7] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGKILL,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

/// How many children may run at once. Each takes six of this process's descriptors, and most
/// descriptors must be left for the caller's connections.
pub(crate) fn max_children() -> NonZeroUsize {
    let descriptors = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    NonZeroUsize::new((descriptors.unwrap_or(u64::MAX) / 16) as usize).unwrap_or(NonZeroUsize::MIN)
}
