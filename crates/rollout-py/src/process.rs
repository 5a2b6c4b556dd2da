//! State that belongs to one process, and that a forked child must not use.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use pyo3::exceptions::PyRuntimeError;
use pyo3::{PyResult, Python};
use tokio::runtime::{Builder, Runtime};

use crate::logs::{self, Record};

/// A fork copies the runtime without its threads, so each child adds a link of its own. Reading
/// the chain takes no lock that the fork could have left held.
static FIRST: Link = OnceLock::new();

type Link = OnceLock<Box<Process>>;

pub(crate) struct Process {
    id: u32,
    pub(crate) runtime: Runtime,
    pub(crate) logs: Mutex<VecDeque<Record>>,
    /// The numbers of watched jobs that are done.
    pub(crate) finished: (mpsc::Sender<u64>, Mutex<mpsc::Receiver<u64>>),
    forked: Link,
}

impl Process {
    /// This process's state, made on first use. The GIL keeps a fork from happening meanwhile.
    pub(crate) fn get(_: Python<'_>) -> io::Result<&'static Self> {
        let link = Self::link();
        if let Some(process) = link.get() {
            return Ok(process);
        }
        logs::install();
        let runtime = Builder::new_multi_thread().thread_name("rollout").enable_all().build()?;
        let (id, logs, forked) = (std::process::id(), Mutex::default(), Link::new());
        let (sender, receiver) = mpsc::channel();
        let finished = (sender, Mutex::new(receiver));
        Ok(link.get_or_init(|| Box::new(Self { id, runtime, logs, finished, forked })))
    }

    pub(crate) fn existing() -> Option<&'static Self> {
        Self::link().get().map(Box::as_ref)
    }

    fn link() -> &'static Link {
        let (mut link, id) = (&FIRST, std::process::id());
        while let Some(ancestor) = link.get().filter(|process| process.id != id) {
            link = &ancestor.forked;
        }
        link
    }
}

/// A value that a Python object holds. A forked child can neither use nor drop it, since either
/// would disturb the parent's helper processes and temporary folders.
pub(crate) struct Owned<T: ?Sized> {
    owner: u32,
    value: Option<Arc<T>>,
}

impl<T: ?Sized> Owned<T> {
    pub(crate) fn new(value: Arc<T>) -> Self {
        Self { owner: std::process::id(), value: Some(value) }
    }

    pub(crate) fn get(&self) -> PyResult<Arc<T>> {
        self.value.clone().filter(|_| self.owner == std::process::id()).ok_or_else(|| {
            PyRuntimeError::new_err("this was started before a fork; start another in the child")
        })
    }
}

impl<T: ?Sized> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.owner == std::process::id() {
            let _runtime = Process::existing().map(|process| process.runtime.enter());
            self.value = None;
        } else {
            std::mem::forget(self.value.take());
        }
    }
}

/// No lock here guards an invariant that a panic could break.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
