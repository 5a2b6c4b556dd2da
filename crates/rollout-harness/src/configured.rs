//! A benchmark with its options read, from which an operation builds the parts that it needs.

use std::path::Path;
use std::sync::Arc;

use release_guard::Gold;
use rollout_core::{
    Affects, Benchmark, BoxedEnv, DatasetOf, Env, Error, Grading, RunInfo, Settings, Setup,
    WithTools, unblock,
};
use serde_json::{Value, json};

use crate::config::{GoldFeedback, Label, TaskOptions, flags_of};
use crate::{Config, Flag, Operation};

type Result<T> = std::result::Result<T, Error>;

/// The note under which a run of outputs that were made elsewhere keeps its [`Affects::Tasks`]
/// options. It has no env, whose settings would hold them.
const TASK_OPTIONS: &str = "task_options";

pub(crate) struct Configured<B: Benchmark> {
    pub(crate) benchmark: Arc<B>,
    pub(crate) options: Arc<B::Options>,
    pub(crate) config: Config,
    pub(crate) setup: Setup,
}

impl<B: Benchmark> Configured<B> {
    /// Refuses an option that the operation does not take. No agent may read the `hidden` paths.
    pub(crate) async fn new(
        benchmark: &Arc<B>,
        operation: Operation,
        config: &Config,
        hidden: &[&Path],
    ) -> Result<Self> {
        if let Some(&name) = config.others(&flags_of(&**benchmark, operation)).first() {
            return Err(Error::option(name, format!("{} does not take it", benchmark.name())));
        }
        if config.toolbox.is_some() && !matches!(operation, Operation::Run | Operation::Episodes) {
            return Err(Error::option("tools", "only a run and episodes take added tools"));
        }
        let (benchmark, config) = (benchmark.clone(), config.clone());
        let hidden: Vec<_> = hidden.iter().filter(|path| is_given(path)).map(Into::into).collect();
        unblock(move || {
            let (options, setup) = (Arc::new(config.read()?), config.setup_hiding(hidden)?);
            Ok(Self { benchmark, options, config, setup })
        })
        .await
    }

    /// Takes the options that are not given from the record of an earlier run. Those of its
    /// scoring belong to its protocol, so another protocol gets none of them.
    pub(crate) fn inherit(&mut self, run: &RunInfo) -> Result<()> {
        let given = self.config.values_of(&Flag::of::<B::Options>());
        let protocol = given.get("protocol").and_then(Value::as_str).map(str::trim);
        let mut config = self.config.clone();
        if let Some(earlier) = run.scoring.clone()
            && protocol.is_none_or(|name| name.eq_ignore_ascii_case(&earlier.protocol))
        {
            config = config.or(earlier.options).or([("protocol".into(), earlier.protocol.into())]);
        }
        let noted = run.settings.notes.get(TASK_OPTIONS).and_then(Value::as_object);
        let mut options = config.or(noted.cloned().unwrap_or_default()).read()?;
        self.benchmark.inherit(&mut options, run);
        self.options = Arc::new(options);
        Ok(())
    }

    /// Notes the options that the dataset is read with, for [`inherit`](Self::inherit).
    pub(crate) fn dataset_notes(&self) -> Settings {
        let mut flags = Flag::of::<B::Options>();
        flags.retain(|flag| flag.affects.contains(&Affects::Tasks));
        let given = Some(self.config.values_of(&flags)).filter(|given| !given.is_empty());
        Settings::new().with_note(TASK_OPTIONS, given)
    }

    /// Calls the benchmark off the async threads.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&B, &B::Options) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (benchmark, options) = (self.benchmark.clone(), self.options.clone());
        unblock(move || work(&benchmark, &options)).await
    }

    pub(crate) fn task_options(&self) -> Result<TaskOptions> {
        let own = Flag::of::<B::Options>().into_iter().map(|flag| flag.name);
        let taken = own.filter(|name| TaskOptions::YIELDING.contains(&name.as_str()));
        taken.fold(self.config.clone(), |config, name| config.with(name, ())).read()
    }

    /// The tasks that the options select.
    pub(crate) async fn dataset(&self, data: &Path) -> Result<DatasetOf<B>> {
        let (tasks, data) = (self.task_options()?, data.to_owned());
        self.call(move |benchmark, options| {
            let dataset = benchmark.load(&data, options)?;
            let dataset = if is_given(&data) { dataset.with_source(data) } else { dataset };
            tasks.select(benchmark.name(), dataset)
        })
        .await
    }

    /// The gold at `path`, if that holds gold without its tasks.
    pub(crate) async fn gold(&self, path: &Path) -> crate::Result<Option<Gold>> {
        let path = path.to_owned();
        let read = move |benchmark: &B, options: &_| match Gold::is_at(&path) {
            true => Ok(Some(Gold::open(path))),
            false => Ok(benchmark.load_gold(&path, options)?.map(|cases| {
                let cases = cases.into_iter().map(|(id, gold)| (id, json!(gold)));
                Ok(Gold::unsealed(&path, cases.collect()))
            })),
        };
        Ok(self.call(read).await?.transpose()?)
    }

    pub(crate) async fn evaluator(&self) -> Result<B::Evaluator> {
        let setup = self.setup.clone();
        self.call(move |benchmark, options| benchmark.evaluator(options, &setup)).await
    }

    pub(crate) async fn grading(&self) -> Result<Grading<B::Evaluator>> {
        let label = self.config.read::<Label>()?.label;
        Ok(label.into_iter().fold(Grading::new(self.evaluator().await?), Grading::label))
    }

    /// A run records the env's name and is found again by it, so it must be the benchmark's.
    pub(crate) async fn env(&self) -> Result<B::Env> {
        let env = self.benchmark.env(&self.options, self.setup.clone()).await?;
        match (self.benchmark.name(), env.name()) {
            (ours, its) if ours == its => Ok(env),
            (ours, its) => Err(Error::Invalid(format!("the env of `{ours}` is named `{its}`"))),
        }
    }

    /// Adds the caller's tools, if there are any.
    pub(crate) fn add_tools(&self, env: BoxedEnv<B>) -> Result<BoxedEnv<B>> {
        match &self.config.toolbox {
            Some(toolbox) => Ok(Box::new(WithTools::new(env, toolbox.clone())?)),
            None => Ok(env),
        }
    }

    /// The env, with feedback from the gold if that is asked for.
    pub(crate) async fn assisted_env(
        &self,
        evaluator: &B::Evaluator,
        dataset: &DatasetOf<B>,
    ) -> Result<BoxedEnv<B>> {
        let is_wanted = self.config.read::<GoldFeedback>()?.gold_feedback;
        match (self.benchmark.gold_feedback().filter(|_| is_wanted), &self.config.cluster) {
            (None, _) => Ok(Box::new(self.env().await?)),
            (Some(add), None) => add(self.env().await?, evaluator, dataset),
            (Some(_), Some(_)) => Err(Error::option("gold_feedback", "a cluster gets no gold")),
        }
    }
}

/// A benchmark that holds its own tasks is given an empty path.
fn is_given(path: &Path) -> bool {
    !path.as_os_str().is_empty()
}
