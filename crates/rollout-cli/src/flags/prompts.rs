//! Additions to the prompts.

use std::path::PathBuf;

use rollout_core::{Error, PromptOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Prompts")]
pub(crate) struct PromptFlags {
    /// Markdown to add to the system prompt
    #[arg(long, value_name = "FILE")]
    skill: Option<PathBuf>,
    /// Templates that replace the built-in ones
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    /// Ask for a readout before the answer
    #[arg(long, value_name = "TEXT")]
    diagnostic: Option<String>,
    /// A JSON object of earlier transcripts by task id
    #[arg(long, value_name = "FILE")]
    trace_context: Option<PathBuf>,
}

impl PromptFlags {
    pub(crate) fn load(&self) -> Result<PromptOptions, Error> {
        let mut options = PromptOptions::new();
        if let Some(path) = &self.skill {
            options = options.skill_file(path)?;
        }
        if let Some(folder) = &self.prompts {
            options = options.templates(folder);
        }
        if let Some(instruction) = &self.diagnostic {
            options = options.diagnostic(instruction);
        }
        if let Some(path) = &self.trace_context {
            options = options.transcripts_file(path)?;
        }
        Ok(options)
    }
}
