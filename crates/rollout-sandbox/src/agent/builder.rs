//! The options of a [`CommandAgent`].

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rollout_core::{Error, Mark, Settings, unblock};
use tokio::sync::Semaphore;

use super::access::{Access, KeySource, invalid};
use super::{CommandAgent, Inner, Install, Options, Program, Secrets};
use crate::{Sandbox, platform, readable};

/// The programs mostly wait for the model, but each holds some hundred megabytes.
const PROGRAMS_PER_CORE: usize = 4;

/// The options of a [`CommandAgent`]. Start with [`CommandAgent::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct CommandAgentBuilder {
    program: Program,
    model: String,
    executable: Option<PathBuf>,
    base_url: Option<String>,
    key: KeySource,
    reasoning_effort: Option<String>,
    max_output_tokens: Option<u32>,
    stall_timeout: Duration,
    try_time: Option<Duration>,
    confined: bool,
    hidden: Vec<PathBuf>,
}

impl CommandAgentBuilder {
    pub(super) fn new(program: Program, model: String) -> Self {
        Self {
            program,
            model,
            executable: None,
            base_url: None,
            key: KeySource::Usual,
            reasoning_effort: None,
            max_output_tokens: None,
            stall_timeout: Duration::from_secs(600),
            try_time: None,
            confined: true,
            hidden: Vec::new(),
        }
    }

    /// Runs this file in place of the program on `PATH`.
    pub fn executable(self, path: impl Into<PathBuf>) -> Self {
        Self { executable: Some(path.into()), ..self }
    }

    /// Sends requests to this server, which then needs no key.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Uses this key in place of the provider's usual variable.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: KeySource::Given(key.into().into()), ..self }
    }

    /// Takes the key from this variable in place of the provider's usual one.
    pub fn api_key_env(self, name: impl Into<String>) -> Self {
        Self { key: KeySource::Variable(name.into()), ..self }
    }

    /// Sets the reasoning effort, such as `low` or `high`. The levels depend on the model.
    pub fn reasoning_effort(self, effort: impl AsRef<str>) -> Self {
        Self { reasoning_effort: Some(effort.as_ref().trim().to_ascii_lowercase()), ..self }
    }

    /// Limits each of the model's replies. Only Claude Code has such a setting.
    pub fn max_output_tokens(self, tokens: u32) -> Self {
        Self { max_output_tokens: Some(tokens), ..self }
    }

    /// Sets how long the program lets a request stay silent; 600 s by default. It is cut to half
    /// of a try's time, though not to less than 60 s.
    pub fn stall_timeout(self, stall_timeout: Duration) -> Self {
        Self { stall_timeout, ..self }
    }

    /// Sets the most time for one try, in place of the env's choice.
    pub fn try_time_limit(self, limit: Duration) -> Self {
        Self { try_time: Some(limit), ..self }
    }

    /// Whether the program is confined, as it is by default. If not, it can reach the gold and
    /// the user's files, and the run is marked [`Mark::UNCONFINED`].
    pub fn confined(self, confined: bool) -> Self {
        Self { confined, ..self }
    }

    /// Refuses to build if the confined program could read `path`. Give it the dataset and the
    /// run folder.
    pub fn hide(mut self, path: impl Into<PathBuf>) -> Self {
        self.hidden.push(path.into());
        self
    }

    /// Finds the program and the key, and proves the sandbox. It does not run the program.
    pub async fn build(self) -> Result<CommandAgent, Error> {
        let (provider, model) = self.split_model()?;
        let identity = self.identity()?;
        let Self { program, executable, hidden, confined, try_time, .. } = self;
        let install = unblock(move || {
            let install = Install::find(program, executable.as_deref())?;
            for path in hidden.iter().filter(|_| confined) {
                let own = install.readable().chain(readable::system()).chain(readable::network());
                readable::check_hidden(path, own).map_err(invalid)?;
            }
            Ok::<_, Error>(install)
        });
        let install = install.await?;
        let access = Access::find(program, provider, self.base_url, self.key)?;
        let sandbox =
            if confined { Sandbox::confined().await } else { Sandbox::unconfined().await };
        let sandbox = sandbox.map_err(invalid)?;

        let settings = identity
            .merged(sandbox.settings())
            .with_note("base_url", access.base_url.as_str())
            .with_version("agent_version", install.version.as_deref().unwrap_or("unknown"))
            .with_mark(Mark::WEB_ACCESS);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let slots = (cores.max(2) * PROGRAMS_PER_CORE).min(platform::max_children().get());
        Ok(CommandAgent(Arc::new(Inner {
            program,
            secrets: Secrets::new(access.secrets()),
            options: Options {
                model,
                access,
                reasoning_effort: self.reasoning_effort,
                max_output_tokens: self.max_output_tokens,
                stall_timeout: self.stall_timeout,
            },
            install,
            sandbox,
            settings,
            try_time,
            slots: Semaphore::new(slots),
            has_started: false.into(),
            has_connected: false.into(),
        })))
    }

    /// Checks the options, and gives those settings of the agent that change answers. It needs
    /// neither the program nor a key.
    pub fn identity(&self) -> Result<Settings, Error> {
        let (provider, model) = self.split_model()?;
        self.check()?;
        Ok(Settings::new()
            .with("agent", self.program.name())
            .with("model", format!("{provider}/{model}"))
            .with("reasoning_effort", self.reasoning_effort.clone())
            .with("max_output_tokens", self.max_output_tokens)
            .with("try_time_limit", self.try_time.map(|limit| limit.as_secs_f64())))
    }

    fn split_model(&self) -> Result<(&'static str, String), Error> {
        let (program, model) = (self.program, self.model.trim());
        let (given, name) = model.split_once('/').unwrap_or((program.providers()[0], model));
        let named = |program: Program| {
            program.providers().iter().copied().find(|known| known.eq_ignore_ascii_case(given))
        };
        // A custom server may speak both APIs, so there the provider need not match the program.
        let either = named(Program::Codex).or(named(Program::Claude)).and(self.base_url.as_ref());
        match named(program).or(either.map(|_| program.providers()[0])) {
            Some(provider) if is_plain(name) => Ok((provider, name.to_owned())),
            _ => Err(invalid(format!(
                "{program} cannot use the model {model:?}: name it as {}/NAME, with a base URL if \
                 another server has that API",
                program.providers()[0]
            ))),
        }
    }

    fn check(&self) -> Result<(), Error> {
        let problem = match self.max_output_tokens {
            Some(_) if self.program == Program::Codex => {
                "codex has no limit on output tokens to set"
            }
            Some(0) => "max_output_tokens must be 1 or more",
            _ if self.stall_timeout.is_zero() => "the stall timeout must be more than 0",
            _ if self.try_time == Some(Duration::ZERO) => "the time for a try must be more than 0",
            _ if self.reasoning_effort.as_deref().is_some_and(|effort| !is_plain(effort)) => {
                "the reasoning effort must be a level, such as low or high"
            }
            _ => return Ok(()),
        };
        Err(invalid(problem))
    }
}

/// Whether a program would take it for a value, and not for a flag.
fn is_plain(value: &str) -> bool {
    !value.is_empty() && !value.starts_with('-') && !value.contains(char::is_control)
}
