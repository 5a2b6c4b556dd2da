//! Reading a run folder, finished or not.

use std::path::{Path, PathBuf};

use super::summary::Tally;
use crate::journal::{FORMAT, JournalReader, Plan};
use crate::{EpisodeRecord, Error, RunInfo, Summary, TaskId, layout};

/// A run folder of any benchmark, as its journal stood when it was opened.
///
/// It takes no lock, so it can be opened while the run goes on. Episodes are read one at a time,
/// and every call blocks.
#[derive(Debug)]
pub struct RunFolder {
    path: PathBuf,
    info: RunInfo,
    pub(crate) plan: Plan,
    pub(crate) contents: JournalReader,
}

impl RunFolder {
    /// Opens a run folder, and checks every line of its journal.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let contents = JournalReader::scan(&super::journal_of(&path)?)?;
        let info = info_of(&contents)?.clone();
        let plan =
            contents.index.plan.clone().unwrap_or_else(|| contents.index.plan_of_all_recorded());
        Ok(Self { path, info, plan, contents })
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the run is.
    pub fn info(&self) -> &RunInfo {
        &self.info
    }

    /// The planned tasks, in dataset order.
    pub fn tasks(&self) -> &[TaskId] {
        &self.plan.tasks
    }

    /// How many episodes each task has.
    pub fn samples(&self) -> u32 {
        self.plan.samples
    }

    /// Every planned episode, by task and then by sample.
    pub fn episodes(&self) -> impl Iterator<Item = Result<EpisodeRecord, Error>> {
        episodes(&self.path, &self.contents, &self.plan)
    }

    /// One episode. It is pending if the run holds nothing on it.
    pub fn episode(&self, task: &TaskId, sample: u32) -> Result<EpisodeRecord, Error> {
        episode(&self.path, &self.contents, task, sample)
    }

    /// Whether an episode passed, or `None` if it has no score. It reads nothing.
    pub fn verdict(&self, task: &TaskId, sample: u32) -> Option<bool> {
        self.contents.index.verdict(self.contents.index.slot(task, sample))
    }

    /// The run's totals.
    pub fn summary(&self) -> Result<Summary, Error> {
        self.summary_with(|_| Ok(()))
    }

    /// The run's totals, for a reader that also wants each episode and would read them only once.
    pub fn summary_with<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&EpisodeRecord) -> Result<(), E>,
    ) -> Result<Summary, E> {
        let mut tally = Tally::default();
        for episode in self.episodes() {
            let episode = episode?;
            tally.add(&episode);
            visit(&episode)?;
        }
        tally.add_left_out(&self.contents, &self.plan)?;
        Ok(tally.finish(&self.info, self.contents.index.set_up_warning(&self.plan)))
    }
}

impl RunInfo {
    /// What the run in `folder` is, read from `run.json` without scanning the journal. Blocks.
    ///
    /// Where that file is missing or unusable, it answers as [`RunFolder::open`] does.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        super::journal_of(folder)?;
        match read_run_file(folder).filter(|info| info.format <= FORMAT) {
            Some(info) => Ok(info),
            None => Ok(RunFolder::open(folder)?.info),
        }
    }
}

pub(super) fn read_run_file(run: &Path) -> Option<RunInfo> {
    serde_json::from_slice(&std::fs::read(run.join(layout::RUN_INFO)).ok()?).ok()
}

pub(super) fn info_of(contents: &JournalReader) -> Result<&RunInfo, Error> {
    contents.index.info.as_ref().ok_or_else(|| Error::input(&contents.path, "holds no run yet"))
}

pub(super) fn episodes(
    run: &Path,
    contents: &JournalReader,
    plan: &Plan,
) -> impl Iterator<Item = Result<EpisodeRecord, Error>> {
    plan.tasks.iter().flat_map(move |task| {
        (0..plan.samples).map(move |sample| episode(run, contents, task, sample))
    })
}

pub(super) fn episode(
    run: &Path,
    contents: &JournalReader,
    task: &TaskId,
    sample: u32,
) -> Result<EpisodeRecord, Error> {
    Ok(EpisodeRecord::new(run, contents.task_info(task)?, sample, contents.history(task, sample)?))
}
