//! The terminal: results to standard output; progress, logs and errors to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use indicatif::{ProgressBar, ProgressDrawTarget};
use rollout_core::{CancellationToken, Ending, Error, Finished, Summary};
use rollout_harness::Job;
use tracing::Level;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

use crate::flags;
use crate::progress::{Labels, ProgressView};
use crate::status::Status;

#[derive(Clone)]
pub(crate) struct Console {
    bar: ProgressBar,
    /// Set once there is a run that can stop in good order.
    cancel: Arc<OnceLock<CancellationToken>>,
}

impl Console {
    /// Also sends the libraries' logs here.
    pub(crate) fn start(verbose: bool) -> Self {
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden());
        let console = Self { bar, cancel: Arc::default() };
        let (writer, level) = (console.clone(), if verbose { Level::DEBUG } else { Level::INFO });
        // A benchmark of the user's may warn too. But the details that other crates log, such as
        // the HTTP stack's, could show a header with a key.
        let is_shown = move |event: &tracing::Metadata<'_>| {
            let ours = ["rollout", "llm_client", "env_", "release_guard"];
            let http = ["h2", "hyper", "reqwest", "rustls"];
            let is_among =
                |names: &[&str]| names.iter().any(|name| event.target().starts_with(name));
            let (ours, http) = (is_among(&ours), is_among(&http));
            !http && *event.level() <= if ours { level } else { Level::WARN }
        };
        let logs = tracing_subscriber::fmt::layer()
            .without_time()
            .with_target(false)
            .with_writer(move || writer.clone())
            .with_filter(filter_fn(is_shown).with_max_level_hint(level));
        // The program that embeds the command may have a subscriber of its own.
        let _ = tracing_subscriber::registry().with(logs).try_init();
        console
    }

    pub(crate) fn interrupt(&self) {
        match self.cancel.get() {
            Some(token) if !token.is_cancelled() => token.cancel(),
            _ => std::process::exit(Status::Interrupted as i32),
        }
    }

    /// Starts a job, and shows its progress.
    pub(crate) async fn follow<T>(&self, job: Job<T>) -> rollout_harness::Result<T> {
        self.show(job, ["passed", "unscored"]).await
    }

    /// The same for a job that scores nothing.
    pub(crate) async fn follow_collecting<T>(&self, job: Job<T>) -> rollout_harness::Result<T> {
        self.show(job, ["answered", "lost"]).await
    }

    /// From here on Ctrl-C cancels this token. Until now it ended the process at once.
    pub(crate) fn cancellation(&self) -> CancellationToken {
        self.cancel.get_or_init(CancellationToken::new).clone()
    }

    async fn show<T>(&self, job: Job<T>, labels: Labels) -> rollout_harness::Result<T> {
        let mut view = ProgressView::new(self.clone(), self.bar.clone(), labels);
        job.start(self.cancellation(), move |event| view.show(event)).await
    }

    /// Writes a line to standard error.
    pub(crate) fn say(&self, line: impl Display) {
        let _ = self.clone().write_all(format!("{line}\n").as_bytes());
    }

    /// Writes a line of results for people.
    pub(crate) fn print(&self, line: impl Display) -> io::Result<()> {
        self.print_json(&printable(&line.to_string()))
    }

    /// Writes a line of results as it is. A reader that has gone, such as `head`, is no error.
    pub(crate) fn print_json(&self, line: &str) -> io::Result<()> {
        self.bar.finish_and_clear();
        match writeln!(io::stdout(), "{line}") {
            // An interrupted run may have lost its terminal.
            Err(_) if self.cancel.get().is_some_and(CancellationToken::is_cancelled) => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }

    /// Prints a run's results, and says what to do if it is not complete.
    pub(crate) fn finish(&self, folder: &Path, finished: &Finished) -> anyhow::Result<Status> {
        self.summarise(folder, &finished.summary)?;
        let status = Status::of(finished.ending, &finished.summary);
        match finished.ending {
            Ending::Interrupted => self.say("Interrupted. The same command goes on from here."),
            Ending::TokenCap => self.say("Stopped at the token cap. The same command with a higher --max-run-tokens goes on."),
            Ending::CostCap => self.say("Stopped at the cost cap. The same command with a higher --max-cost goes on."),
            _ if status == Status::Incomplete => self.say("Some episodes are unscored; results.jsonl has each cause. The command that made the run tries them again."),
            _ => {}
        }
        Ok(status)
    }

    pub(crate) fn summarise(&self, folder: &Path, summary: &Summary) -> anyhow::Result<()> {
        Ok(self.print(crate::totals::describe(folder, summary))?)
    }

    pub(crate) fn fail(&self, error: &anyhow::Error) -> Status {
        self.bar.finish_and_clear();
        if is_closed_pipe(error) {
            return Status::Success;
        }
        self.say(format_args!("error: {}", describe(error)));
        Status::Failure
    }
}

impl Write for Console {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let shown = printable(&String::from_utf8_lossy(text));
        self.bar.suspend(|| io::stderr().write_all(shown.as_bytes())).map(|()| text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// An error in the command's own terms.
fn describe(error: &anyhow::Error) -> String {
    let core = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(rollout_harness::Error::Core(core)), _) => Some(core),
        (_, Some(rollout_report::Error::Core(core))) => Some(core),
        _ => error.downcast_ref(),
    };
    match core {
        Some(Error::Option { name, problem, .. }) => format!("--{}: {problem}", flags::long(name)),
        Some(Error::Damaged { .. }) => format!("{error}; `rollout repair` keeps the good records"),
        // Many errors quote their cause, and it is to be said only once.
        _ => error.chain().skip(1).fold(error.to_string(), |text, cause| {
            let cause = cause.to_string();
            if text.contains(&cause) { text } else { format!("{text}: {cause}") }
        }),
    }
}

/// Whether a report or an export went to a reader that has gone, such as `head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    matches!(
        error.downcast_ref(),
        Some(rollout_report::Error::Core(Error::Io { error, .. }))
            if error.kind() == io::ErrorKind::BrokenPipe
    )
}

/// Text from servers, models and datasets must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}
