//! Runs blocking work, with at most one job for each core.

use std::collections::VecDeque;
use std::fmt;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rollout_core::{Fault, blocking};
use tokio::sync::{Semaphore, oneshot};

const PANICKED: &str = "the work on a workbook panicked";

pub(crate) fn count() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Limits how many workbooks are read at once, since each takes a core and may take much memory.
/// Clones share the limit.
#[derive(Clone)]
pub(crate) struct Cores {
    permits: Arc<Semaphore>,
    queue: Arc<Mutex<VecDeque<Job>>>,
}

type Job = Box<dyn FnOnce() + Send>;

impl Cores {
    pub(crate) fn new() -> Self {
        Self { permits: Arc::new(Semaphore::new(count())), queue: Arc::default() }
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let (sender, result) = oneshot::channel();
        self.queue().push_back(Box::new(move || {
            if !sender.is_closed() {
                let _ = sender.send(work());
            }
        }));
        tokio::select! {
            biased;
            result = result => result.unwrap_or_else(|_| Err(Fault::task(PANICKED))),
            Err(fault) = self.clone().work_off_the_queue() => Err(fault),
        }
    }

    /// Most jobs take less than a millisecond, so a thread does all that wait before it sleeps.
    async fn work_off_the_queue(self) -> Result<(), Fault> {
        let permit = self.permits.clone().acquire_owned().await;
        blocking(move || {
            let _permit = permit;
            for job in std::iter::from_fn(|| self.queue().pop_front()) {
                // The job's own caller learns of a panic, when its sender is dropped.
                let _ = catch_unwind(AssertUnwindSafe(job));
            }
            Ok(())
        })
        .await
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<Job>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Cores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cores").field(&self.permits).finish()
    }
}
