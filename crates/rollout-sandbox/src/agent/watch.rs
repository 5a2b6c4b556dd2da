//! Following one run of a program to its end, or to the end of its time.

use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;
use tokio::time::{Instant, timeout};

use super::complaint::{Complaint, one_line};
use super::transcript::Transcript;
use super::{Program, Secrets};
use crate::{Child, Error, Exit};

/// A longer line, such as one that holds a picture, is skipped.
const LONGEST_LINE: u64 = 8 << 20;
const MOST_OUTPUT: u64 = 128 << 20;
/// How long a program that has given its result may take to exit.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Watched {
    pub(super) transcript: Transcript,
    pub(super) end: End,
    pub(super) stderr: String,
    /// The time that failed requests and the waits after them took.
    pub(super) lost: Duration,
}

#[derive(Clone, Copy)]
pub(super) enum End {
    Exited(Exit),
    OutOfTime,
    /// It passed another limit, such as that on memory or output.
    Overrun,
}

impl Watched {
    pub(super) fn hide(&mut self, secrets: &Secrets) {
        self.transcript.hide(secrets);
        secrets.hide(&mut self.stderr);
        self.stderr = one_line(&self.stderr);
    }
}

/// A try's time, which does not run while the program is retrying.
struct Timer {
    limit: Duration,
    began: Instant,
    /// Counted from `began`: when the request that may fail next was sent.
    sent: Duration,
    lost: Duration,
}

impl Timer {
    fn left(&self) -> Duration {
        // Twice the limit is the most, so that a program that retries for ever is stopped too.
        self.limit.saturating_add(self.lost.min(self.limit)).saturating_sub(self.began.elapsed())
    }

    fn note(&mut self, back_off: Option<Duration>) {
        let next = self.began.elapsed().saturating_add(back_off.unwrap_or_default());
        if back_off.is_some() {
            self.lost = self.lost.saturating_add(next.saturating_sub(self.sent));
        }
        self.sent = self.sent.max(next);
    }
}

/// By its return, every process that the program started is gone.
pub(super) async fn watch(
    mut child: Child,
    program: Program,
    prompt: &str,
    limit: Option<Duration>,
) -> Result<Watched, Error> {
    let (limit, began) = (limit.unwrap_or(Duration::MAX), Instant::now());
    let mut timer = Timer { limit, began, sent: Duration::ZERO, lost: Duration::ZERO };
    let mut transcript = Transcript::default();
    let (stdin, stdout) = (child.take_stdin(), child.take_stdout());
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A program that fails at once reads nothing.
            let _ = stdin.write_all(prompt.as_bytes()).await;
        }
        std::future::pending().await
    };
    let mut cut = tokio::select! {
        cut = follow(stdout, program, &mut transcript, &mut timer) => cut,
        never = feed => never,
    };
    let stopper = child.0.stopper();
    let mut finished = pin!(child.wait());
    // A program may close its output and live on.
    let patience = if cut.is_some() { Duration::ZERO } else { timer.left().max(GRACE) };
    let finished = match timeout(patience, &mut finished).await {
        Ok(finished) => finished?,
        Err(_) => {
            cut = cut.or(Some(End::OutOfTime));
            stopper();
            finished.await?
        }
    };
    let end = match finished.exit {
        Exit::Limit(_) => End::Overrun,
        exit => cut.unwrap_or(End::Exited(exit)),
    };
    if matches!(end, End::OutOfTime) && timer.lost > limit && !transcript.completed {
        let outage = Complaint::new("failed requests took most of its time", None);
        transcript.complaint.get_or_insert(outage);
    }
    let (stderr, lost) = (finished.stderr.to_string(), timer.lost.min(began.elapsed()));
    Ok(Watched { transcript, end, stderr, lost })
}

/// Reads events until the output ends, or gives the reason to stop the program.
async fn follow(
    stdout: Option<ChildStdout>,
    program: Program,
    transcript: &mut Transcript,
    timer: &mut Timer,
) -> Option<End> {
    let mut output = BufReader::with_capacity(64 << 10, stdout?);
    let (mut line, mut total) = (Vec::new(), 0);
    loop {
        let left = timer.left();
        line.clear();
        let mut part = (&mut output).take(LONGEST_LINE);
        let patience = if transcript.completed { left.min(GRACE) } else { left };
        match timeout(patience, part.read_until(b'\n', &mut line)).await {
            Ok(Ok(0) | Err(_)) => return None,
            Ok(Ok(read)) if !left.is_zero() => total += read as u64,
            _ => return Some(End::OutOfTime),
        }
        if total > MOST_OUTPUT {
            return Some(End::Overrun);
        }
        if let Some(event) = parse(&line) {
            program.read(&event, transcript);
            timer.note(transcript.back_off.take());
        }
    }
}

/// Warnings and other lines that are not events give `None`.
fn parse(line: &[u8]) -> Option<serde_json::Value> {
    let line = String::from_utf8_lossy(line);
    // JavaScript leaves half a surrogate pair where it cuts a text, and no string can hold that.
    let mended = || line.replace("\\ud", "\\ufffd").replace("\\uD", "\\ufffd");
    serde_json::from_str(&line).or_else(|_| serde_json::from_str(&mended())).ok()
}
