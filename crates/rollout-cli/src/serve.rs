//! `rollout serve`.

use std::env::VarError;
use std::net::{AddrParseError, IpAddr, Ipv4Addr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use rollout_serve::{Server, ServerOptions};

use crate::status::Status;
use crate::{Invocation, flags, process};

/// It is no flag, since other users can read a command line.
const TOKEN: &str = "ROLLOUT_SERVE_TOKEN";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, value_name = "PATH")]
    data: PathBuf,
    /// The port; 0 picks a free one [default: 8080]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address to listen on; any but loopback needs a token in ROLLOUT_SERVE_TOKEN
    /// [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    host: Option<IpAddr>,
    /// A further name by which clients address this machine; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// A split, and the list of its ids; may be repeated [default: all tasks are `train`]
    #[arg(long, value_name = "NAME=FILE", value_parser = split, num_args = 1..)]
    split: Vec<(String, PathBuf)>,
    /// The most sessions at once [default: 2048]
    #[arg(long, value_name = "N")]
    max_sessions: Option<NonZeroUsize>,
    /// How long a session lasts with no request or ping [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    idle_timeout: Option<Duration>,
    /// An episode's most working time, without the client's own; 0 means none [default: a run's]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    task_timeout: Option<Duration>,
}

impl Args {
    pub(crate) async fn execute(self, call: &Invocation<'_>) -> anyhow::Result<Status> {
        let mut options = match std::env::var(TOKEN) {
            Ok(token) if token.trim().chars().all(|it| it.is_ascii_graphic() || it == ' ') => {
                ServerOptions::new().token(&token)
            }
            Err(VarError::NotPresent) => ServerOptions::new(),
            _ => anyhow::bail!("{TOKEN} must be printable ASCII, since it is sent in a header"),
        };
        options = self.port.into_iter().fold(options, ServerOptions::port);
        options = self.host.into_iter().fold(options, ServerOptions::host);
        options = self.allow_host.into_iter().fold(options, ServerOptions::allow_host);
        options = self.split.into_iter().fold(options, |it, (name, ids)| it.split(name, ids));
        options = self.max_sessions.into_iter().fold(options, ServerOptions::max_sessions);
        options = self.idle_timeout.into_iter().fold(options, ServerOptions::idle_timeout);
        options = self.task_timeout.into_iter().fold(options, ServerOptions::task_timeout);

        let (benchmark, config) = (call.registry.get(call.name)?, flags::config(call.matches));
        let server = Server::bind(benchmark, &self.data, config, options).await?;
        let stop = call.console.cancellation();
        call.console.print(server.url())?;
        process::keep_returning_memory()?;
        server.run(stop).await;
        Ok(Status::Interrupted)
    }
}

fn address(text: &str) -> Result<IpAddr, AddrParseError> {
    if text == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { text.parse() }
}

fn split(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, file)| !name.is_empty() && !file.is_empty());
    parts.map(|(name, file)| (name.into(), file.into())).ok_or("expected NAME=FILE")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("expected a number of seconds")
}
