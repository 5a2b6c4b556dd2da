//! A benchmark as a whole: what a registry needs to run it by name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::input::read_predictions;
use crate::{
    AuditEntry, AuditedTask, Dataset, Env, Error, Evaluator, Output, PromptOptions, RunInfo, Score,
    Task, TaskId,
};

/// The task type of a [`Benchmark`].
pub type TaskOf<B> = <<B as Benchmark>::Env as Env>::Task;
/// The output type of a [`Benchmark`].
pub type OutputOf<B> = <<B as Benchmark>::Env as Env>::Output;
/// The gold type of a [`Benchmark`].
pub type GoldOf<B> = <<B as Benchmark>::Evaluator as Evaluator>::Gold;
/// The dataset type of a [`Benchmark`].
pub type DatasetOf<B> = Dataset<TaskOf<B>, GoldOf<B>>;
/// The gold of a [`Benchmark`] by task id.
pub type GoldList<B> = Vec<(TaskId, GoldOf<B>)>;
/// An env with the tasks and outputs of a [`Benchmark`], such as a wrapper around its own.
pub type BoxedEnv<B> = Box<dyn Env<Task = TaskOf<B>, Output = OutputOf<B>>>;
/// Gives the output that was made elsewhere for a task. It may block.
pub type Predictor<B> = Box<dyn Fn(&TaskOf<B>) -> OutputOf<B> + Send>;
/// Wraps an env so that it tells the agent what is wrong with its work.
pub type AddGoldFeedback<B> = fn(
    <B as Benchmark>::Env,
    &<B as Benchmark>::Evaluator,
    &DatasetOf<B>,
) -> Result<BoxedEnv<B>, Error>;

/// A dataset format, an env and an evaluator under one name, with their options.
///
/// A benchmark in the registry of `rollout-harness` can be run, scored, audited and sealed by its
/// name. Only the first four methods are required.
#[async_trait]
pub trait Benchmark: Send + Sync + Sized + 'static {
    /// The benchmark's own options, or `()` for none.
    ///
    /// Each field becomes a flag of the command and a keyword argument in Python. Its doc comment
    /// is its help, and `#[schemars(title = "DIR")]` names its value there. See also
    /// [`Affects`](crate::Affects).
    type Options: DeserializeOwned + JsonSchema + Send + Sync + 'static;
    /// What runs its episodes.
    type Env: Env;
    /// What scores them.
    type Evaluator: Evaluator<Output = OutputOf<Self>>;

    /// Its name, which is also its env's.
    fn name(&self) -> &str;

    /// Reads its dataset. May block.
    fn load(&self, data: &Path, options: &Self::Options) -> Result<DatasetOf<Self>, Error>;

    /// Builds its env.
    async fn env(&self, options: &Self::Options, setup: Setup) -> Result<Self::Env, Error>;

    /// Builds its evaluator. May block.
    fn evaluator(&self, options: &Self::Options, setup: &Setup) -> Result<Self::Evaluator, Error>;

    /// How the command's help describes it.
    fn help(&self) -> Help {
        Help::new("")
    }

    /// Reads outputs that were made elsewhere. May block.
    ///
    /// By default they are [records](read_predictions), each with an output as text or as JSON.
    /// A task that has none gets empty text.
    fn predictions(
        &self,
        path: &Path,
        dataset: &DatasetOf<Self>,
    ) -> Result<Predictor<Self>, Error> {
        let texts = read_predictions(path, dataset)?;
        let read = |(task, _): (&TaskOf<Self>, _)| {
            let (id, text) = (task.id(), texts.get(task.id()));
            let output = read_output::<OutputOf<Self>>(text.map_or("", String::as_str));
            output.map(|output| (id.clone(), output)).map_err(|error| match text {
                Some(_) => Error::input(path, format!("task `{id}` has no valid output: {error}")),
                None => Error::input(path, format!("task `{id}` has no prediction")),
            })
        };
        let outputs: HashMap<_, _> = dataset.iter().map(read).collect::<Result<_, _>>()?;
        Ok(Box::new(move |task| outputs[task.id()].clone()))
    }

    /// Finds broken tasks without a model, and gives the findings of each task in order.
    ///
    /// By default it reports the gold that the evaluator [refuses](Evaluator::check).
    async fn audit(
        &self,
        dataset: DatasetOf<Self>,
        options: &Self::Options,
        setup: &Setup,
    ) -> Result<Vec<AuditedTask>, Error> {
        let evaluator = self.evaluator(options, setup)?;
        let mut tasks = Vec::new();
        for (task, gold) in dataset.iter() {
            let refusal = evaluator.check(gold).await.err();
            let findings = refusal.map(|fault| AuditEntry::new("bad_gold", fault).damage(true));
            tasks.push(AuditedTask::new(task.id().clone(), findings));
        }
        Ok(tasks)
    }

    /// Fills in further options from an earlier run that is to be scored again.
    ///
    /// An option that the user left out already has the value of the same name in the run's
    /// [`Scoring`](crate::Scoring), as long as the protocol is unchanged.
    fn inherit(&self, options: &mut Self::Options, run: &RunInfo) {
        let _ = (options, run);
    }

    /// Reads gold without its tasks, or gives `None` if the benchmark has no such file. It serves
    /// to judge a test release that was not sealed here. May block.
    fn load_gold(
        &self,
        path: &Path,
        options: &Self::Options,
    ) -> Result<Option<GoldList<Self>>, Error> {
        let _ = (path, options);
        Ok(None)
    }

    /// The wrapper behind the option `gold_feedback`, if the benchmark has one.
    fn gold_feedback(&self) -> Option<AddGoldFeedback<Self>> {
        None
    }

    /// The reward behind the option `reward = dense`, if the benchmark has one: 1 for a pass, and
    /// less for a failure, by how near it came.
    fn dense_reward(&self) -> Option<fn(&Score) -> f64> {
        None
    }

    /// Whether its episodes can run on another machine, which has the task's files and the
    /// options but nothing else. If not, a cluster serves only the model requests.
    fn runs_remotely(&self) -> bool {
        false
    }
}

fn read_output<O: Output>(text: &str) -> serde_json::Result<O> {
    O::deserialize(Value::from(text)).or_else(|_| serde_json::from_str(text))
}

/// The choices that every benchmark is given, beside its own options.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The user's skill, templates and other additions to the prompts.
    pub prompts: PromptOptions,
    /// Whether the agent works in a [folder](crate::Workspace) instead of replying.
    pub workspace: bool,
    /// Whether code and files from the model must be confined.
    pub confined: bool,
    /// Paths that the agent must never read, such as the dataset and the run folder.
    pub hidden: Vec<PathBuf>,
    /// The Python interpreter that has called the library, which scripts may use too.
    pub host_python: Option<PathBuf>,
    /// Whether episodes are only started, for their prompts. The env must then need no key, and
    /// send nothing.
    pub dry_run: bool,
}

impl Default for Setup {
    /// A confined chat agent with the built-in prompts.
    fn default() -> Self {
        Self {
            prompts: PromptOptions::new(),
            workspace: false,
            confined: true,
            hidden: Vec::new(),
            host_python: None,
            dry_run: false,
        }
    }
}

/// The lines that describe a [`Benchmark`] in the command's help.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Help {
    /// What the agent does.
    pub about: &'static str,
    /// What the dataset's path leads to.
    pub data: &'static str,
    /// What the path of predictions leads to.
    pub predictions: &'static str,
}

impl Help {
    /// Help that says what the agent does.
    pub fn new(about: &'static str) -> Self {
        let predictions = "JSON Lines or CSV with `id` and `predicted_answer`";
        Self { about, data: "The dataset", predictions }
    }

    /// Says what the dataset's path leads to.
    pub fn data(self, data: &'static str) -> Self {
        Self { data, ..self }
    }

    /// Says what the path of predictions leads to.
    pub fn predictions(self, predictions: &'static str) -> Self {
        Self { predictions, ..self }
    }
}
