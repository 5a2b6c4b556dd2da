//! Prompt templates, and the parts that a user may add to any benchmark's prompts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::input::read_text;
use crate::{Digest, Error, Fault, Settings, TaskId};

/// What a user adds to a benchmark's prompts, or puts in their place.
#[derive(Clone, Debug, Default)]
pub struct PromptOptions {
    skill: Option<String>,
    diagnostic: Option<String>,
    templates: Option<PathBuf>,
    transcripts: BTreeMap<TaskId, String>,
}

impl PromptOptions {
    /// The built-in prompts, with nothing added.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds Markdown to the system prompt.
    #[must_use]
    pub fn skill(self, text: impl AsRef<str>) -> Self {
        Self { skill: tidy(text.as_ref()), ..self }
    }

    /// Adds a Markdown file to the system prompt.
    pub fn skill_file(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(self.skill(read_text(path.as_ref())?))
    }

    /// Asks for a short readout before the answer.
    #[must_use]
    pub fn diagnostic(self, instruction: impl AsRef<str>) -> Self {
        Self { diagnostic: tidy(instruction.as_ref()), ..self }
    }

    /// Replaces built-in templates with the files of the same names in `folder`.
    #[must_use]
    pub fn templates(self, folder: impl Into<PathBuf>) -> Self {
        Self { templates: Some(folder.into()), ..self }
    }

    /// Shows one task the transcript of an earlier attempt.
    #[must_use]
    pub fn transcript(mut self, task: impl Into<TaskId>, text: impl AsRef<str>) -> Self {
        if let Some(text) = tidy(text.as_ref()) {
            self.transcripts.insert(task.into(), text);
        }
        self
    }

    /// Reads transcripts from a JSON object keyed by task id. Values that are not text are shown
    /// as JSON.
    pub fn transcripts_file(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let by_id: Map<String, Value> =
            serde_json::from_str(&read_text(path)?).map_err(|error| {
                Error::input(
                    path,
                    format!("expected a JSON object of transcripts by task id: {error}"),
                )
            })?;
        Ok(by_id.into_iter().fold(self, |options, (id, value)| match value {
            Value::Null => options,
            Value::String(text) => options.transcript(id.trim(), text),
            other => options.transcript(id.trim(), format!("{other:#}")),
        }))
    }
}

/// Line ends and outer blank space differ between editors, and must not change a run's identity.
fn tidy(text: &str) -> Option<String> {
    Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty())
}

/// A benchmark's [minijinja](https://docs.rs/minijinja) templates, with the user's options applied.
///
/// Besides the env's own variables, every template sees `skill`, `diagnostic` and `transcript`,
/// each of which may be none. Values are inserted as they are, and never read as templates.
/// A line that holds only a block tag leaves nothing behind.
#[derive(Debug)]
pub struct Prompts {
    engine: Environment<'static>,
    sources: BTreeMap<&'static str, String>,
    options: PromptOptions,
}

impl Prompts {
    /// Compiles the `(file name, source)` pairs in `built_in`, or the user's replacements.
    pub fn new(built_in: &[(&'static str, &str)], options: PromptOptions) -> Result<Self, Error> {
        let mut sources: BTreeMap<_, _> =
            built_in.iter().map(|&(name, source)| (name, source.to_owned())).collect();
        if let Some(folder) = &options.templates {
            replace_from(folder, &mut sources)?;
        }
        let mut engine = Environment::new();
        if let Ok(syntax) = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build() {
            engine.set_syntax(syntax);
        }
        engine.set_auto_escape_callback(|_| AutoEscape::None);
        engine.set_undefined_behavior(UndefinedBehavior::Strict);
        for (name, source) in &mut sources {
            *source = tidy(source).unwrap_or_default();
            engine.add_template_owned(*name, source.clone()).map_err(|error| {
                Error::input(options.templates.clone().unwrap_or_default().join(name), error)
            })?;
        }
        Ok(Self { engine, sources, options })
    }

    /// Renders a template for a task, with the fields of the struct `variables`. A failure is
    /// fatal, since the template would fail for every task.
    pub fn render(
        &self,
        name: &str,
        task: &TaskId,
        variables: &impl Serialize,
    ) -> Result<String, Fault> {
        #[derive(Serialize)]
        struct Scope<'a, T> {
            skill: &'a Option<String>,
            diagnostic: &'a Option<String>,
            transcript: Option<&'a String>,
            #[serde(flatten)]
            variables: T,
        }
        let PromptOptions { skill, diagnostic, transcripts, .. } = &self.options;
        let scope = Scope { skill, diagnostic, transcript: transcripts.get(task), variables };
        self.engine
            .get_template(name)
            .and_then(|template| template.render(minijinja::value::Serde(scope)))
            .map(|text| text.trim().to_owned())
            .map_err(|error| Fault::fatal(format!("prompt template {name}: {error}")))
    }

    /// The skill's text, for envs that also write it to a file.
    pub fn skill(&self) -> Option<&str> {
        self.options.skill.as_deref()
    }

    /// The prompts' part of [`Env::settings`](crate::Env::settings).
    pub fn settings(&self) -> Settings {
        let all: String =
            self.sources.iter().map(|(name, text)| format!("{name}\0{text}\0")).collect();
        let settings = Settings::new()
            .with_text("prompts", &all)
            .with("diagnostic", self.options.diagnostic.clone());
        match self.skill() {
            Some(skill) => settings.with_text("skill", skill),
            None => settings,
        }
    }

    /// The prompts' part of [`Env::fingerprint`](crate::Env::fingerprint).
    pub fn fingerprint(&self, task: &TaskId) -> Option<Digest> {
        self.options.transcripts.get(task).map(Digest::of_bytes)
    }
}

fn replace_from(folder: &Path, sources: &mut BTreeMap<&'static str, String>) -> Result<(), Error> {
    let known = sources.keys().copied().collect::<Vec<_>>().join(", ");
    let mut replaced = false;
    for entry in folder.read_dir().map_err(|error| Error::io(folder, error))? {
        let path = entry.map_err(|error| Error::io(folder, error))?.path();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        match sources.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case(&file_name)) {
            Some((_, source)) => (*source, replaced) = (read_text(&path)?, true),
            None if file_name.starts_with('.') => {}
            None => tracing::warn!("{} is ignored: the templates are {known}", path.display()),
        }
    }
    if replaced {
        Ok(())
    } else {
        Err(Error::input(folder, format!("holds none of the templates {known}")))
    }
}
