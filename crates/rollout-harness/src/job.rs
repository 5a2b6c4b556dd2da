//! Work that is ready to start.

use std::fmt;

use futures::future::{BoxFuture, FutureExt, TryFutureExt};
use rollout_core::{CancellationToken, Evaluator, Finished, Grading, RunEvent};

use crate::{Error, Result};

type Reporter = Box<dyn FnMut(RunEvent<'_>) + Send>;
type Start<T> = dyn FnOnce(CancellationToken, Reporter) -> BoxFuture<'static, Result<T>> + Send;

/// A run or a scoring that is prepared. Nothing is written or paid for until it is started.
#[must_use]
pub struct Job<T = Finished>(Box<Start<T>>);

impl<T> Job<T> {
    pub(crate) fn new<F, E: Into<Error> + 'static>(
        start: impl FnOnce(CancellationToken, Reporter) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = std::result::Result<T, E>> + Send + 'static,
    {
        Self(Box::new(|cancel, reporter| start(cancel, reporter).map_err(Into::into).boxed()))
    }

    pub(crate) fn grading<V: Evaluator, F, E: Into<Error> + 'static>(
        grading: Grading<V>,
        start: impl FnOnce(Grading<V>) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = std::result::Result<T, E>> + Send + 'static,
    {
        Self::new(|token, events| start(grading.cancel_on(token).on_event(events)))
    }

    /// Does the work, or stops at once when `cancel` is cancelled. Each event goes to `reporter`,
    /// in order; the journal waits meanwhile, so keep it quick.
    pub async fn start(
        self,
        cancel: CancellationToken,
        reporter: impl FnMut(RunEvent<'_>) + Send + 'static,
    ) -> Result<T> {
        (self.0)(cancel, Box::new(reporter)).await
    }
}

impl<T> fmt::Debug for Job<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Job")
    }
}
