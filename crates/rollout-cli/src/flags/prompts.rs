//! Additions to the prompts.

use std::path::PathBuf;

use rollout_core::{Error, PromptOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Prompts")]
pub(crate) struct PromptFlags {
    /// Markdown to add to the system prompt
    #[arg(long, value_name = "FILE")]
    skill: Option<PathBuf>,
    /// A folder of your own prompt templates
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    /// Something for the model to report on briefly before it answers
    #[arg(long, value_name = "TEXT")]
    diagnostic: Option<String>,
    /// Transcripts to show the model, as JSON that maps task ids to text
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
