//! The environment and its options.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rollout_core::{
    AnyPath, Capability, Context, Defaults, Digest, Env, Episode, Error, Fault, PromptOptions,
    Prompts, Settings, Setup, SkillAccess, blocking,
};
use rollout_sandbox::Runner;
use serde::{Deserialize, Serialize};
use xlsx_calc::Options;

use crate::cores::Cores;
use crate::episode::{Coding, Editing, EpisodeSetup, FIRST_TEMPLATES, React, TEMPLATES};
use crate::spreadsheet2::iterating;
use crate::{Engine, Protocol, Recalc, SpreadsheetOutput, SpreadsheetTask, view};

/// How the agent works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// One reply, whose code block is the solution.
    #[default]
    Single,
    /// Each script is tried on the first input, and its errors go back to the agent.
    Multi,
    /// The agent has a shell and a folder, in which it leaves `solution.py`.
    React,
}

impl Mode {
    /// Every mode, the default first.
    pub const ALL: &'static [Self] = &[Self::Single, Self::Multi, Self::React];

    /// The name used on the command line and in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Single => "single",
            Self::Multi => "multi",
            Self::React => "react",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.iter().find(|mode| mode.name().eq_ignore_ascii_case(name.trim()));
        let unknown =
            || Error::Invalid(format!("unknown mode {name:?}: use single, multi or react"));
        known.copied().ok_or_else(unknown)
    }
}

/// What the agent hands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deliverable {
    /// A script, which is run on every case.
    Script,
    /// The workbook itself, as in SpreadsheetBench 2.
    Workbook,
}

impl Deliverable {
    /// How the built-in engine calculates. SpreadsheetBench 2 iterates circular references.
    pub(crate) fn calculation(self) -> Options {
        match self {
            Self::Script => Options::new(),
            Self::Workbook => iterating(Options::new()),
        }
    }

    /// How much of a command's output the agent is shown, as in each benchmark's own harness.
    pub(crate) fn output_characters(self) -> usize {
        match self {
            Self::Script => 4000,
            Self::Workbook => 10_000,
        }
    }
}

/// The options that episodes read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) mode: Mode,
    pub(crate) deliverable: Deliverable,
    pub(crate) workspace: bool,
    pub(crate) view: bool,
    pub(crate) protocol: Protocol,
    pub(crate) recalc: Recalc,
    /// `None` leaves it to the protocol.
    engine: Option<Engine>,
    pub(crate) script_time: Duration,
    pub(crate) command_time: Duration,
}

impl Rules {
    /// Whether the agent is told that formulas will be calculated. This must not depend on whether
    /// an engine is installed, or prompts would differ between machines.
    pub(crate) fn recalculated(self) -> bool {
        self.recalc.applies_under(self.protocol)
    }

    pub(crate) fn engine(self) -> Engine {
        self.engine.unwrap_or(self.protocol.engine())
    }
}

/// The options of a [`SpreadsheetEnv`].
#[derive(Clone, Debug)]
#[must_use]
pub struct SpreadsheetEnvBuilder {
    rules: Rules,
    setup: Setup,
    python: Option<PathBuf>,
    runner: Option<Runner>,
}

impl SpreadsheetEnvBuilder {
    /// How the agent works; [`Mode::Single`] by default.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.rules.mode = mode;
        self
    }

    /// Takes the choices that every benchmark is given, and the interpreter if one is named.
    pub(crate) fn setup(mut self, setup: Setup, python: Option<&AnyPath>) -> Self {
        self.rules.workspace = setup.workspace;
        Self { setup, python: python.map(|path| path.0.clone()), ..self }
    }

    /// Sets the prompts, tools and limits of SpreadsheetBench 2.
    pub(crate) fn editing(mut self) -> Self {
        self.rules.deliverable = Deliverable::Workbook;
        self.mode(Mode::React)
    }

    /// Gives each episode a folder for a command-line agent, with the first input in it. The
    /// `solution.py` that is left there counts before any code block. Not for [`Mode::React`].
    pub fn workspace(mut self, workspace: bool) -> Self {
        self.rules.workspace = workspace;
        self
    }

    /// Gives the agent the tool `view`, which shows a workbook's sheets, formulas, calculated values
    /// and errors. Only for [`Mode::React`].
    pub fn view_tool(mut self, view: bool) -> Self {
        self.rules.view = view;
        self
    }

    /// The protocol that will score the outputs, which shapes the prompt.
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.rules.protocol = protocol;
        self
    }

    /// Whether formulas will be calculated before scoring. If not, the prompt warns against them.
    pub fn recalc(mut self, recalc: Recalc) -> Self {
        self.rules.recalc = recalc;
        self
    }

    /// What will calculate formulas, which shapes the prompt; [`Protocol::engine`] by default.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.rules.engine = Some(engine);
        self
    }

    /// A skill, a diagnostic instruction, earlier transcripts or other templates.
    pub fn prompts(mut self, prompts: PromptOptions) -> Self {
        self.setup.prompts = prompts;
        self
    }

    /// The interpreter for scripts. By default a suitable one is found or set up.
    pub fn python(self, executable: impl Into<PathBuf>) -> Self {
        Self { python: Some(executable.into()), ..self }
    }

    /// Whether model-written code is confined, as it is by default. If not, it can reach the
    /// gold, the user's files and the network, and the run is marked
    /// [unconfined](rollout_core::Mark::UNCONFINED).
    pub fn confined(mut self, confined: bool) -> Self {
        self.setup.confined = confined;
        self
    }

    /// Uses the sandbox, warm Python and cores of another env, in place of the choices made with
    /// [`python`](Self::python) and [`confined`](Self::confined). This makes a new env cheap.
    pub fn share_python_with(self, other: &SpreadsheetEnv) -> Self {
        Self { runner: Some(other.0.runner.clone()), ..self }
    }

    /// Refuses to build if confined code could read `path`. Give it the run folder; the dataset
    /// is checked in any case, as each episode starts.
    pub fn hide(mut self, path: impl Into<PathBuf>) -> Self {
        self.setup.hidden.push(path.into());
        self
    }

    /// The most time for one run of a script; 120 s by default.
    pub fn script_time_limit(mut self, limit: Duration) -> Self {
        self.rules.script_time = limit;
        self
    }

    /// The most time for one `bash` command in [`Mode::React`]; 60 s by default.
    pub fn command_time_limit(mut self, limit: Duration) -> Self {
        self.rules.command_time = limit;
        self
    }

    /// Compiles the prompts, proves the sandbox and starts Python.
    ///
    /// # Errors
    ///
    /// If a template is malformed, confinement cannot be enforced, or there is no usable Python.
    pub async fn build(self) -> Result<SpreadsheetEnv, Error> {
        let Self { rules, mut setup, python, runner } = self;
        if rules.script_time.is_zero() || rules.command_time.is_zero() {
            return Err(Error::Invalid("the time limit of a script must be above 0".into()));
        }
        if rules.workspace && rules.mode == Mode::React && rules.deliverable == Deliverable::Script
        {
            return Err(invalid(
                "a command-line agent has its own shell: use the mode single or multi, not react",
            ));
        }
        if rules.view && rules.mode != Mode::React {
            return Err(Error::option("tools", "view needs the mode react"));
        }
        if rules.view && rules.workspace {
            return Err(Error::option("tools", "a command-line agent cannot call view"));
        }
        let has_shell = rules.workspace || rules.mode == Mode::React;
        let prompts = std::mem::take(&mut setup.prompts).skill_access(if has_shell {
            SkillAccess::Agent
        } else {
            SkillAccess::Script
        });
        let (templates, first_templates, mut tools): (&[_], &[_], _) = match rules.deliverable {
            Deliverable::Workbook => (&Editing::TEMPLATES, &[], Editing::tools(rules)),
            _ if rules.mode == Mode::React => (&TEMPLATES, &FIRST_TEMPLATES, React::tools(rules)),
            _ => (&TEMPLATES, &FIRST_TEMPLATES, Vec::new()),
        };
        let prompts =
            blocking(|| Ok(Prompts::new(templates, prompts))).await.map_err(invalid)??;
        tools.extend(rules.view.then(view::tool));
        let prompts = prompts.kept_by_runs(tools, first_templates);
        let runner = match runner {
            Some(runner) => {
                setup.hidden.iter().try_for_each(|path| runner.check_hidden(path)).map(|()| runner)
            }
            None => Runner::for_setup(&setup, python.as_deref()).await,
        };
        let runner = runner.map_err(invalid)?;
        Ok(SpreadsheetEnv(Arc::new(Shared { rules, prompts, runner, cores: Cores::new() })))
    }
}

fn invalid(error: impl fmt::Display) -> Error {
    Error::Invalid(error.to_string())
}

/// What all episodes of an env have in common.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) rules: Rules,
    pub(crate) prompts: Prompts,
    pub(crate) runner: Runner,
    pub(crate) cores: Cores,
}

/// SpreadsheetBench in one [`Mode`]. Clones are cheap, and share their warm Python interpreters.
#[derive(Clone, Debug)]
pub struct SpreadsheetEnv(pub(crate) Arc<Shared>);

impl SpreadsheetEnv {
    /// The default options: one reply, the `corrected` protocol, and confinement.
    pub fn builder() -> SpreadsheetEnvBuilder {
        SpreadsheetEnvBuilder {
            rules: Rules {
                mode: Mode::default(),
                deliverable: Deliverable::Script,
                workspace: false,
                view: false,
                protocol: Protocol::default(),
                recalc: Recalc::default(),
                engine: None,
                script_time: Duration::from_secs(120),
                command_time: Duration::from_secs(60),
            },
            setup: Setup::default(),
            python: None,
            runner: None,
        }
    }

    /// How the agent works.
    pub fn mode(&self) -> Mode {
        self.0.rules.mode
    }
}

#[async_trait]
impl Env for SpreadsheetEnv {
    type Task = SpreadsheetTask;
    type Output = SpreadsheetOutput;

    fn name(&self) -> &str {
        "spreadsheet"
    }

    fn settings(&self) -> Settings {
        let Shared { rules, prompts, runner, .. } = &*self.0;
        let command_time = (rules.mode == Mode::React).then_some(rules.command_time.as_secs_f64());
        // Record the engine only if it is not the protocol's default, so that runs made before this
        // option existed keep their identity.
        let is_chosen = rules.recalculated() && rules.engine() != rules.protocol.engine();
        (prompts.settings())
            .with("mode", rules.mode.name())
            .with("workspace", rules.workspace.then_some(true))
            .with("tools", rules.view.then(|| vec![view::NAME]))
            .with("protocol", rules.protocol.name())
            .with("formulas_recalculated", rules.recalculated())
            .with("engine", is_chosen.then(|| rules.engine().name()))
            .with("script_time_limit", rules.script_time.as_secs_f64())
            .with("command_time_limit", command_time)
            .with_version("python", runner.python().versions())
            .merged(runner.sandbox().settings())
    }

    fn defaults(&self) -> Defaults {
        let (turns, concurrency) = match self.mode() {
            Mode::Single => (1, 32),
            Mode::Multi => (5, 32),
            Mode::React => (30, 64),
        };
        Defaults::default()
            .with_max_turns(turns)
            .with_working_time(Duration::from_secs(600))
            .with_concurrency(concurrency)
    }

    fn requires(&self) -> Vec<Capability> {
        Vec::from_iter(self.0.rules.workspace.then_some(Capability::Workspace))
    }

    fn fingerprint(&self, task: &SpreadsheetTask) -> Option<Digest> {
        self.0.prompts.fingerprint(&task.id)
    }

    async fn start(
        &self,
        task: &SpreadsheetTask,
        context: Context,
    ) -> Result<Box<dyn Episode<Output = SpreadsheetOutput>>, Fault> {
        let setup = EpisodeSetup::new(self.0.clone(), task, context).await?;
        Ok(match self.mode() {
            Mode::Single | Mode::Multi => Box::new(Coding::new(setup).await?),
            Mode::React => Box::new(React::new(setup).await?),
        })
    }
}
