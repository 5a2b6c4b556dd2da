//! Who answers: a model API, a model of the caller's, or a command-line agent.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use llm_client::{ChatAgent, ClientBuilder, Model, Profile};
use rollout_core::{Agent, AnyPath, Error, Prices, Seconds, Settings, Setup, unblock};
use rollout_sandbox::{CommandAgent, CommandAgentBuilder, Program};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::stand_in::StandIn;
use crate::cluster::RemoteModel;

#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct AgentOptions {
    /// PROVIDER is openai (or any compatible server), openai-responses, azure, azure-responses,
    /// anthropic or gemini
    #[schemars(title = "PROVIDER/NAME")]
    model: Option<String>,
    /// Another server than the provider's own; it then needs no key
    #[schemars(title = "URL")]
    base_url: Option<String>,
    /// A profile of the config file; flags override it
    #[schemars(title = "NAME")]
    pub(super) profile: Option<String>,
    /// The file that holds the profiles [default: rollout.toml]
    #[schemars(title = "FILE")]
    config: Option<AnyPath>,
    /// The sampling temperature
    temperature: Option<f64>,
    /// Such as low or high; the levels depend on the model
    #[schemars(title = "LEVEL")]
    reasoning_effort: Option<String>,
    /// The most tokens in one reply [default: 16384]
    max_output_tokens: Option<NonZeroU32>,
    /// Keep each turn's token ids and log-probabilities, for the rl export; needs vLLM or SGLang
    token_ids: Option<bool>,
    /// How long a request may stay silent before it is retried [default: 600]
    pub(super) stall_timeout: Option<Seconds>,
    /// Who drives the episodes: chat (the model itself, through its API), or codex or claude
    /// (those programs, in a folder) [default: chat]
    agent: Option<AgentKind>,
    /// The program of codex or claude, if not the one on PATH
    #[schemars(title = "PATH")]
    agent_program: Option<AnyPath>,
    /// The most time for one run of that program [default: 180 for OfficeQA, else the episode's]
    agent_timeout: Option<Seconds>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum AgentKind {
    Chat,
    Codex,
    Claude,
}

impl AgentOptions {
    /// The command-line agent that is asked for, if any.
    pub(super) fn program(&self) -> Option<Program> {
        match self.agent? {
            AgentKind::Chat => None,
            AgentKind::Codex => Some(Program::Codex),
            AgentKind::Claude => Some(Program::Claude),
        }
    }

    pub(super) fn stall_timeout(&self) -> Duration {
        self.stall_timeout.map_or(Duration::from_secs(600), |seconds| seconds.0)
    }

    /// The agent, and its model's prices if they are known.
    pub(crate) async fn agent(
        &self,
        config: &Config,
        setup: &Setup,
    ) -> Result<(Box<dyn Agent>, Option<Prices>), Error> {
        let profile = self.profile().await?;
        let prices = profile.prices;
        let is_named = profile.model.is_some() || config.model.is_some();
        if config.dry_run && !is_named {
            return Ok((Box::new(StandIn(Settings::new())), prices));
        }
        if let Some(program) = self.program() {
            let builder = self.command_agent(program, profile, config)?.confined(setup.confined);
            if config.dry_run {
                return Ok((Box::new(StandIn(builder.identity()?)), prices));
            }
            let builder = setup.hidden.iter().fold(builder, CommandAgentBuilder::hide);
            return Ok((Box::new(builder.build().await?), prices));
        }
        if self.agent_program.is_some() || self.agent_timeout.is_some() {
            let name = if self.agent_program.is_some() { "agent_program" } else { "agent_timeout" };
            return Err(Error::option(name, "it needs the agent codex or claude"));
        }
        let mut model = self.model(profile, config)?;
        if self.token_ids == Some(true) && !model.gives_token_ids() {
            return Err(Error::option("token_ids", "the model that was given has no token ids"));
        }
        if let Some(cluster) = config.cluster.clone() {
            model = Arc::new(RemoteModel::new(model, cluster));
        }
        Ok((Box::new(ChatAgent::new(model)), prices))
    }

    pub(super) fn model(&self, profile: Profile, config: &Config) -> Result<Arc<dyn Model>, Error> {
        let client = ClientBuilder::from(profile).stall_timeout(self.stall_timeout());
        let client = if config.dry_run { client.api_key("never sent") } else { client };
        config.model.clone().map_or_else(|| Ok(Arc::new(client.build()?) as _), Ok)
    }

    /// The named profile, if any, with the other options laid over it.
    pub(super) async fn profile(&self) -> Result<Profile, Error> {
        let Self { model, base_url, temperature, reasoning_effort, config, profile, .. } =
            self.clone();
        let file = config.map_or("rollout.toml".into(), |path| path.0);
        let mut profile = match profile {
            Some(name) => unblock(move || Profile::load(file, &name)).await?,
            None => Profile::default(),
        };
        profile.model = model.or(profile.model);
        profile.base_url = base_url.or(profile.base_url);
        profile.temperature = temperature.or(profile.temperature);
        profile.reasoning_effort = reasoning_effort.or(profile.reasoning_effort);
        profile.max_output_tokens =
            self.max_output_tokens.map(u32::from).or(profile.max_output_tokens);
        profile.token_ids = self.token_ids.unwrap_or(profile.token_ids);
        Ok(profile)
    }

    fn command_agent(
        &self,
        program: Program,
        profile: Profile,
        config: &Config,
    ) -> Result<CommandAgentBuilder, Error> {
        if profile.token_ids {
            let problem = format!("{program} gives no token ids; use the agent chat");
            return Err(Error::option("token_ids", problem));
        }
        let unusable = [
            ("a callable", config.model.is_some()),
            ("a cluster", config.cluster.is_some()),
            ("temperature", profile.temperature.is_some()),
            ("extra_body", !profile.extra_body.is_empty()),
            ("api_version", profile.api_version.is_some()),
            ("entra_scope", profile.entra_scope.is_some()),
            ("token_command", profile.token_command.is_some()),
        ];
        if let Some((name, _)) = unusable.into_iter().find(|&(_, is_given)| is_given) {
            let problem = format!("{program} cannot be given {name}: leave it out");
            return Err(Error::option("agent", problem));
        }
        let model = profile.model.ok_or_else(|| Error::option("model", "no model is named"))?;
        let time_limit = self.agent_timeout.map(|seconds| seconds.0);
        let mut agent = CommandAgent::builder(program, model).stall_timeout(self.stall_timeout());
        agent = self.agent_program.iter().cloned().fold(agent, CommandAgentBuilder::executable);
        agent = time_limit.into_iter().fold(agent, CommandAgentBuilder::try_time_limit);
        agent = profile.base_url.iter().fold(agent, CommandAgentBuilder::base_url);
        agent = profile.api_key_env.iter().fold(agent, CommandAgentBuilder::api_key_env);
        agent = profile.reasoning_effort.iter().fold(agent, CommandAgentBuilder::reasoning_effort);
        Ok(profile
            .max_output_tokens
            .into_iter()
            .fold(agent, CommandAgentBuilder::max_output_tokens))
    }
}
