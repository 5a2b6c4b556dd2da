//! What a run would do, found out with no request and without writing its folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::Serialize;

use super::episode::EpisodeRunner;
use crate::journal::{EpisodeState, Index, JournalReader};
use crate::scheduler::check_resume;
use crate::{
    Capability, Context, Dataset, Env, EpisodeDriver, Error, Evaluator, Fault, FaultKind, Opening,
    Portable, Run, RunInfo, Task, TaskId, TaskInfo, Usage, Wording, folder, unblock,
};

/// Of more tasks than this, an even spread is opened, and the estimate is scaled up.
const MAX_OPENED: usize = 1000;
const OPENED_AT_ONCE: usize = 8;
/// The rule of the run's caps for unreported usage. It errs on the high side.
const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_IMAGE: usize = 1500;

/// What a run would do. See [`Run::dry_run`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DryRun {
    /// The first task that can be started.
    pub task: TaskId,
    /// That task's prompts and tools.
    pub opening: Opening,
    /// The number of tasks in each category.
    pub categories: BTreeMap<String, usize>,
    /// The episodes of each task.
    pub samples: u32,
    /// All planned episodes.
    pub episodes: u64,
    /// Those that the run folder has a score for already.
    pub scored: u64,
    /// The most replies in an episode.
    pub max_turns: u32,
    /// An estimate of the input tokens of the opening prompts that are still to be sent. Replies
    /// and later turns are not in it.
    pub opening_tokens: u64,
    /// What those tokens cost, in dollars; `None` without prices.
    pub opening_cost_usd: Option<f64>,
    /// Whether the agent works in a folder. Such a program adds a prompt and tools of its own,
    /// which the estimate lacks.
    pub workspace: bool,
    /// The tasks that were opened and could not be started, each with the cause.
    pub broken: Vec<(TaskId, String)>,
}

/// What the run folder holds of the plan.
struct Progress {
    wording: Option<Wording>,
    scored: u64,
    /// For each task, the episodes whose opening is still to be sent.
    unsent: Vec<u64>,
}

impl<E: Env> Run<E> {
    /// Tells what [`evaluate`](Self::evaluate) would do, and refuses the options and the folder
    /// that it would. Episodes are started for their prompts, but the agent is never called.
    ///
    /// The run folder is only read, and need not exist. Give an empty path for none.
    // As an `async fn`, the compiler cannot prove it `Send` for a `Box<dyn Env>`.
    pub fn dry_run<V: Evaluator<Output = E::Output>>(
        self,
        dataset: Dataset<E::Task, V::Gold>,
        evaluator: &V,
    ) -> impl Future<Output = Result<DryRun, Error>> + Send + use<E, V> {
        let info = self.info(&dataset, Some(evaluator.scoring()));
        let Self { runner, options } = self;
        let (folder, samples) = (options.folder, options.samples);
        let planned = Arc::new(Planned { runner, dataset, samples });
        async move {
            let (info, reader) = (info?, planned.clone());
            let prices = info.prices;
            let progress = unblock(move || reader.progress(&folder, info)).await?;
            let mut found = planned.open_all(progress).await?;
            found.opening_cost_usd = prices.map(|it| it.cost(&Usage::new(found.opening_tokens, 0)));
            Ok(found)
        }
    }
}

struct Planned<E: Env, G> {
    runner: EpisodeRunner<E>,
    dataset: Dataset<E::Task, G>,
    samples: u32,
}

impl<E: Env, G: Portable> Planned<E, G> {
    /// Blocks.
    fn progress(&self, folder: &Path, info: RunInfo) -> Result<Progress, Error> {
        self.dataset.check_digests()?;
        let tasks = self.dataset.ids();
        let (mut index, mut wording) = (Index::default(), None);
        if !folder.as_os_str().is_empty()
            && let Some(journal) = folder::journal_to_resume(folder)?
        {
            let contents = JournalReader::scan(&journal)?;
            let describe = |at: usize| {
                let entry = &self.dataset.entries[at];
                let fingerprint = self.runner.env.fingerprint(&entry.task);
                let gold = Some(entry.gold.digest());
                TaskInfo { fingerprint, gold, ..TaskInfo::of(&entry.task) }
            };
            wording = check_resume(folder, &contents, info, &tasks, &describe)?.0.wording;
            index = contents.index;
        }
        let count = |id: &TaskId, holds: &dyn Fn(&EpisodeState) -> bool| {
            (0..self.samples).filter(|&sample| holds(index.slot(id, sample))).count() as u64
        };
        let is_scored = |slot: &EpisodeState| index.verdict(slot).is_some();
        let is_unsent = |slot: &EpisodeState| {
            slot.output.is_none() && !(slot.has_results() && self.runner.agent.can_resume())
        };
        Ok(Progress {
            wording,
            scored: tasks.iter().map(|id| count(id, &is_scored)).sum(),
            unsent: tasks.iter().map(|id| count(id, &is_unsent)).collect(),
        })
    }

    async fn open_all(self: Arc<Self>, progress: Progress) -> Result<DryRun, Error> {
        let Progress { wording, scored, unsent } = progress;
        let waiting: Vec<_> = (0..unsent.len()).filter(|&at| at == 0 || unsent[at] > 0).collect();
        let count = waiting.len().min(MAX_OPENED);
        let chosen: Vec<_> = (0..count).map(|n| waiting[n * waiting.len() / count]).collect();
        let planned = self.clone();
        // Each is a task of its own, so that an env's panic is one task's fault.
        let open = move |at| tokio::spawn(planned.clone().open(at, wording.clone()));
        let mut openings = stream::iter(chosen.clone()).map(open).buffered(OPENED_AT_ONCE);

        let (mut first, mut broken, mut tokens, mut covered) = (None, Vec::new(), 0.0, 0);
        for at in chosen {
            let Some(opened) = openings.next().await else { break };
            let id = self.dataset.entries[at].task.id().clone();
            covered += unsent[at];
            match opened.unwrap_or_else(|panic| Err(Fault::task(panic))) {
                Ok(opening) => {
                    tokens += tokens_of(&opening) as f64 * unsent[at] as f64;
                    first.get_or_insert((id, opening));
                }
                Err(fault) if fault.kind() == FaultKind::Fatal => return Err(fault.into()),
                Err(fault) => broken.push((id, fault.to_string())),
            }
        }
        let Some((task, opening)) = first else {
            return Err(Error::Invalid(match broken.first() {
                Some((id, cause)) => format!("no task can be started; task `{id}`: {cause}"),
                None => "this shard has no tasks".to_owned(),
            }));
        };
        let mut categories = BTreeMap::new();
        for (task, _) in self.dataset.iter() {
            *categories.entry(task.category().to_owned()).or_default() += 1;
        }
        let scale = unsent.iter().sum::<u64>() as f64 / covered.max(1) as f64;
        Ok(DryRun {
            task,
            opening,
            categories,
            samples: self.samples,
            episodes: self.dataset.len() as u64 * u64::from(self.samples),
            scored,
            max_turns: self.runner.max_turns,
            opening_tokens: (tokens * scale).round() as u64,
            opening_cost_usd: None,
            workspace: self.runner.env.requires().contains(&Capability::Workspace),
            broken,
        })
    }

    async fn open(self: Arc<Self>, at: usize, wording: Option<Wording>) -> Result<Opening, Fault> {
        let EpisodeRunner { env, max_turns, working_time, seed, .. } = &self.runner;
        let context = Context::offline(*max_turns, *working_time, *seed).with_wording(wording);
        let episode = EpisodeDriver::start(env, &self.dataset.entries[at].task, context).await?;
        Ok(episode.conversation().opening.clone())
    }
}

fn tokens_of(opening: &Opening) -> usize {
    let tools = opening.tools.iter().map(|tool| serde_json::to_vec(tool).unwrap_or_default().len());
    let bytes = opening.system.len() + opening.user.len() + tools.sum::<usize>();
    bytes.div_ceil(BYTES_PER_TOKEN) + opening.images.len() * TOKENS_PER_IMAGE
}
