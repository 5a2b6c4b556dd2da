//! Runs many episodes at once. A dispatcher owns the run's state; workers only run episodes and
//! send it events.

mod clock;
mod context;
mod dispatcher;
mod hang;
mod judging;
mod open;
mod resume;
mod rules;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

pub use self::context::Context;
use self::dispatcher::Dispatcher;
pub(crate) use self::hang::HangLimit;
pub(crate) use self::open::{check_resume, open_run};
pub use self::rules::Retake;
pub(crate) use self::rules::{Caps, Goal};
pub(crate) use self::worker::{Recorder, Work};
use crate::journal::{Failure, Journal};
use crate::{Error, Fault, Finished, RetryPolicy, RunEvent, Score, TaskId};

/// What is to be done for each episode.
#[async_trait]
pub(crate) trait Job: Send + Sync + 'static {
    /// Takes one episode as far as it can go, and gives its score if the job scores.
    async fn run(&self, work: &Work) -> Result<Option<Score>, Failure>;
}

pub(crate) type Reporter = Box<dyn FnMut(RunEvent<'_>) + Send>;

/// How a caller steers and watches a run.
#[derive(Default)]
pub(crate) struct Controls {
    pub(crate) hang_limit: HangLimit,
    pub(crate) concurrency: Option<usize>,
    pub(crate) retry: RetryPolicy,
    pub(crate) caps: Caps,
    pub(crate) cancel: CancellationToken,
    pub(crate) reporter: Option<Reporter>,
}

impl std::fmt::Debug for Controls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Controls").field("concurrency", &self.concurrency).finish_non_exhaustive()
    }
}

/// A locked run folder whose plan is written, and the job to do in it.
pub(crate) struct Prepared {
    pub(crate) folder: PathBuf,
    pub(crate) journal: Journal,
    /// The planned tasks. A job refers to each by its index here.
    pub(crate) tasks: Vec<TaskId>,
    pub(crate) samples: u32,
    pub(crate) goal: Goal,
    pub(crate) job: Arc<dyn Job>,
}

/// Prepares a run and dispatches it, both on a thread that may block.
pub(crate) async fn schedule(
    mut controls: Controls,
    prepare: impl FnOnce() -> Result<Prepared, Error> + Send + 'static,
) -> Result<Finished, Error> {
    controls.cancel = controls.cancel.child_token();
    // A caller who drops this future stops the run too.
    let _stop_on_drop = controls.cancel.clone().drop_guard();
    let runtime = Handle::current();
    let (done, result) = tokio::sync::oneshot::channel();
    // The dispatcher has its own thread. In the runtime's blocking pool it would hold, for the
    // whole run, a thread that the episodes may need.
    std::thread::Builder::new()
        .name("dispatcher".into())
        .spawn(move || {
            let _ = done.send(
                prepare().and_then(|prepared| Dispatcher::new(prepared, controls, runtime)?.run()),
            );
        })
        .map_err(|error| Error::Stopped(Fault::fatal(format!("cannot start a thread: {error}"))))?;
    result.await.unwrap_or_else(|_| Err(Error::Stopped(Fault::fatal("the dispatcher panicked"))))
}
