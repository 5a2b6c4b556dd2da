//! Work in the background that a Python thread waits for.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use rollout_core::{CancellationToken, Fault};

use crate::failure::Failure;
use crate::host::{Event, Host};
use crate::process::{Owned, Process, lock};

/// How long Python may go without looking at its signals and our logs.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

type Outcome = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

/// Its last event has the topic `done`.
#[pyclass(frozen, module = "rollout._native")]
pub(crate) struct Job(Owned<State>);

struct State {
    host: Host,
    events: Mutex<mpsc::Receiver<Event>>,
    outcome: Arc<Mutex<Option<Outcome>>>,
    done: CancellationToken,
}

impl Job {
    /// Starts work that is dropped when the job is cancelled.
    pub(crate) fn start<T, F>(py: Python<'_>, work: impl FnOnce(Host) -> F) -> PyResult<Self>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        Self::start_graceful(py, |host| {
            let work = work(host.clone());
            async move { host.unless_cancelled(work).await }
        })
    }

    /// Starts work that watches [`Host::cancel`] itself.
    pub(crate) fn start_graceful<T, F>(
        py: Python<'_>,
        work: impl FnOnce(Host) -> F,
    ) -> PyResult<Self>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let runtime = &Process::get(py)?.runtime;
        let (host, events) = Host::new();
        let task = runtime.spawn(work(host.clone()));
        let (outcome, done) = Default::default();
        let state = State { host: host.clone(), events: events.into(), outcome, done };
        let (outcome, is_done) = (state.outcome.clone(), state.done.clone());
        runtime.spawn(async move {
            let done = task.await.unwrap_or_else(|panic| Err(Fault::fatal(panic).into()));
            *lock(&outcome) = Some(Box::new(|py| done?.into_py_any(py)));
            drop(outcome);
            host.tell("done", "", &());
            is_done.cancel();
        });
        Ok(Self(Owned::new(Arc::new(state))))
    }
}

#[pymethods]
impl Job {
    /// Waits a moment for the next event, without the GIL.
    fn next_event(&self, py: Python<'_>) -> PyResult<Option<Event>> {
        let state = self.0.get()?;
        Ok(py.detach(|| lock(&state.events).recv_timeout(POLL_INTERVAL).ok()))
    }

    /// Answers the event with this number. Any thread may call it.
    fn answer(&self, number: u64, json: &[u8]) -> PyResult<()> {
        self.0.get().map(|state| state.host.answer(number, json.to_vec()))
    }

    /// Has [`next_finished`] give `number` once the job is done.
    fn watch(&self, py: Python<'_>, number: u64) -> PyResult<()> {
        let (done, process) = (self.0.get()?.done.clone(), Process::get(py)?);
        process.runtime.spawn(async move {
            done.cancelled().await;
            let _ = process.finished.0.send(number);
        });
        Ok(())
    }

    fn cancel(&self) -> PyResult<()> {
        self.0.get().map(|state| state.host.cancel.cancel())
    }

    /// Takes the job's value, or raises its error. `None` before it is done.
    fn result(&self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        let outcome = lock(&self.0.get()?.outcome).take();
        outcome.map(|outcome| outcome(py)).transpose()
    }
}

/// Waits a moment, without the GIL, for any watched job to be done. So one thread can wait for all.
#[pyfunction]
pub(crate) fn next_finished(py: Python<'_>) -> PyResult<Option<u64>> {
    let (_, finished) = &Process::get(py)?.finished;
    Ok(py.detach(|| lock(finished).recv_timeout(POLL_INTERVAL).ok()))
}
