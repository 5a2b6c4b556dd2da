//! Reads a child's output and exit status.

use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::process::ExitStatus;
use std::time::Duration;

use rollout_core::time::timeout;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::ENDING_SIGNALS;
use crate::{Captured, Error, Exit, Limit, Limits};

/// How long a pipe may stay open after the child's death. Only a process that an unconfined child
/// has smuggled out can hold it that long.
const PIPE_TIMEOUT: Duration = Duration::from_secs(2);

/// A task that drains one pipe.
#[derive(Debug)]
pub(crate) struct Capture {
    task: JoinHandle<Captured>,
    child_alive: DropGuard,
}

impl Capture {
    /// `stop` is called if the child passes its limit on output.
    pub(crate) fn start(
        pipe: Option<impl AsyncRead + Unpin + Send + 'static>,
        limits: Limits,
        stop: impl FnOnce(Limit) + Send + 'static,
    ) -> Self {
        let ended = CancellationToken::new();
        let child_alive = ended.clone().drop_guard();
        let task = tokio::spawn(async move {
            let mut captured = Captured::default();
            let Some(mut pipe) = pipe else { return captured };
            let mut buffer = Vec::with_capacity(64 << 10);
            let mut overdue = pin!(async {
                ended.cancelled().await;
                timeout(PIPE_TIMEOUT, std::future::pending::<()>()).await
            });
            while let Ok(1..) = tokio::select! {
                biased;
                read = pipe.read_buf(&mut buffer) => read,
                _ = &mut overdue => Ok(0),
            } {
                captured.push(&buffer, limits.output_kept);
                buffer.clear();
                if captured.total() > limits.output_total {
                    stop(Limit::Output);
                    break;
                }
            }
            captured
        });
        Self { task, child_alive }
    }

    pub(crate) async fn finish(self) -> Result<Captured, Error> {
        drop(self.child_alive);
        self.task.await.map_err(|error| Error::Interrupted(error.to_string()))
    }
}

/// How a child ended, given the limit at which it was stopped, if any.
pub(crate) fn exit(status: ExitStatus, limit: Option<Limit>) -> Exit {
    match (limit, status.signal()) {
        (Some(limit), _) => Exit::Limit(limit),
        (None, Some(libc::SIGXFSZ)) => Exit::Limit(Limit::Disk),
        (None, Some(signal)) => Exit::Signal(signal),
        (None, None) => Exit::Code(status.code().unwrap_or(1)),
    }
}

pub(crate) fn is_ending_signal(exit: Exit) -> bool {
    matches!(exit, Exit::Signal(signal) if ENDING_SIGNALS.contains(&signal))
}
