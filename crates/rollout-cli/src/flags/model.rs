//! Which model answers, and how it is sampled.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use llm_client::{ChatAgent, ClientBuilder, Profile};
use rollout_core::{Agent, Error};

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelFlags {
    /// PROVIDER is openai (or any compatible server), openai-responses, azure, anthropic or gemini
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

    pub(crate) fn agent(&self, profile: Profile) -> Result<Box<dyn Agent>, Error> {
        let client = ClientBuilder::from(profile).stall_timeout(self.stall_timeout).build()?;
        Ok(Box::new(ChatAgent::new(client)))
    }
}
