//! What a table holds on one run. These types are its JSON form.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rollout_core::stats::Interval;
use rollout_core::{Digest, Mark, RunFolder, RunInfo, Timestamp, Usage};
use serde::Serialize;

use crate::{Comparison, Error, Report, Scores, format};

#[derive(Clone, Debug, Serialize)]
pub(super) struct Row {
    /// Its label, or else its folder.
    pub(super) name: String,
    pub(super) label: Option<String>,
    pub(super) folder: String,
    pub(super) model: Option<String>,
    pub(super) mode: Option<String>,
    pub(super) skill: Option<String>,
    pub(super) started_at: Option<Timestamp>,
    pub(super) ended_at: Option<Timestamp>,
    pub(super) samples: u32,
    #[serde(flatten)]
    pub(super) scores: Scores,
    pub(super) categories: BTreeMap<String, Scores>,
    pub(super) metrics: BTreeMap<String, f64>,
    /// All that the folder has cost.
    pub(super) cost_usd: Option<f64>,
    /// Means over the scored episodes, so that runs of different sizes can be compared.
    pub(super) cost_per_episode_usd: Option<f64>,
    pub(super) tokens_per_episode: Option<f64>,
    pub(super) marks: BTreeSet<Mark>,
    pub(super) training_prohibited: bool,
    pub(super) is_baseline: bool,
    pub(super) difference: Option<Difference>,
    #[serde(skip)]
    pub(super) warnings: Vec<String>,
    #[serde(skip)]
    pub(super) skill_digest: Digest,
    /// A digest of each planned task's id, content and gold.
    #[serde(skip)]
    pub(super) task_digests: HashSet<Digest>,
}

/// A run's `hard` minus the baseline's, over the tasks that both scored.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Difference {
    pub(super) paired: u64,
    pub(super) mean: f64,
    pub(super) interval: Interval,
    pub(super) p_value: Option<f64>,
}

impl Difference {
    pub(super) fn of(
        &Comparison { paired, difference, interval, p_value, .. }: &Comparison,
    ) -> Self {
        Self { paired, mean: difference, interval, p_value }
    }
}

impl Row {
    pub(super) fn of(run: &RunFolder, is_baseline: bool) -> Result<Self, Error> {
        let (mut task_digests, mut usage) = (HashSet::new(), Usage::default());
        let report = Report::visiting(run, |episode| {
            let task = &episode.task;
            let known = [Digest::of_bytes(task.id.as_str()), task.content].into_iter();
            task_digests.insert(Digest::of_all(known.chain(task.gold)));
            if episode.outcome.score().is_some() {
                usage += episode.usage;
            }
            Ok(())
        })?;
        let (info, scored) = (report.info, report.scores.scored);
        let is_known = usage.unreported_replies == 0 && usage.total_tokens() > 0;
        let per_episode = |total: f64| is_known.then(|| total / scored as f64);
        let cost = info.prices.map(|prices| prices.cost(&usage)).or(usage.reported_cost_usd);
        let setting = |name| info.settings.identity.get(name).map(format::setting);
        let (folder, (skill, skill_digest)) = (run.path().display().to_string(), skill_of(&info));
        Ok(Self {
            name: info.label.clone().unwrap_or_else(|| folder.clone()),
            folder,
            model: setting("model"),
            mode: setting("mode"),
            skill,
            label: info.label,
            started_at: info.started_at,
            ended_at: info.ended_at,
            samples: report.samples,
            scores: report.scores,
            categories: report.categories,
            metrics: report.metrics,
            cost_usd: report.cost_usd,
            cost_per_episode_usd: cost.and_then(per_episode),
            tokens_per_episode: per_episode(usage.total_tokens() as f64),
            marks: report.marks,
            training_prohibited: report.training_prohibited,
            is_baseline,
            difference: None,
            warnings: report.warnings,
            skill_digest,
            task_digests,
        })
    }

    /// Its marks and any training ban, as one text.
    pub(super) fn caveats(&self) -> String {
        let ban = self.training_prohibited.then(|| "training-prohibited".to_owned());
        self.marks.iter().map(Mark::to_string).chain(ban).collect::<Vec<_>>().join(", ")
    }
}

/// The skill's name, and a digest of its text or its files.
fn skill_of(info: &RunInfo) -> (Option<String>, Digest) {
    let settings = info.settings.identity.iter();
    let parts = settings.filter(|(name, _)| *name == "skill" || name.starts_with("skill/"));
    let parts: Vec<_> =
        parts.map(|(name, value)| Digest::of_bytes(format!("{name}{value}"))).collect();
    let name = info.skill_name().or((!parts.is_empty()).then_some("unnamed"));
    (name.map(str::to_owned), Digest::of_all(parts))
}
