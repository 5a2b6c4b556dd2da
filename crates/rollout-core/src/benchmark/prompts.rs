//! Prompt templates, and the parts that a user may add to any benchmark's prompts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::benchmark::skill::{name_of_file, warn_of_cited_files};
use crate::benchmark::wording::{Sources, Templates};
use crate::input::read_text;
use crate::settings::SKILL_NAME;
use crate::{
    Context, Digest, Error, Fault, Settings, SkillAccess, SkillFolder, TaskId, Tool, Wording,
};

/// What a user adds to a benchmark's prompts, or puts in their place.
#[derive(Clone, Debug, Default)]
pub struct PromptOptions {
    skill: Option<String>,
    skill_file_name: Option<String>,
    skill_folder: Option<Arc<SkillFolder>>,
    skill_access: SkillAccess,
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
        Self { skill: tidy(text.as_ref()), skill_file_name: None, skill_folder: None, ..self }
    }

    /// Adds a Markdown file to the system prompt.
    pub fn skill_file(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let text = read_text(path.as_ref())?;
        warn_of_cited_files(path.as_ref(), &text);
        Ok(Self { skill_file_name: name_of_file(path.as_ref()), ..self.skill(text) })
    }

    /// Adds a folder's `SKILL.md` to the system prompt, and its files to the working folder.
    #[must_use]
    pub fn skill_folder(self, folder: SkillFolder) -> Self {
        Self { skill: None, skill_folder: Some(folder.into()), ..self }
    }

    /// For an env: says that it puts [`Prompts::skill_folder`] in each working folder, and who can
    /// use the files there. The prompt then gives their place.
    #[must_use]
    pub fn skill_access(self, skill_access: SkillAccess) -> Self {
        Self { skill_access, ..self }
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
#[derive(Clone, Debug)]
pub struct Prompts {
    engine: Arc<Environment<'static>>,
    sources: Arc<Sources>,
    options: Arc<PromptOptions>,
    kept_by_runs: bool,
}

impl Prompts {
    /// Compiles the `(file name, source)` pairs in `built_in`, or the user's replacements.
    pub fn new(
        built_in: &[(&'static str, &str)],
        mut options: PromptOptions,
    ) -> Result<Self, Error> {
        if let Some(folder) = &options.skill_folder {
            folder.warn_if_out_of_reach(options.skill_access);
            options.skill = tidy(&folder.prompt(options.skill_access));
        }
        let built_in = Wording { templates: tidy_all(built_in), tools: Vec::new() };
        let replacements = match &options.templates {
            Some(folder) => replacements_in(folder, &built_in.templates)?,
            None => Templates::new(),
        };
        let sources = Sources { built_in, replacements, unrecorded: Templates::new() };
        let engine = compile(&sources, &options)?;
        Ok(Self { engine, sources: sources.into(), options: options.into(), kept_by_runs: false })
    }

    /// Has each run record the built-in templates and `tools`, so that it can be resumed after
    /// they have been edited. The env's episodes must then use [`of_run`](Self::of_run).
    ///
    /// `unrecorded` are the built-in templates of the runs that began before the env asked for
    /// this; those hold only a digest.
    #[must_use]
    pub fn kept_by_runs(mut self, tools: Vec<Tool>, unrecorded: &[(&str, &str)]) -> Self {
        let sources = Arc::make_mut(&mut self.sources);
        (sources.built_in.tools, sources.unrecorded) = (tools, tidy_all(unrecorded));
        Self { kept_by_runs: true, ..self }
    }

    /// These prompts, with the built-in templates and tools that an episode's run began with.
    pub fn of_run(&self, context: &Context) -> Result<Self, Fault> {
        let earlier = |kept: &&Wording| self.kept_by_runs && **kept != self.sources.built_in;
        let Some(kept) = context.wording().filter(earlier) else { return Ok(self.clone()) };
        let mut sources = Sources::clone(&self.sources);
        // A template that is newer than the run stays as it is.
        sources.built_in.templates.extend(kept.templates.clone());
        sources.built_in.tools.clone_from(&kept.tools);
        let engine = compile(&sources, &self.options).map_err(Fault::fatal)?;
        Ok(Self { engine, sources: sources.into(), ..self.clone() })
    }

    /// The tools that were given to [`kept_by_runs`](Self::kept_by_runs), or those of the run.
    pub fn tools(&self) -> &[Tool] {
        &self.sources.built_in.tools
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
        let PromptOptions { skill, diagnostic, transcripts, .. } = &*self.options;
        let scope = Scope { skill, diagnostic, transcript: transcripts.get(task), variables };
        self.engine
            .get_template(name)
            .and_then(|template| template.render(minijinja::value::Serde(scope)))
            .map(|text| text.trim().to_owned())
            .map_err(|error| Fault::fatal(format!("prompt template {name}: {error}")))
    }

    /// The skill's text, for envs that also write it to a file. `None` if the env is to hand over
    /// a [`skill_folder`](Self::skill_folder), which has that file already.
    pub fn skill(&self) -> Option<&str> {
        self.options.skill.as_deref().filter(|_| self.skill_folder().is_none())
    }

    /// The skill's folder, if the env has said that it [hands it over](PromptOptions::skill_access).
    pub fn skill_folder(&self) -> Option<&SkillFolder> {
        let PromptOptions { skill_folder, skill_access, .. } = &*self.options;
        skill_folder.as_deref().filter(|_| *skill_access != SkillAccess::None)
    }

    /// The prompts' part of [`Env::settings`](crate::Env::settings).
    pub fn settings(&self) -> Settings {
        let mut settings = (self.sources)
            .identify(&self.sources.built_in.templates, Settings::new())
            .with("diagnostic", self.options.diagnostic.clone());
        settings.sources = self.kept_by_runs.then(|| self.sources.clone());
        match (&self.options.skill_folder, &self.options.skill) {
            (Some(folder), _) => settings.merged(folder.settings()),
            (None, Some(skill)) => settings
                .with_text("skill", skill)
                .with_note(SKILL_NAME, self.options.skill_file_name.clone()),
            (None, None) => settings,
        }
    }

    /// The prompts' part of [`Env::fingerprint`](crate::Env::fingerprint).
    pub fn fingerprint(&self, task: &TaskId) -> Option<Digest> {
        self.options.transcripts.get(task).map(Digest::of_bytes)
    }
}

fn tidy_all(templates: &[(&str, &str)]) -> Templates {
    templates.iter().map(|&(name, text)| (name.into(), tidy(text).unwrap_or_default())).collect()
}

fn compile(sources: &Sources, options: &PromptOptions) -> Result<Arc<Environment<'static>>, Error> {
    let mut engine = Environment::new();
    if let Ok(syntax) = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build() {
        engine.set_syntax(syntax);
    }
    engine.set_auto_escape_callback(|_| AutoEscape::None);
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, source) in sources.over(&sources.built_in.templates) {
        engine.add_template_owned(name.to_owned(), source.to_owned()).map_err(|error| {
            Error::input(options.templates.clone().unwrap_or_default().join(name), error)
        })?;
    }
    Ok(Arc::new(engine))
}

fn replacements_in(folder: &Path, built_in: &Templates) -> Result<Templates, Error> {
    let known = built_in.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let mut found = Templates::new();
    for entry in folder.read_dir().map_err(|error| Error::io(folder, error))? {
        let path = entry.map_err(|error| Error::io(folder, error))?.path();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        match built_in.keys().find(|name| name.eq_ignore_ascii_case(&file_name)) {
            Some(name) => {
                found.insert(name.clone(), tidy(&read_text(&path)?).unwrap_or_default());
            }
            None if file_name.starts_with('.') => {}
            None => tracing::warn!("{} is ignored: the templates are {known}", path.display()),
        }
    }
    if found.is_empty() {
        return Err(Error::input(folder, format!("holds none of the templates {known}")));
    }
    Ok(found)
}
