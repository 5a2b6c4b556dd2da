//! Which tasks of a dataset to take, and how to split them.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;

use rollout_core::input::read_ids;
use rollout_core::{
    AnyPath, Dataset, Error, Mark, Parsed, Ratio, RunFolder, Settings, Shard, Task, TaskId,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TaskOptions {
    /// Only this task, and those of --ids; repeat it for more
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    id: Option<Vec<TaskId>>,
    /// Only these tasks: one id a line, or a table or JSON with an `id` field
    #[schemars(title = "FILE", with = "Option<AnyPath>")]
    ids: Option<Ids>,
    /// Only the tasks that have a failed episode in this run; an unscored one has not failed
    #[schemars(title = "RUN")]
    failed_in: Option<AnyPath>,
    /// Leave these tasks out; the file is as for --ids
    #[schemars(title = "FILE", with = "Option<AnyPath>")]
    exclude: Option<Ids>,
    /// Have --limit draw its tasks at random, by this seed
    #[schemars(title = "SEED")]
    shuffle: Option<u64>,
    /// Only the first N tasks
    limit: Option<NonZeroUsize>,
    /// Only part I of N of those tasks, counting from 0
    #[schemars(title = "I/N")]
    shard: Option<Parsed<Shard>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a file or a list of ids")]
enum Ids {
    File(AnyPath),
    List(Vec<TaskId>),
}

impl Ids {
    fn read(&self) -> Result<Vec<TaskId>, Error> {
        match self {
            Self::File(AnyPath(path)) => read_ids(path),
            Self::List(ids) => Ok(ids.clone()),
        }
    }
}

impl TaskOptions {
    /// A benchmark's own option of one of these names keeps its own meaning, since it may be older.
    pub(crate) const YIELDING: [&str; 4] = ["id", "failed_in", "exclude", "shuffle"];

    /// Blocks.
    pub(crate) fn select<T: Task, G>(
        &self,
        benchmark: &str,
        dataset: Dataset<T, G>,
    ) -> Result<Dataset<T, G>, Error> {
        // These are looked up in the whole dataset, so that only an unknown id is warned of.
        let known = |name, ids: Vec<TaskId>| {
            let known: HashSet<_> = ids.iter().filter_map(|id| dataset.resolve(id)).collect();
            let unknown: Vec<_> = ids.iter().filter(|id| dataset.resolve(id).is_none()).collect();
            if let [first, ..] = unknown[..] {
                let count = unknown.len();
                tracing::warn!("{name}: the dataset lacks {count} of its ids, such as `{first}`");
            }
            known.into_iter().cloned().collect::<HashSet<_>>()
        };
        let failed = self.failed_in.as_ref().map(|run| failed_tasks(&run.0, benchmark));
        let failed = failed.transpose()?.map(|ids| known("the failed run", ids));
        let excluded = self.exclude.as_ref().map(Ids::read).transpose()?;
        let excluded = excluded.map(|ids| known("the list to exclude", ids));

        let mut dataset = self.listed(dataset)?;
        for (name, ids, keep) in [("failed_in", failed, true), ("exclude", excluded, false)] {
            let (Some(ids), count) = (ids, dataset.len()) else { continue };
            dataset = dataset.filter(|task, _| ids.contains(task.id()) == keep);
            if dataset.is_empty() {
                return Err(Error::option(name, format!("it leaves none of the {count} tasks")));
            }
        }
        let dataset = match (self.limit, self.shuffle) {
            (Some(limit), Some(seed)) => dataset.sample(limit.get(), seed),
            (Some(limit), None) => dataset.limit(limit.get()),
            (None, Some(_)) => {
                tracing::warn!("a shuffle only chooses the tasks of a limit, and none is given");
                dataset
            }
            (None, None) => dataset,
        };
        Ok(self.shard.iter().fold(dataset, |dataset, shard| dataset.shard(shard.0)))
    }

    /// The tasks of `id` and `ids` together, or all if neither is given.
    fn listed<T: Task, G>(&self, dataset: Dataset<T, G>) -> Result<Dataset<T, G>, Error> {
        let mut ids = self.id.clone().unwrap_or_default();
        if let Some(id) = ids.iter().find(|id| dataset.resolve(id).is_none()) {
            return Err(Error::option("id", format!("the dataset has no task with the id `{id}`")));
        }
        ids.extend(self.ids.as_ref().map(Ids::read).transpose()?.unwrap_or_default());
        match &self.ids {
            None if self.id.is_none() => Ok(dataset),
            Some(Ids::File(path)) => dataset.select(&ids).map_err(|it| Error::input(&path.0, it)),
            _ => dataset.select(&ids),
        }
    }

    /// Marks a run of another's failures, since a comparison of the two is biased.
    pub(crate) fn settings(&self) -> Settings {
        let mark = self.failed_in.as_ref().map(|_| Mark::new("chosen-for-failing"));
        mark.into_iter().fold(Settings::new(), Settings::with_mark)
    }

    /// Refuses to write to the run whose failures are chosen. That would run nothing, and would
    /// take its passes out of its results.
    pub(crate) fn check_out(&self, out: &Path) -> Result<(), Error> {
        let run = self.failed_in.as_ref().and_then(|run| run.0.canonicalize().ok());
        if run.is_some() && run == out.canonicalize().ok() {
            let problem = "a run keeps its wrong answers, so try them again in a new folder";
            return Err(Error::option("failed_in", problem));
        }
        Ok(())
    }
}

fn failed_tasks(path: &Path, benchmark: &str) -> Result<Vec<TaskId>, Error> {
    let run = RunFolder::open(path)?;
    if run.info().benchmark != benchmark {
        let problem = format!("is a run of {}, not of {benchmark}", run.info().benchmark);
        return Err(Error::input(path, problem));
    }
    let (mut failed, mut undecided) = (Vec::new(), 0);
    for id in run.tasks() {
        let verdicts = || (0..run.samples()).map(|sample| run.verdict(id, sample));
        if verdicts().any(|passed| passed == Some(false)) {
            failed.push(id.clone());
        } else if verdicts().any(|passed| passed.is_none()) {
            undecided += 1;
        }
    }
    if undecided > 0 {
        tracing::warn!(
            "{}: tasks with unscored episodes and no failed one are left out: {undecided}. \
             Resume that run to score them",
            path.display()
        );
    }
    if failed.is_empty() { Err(Error::input(path, "has no failed task")) } else { Ok(failed) }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SplitOptions {
    /// The shares of the lists: TRAIN:VAL:TEST, or TRAIN:TEST [default: 2:1:7]
    #[schemars(title = "A:B:C")]
    pub(crate) ratio: Option<Parsed<Ratio>>,
    /// The seed of the draw [default: 0]
    pub(crate) seed: Option<u64>,
}
