//! From keyword arguments to whoever answers: a model API, a Python callable or a program.

use std::path::PathBuf;

use llm_client::{ChatAgent, ClientBuilder, Model, ModelError, Profile, Request};
use rollout_core::{Agent, Error, Settings, Turn, async_trait};
use rollout_sandbox::{CommandAgent, CommandAgentBuilder, Program};

use crate::cluster::RemoteModel;
use crate::envs::{confined, hidden};
use crate::host::Host;
use crate::options::{Maybe, Options, invalid};

/// The named profile, if any, with the arguments laid over it. Blocks.
pub(crate) fn profile(options: &Options) -> Result<Profile, Error> {
    let config = options.get::<PathBuf>("config")?.unwrap_or("rollout.toml".into());
    let mut profile = match options.get::<String>("profile")? {
        Some(name) => Profile::load(config, &name)?,
        None => Profile::default(),
    };
    profile.model = options.get("model")?.or(profile.model);
    profile.base_url = options.get("base_url")?.or(profile.base_url);
    profile.temperature = options.get("temperature")?.or(profile.temperature);
    profile.reasoning_effort = options.get("reasoning_effort")?.or(profile.reasoning_effort);
    profile.max_output_tokens = options.get("max_output_tokens")?.or(profile.max_output_tokens);
    Ok(profile)
}

/// The command-line agent that is asked for, if any.
pub(crate) fn program(options: &Options) -> Result<Option<Program>, Error> {
    match options.get::<String>("agent")?.as_deref() {
        None | Some("chat") => Ok(None),
        Some(_) => options.parsed("agent"),
    }
}

pub(crate) async fn choose(
    options: &Options,
    profile: Profile,
    host: &Host,
) -> Result<Box<dyn Agent>, Error> {
    if let Some(program) = program(options)? {
        return Ok(Box::new(command_agent(program, options, profile)?.build().await?));
    }
    let for_programs = ["agent_program", "agent_timeout"];
    if let Some(name) = for_programs.iter().find(|name| !options.raw(name).is_null()) {
        return Err(invalid(name, "it needs the agent codex or claude"));
    }
    let model = model(options, profile, host)?;
    Ok(match options.flag("cluster")? {
        true => Box::new(ChatAgent::new(RemoteModel::new(model, host.clone()))),
        false => Box::new(ChatAgent::new(model)),
    })
}

fn command_agent(
    program: Program,
    options: &Options,
    profile: Profile,
) -> Result<CommandAgentBuilder, Error> {
    let unusable = [
        ("a callable", options.raw("model_name").is_string()),
        ("a cluster", options.flag("cluster")?),
        ("temperature", profile.temperature.is_some()),
        ("extra_body", !profile.extra_body.is_empty()),
        ("api_version", profile.api_version.is_some()),
        ("entra_scope", profile.entra_scope.is_some()),
        ("token_command", profile.token_command.is_some()),
    ];
    if let Some((name, _)) = unusable.into_iter().find(|&(_, given)| given) {
        return Err(invalid("agent", format!("{program} cannot be given {name}")));
    }
    let model = profile.model.ok_or_else(|| invalid("model", "it must be given"))?;
    let builder = CommandAgent::builder(program, model)
        .confined(confined(options)?)
        .maybe(options.get::<PathBuf>("agent_program")?, CommandAgentBuilder::executable)
        .maybe(options.seconds("agent_timeout")?, CommandAgentBuilder::try_time_limit)
        .maybe(options.seconds("stall_timeout")?, CommandAgentBuilder::stall_timeout)
        .maybe(profile.base_url, CommandAgentBuilder::base_url)
        .maybe(profile.api_key_env, CommandAgentBuilder::api_key_env)
        .maybe(profile.reasoning_effort, CommandAgentBuilder::reasoning_effort)
        .maybe(profile.max_output_tokens, CommandAgentBuilder::max_output_tokens);
    Ok(hidden(options)?.into_iter().fold(builder, CommandAgentBuilder::hide))
}

pub(crate) fn model(
    options: &Options,
    profile: Profile,
    host: &Host,
) -> Result<Box<dyn Model>, Error> {
    if let Some(name) = options.get::<String>("model_name")? {
        let settings = Settings::new()
            .with("model", format!("python/{name}"))
            .with("max_output_tokens", options.get::<u32>("max_output_tokens")?);
        return Ok(Box::new(Callable { settings, host: host.clone() }));
    }
    let builder = ClientBuilder::from(profile)
        .maybe(options.seconds("stall_timeout")?, ClientBuilder::stall_timeout);
    Ok(Box::new(builder.build()?))
}

/// A Python callable, which the package calls for each `model` event.
struct Callable {
    settings: Settings,
    host: Host,
}

#[async_trait]
impl Model for Callable {
    fn settings(&self) -> Settings {
        self.settings.clone()
    }

    async fn reply(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        request.read_chat(self.host.ask("model", "", &request.to_chat()).await?)
    }
}
