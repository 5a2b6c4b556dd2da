//! Which model answers, and how it is sampled.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use llm_client::{ChatAgent, ClientBuilder, Profile};
use rollout_core::{Agent, Error};
use rollout_sandbox::{CommandAgent, CommandAgentBuilder, Program};

use super::SandboxChoice;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum AgentChoice {
    /// The model itself, through its API
    #[default]
    Chat,
    /// OpenAI's Codex, in a folder
    Codex,
    /// Anthropic's Claude Code, in a folder
    Claude,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelFlags {
    /// PROVIDER is openai (or any compatible server), openai-responses, azure, azure-responses,
    /// anthropic or gemini
    #[arg(long, value_name = "PROVIDER/NAME", required_unless_present = "profile")]
    model: Option<String>,
    /// Another server than the provider's own; it then needs no key
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// A profile of the config file; flags override it
    #[arg(long, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    /// The file that holds the profiles
    #[arg(long, value_name = "FILE", default_value = "rollout.toml")]
    config: PathBuf,
    /// The sampling temperature
    #[arg(long, value_name = "X")]
    temperature: Option<f64>,
    /// Such as low or high; the levels depend on the model
    #[arg(long, value_name = "LEVEL")]
    reasoning_effort: Option<String>,
    /// The most tokens in one reply [default: 16384]
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<NonZeroU32>,
    /// How long a request may stay silent before it is retried
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = super::seconds)]
    pub(crate) stall_timeout: Duration,
    /// Who drives the episodes
    #[arg(long, value_enum, default_value_t)]
    agent: AgentChoice,
    /// The program of codex or claude, if not the one on PATH
    #[arg(long, value_name = "PATH")]
    agent_program: Option<PathBuf>,
    /// The most time for one run of that program [default: 180 for OfficeQA, else the episode's]
    #[arg(long, value_name = "SECONDS", value_parser = super::seconds)]
    agent_timeout: Option<Duration>,
}

impl ModelFlags {
    /// The named profile, if any, with the flags laid over it.
    pub(crate) fn resolve(&self) -> Result<Profile, Error> {
        let mut profile = match &self.profile {
            Some(name) => Profile::load(&self.config, name)?,
            None => Profile::default(),
        };
        profile.model = self.model.clone().or(profile.model);
        profile.base_url = self.base_url.clone().or(profile.base_url);
        profile.temperature = self.temperature.or(profile.temperature);
        profile.reasoning_effort = self.reasoning_effort.clone().or(profile.reasoning_effort);
        profile.max_output_tokens =
            self.max_output_tokens.map(u32::from).or(profile.max_output_tokens);
        Ok(profile)
    }

    fn program(&self) -> Option<Program> {
        match self.agent {
            AgentChoice::Chat => None,
            AgentChoice::Codex => Some(Program::Codex),
            AgentChoice::Claude => Some(Program::Claude),
        }
    }

    /// Whether the agent works in a folder.
    pub(crate) fn needs_workspace(&self) -> bool {
        self.program().is_some()
    }

    /// A command-line agent that could read one of the `hidden` paths is refused.
    pub(crate) async fn agent(
        &self,
        profile: Profile,
        sandbox: SandboxChoice,
        hidden: &[&Path],
    ) -> Result<Box<dyn Agent>, Error> {
        if let Some(program) = self.program() {
            let builder =
                self.command_agent(program, profile)?.confined(sandbox == SandboxChoice::Auto);
            let builder = hidden.iter().fold(builder, |builder, path| builder.hide(path));
            return Ok(Box::new(builder.build().await?));
        }
        if self.agent_program.is_some() || self.agent_timeout.is_some() {
            let problem =
                "--agent-program and --agent-timeout need --agent codex or --agent claude";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let client = ClientBuilder::from(profile).stall_timeout(self.stall_timeout).build()?;
        Ok(Box::new(ChatAgent::new(client)))
    }

    fn command_agent(
        &self,
        program: Program,
        profile: Profile,
    ) -> Result<CommandAgentBuilder, Error> {
        let beyond_it = [
            ("temperature", profile.temperature.is_some()),
            ("extra_body", !profile.extra_body.is_empty()),
            ("api_version", profile.api_version.is_some()),
            ("entra_scope", profile.entra_scope.is_some()),
            ("token_command", profile.token_command.is_some()),
        ];
        if let Some((name, _)) = beyond_it.iter().find(|(_, is_set)| *is_set) {
            return Err(Error::Invalid(format!("{program} cannot be given {name}: leave it out")));
        }
        let model = profile.model.ok_or_else(|| Error::Invalid("no model is named".to_owned()))?;
        let mut builder = CommandAgent::builder(program, model).stall_timeout(self.stall_timeout);
        builder = self.agent_program.iter().fold(builder, CommandAgentBuilder::executable);
        builder = self.agent_timeout.into_iter().fold(builder, CommandAgentBuilder::try_time_limit);
        builder = profile.base_url.iter().fold(builder, CommandAgentBuilder::base_url);
        builder = profile.api_key_env.iter().fold(builder, CommandAgentBuilder::api_key_env);
        builder =
            profile.reasoning_effort.iter().fold(builder, CommandAgentBuilder::reasoning_effort);
        Ok(profile
            .max_output_tokens
            .into_iter()
            .fold(builder, CommandAgentBuilder::max_output_tokens))
    }
}
