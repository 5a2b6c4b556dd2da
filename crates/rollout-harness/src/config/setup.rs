//! The options behind the [`Setup`] that every benchmark is given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rollout_core::{AnyPath, Error, PromptOptions, Setup, SkillFolder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentOptions, Config};

impl Config {
    /// The choices that every benchmark is given, with no hidden paths yet. Blocks.
    pub fn setup(&self) -> Result<Setup, Error> {
        self.setup_hiding(Vec::new())
    }

    /// Blocks.
    pub(crate) fn setup_hiding(&self, hidden: Vec<PathBuf>) -> Result<Setup, Error> {
        let mut setup = Setup::default();
        setup.prompts = self.read::<PromptFiles>()?.load(&hidden)?;
        setup.hidden = hidden;
        setup.workspace = self.read::<AgentOptions>()?.program().is_some();
        setup.confined = self.read::<SandboxOptions>()?.sandbox != Some(Sandbox::None);
        setup.host_python.clone_from(&self.host_python);
        setup.dry_run = self.dry_run;
        Ok(setup)
    }
}

/// Refuses a skill folder that holds any of the `hidden` paths, since the agent gets a copy of all
/// that is in it.
fn check_skill_lacks(skill: &Path, hidden: &[PathBuf]) -> Result<(), Error> {
    let skill = skill.canonicalize().map_err(|error| Error::io(skill, error))?;
    // A run folder may not exist yet, so the nearest of its parents that does stands for it.
    let real = |path: &Path| {
        std::path::absolute(path).ok()?.ancestors().find_map(|path| path.canonicalize().ok())
    };
    match hidden.iter().find(|path| real(path).is_some_and(|path| path.starts_with(&skill))) {
        Some(path) => Err(Error::option(
            "skill",
            format!("its folder holds {}, which the agent must not read", path.display()),
        )),
        None => Ok(()),
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SandboxOptions {
    /// auto confines code and files from the model, and refuses to run where it cannot; none lets
    /// them reach the gold, your files and the network, which the run records [default: auto]
    sandbox: Option<Sandbox>,
}

#[derive(PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Sandbox {
    Auto,
    None,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct GoldFeedback {
    /// In multi mode, also tell the agent what is wrong with its result; marks the run
    /// gold-assisted
    #[serde(default)]
    pub(crate) gold_feedback: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct PromptFiles {
    /// Markdown to add to the system prompt, or a folder with SKILL.md and files for the agent
    #[schemars(title = "PATH")]
    skill: Option<AnyPath>,
    /// Markdown to add to the system prompt, in place of a file
    #[schemars(title = "TEXT")]
    skill_text: Option<String>,
    /// A folder of your own prompt templates
    #[schemars(title = "DIR")]
    prompts: Option<AnyPath>,
    /// Something for the model to report on briefly before it answers
    #[schemars(title = "TEXT")]
    diagnostic: Option<String>,
    /// Transcripts to show the model, as JSON that maps task ids to text
    #[schemars(title = "FILE", with = "Option<AnyPath>")]
    trace_context: Option<Transcripts>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a file, or a mapping of task ids to text")]
enum Transcripts {
    File(AnyPath),
    ById(BTreeMap<String, String>),
}

impl PromptFiles {
    fn load(self, hidden: &[PathBuf]) -> Result<PromptOptions, Error> {
        let mut prompts = match (self.skill, self.skill_text) {
            (Some(_), Some(_)) => {
                return Err(Error::option("skill", "give a file or text, not both"));
            }
            (Some(AnyPath(path)), None) if path.is_dir() => {
                check_skill_lacks(&path, hidden)?;
                PromptOptions::new().skill_folder(SkillFolder::read(path)?)
            }
            (Some(AnyPath(path)), None) => PromptOptions::new().skill_file(path)?,
            (None, text) => text.into_iter().fold(PromptOptions::new(), PromptOptions::skill),
        };
        prompts = self.prompts.into_iter().fold(prompts, PromptOptions::templates);
        prompts = self.diagnostic.into_iter().fold(prompts, PromptOptions::diagnostic);
        match self.trace_context {
            None => Ok(prompts),
            Some(Transcripts::File(path)) => prompts.transcripts_file(path),
            Some(Transcripts::ById(texts)) => Ok(texts
                .into_iter()
                .fold(prompts, |prompts, (id, text)| prompts.transcript(id, text))),
        }
    }
}
