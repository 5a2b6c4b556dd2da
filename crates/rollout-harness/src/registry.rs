//! The list of benchmarks, and what can be done with each.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use release_guard::{Collected, Release, RolledOut};
use rollout_core::{
    AuditedTask, Benchmark, DryRun, Error, Help, RunInfo, Score, Split, async_trait,
};

use crate::cluster::Node;
use crate::config::RewardOptions;
use crate::operations::Registered;
use crate::{Config, Episodes, Flag, Job, Operation, Result};

/// Benchmarks by name. The default has none.
#[derive(Clone, Default)]
#[must_use]
pub struct Registry(Vec<Arc<dyn AnyBenchmark>>);

impl Registry {
    /// The benchmarks that come with Rollout.
    pub fn builtin() -> Self {
        Self::default()
            .with(env_spreadsheet::SpreadsheetBench)
            .with(env_spreadsheet::SpreadsheetBench2)
            .with(env_officeqa::OfficeQaBench)
            .with(release_guard::verdict::VerdictBench)
    }

    /// Adds a benchmark, in place of any with the same name.
    pub fn with(mut self, benchmark: impl Benchmark) -> Self {
        self.0.retain(|known| known.name() != benchmark.name());
        self.0.push(Arc::new(Registered(Arc::new(benchmark))));
        self
    }

    /// The benchmark with this name.
    pub fn get(&self, name: &str) -> Result<&dyn AnyBenchmark> {
        self.iter().find(|benchmark| benchmark.name() == name).ok_or_else(|| {
            let known = self.iter().map(AnyBenchmark::name).collect::<Vec<_>>().join(", ");
            Error::Invalid(format!("this program has no benchmark `{name}`; it has {known}. A benchmark in Python is scored again by `rollout.rescore(run, benchmark)`")).into()
        })
    }

    /// The reward `name` (`hard`, `soft` or `dense`) for the scores of a run of `benchmark`. Only
    /// `dense` needs the benchmark to be in the registry.
    pub fn reward(&self, benchmark: &str, name: &str) -> Result<fn(&Score) -> f64> {
        let dense = self.get(benchmark).ok().and_then(AnyBenchmark::dense_reward);
        let options = Config::default().with("reward", name).read::<RewardOptions>()?;
        Ok(options.function_of(benchmark, dense)?)
    }

    /// [Scores `run` again](AnyBenchmark::rescore) by the benchmark that made it. Without `data`,
    /// the dataset is taken to be where it was.
    pub async fn rescore(
        &self,
        run: &Path,
        data: Option<&Path>,
        out: &Path,
        config: Config,
    ) -> Result<Job> {
        let info = RunInfo::read(run)?;
        let benchmark = self.get(&info.benchmark)?;
        let problem = match data.or(info.data.as_deref().map(Path::new)) {
            Some(data) if data.exists() => {
                return benchmark.rescore(run, &info, data, out, config).await;
            }
            Some(data) => format!("the dataset is not at {}; give its place", data.display()),
            None => "the run does not say where its dataset is; give its place".to_owned(),
        };
        Err(Error::option("data", problem).into())
    }

    /// Each benchmark, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = &dyn AnyBenchmark> {
        self.0.iter().map(|benchmark| &**benchmark)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(AnyBenchmark::name)).finish()
    }
}

/// A [`Benchmark`] of a [`Registry`], without its types.
///
/// A method that gives a [`Job`] has checked the options and loaded the data. An option that is
/// not among the operation's [flags](Self::flags) is refused.
#[async_trait]
pub trait AnyBenchmark: Sealed + Send + Sync {
    /// Its name.
    fn name(&self) -> &str;

    /// How the command's help describes it.
    fn help(&self) -> Help;

    /// Its [dense reward](Benchmark::dense_reward), if it has one.
    fn dense_reward(&self) -> Option<fn(&Score) -> f64>;

    /// The options that it takes for an operation.
    fn flags(&self, operation: Operation) -> Vec<Flag>;

    /// Runs an agent over the dataset at `data`, or resumes the run in `out`.
    async fn run(&self, data: &Path, out: &Path, config: Config) -> Result<Job>;

    /// Tells what [`run`](Self::run) would do, with no request and no folder. It needs no key and
    /// no model. A run that `out` holds is checked, and counted in.
    async fn dry_run(&self, data: &Path, out: Option<&Path>, config: Config) -> Result<DryRun>;

    /// Divides the tasks by the options `ratio` and `seed`, and writes their ids into `out`.
    async fn split(&self, data: &Path, out: &Path, config: Config) -> Result<Split>;

    /// Scores `outputs` that were made elsewhere, into the run folder `out`.
    async fn score(&self, data: &Path, outputs: &Path, out: &Path, config: Config) -> Result<Job>;

    /// Scores the outputs of `run` again, into the folder `out`, which may be `run` itself. `info`
    /// is [its record](RunInfo::read), and `data` is the dataset or a test release's gold.
    async fn rescore(
        &self,
        run: &Path,
        info: &RunInfo,
        data: &Path,
        out: &Path,
        config: Config,
    ) -> Result<Job>;

    /// Finds broken tasks without a model.
    async fn audit(&self, data: &Path, config: Config) -> Result<Vec<AuditedTask>>;

    /// Loads the dataset and the env, for episodes that the caller drives.
    async fn episodes(&self, data: &Path, config: Config) -> Result<Box<dyn Episodes>>;

    /// Seals the dataset as the test release `id`. `to` has a new folder for the release, and then
    /// one for its private gold.
    async fn seal(
        &self,
        id: &str,
        data: &Path,
        to: [PathBuf; 2],
        config: Config,
    ) -> Result<Release>;

    /// Collects one trace for each case of a release into `out`.
    async fn roll_out(
        &self,
        release: Release,
        out: &Path,
        config: Config,
    ) -> Result<Job<RolledOut>>;

    /// Scores what was collected against the gold at `gold`, into the run folder `out`.
    async fn judge(
        &self,
        output: Collected,
        gold: &Path,
        out: &Path,
        config: Config,
    ) -> Result<Job>;

    /// Sets this machine up to serve a run on a [cluster](crate::cluster).
    async fn node(&self, config: Config) -> Result<Node>;
}

/// Keeps other crates from implementing this one's traits, so that those can gain methods.
pub trait Sealed {}
