//! Children on Linux.
//!
//! A child starts a session that it cannot leave, restricts itself with Landlock (`ruleset`) and
//! seccomp (`filter`), and reports to a thread of this process (`supervisor`) before it runs
//! anything. That thread answers the calls that a filter cannot judge alone (`calls`), enforces
//! the limits (`watch`), and in the end kills the session. If this process dies first, `watchdog`
//! does. Last, `blame` decides whether the child had a fair run.
//!
//! Where the kernel has no Landlock, or lets no filter pass calls to a supervisor, the child also
//! enters `namespaces` with a root of its own (`mounts`). `method` chooses.

mod account;
mod blame;
mod calls;
mod collect;
mod enter;
mod filter;
mod job;
mod listener;
mod metadata;
mod method;
mod mounts;
mod namespaces;
mod pause;
mod process;
mod resources;
mod ruleset;
mod session;
mod steps;
mod supervisor;
mod view;
mod warm;
mod watch;

use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

use crate::Error;
use crate::unix::files;
use crate::unix::watchdog::Watchdog;
pub(crate) use method::Method;
use mounts::Plan;
pub(crate) use process::Process;
pub(crate) use warm::Warm;

/// What all children of one sandbox share.
#[derive(Debug)]
pub(crate) struct Engine {
    method: Method,
    watchdog: Arc<Watchdog>,
}

impl Engine {
    pub(crate) fn with(method: Method) -> Result<Self, Error> {
        Ok(Self { method, watchdog: Arc::new(Watchdog::start()?) })
    }

    fn ruleset<'a>(
        &self,
        folder: &Path,
        readable: impl Iterator<Item = &'a Path>,
    ) -> Result<Option<OwnedFd>, Error> {
        self.method.landlock.map(|landlock| ruleset::build(landlock, folder, readable)).transpose()
    }

    fn namespaces<'a>(
        &self,
        folder: &'a Path,
        readable: impl Iterator<Item = &'a Path>,
        network: bool,
    ) -> Result<Option<Plan>, Error> {
        self.method.namespaces.then(|| Plan::for_child(folder, readable, network)).transpose()
    }
}
