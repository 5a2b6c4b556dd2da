//! A dataset with its env and evaluator, behind one type for either benchmark.

use std::collections::HashMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use env_spreadsheet::GoldFeedback;
use pyo3::prelude::*;
use rollout_core::input::read_ids;
use rollout_core::{
    Agent, Context, Dataset, Env, Error, Evaluator, Finished, Run, RunOptions, Task, TaskId,
    async_trait,
};
use serde_json::Value;

use crate::cluster::RemoteEnv;
use crate::envs;
use crate::episode::Episode;
use crate::failure::Failure;
use crate::host::Host;
use crate::job::Job;
use crate::options::{Maybe, Options, invalid, unblock};
use crate::process::Owned;

#[async_trait]
pub(crate) trait Loaded: Send + Sync {
    /// The id, description and category of each task.
    fn tasks(&self) -> Vec<(&str, &str, &str)>;

    async fn reset(&self, options: &Options) -> Result<Episode, Failure>;

    async fn run(
        self: Box<Self>,
        agent: Box<dyn Agent>,
        options: RunOptions,
    ) -> Result<Finished, Error>;
}

pub(crate) async fn load(options: &Options, host: &Host) -> Result<Box<dyn Loaded>, Error> {
    let data: PathBuf = options.require("data")?;
    if options.raw("benchmark") == "officeqa" {
        // On a cluster too, the corpus and its tools stay with the driver.
        return unblock(options, |options| {
            let dataset = select(env_officeqa::load_dataset(data)?, options)?;
            Ok(join(envs::officeqa_env(options)?, envs::officeqa_evaluator(options)?, dataset))
        })
        .await;
    }
    let (dataset, evaluator) = unblock(options, |options| {
        let dataset = select(env_spreadsheet::load_dataset(data)?, options)?;
        Ok((dataset, envs::spreadsheet_evaluator(options)?))
    })
    .await?;
    if let Some(missing) = evaluator.missing_engine() {
        tracing::warn!("{missing}. Only cases with formulas to calculate will stay unscored.");
    }
    let env = envs::spreadsheet_env(options).await?;
    Ok(match (options.flag("gold_feedback")?, options.flag("cluster")?) {
        (false, false) => join(env, evaluator, dataset),
        (false, true) => join(RemoteEnv::new(env, host.clone()), evaluator, dataset),
        (true, false) => join(GoldFeedback::new(env, &evaluator, &dataset)?, evaluator, dataset),
        (true, true) => {
            return Err(invalid("gold_feedback", "it cannot run on a cluster, which gets no gold"));
        }
    })
}

/// Blocks.
fn select<T: Task, G>(dataset: Dataset<T, G>, options: &Options) -> Result<Dataset<T, G>, Error> {
    let dataset = match options.raw("ids") {
        Value::Null => dataset,
        Value::String(path) => {
            dataset.select(&read_ids(path.as_ref())?).map_err(|error| Error::input(path, error))?
        }
        _ => dataset.select(&options.require::<Vec<TaskId>>("ids")?)?,
    };
    Ok(dataset
        .maybe(options.get("limit")?.map(NonZeroUsize::get), Dataset::limit)
        .maybe(options.parsed("shard")?, Dataset::shard))
}

struct Parts<E: Env, V: Evaluator> {
    env: E,
    evaluator: V,
    dataset: Dataset<E::Task, V::Gold>,
    by_id: OnceLock<ById<E::Task, V::Gold>>,
}

type ById<T, G> = HashMap<TaskId, (T, G)>;

fn join<E: Env, V: Evaluator<Output = E::Output> + Clone>(
    env: E,
    evaluator: V,
    dataset: Dataset<E::Task, V::Gold>,
) -> Box<dyn Loaded> {
    Box::new(Parts { env, evaluator, dataset, by_id: OnceLock::new() })
}

#[async_trait]
impl<E: Env, V: Evaluator<Output = E::Output> + Clone> Loaded for Parts<E, V> {
    fn tasks(&self) -> Vec<(&str, &str, &str)> {
        let tasks = self.dataset.iter().map(|(task, _)| task);
        tasks.map(|task| (task.id().as_str(), task.description(), task.category())).collect()
    }

    async fn reset(&self, options: &Options) -> Result<Episode, Failure> {
        let by_id = self.by_id.get_or_init(|| {
            let entries = self.dataset.iter();
            entries.map(|(task, gold)| (task.id().clone(), (task.clone(), gold.clone()))).collect()
        });
        let id: TaskId = options.require("task")?;
        let (task, gold) =
            by_id.get(&id).ok_or_else(|| invalid("task", format!("none has the id `{id}`")))?;
        let max_turns =
            options.get("max_turns")?.map_or(self.env.defaults().max_turns, NonZeroU32::get);
        self.evaluator.check(gold).await?;
        let episode = self.env.start(task, Context::new(max_turns)).await?;
        let folder = options.get("folder")?;
        Ok(Episode::new(episode, self.evaluator.clone(), gold.clone(), max_turns, folder))
    }

    async fn run(
        self: Box<Self>,
        agent: Box<dyn Agent>,
        options: RunOptions,
    ) -> Result<Finished, Error> {
        Run::new(self.env, agent, options).evaluate(self.dataset, self.evaluator).await
    }
}

/// A benchmark whose episodes the caller drives.
#[pyclass(frozen, module = "rollout._native")]
pub(crate) struct Benchmark(Owned<dyn Loaded>);

#[pyfunction]
pub(crate) fn open_benchmark(py: Python<'_>, options: &[u8]) -> PyResult<Job> {
    let options = Options::new(options)?;
    Job::start(py, |host| async move {
        Ok(Benchmark(Owned::new(Arc::from(load(&options, &host).await?))))
    })
}

#[pymethods]
impl Benchmark {
    fn tasks<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.get()?.tasks().into_pyobject(py)
    }

    fn reset(&self, py: Python<'_>, options: &[u8]) -> PyResult<Job> {
        let (loaded, options) = (self.0.get()?, Options::new(options)?);
        Job::start(py, |_| async move { loaded.reset(&options).await })
    }
}
