//! Gathers a child's output and exit status.

use std::pin::pin;
use std::process::ExitStatus;
use std::time::Duration;

use rollout_core::time::timeout;

use super::blame;
use super::supervisor::Supervisor;
use crate::unix::capture::{self, Capture};
use crate::{Error, Finished};

/// How long after a child's death its status may take to arrive.
const STATUS_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn finish(
    mut supervisor: Supervisor,
    status: impl Future<Output = Result<ExitStatus, Error>>,
    [stdout, stderr]: [Capture; 2],
) -> Result<Finished, Error> {
    let mut status = pin!(status);
    let (status, verdict) = tokio::select! {
        status = &mut status => {
            supervisor.stop().now();
            (status, supervisor.verdict().await)
        }
        verdict = supervisor.verdict() => {
            let late = |_| Error::Interrupted("a child's exit status never came".into());
            (timeout(STATUS_TIMEOUT, status).await.map_err(late).flatten(), verdict)
        }
    };
    let (stdout, stderr) = (stdout.finish().await?, stderr.finish().await?);
    let status = status?;
    let verdict = verdict.map_err(|error| match error {
        Error::Interrupted(why) if stderr.total() > 0 => {
            Error::Interrupted(format!("{why}: {stderr}"))
        }
        error => error,
    })?;
    // Output can pass its limit in the last bytes of a child that has already ended.
    let exit = capture::exit(status, verdict.limit.or(supervisor.stop().limit()));
    let may_be_disturbed = verdict.signals.are_unknown() && capture::is_ending_signal(exit);
    let finished = Finished { exit, stdout, stderr, elapsed: verdict.elapsed, may_be_disturbed };
    blame::check(&finished, &supervisor.limits, &supervisor.meter, verdict.signals)?;
    Ok(finished)
}
