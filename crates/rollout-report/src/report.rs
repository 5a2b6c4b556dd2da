//! A run's statistics.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf, absolute};

use rollout_core::stats::{Interval, Mean, pass_at_k};
use rollout_core::{EpisodeRecord, Mark, Outcome, RunFolder, RunInfo, Usage};
use serde::Serialize;

use crate::{Error, write_html, write_xlsx};

/// A run's statistics. `Display` gives the summary for a terminal.
///
/// It keeps counts only, so its size does not grow with the number of episodes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The run folder.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
    /// What the run is.
    #[serde(rename = "run")]
    pub(crate) info: RunInfo,
    /// How many episodes each task has.
    pub samples: u32,
    /// Over every planned episode.
    #[serde(flatten)]
    pub scores: Scores,
    /// With [`Mark::RETRIED_FAILURES`], the share that is right if each first failure is final.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_attempt_hard: Option<f64>,
    /// By the tasks' category.
    pub categories: BTreeMap<String, Scores>,
    /// The means of the evaluator's further numbers.
    pub metrics: BTreeMap<String, f64>,
    /// How many scored episodes failed, by the stable word of their reason.
    pub failure_reasons: BTreeMap<String, u64>,
    /// How many episodes are unscored, by the stable word of their cause.
    pub unscored_causes: BTreeMap<String, u64>,
    /// How many of the failed episodes were near misses, by kind.
    pub near_misses: BTreeMap<String, u64>,
    /// The tokens of every episode in the folder, even those that a narrower choice leaves out.
    pub usage: Usage,
    /// What they cost; `None` without prices, or if any reply's usage is unknown.
    pub cost_usd: Option<f64>,
    /// The tokens of a judge's replies, which `usage` and `cost_usd` leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_usage: Option<Usage>,
    /// What a reader must know before trusting the scores.
    pub marks: BTreeSet<Mark>,
    /// Signs that the set-up, and not the model, is behind the scores.
    pub warnings: Vec<String>,
    /// Whether the run must be kept out of training.
    pub training_prohibited: bool,
}

/// The scores of some tasks.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The planned tasks.
    pub tasks: u64,
    /// How many families have a score, where a task with no family counts as one. `None` if no
    /// task has a family.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub families: Option<u64>,
    /// The planned tasks' episodes.
    pub planned: u64,
    /// Those with a score.
    pub scored: u64,
    /// Those without.
    pub unscored: u64,
    /// Those that are right.
    pub passed: u64,
    /// The share that is right; `None` if nothing is scored.
    pub hard: Option<Estimate>,
    /// The mean partial credit; `None` if nothing is scored.
    pub soft: Option<Estimate>,
    /// For each power of two below the number of samples, and for that number.
    pub pass_at_k: Vec<PassAtK>,
}

/// A mean over scored episodes, and how far it can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its 95% interval over tasks, or over their families.
    pub interval: Interval,
    /// The mean over all planned episodes if every unscored one failed, and if every one passed.
    pub bounds: Interval,
}

/// The chance that one of `k` samples of a task passes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PassAtK {
    /// The number of tries.
    pub k: u32,
    /// How many tasks have `k` scored samples or more. The others are left out.
    pub tasks: u64,
    /// The mean of their unbiased estimates.
    pub mean: f64,
    /// Its 95% interval over tasks, or over their families.
    pub interval: Interval,
}

impl Report {
    /// Reads every planned episode of a run once.
    pub fn of(run: &RunFolder) -> Result<Self, Error> {
        Self::visiting(run, |_| Ok(()))
    }

    /// The same, and writes the [page](write_html) and the [workbook](write_xlsx) that have a path.
    pub fn with_files(
        run: &RunFolder,
        html: Option<&Path>,
        xlsx: Option<&Path>,
    ) -> Result<Self, Error> {
        let place = |path: Option<&Path>| absolute(path?).ok();
        if place(html).is_some() && place(html) == place(xlsx) {
            return Err(
                rollout_core::Error::option("xlsx", "it names the same file as html").into()
            );
        }
        let page = html.map(|path| write_html(run, path)).transpose()?;
        let workbook = xlsx.map(|path| write_xlsx(run, path)).transpose()?;
        page.or(workbook).map_or_else(|| Self::of(run), Ok)
    }

    /// Also shows each episode to `visit`.
    pub(crate) fn visiting(
        run: &RunFolder,
        mut visit: impl FnMut(&EpisodeRecord) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let samples = run.samples();
        let (mut all, mut task) = (Group::new(samples), TaskScores::default());
        let (mut categories, mut failure_reasons) = (BTreeMap::new(), BTreeMap::new());
        let summary = run.summary_with(|episode| {
            task.add(&episode.outcome);
            if Status::of(&episode.outcome) == Status::Failed {
                *failure_reasons.entry(cause(&episode.outcome).to_owned()).or_default() += 1;
            }
            if episode.id.sample + 1 == samples {
                let (task, name) = (std::mem::take(&mut task), episode.task.category.clone());
                let family = episode.task.family.as_deref();
                all.add(family, task);
                categories.entry(name).or_insert_with(|| Group::new(samples)).add(family, task);
            }
            visit(episode)
        })?;
        Ok(Self {
            folder: run.path().to_owned(),
            info: run.info().clone(),
            samples,
            scores: all.scores(),
            first_attempt_hard: summary.first_attempt_hard,
            categories: categories.into_iter().map(|(name, of)| (name, of.scores())).collect(),
            metrics: summary.metrics,
            failure_reasons,
            unscored_causes: summary.unscored_causes,
            near_misses: summary.near_misses,
            usage: summary.usage,
            cost_usd: summary.cost_usd,
            judge_usage: summary.judge_usage,
            marks: summary.marks,
            warnings: summary.warnings,
            training_prohibited: summary.training_prohibited,
        })
    }
}

/// An outcome in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Passed,
    Failed,
    Unscored,
}

impl Status {
    pub(crate) fn of(outcome: &Outcome) -> Self {
        match outcome.score() {
            Some(score) if score.hard => Self::Passed,
            Some(_) => Self::Failed,
            None => Self::Unscored,
        }
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Unscored => "unscored",
        }
    }
}

/// A short, stable code for why an episode did not pass; empty if it did.
///
/// Free-text reasons may quote gold and differ for every task, so they all share one code.
pub(crate) fn cause(outcome: &Outcome) -> &str {
    let reason = match outcome.score() {
        None => return outcome.unscored_cause().unwrap_or_default(),
        Some(score) if score.hard => return "",
        Some(score) => &score.fail_reason,
    };
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let (word, rest) = reason.split_at(reason.find(|c| !in_word(c)).unwrap_or(reason.len()));
    let stands_apart = rest.is_empty() || rest.starts_with(':') || word.contains('-');
    if stands_apart && word.len() <= 48 && word.starts_with(|c: char| c.is_ascii_alphabetic()) {
        word
    } else {
        "wrong-answer"
    }
}

/// The scored samples of one task.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TaskScores {
    pub(crate) scored: u32,
    pub(crate) passed: u32,
    pub(crate) soft: f64,
}

impl TaskScores {
    pub(crate) fn add(&mut self, outcome: &Outcome) {
        if let Some(score) = outcome.score() {
            self.scored += 1;
            self.passed += u32::from(score.hard);
            self.soft += score.soft;
        }
    }
}

/// The sum of some scores, and their number.
#[derive(Clone, Copy, Default)]
struct Total {
    sum: f64,
    count: u32,
}

/// A mean whose unit of chance is the family, or the task where it has none.
#[derive(Clone, Default)]
struct FamilyMean {
    /// How many tasks have a score.
    tasks: u64,
    lone_tasks: Mean,
    /// A family's tasks may come in any order, so it joins the mean only at the end.
    families: BTreeMap<String, Total>,
}

impl FamilyMean {
    fn add_task(&mut self, family: Option<&str>, sum: f64, samples: u32) {
        self.tasks += u64::from(samples > 0);
        let Some(family) = family else { return self.lone_tasks.add_task(sum, samples) };
        let total = self.families.entry(family.to_owned()).or_default();
        *total = Total { sum: total.sum + sum, count: total.count.saturating_add(samples) };
    }

    fn mean(&self) -> Mean {
        let mut mean = self.lone_tasks;
        self.families.values().for_each(|total| mean.add_task(total.sum, total.count));
        mean
    }
}

struct Group {
    samples: u32,
    tasks: u64,
    scored: u64,
    passed: u64,
    hard: FamilyMean,
    soft: FamilyMean,
    passes: Vec<(u32, FamilyMean)>,
}

impl Group {
    fn new(samples: u32) -> Self {
        let none = FamilyMean::default;
        let tries = (1..=samples).filter(|&k| k.is_power_of_two() || k == samples);
        let passes = tries.map(|k| (k, none())).collect();
        Self { samples, tasks: 0, scored: 0, passed: 0, hard: none(), soft: none(), passes }
    }

    fn add(&mut self, family: Option<&str>, TaskScores { scored, passed, soft }: TaskScores) {
        self.tasks += 1;
        self.scored += u64::from(scored);
        self.passed += u64::from(passed);
        self.hard.add_task(family, f64::from(passed), scored);
        self.soft.add_task(family, soft, scored);
        for (k, mean) in &mut self.passes {
            if let Some(chance) = pass_at_k(scored, passed, *k) {
                mean.add_task(family, chance, 1);
            }
        }
    }

    fn scores(&self) -> Scores {
        let planned = self.tasks * u64::from(self.samples);
        let unscored = planned - self.scored;
        let estimate = |of: &Mean| {
            let (mean, open) = (of.value()?, unscored as f64 / planned as f64);
            let low = mean * (1.0 - open);
            Some(Estimate { mean, interval: of.interval()?, bounds: [low, low + open].into() })
        };
        let pass = |(k, of): &(u32, FamilyMean)| {
            let (k, tasks, of) = (*k, of.tasks, of.mean());
            Some(PassAtK { k, tasks, mean: of.value()?, interval: of.interval()? })
        };
        let hard = self.hard.mean();
        Scores {
            tasks: self.tasks,
            families: (!self.hard.families.is_empty()).then(|| hard.tasks()),
            planned,
            scored: self.scored,
            unscored,
            passed: self.passed,
            hard: estimate(&hard),
            soft: estimate(&self.soft.mean()),
            pass_at_k: self.passes.iter().filter_map(pass).collect(),
        }
    }
}
