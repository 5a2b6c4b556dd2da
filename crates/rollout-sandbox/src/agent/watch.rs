//! Following one run of a program to its end, or to the end of its time.

use std::pin::pin;
use std::time::Duration;

use rollout_core::input::parse_json_lossy;
use rollout_core::time::Instant;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;

use super::failure::{Failure, one_line};
use super::transcript::Transcript;
use super::{Program, Secrets, Timing};
use crate::{Child, Error, Exit, Meter};

/// A longer line, such as one that holds a picture, is skipped.
const MAX_LINE_LEN: u64 = 8 << 20;
const MAX_OUTPUT_BYTES: u64 = 128 << 20;
/// How long a program that has given its result may take to exit.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Watched {
    pub(super) transcript: Transcript,
    pub(super) end: End,
    pub(super) stderr: String,
    /// The time spent on failed requests, on back-off and on waiting for a core.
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

/// A try's working time, which does not run while the program is retrying.
struct Timer {
    limit: Duration,
    meter: Meter,
    /// The meter's reading when the current request was sent.
    sent: Duration,
    lost: Duration,
}

impl Timer {
    fn left(&self) -> Duration {
        // Lost time extends the limit to at most twice its length, so that endless retries still
        // end.
        self.limit
            .saturating_add(self.lost.min(self.limit))
            .saturating_sub(self.meter.working_time())
    }

    fn note(&mut self, back_off: Option<Duration>) {
        let next = self.meter.working_time().saturating_add(back_off.unwrap_or_default());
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
    Timing { limit, stall }: Timing,
) -> Result<Watched, Error> {
    let (began, meter) = (Instant::now(), child.meter());
    let mut timer =
        Timer { limit, meter: meter.clone(), sent: Duration::ZERO, lost: Duration::ZERO };
    let mut transcript = Transcript::default();
    let (stdin, stdout) = (child.take_stdin(), child.take_stdout());
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A program that fails at once never reads its input, so a write error is ignored.
            let _ = stdin.write_all(prompt.as_bytes()).await;
        }
        std::future::pending().await
    };
    let mut cut = tokio::select! {
        cut = follow(stdout, program, &mut transcript, &mut timer) => cut,
        never = feed => never,
    };
    let silence = meter.working_time().saturating_sub(timer.sent);
    let stopper = child.0.stopper();
    let mut finished = pin!(child.wait());
    // A program may close its output and live on.
    let patience = if cut.is_some() { Duration::ZERO } else { timer.left().max(GRACE) };
    let finished = match meter.timeout(patience, &mut finished).await {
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
    if matches!(end, End::OutOfTime) && !transcript.completed {
        let outage = if timer.lost > limit {
            Some("failed requests took most of its time")
        } else {
            (silence >= stall && transcript.awaits_server()).then_some("the server fell silent")
        };
        let outage = outage.map(|outage| Failure::new(outage, None));
        transcript.failure = transcript.failure.or(outage);
    }
    let lost = began.elapsed().saturating_sub(meter.working_time().saturating_sub(timer.lost));
    let stderr = finished.stderr.to_string();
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
        let mut part = (&mut output).take(MAX_LINE_LEN);
        let patience = if transcript.completed { left.min(GRACE) } else { left };
        match timer.meter.timeout(patience, part.read_until(b'\n', &mut line)).await {
            Ok(Ok(0) | Err(_)) => return None,
            Ok(Ok(read)) if !left.is_zero() => total += read as u64,
            _ => return Some(End::OutOfTime),
        }
        if total > MAX_OUTPUT_BYTES {
            return Some(End::Overrun);
        }
        // Warnings and other lines that are not JSON are skipped.
        if let Some(event) = parse_json_lossy(&line) {
            program.read(&event, transcript);
            timer.note(transcript.back_off.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVENTS: &str = r#"{"type":"item.completed","item":{"type":"agent_message","text":"é \ud83d"}}
{"type":"item.completed","item":{"type":"agent_message","text":"b"}}
{"type":"item.started","item":{"id":"1","type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"id":"2","type":"file_change","changes":[]}}
{"type":"turn.failed","error":{"message":"status 401"}}
{"type":"turn.completed","usage":{"input_tokens":18446744073709551615,"output_tokens":1}}
{"type":"system","subtype":"api_retry","retry_delay_ms":1e300,"error_status":null}
{"type":"assistant","message":{"content":[{"type":"text","text":"a\\"},{"type":"tool_use","id":"1"}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"2"},{"type":"text","text":"c"}]}}
{"type":"user","message":{"content":[{"tool_use_id":"1","content":[{"text":"é"}]}]}}
{"type":"result","is_error":true,"errors":["x"],"modelUsage":{"m":{"inputTokens":-1}}}"#;

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn silence_is_an_outage_only_while_the_server_is_awaited() {
        let piece = r#"{"type":"stream_event","event":{"type":"content_block_delta"}}"#;
        let call = r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1"}]}}"#;
        let done = r#"{"type":"user","message":{"content":[{"tool_use_id":"1"}]}}"#;
        let sandbox = crate::Sandbox::unconfined().await.unwrap();
        let folder = sandbox.scratch().await.unwrap();
        let is_outage = async |events: &[&str], stall: u64| {
            let line = format!("echo '{}'; sleep 100", events.join("\n"));
            let child = sandbox.spawn(crate::Command::bash(line, folder.path())).await.unwrap();
            let timing = Timing::new(Some(Duration::from_secs(3)), Duration::from_millis(stall));
            let watched = watch(child, Program::Claude, "", timing).await.unwrap();
            assert!(matches!(watched.end, End::OutOfTime));
            watched.transcript.failure.is_some()
        };
        let (whole, unstreamed) = ([piece, call, done], [call, done]);
        let outages = tokio::join!(
            is_outage(&whole, 100),
            is_outage(&whole[..2], 100),
            is_outage(&unstreamed, 100),
            is_outage(&whole, 600_000),
        );
        assert_eq!(outages, (true, false, false, false));
    }

    #[test]
    fn a_stall_can_show_within_a_try() {
        let stall = |limit: Option<u64>, given| {
            Timing::new(limit.map(Duration::from_secs), Duration::from_secs(given)).stall.as_secs()
        };
        let stalls =
            [stall(Some(180), 600), stall(Some(180), 5), stall(Some(9), 600), stall(None, 600)];
        assert_eq!(stalls, [90, 5, 60, 600]);
    }

    #[test]
    fn half_a_surrogate_pair_costs_only_itself() {
        let line = br#""\ud83d\ude00 \\ud83d \ud83d \ude00\n""#;
        assert_eq!(parse_json_lossy(line).unwrap(), "😀 \\ud83d \u{fffd} \u{fffd}\n");
    }

    #[test]
    fn shuffled_and_damaged_events_never_duplicate_a_step() {
        let (mut random, events) = (fastrand::Rng::with_seed(7), Vec::from_iter(EVENTS.lines()));
        for program in [Program::Codex, Program::Claude].repeat(200) {
            let mut transcript = Transcript::default();
            for _ in 0..20 {
                let mut line = random.choice(&events).unwrap().as_bytes().to_vec();
                if random.u8(..4) == 0 {
                    line.truncate(random.usize(..line.len()));
                }
                parse_json_lossy(&line).inspect(|event| program.read(event, &mut transcript));
            }
            let actions = transcript.into_turn(random.bool()).actions;
            assert!(actions.iter().filter(|action| action.name != "message").count() <= 2);
            assert!(actions.iter().all(|step| step.name != "message" || step.output.is_empty()));
        }
    }
}
