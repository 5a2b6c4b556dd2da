//! Two runs, paired by task.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rollout_core::stats::{
    Interval, Passes, clustered_difference, mcnemar, paired_bootstrap, pass_rate_test,
};
use rollout_core::{Digest, Mark, RunFolder, TaskId};
use serde::Serialize;
use serde_json::Value;

use crate::report::TaskScores;
use crate::{Error, format};

const RESAMPLES: u32 = 10_000;
const SEED: u64 = 0;
/// Changes that cancel may leave a sum as large as this.
const ROUNDING: f64 = 1e-9;

/// Two runs, paired by task. `Display` gives the summary for a terminal. That and the JSON form
/// also have each category, and the settings that differ.
///
/// A task is paired if each run scored at least one of its samples, and then counts by the share
/// of those that passed. An unscored episode is never taken for a wrong one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The baseline.
    pub a: Side,
    /// The run that is measured against it.
    pub b: Side,
    /// How many tasks both runs scored. Every figure is over these.
    pub paired: u64,
    /// How many families they make, where a task with no family counts as one. `None` if no
    /// paired task has a family.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub families: Option<u64>,
    /// In how many of those B did better or worse overall.
    #[serde(skip)]
    pub(crate) changed_families: Option<usize>,
    /// How many tasks only A scored.
    pub only_a: u64,
    /// How many tasks only B scored.
    pub only_b: u64,
    /// How many planned tasks neither scored.
    pub neither: u64,
    /// B's `hard` minus A's.
    pub difference: f64,
    /// Its 95% interval, from 10,000 resamples of the paired tasks with a fixed seed. With
    /// families it is the cluster-robust interval.
    pub interval: Interval,
    /// The two-sided paired permutation test, as [`pass_rate_test`] makes it. With one sample a
    /// task and no families it is McNemar's exact test. It is never `None`.
    pub p_value: Option<f64>,
    /// Which test that is.
    #[serde(skip)]
    pub(crate) test: Test,
    /// The tasks on which B did better, in A's order.
    pub gained: Vec<TaskId>,
    /// The tasks on which B did worse, in A's order.
    pub lost: Vec<TaskId>,
    /// By the tasks' category.
    pub(crate) categories: BTreeMap<String, CategoryChange>,
    /// The settings that change answers and differ between the runs.
    pub(crate) settings: BTreeMap<String, SettingChange>,
}

/// How a p-value was found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Test {
    McNemar,
    Permutation { is_exact: bool },
}

/// One run of a [`Comparison`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Side {
    /// Its folder, for display.
    pub(crate) folder: String,
    /// Its label, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Its mean `hard` over the paired tasks.
    pub hard: f64,
    /// Its mean `soft` over the paired tasks.
    pub soft: f64,
    /// What a reader must know before trusting its scores.
    pub marks: BTreeSet<Mark>,
    /// Whether it must be kept out of training.
    pub training_prohibited: bool,
}

/// The paired tasks of one category.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct CategoryChange {
    /// How many there are.
    pub(crate) paired: u64,
    /// A's mean `hard`.
    pub(crate) a: f64,
    /// B's mean `hard`.
    pub(crate) b: f64,
    /// On how many B did better.
    pub(crate) gained: u64,
    /// On how many B did worse.
    pub(crate) lost: u64,
}

/// A setting in both runs; null where a run does not have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct SettingChange {
    /// Its value in A.
    pub(crate) a: Value,
    /// Its value in B.
    pub(crate) b: Value,
}

struct Task {
    category: String,
    family: Option<String>,
    content: Digest,
    gold: Option<Digest>,
    scores: TaskScores,
}

impl Task {
    fn hard(&self) -> f64 {
        f64::from(self.scores.passed) / f64::from(self.scores.scored)
    }

    fn soft(&self) -> f64 {
        self.scores.soft / f64::from(self.scores.scored)
    }

    /// What an env looks up for a task may differ: that is how two modes are compared.
    fn differs_from(&self, other: &Self) -> bool {
        self.content != other.content || self.gold.zip(other.gold).is_some_and(|(a, b)| a != b)
    }
}

struct Pair<'a> {
    id: &'a TaskId,
    a: &'a Task,
    b: &'a Task,
}

impl Pair<'_> {
    fn change(&self) -> f64 {
        self.b.hard() - self.a.hard()
    }

    fn passes(&self) -> [Passes; 2] {
        [self.a, self.b]
            .map(|task| Passes { passed: task.scores.passed, scored: task.scores.scored })
    }

    /// One of the runs may have been made before its benchmark named families.
    fn family(&self) -> Option<&String> {
        self.a.family.as_ref().or(self.b.family.as_ref())
    }
}

impl Comparison {
    /// Compares `b` with the baseline `a`.
    ///
    /// Refuses runs of different benchmarks or scoring rules, runs in which one id stands for
    /// different content or gold, and runs that scored no task in common.
    pub fn of(a: &RunFolder, b: &RunFolder) -> Result<Self, Error> {
        let refuse = |why| Error::Incomparable { a: a.path().into(), b: b.path().into(), why };
        same_rules(a, b).map_err(refuse)?;
        let (of_a, of_b) = (tasks_of(a)?, tasks_of(b)?);
        let pair = |id| Some(Pair { id, a: of_a.get(id)?, b: of_b.get(id)? });
        let mut pairs: Vec<_> = a.tasks().iter().filter_map(pair).collect();
        same_tasks(&pairs).map_err(refuse)?;
        let planned = of_a.len() + of_b.len() - pairs.len();
        pairs.retain(|pair| pair.a.scores.scored > 0 && pair.b.scores.scored > 0);

        let [only_a, only_b] = [&of_a, &of_b].map(|tasks| {
            (tasks.values().filter(|task| task.scores.scored > 0).count() - pairs.len()) as u64
        });
        let changes: Vec<_> = pairs.iter().map(Pair::change).collect();
        let groups = by_family(&pairs);
        let total = |group: &Vec<&Pair<'_>>| {
            (group.iter().map(|pair| pair.change()).sum::<f64>(), group.len() as u32)
        };
        let has_families = pairs.iter().any(|pair| pair.family().is_some());
        let families = has_families.then(|| Vec::from_iter(groups.iter().map(total)));
        let interval = match &families {
            Some(families) => clustered_difference(families),
            None => paired_bootstrap(&changes, RESAMPLES, SEED),
        };
        let interval = interval.ok_or_else(|| {
            refuse(format!("no task is scored in both ({only_a} only in A, {only_b} only in B)"))
        })?;
        let [gained, lost]: [Vec<_>; 2] = [1.0, -1.0].map(|way| {
            let flipped = pairs.iter().filter(|pair| pair.change() * way > 0.0);
            flipped.map(|pair| pair.id.clone()).collect()
        });
        let once = pairs.iter().all(|pair| pair.a.scores.scored == 1 && pair.b.scores.scored == 1);
        let (p_value, test) = if once && !has_families {
            (mcnemar(gained.len() as u32, lost.len() as u32), Test::McNemar)
        } else {
            let passes = groups.iter().map(|group| group.iter().map(|it| it.passes()).collect());
            let found = pass_rate_test(&Vec::from_iter(passes));
            (found.p_value, Test::Permutation { is_exact: found.is_exact })
        };
        Ok(Self {
            a: Side::new(a, pairs.iter().map(|pair| pair.a)),
            b: Side::new(b, pairs.iter().map(|pair| pair.b)),
            paired: pairs.len() as u64,
            families: families.as_ref().map(|families| families.len() as u64),
            changed_families: families
                .map(|families| families.iter().filter(|(sum, _)| sum.abs() > ROUNDING).count()),
            only_a,
            only_b,
            neither: (planned - pairs.len()) as u64 - only_a - only_b,
            difference: mean(changes.into_iter()),
            interval,
            p_value: Some(p_value),
            test,
            gained,
            lost,
            categories: by_category(&pairs),
            settings: changed_settings(a, b),
        })
    }
}

impl Side {
    /// Its folder, after its label if it has one.
    pub(crate) fn title(&self) -> String {
        let Self { folder, label, .. } = self;
        label.as_ref().map_or_else(|| folder.clone(), |label| format!("{label} ({folder})"))
    }

    fn new<'a>(run: &RunFolder, tasks: impl ExactSizeIterator<Item = &'a Task> + Clone) -> Self {
        Self {
            folder: run.path().display().to_string(),
            label: run.info().label.clone(),
            hard: mean(tasks.clone().map(Task::hard)),
            soft: mean(tasks.map(Task::soft)),
            marks: run.info().settings.marks.clone(),
            training_prohibited: run.info().training_prohibited,
        }
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn tasks_of(run: &RunFolder) -> Result<HashMap<TaskId, Task>, Error> {
    let mut tasks = HashMap::with_capacity(run.tasks().len());
    for episode in run.episodes() {
        let episode = episode?;
        let task = tasks.entry(episode.id.task).or_insert_with(|| Task {
            category: episode.task.category,
            family: episode.task.family,
            content: episode.task.content,
            gold: episode.task.gold,
            scores: TaskScores::default(),
        });
        task.scores.add(&episode.outcome);
    }
    Ok(tasks)
}

pub(crate) fn same_rules(a: &RunFolder, b: &RunFolder) -> Result<(), String> {
    let (a, b) = (a.info(), b.info());
    if a.benchmark != b.benchmark {
        return Err(format!("their benchmarks differ: {} and {}", a.benchmark, b.benchmark));
    }
    match (&a.scoring, &b.scoring) {
        (Some(a), Some(b)) if a == b => Ok(()),
        (Some(a), Some(b)) => Err(format!(
            "their protocols differ: {} and {}; `rollout rescore` brings one to the other's",
            format::rules(a),
            format::rules(b)
        )),
        _ => Err("one of them only collects outputs, and has yet to be judged".to_owned()),
    }
}

fn same_tasks(pairs: &[Pair<'_>]) -> Result<(), String> {
    let changed = pairs.iter().filter(|pair| pair.a.differs_from(pair.b));
    let changed: Vec<_> = changed.map(|pair| pair.id.clone()).collect();
    if changed.is_empty() {
        return Ok(());
    }
    Err(format!(
        "the content or gold of {} differs: {}",
        format::counted(changed.len() as u64, "task"),
        format::ids(&changed, 10)
    ))
}

/// The tasks of each family. A task with no family is one of its own.
fn by_family<'a, 'b>(pairs: &'a [Pair<'b>]) -> Vec<Vec<&'a Pair<'b>>> {
    let (mut families, mut lone_tasks) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for pair in pairs {
        match pair.family() {
            Some(family) => families.entry(family).or_default().push(pair),
            None => lone_tasks.push(vec![pair]),
        }
    }
    families.into_values().chain(lone_tasks).collect()
}

fn by_category(pairs: &[Pair<'_>]) -> BTreeMap<String, CategoryChange> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    pairs.iter().for_each(|pair| groups.entry(&pair.a.category).or_default().push(pair));
    let change = |pairs: Vec<&Pair<'_>>| CategoryChange {
        paired: pairs.len() as u64,
        a: mean(pairs.iter().map(|pair| pair.a.hard())),
        b: mean(pairs.iter().map(|pair| pair.b.hard())),
        gained: pairs.iter().filter(|pair| pair.change() > 0.0).count() as u64,
        lost: pairs.iter().filter(|pair| pair.change() < 0.0).count() as u64,
    };
    groups.into_iter().map(|(name, pairs)| (name.clone(), change(pairs))).collect()
}

fn changed_settings(a: &RunFolder, b: &RunFolder) -> BTreeMap<String, SettingChange> {
    let sides = [a, b].map(|run| &run.info().settings.identity);
    let change = |name: &String| {
        let [a, b] = sides.map(|side| side.get(name).cloned().unwrap_or_default());
        (a != b).then(|| (name.clone(), SettingChange { a, b }))
    };
    sides.iter().flat_map(|side| side.keys()).filter_map(change).collect()
}
