//! What the examples share: their arguments, a model that plays bundled replies, and printing.

use std::path::PathBuf;

use clap::Parser;
use llm_client::{ChatAgent, Client, ErrorKind, Model, ModelError, Request};
use rollout_core::{
    Error, Finished, Outcome, RunEvent, RunOptions, Settings, Turn, Usage, async_trait,
};
use rollout_sandbox::Sandbox;

/// With no model named, the example plays bundled replies.
#[derive(Debug, Parser)]
pub struct Args {
    /// A model to call, such as openai/gpt-5-mini
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub model: Option<String>,
    /// A server other than the provider's own
    #[arg(long, value_name = "URL", requires = "model")]
    pub base_url: Option<String>,
    /// The folder to write; by default a new one under the system's temporary folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

impl Args {
    /// Reads the command line, and lets the libraries' notices through to standard error.
    pub fn from_command_line() -> Self {
        let logs = tracing_subscriber::fmt().without_time().with_target(false);
        logs.with_writer(std::io::stderr).init();
        Self::parse()
    }

    /// The folder to write. It is kept, so that the results can be looked at.
    pub fn folder(&self) -> Result<PathBuf, Error> {
        let temporary = || tempfile::Builder::new().prefix("rollout-example-").tempdir();
        match &self.out {
            Some(folder) => Ok(folder.clone()),
            None => Ok(temporary().map_err(|error| Error::io(std::env::temp_dir(), error))?.keep()),
        }
    }

    /// Whether code is to be confined. A real model's always is, so that its run is refused on a
    /// machine that cannot do it.
    pub async fn confined(&self) -> bool {
        self.model.is_some() || confine_bundled_replies().await
    }

    /// The chat agent, with the named model or else with `bundled`.
    pub fn agent(&self, bundled: impl Model) -> Result<ChatAgent<Box<dyn Model>>, Error> {
        let Some(name) = &self.model else {
            println!(
                "No model is named, so this plays bundled replies, some right and some wrong."
            );
            println!("To call a model, add: -- --model PROVIDER/NAME [--base-url URL]\n");
            return Ok(ChatAgent::new(Box::new(bundled)));
        };
        let client =
            self.base_url.iter().fold(Client::builder(name), |client, url| client.base_url(url));
        Ok(ChatAgent::new(Box::new(client.build()?)))
    }
}

/// Whether the bundled replies can be confined. They are harmless, so on a machine that cannot
/// confine them they run all the same, and this says so.
pub async fn confine_bundled_replies() -> bool {
    let Err(rollout_sandbox::Error::Unenforceable(cause)) = Sandbox::confined().await else {
        return true;
    };
    println!("This machine cannot confine code: {cause}.");
    println!("The bundled replies run unconfined. A real model's would be refused.\n");
    false
}

/// A model that plays back replies, chosen by a text that the prompt holds.
#[derive(Debug, Default)]
pub struct Bundled(Vec<(String, Vec<Turn>)>);

impl Bundled {
    /// Gives `turns`, in order, in the episode whose prompt holds `cue`.
    #[must_use]
    pub fn with(mut self, cue: impl Into<String>, turns: impl IntoIterator<Item = Turn>) -> Self {
        self.0.push((cue.into(), turns.into_iter().collect()));
        self
    }
}

#[async_trait]
impl Model for Bundled {
    fn settings(&self) -> Settings {
        Settings::new().with("model", "bundled replies")
    }

    async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let conversation = request.conversation;
        let script = self.0.iter().find(|(cue, _)| conversation.opening.user.contains(cue));
        let turn =
            script.and_then(|(_, turns)| turns.get(conversation.exchanges.len()).or(turns.last()));
        let missing =
            || ModelError::new(ErrorKind::Configuration, "no bundled reply fits the prompt");
        Ok(turn.ok_or_else(missing)?.clone().with_usage(Usage::new(0, 0)))
    }
}

/// Options for a run in `folder` that prints each episode's verdict as it comes.
pub fn printing_options(folder: impl Into<PathBuf>) -> RunOptions {
    RunOptions::new(folder).on_event(|event| {
        if let RunEvent::Settled { episode, outcome, .. } = event {
            let verdict = match outcome {
                Outcome::Scored(score) if score.hard => "pass",
                Outcome::Scored(_) => "fail",
                _ => "unscored",
            };
            let reason = outcome.fail_reason();
            let line =
                format!("{verdict:<9}{:<18}{}", episode.task, reason.lines().next().unwrap_or(""));
            println!("{}", line.trim_end());
        }
    })
}

/// Prints a run's totals, and where its files are.
pub fn print_totals(finished: &Finished, folder: &std::path::Path) {
    let (totals, protocol) = (finished.summary.totals, &finished.summary.protocol);
    println!(
        "\n{} of {} pass under `{protocol}`; {} unscored.",
        totals.passed, totals.scored, totals.unscored
    );
    println!("The run folder is {}", folder.display());
}

/// Keeps the README's example compiling.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
