//! Dividing a dataset into lists of ids, such as for training, validation and test.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Serialize;

use crate::files::replace_durably;
use crate::input::format_ids;
use crate::{Dataset, Digest, Error, Task, TaskId};

const NAMES: [&str; 3] = ["train", "val", "test"];

/// The shares of training, validation and test, written `2:1:7`, or of training and test, written
/// `8:2`. A share may be 0, or a decimal such as `0.15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ratio([u32; 3]);

impl FromStr for Ratio {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // Thousandths keep the arithmetic exact, and so the same on every machine.
        let share = |part: &str| {
            let share =
                part.trim().parse().ok().filter(|share: &f64| (0.0..=1e6).contains(share))?;
            Some((share * 1000.0).round() as u32).filter(|&whole| whole > 0 || share == 0.0)
        };
        let shares = match text.split(':').map(share).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[train, test]) => [train, 0, test],
            Some(&[train, val, test]) => [train, val, test],
            _ => [0; 3],
        };
        if shares == [0; 3] {
            let forms = "write TRAIN:VAL:TEST or TRAIN:TEST, such as 2:1:7";
            return Err(Error::Invalid(format!("`{text}` is no ratio: {forms}")));
        }
        Ok(Self(shares))
    }
}

/// A dataset's ids in disjoint lists. See [`Dataset::split`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Split {
    /// One for each share of the ratio that is not 0. None is empty.
    pub parts: Vec<SplitPart>,
}

/// One list of a [`Split`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SplitPart {
    /// `train`, `val` or `test`.
    pub name: &'static str,
    /// Its tasks, in the dataset's order.
    pub ids: Vec<TaskId>,
    /// How many of them are in each category.
    pub categories: BTreeMap<String, usize>,
}

impl SplitPart {
    /// The file in `folder` that [`Split::write`] gives it.
    pub fn path_in(&self, folder: &Path) -> PathBuf {
        list_path(folder, self.name)
    }
}

fn list_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.txt"))
}

impl Split {
    /// Writes each list as `NAME.txt`, which [`read_ids`](crate::input::read_ids) reads. Blocks.
    ///
    /// If the folder holds a list of another split, that is refused and nothing is written.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let mut missing = Vec::new();
        for name in NAMES {
            let path = list_path(folder, name);
            let part = self.parts.iter().find(|part| part.name == name);
            match (part.map(|part| format_ids(&part.ids)), path.symlink_metadata()) {
                (text, Err(_)) => missing.extend(text.map(|text| (path, text))),
                (Some(text), _) if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) => {}
                _ => return Err(Error::input(path, "holds another list; use a new folder")),
            }
        }
        fs::create_dir_all(folder).map_err(|error| Error::io(folder, error))?;
        let write = |(path, text): &(PathBuf, String)| {
            replace_durably(path, |out| out.write_all(text.as_bytes()))
        };
        missing.iter().try_for_each(write)
    }
}

impl<T: Task, G> Dataset<T, G> {
    /// Divides the tasks by `ratio`, in each category as nearly as whole [families](Task::family)
    /// allow. Refuses a dataset with fewer families and single tasks than there are to be lists.
    ///
    /// The lists depend on the seed and on the tasks' ids, categories and families, and not on
    /// their order, the machine or the release.
    pub fn split(&self, ratio: Ratio, seed: u64) -> Result<Split, Error> {
        let tasks: Vec<_> = self.iter().map(|(task, _)| task).collect();
        let mut dealer = Dealer::new(&tasks, ratio);
        let units = units(&tasks, seed);
        if units.len() < dealer.lists.len() {
            return Err(Error::Invalid(format!(
                "{} lists need as many tasks or families, and there are only {}",
                dealer.lists.len(),
                units.len()
            )));
        }
        // Single tasks come last, since they can make up for what the families leave uneven.
        let mut singles = BTreeMap::<_, Vec<_>>::new();
        for unit in units {
            match unit[..] {
                [at] => singles.entry(tasks[at].category()).or_default().push(at),
                _ => dealer.deal_family(unit),
            }
        }
        singles.into_iter().for_each(|(category, own)| dealer.deal_singles(category, own));
        dealer.fill_empty_lists();

        let part = |list: List| {
            let mut places = list.units.concat();
            places.sort_unstable();
            let mut categories = BTreeMap::new();
            for &at in &places {
                *categories.entry(tasks[at].category().to_owned()).or_default() += 1;
            }
            let ids = places.into_iter().map(|at| tasks[at].id().clone()).collect();
            SplitPart { name: list.name, ids, categories }
        };
        Ok(Split { parts: dealer.lists.into_iter().map(part).collect() })
    }
}

/// The places of tasks that stay together: a family, or one task that has none.
type Unit = Vec<usize>;

/// All units, in the seed's order.
fn units(tasks: &[&impl Task], seed: u64) -> Vec<Unit> {
    let mut units = BTreeMap::<_, Unit>::new();
    for (at, task) in tasks.iter().enumerate() {
        let key = match task.family() {
            Some(family) => format!("family:{seed}:{family}"),
            None => format!("task:{seed}:{}", task.id()),
        };
        units.entry(Digest::of_bytes(key)).or_default().push(at);
    }
    units.into_values().collect()
}

/// Counts of tasks: of one category, or under `None` of all.
#[derive(Default)]
struct Counts<'a>(BTreeMap<Option<&'a str>, i128>);

impl<'a> Counts<'a> {
    fn add(&mut self, category: &'a str) {
        for key in [None, Some(category)] {
            *self.0.entry(key).or_default() += 1;
        }
    }

    fn of(&self, category: Option<&'a str>) -> i128 {
        self.0.get(&category).copied().unwrap_or(0)
    }
}

struct List<'a> {
    name: &'static str,
    share: i128,
    units: Vec<Unit>,
    counts: Counts<'a>,
}

/// Gives each unit to the list that lags furthest behind its share of the tasks seen so far.
struct Dealer<'a> {
    /// The category of each task.
    categories: Vec<&'a str>,
    lists: Vec<List<'a>>,
    /// The sum of the shares.
    whole: i128,
    seen: Counts<'a>,
}

impl<'a> Dealer<'a> {
    fn new(tasks: &[&'a impl Task], Ratio(shares): Ratio) -> Self {
        let list = |(name, share): (_, u32)| List {
            name,
            share: share.into(),
            units: Vec::new(),
            counts: Counts::default(),
        };
        Self {
            categories: tasks.iter().map(|&task| task.category()).collect(),
            lists: NAMES.into_iter().zip(shares).filter(|it| it.1 > 0).map(list).collect(),
            whole: shares.into_iter().map(i128::from).sum(),
            seen: Counts::default(),
        }
    }

    /// How many tasks a list lacks, times `whole`.
    fn lag(&self, list: &List<'a>, category: Option<&'a str>) -> i128 {
        list.share * self.seen.of(category) - self.whole * list.counts.of(category)
    }

    fn best<K: Ord>(&self, rank: impl Fn(&List<'a>) -> K) -> usize {
        (0..self.lists.len()).max_by_key(|&at| rank(&self.lists[at])).unwrap_or(0)
    }

    fn give(&mut self, list: usize, unit: Unit) {
        unit.iter().for_each(|&at| self.lists[list].counts.add(self.categories[at]));
        self.lists[list].units.push(unit);
    }

    fn deal_family(&mut self, family: Unit) {
        family.iter().for_each(|&at| self.seen.add(self.categories[at]));
        let list = self.best(|list| {
            let lag =
                |&at: &usize| self.lag(list, Some(self.categories[at])) + self.lag(list, None);
            family.iter().map(lag).sum::<i128>()
        });
        self.give(list, family);
    }

    /// Each list first gets the whole tasks that it is owed. The fractions that remain go by the
    /// lag over all categories, or many small categories would all round towards the largest list.
    fn deal_singles(&mut self, category: &'a str, singles: Vec<usize>) {
        singles.iter().for_each(|_| self.seen.add(category));
        for at in singles {
            let list = self.best(|list| {
                let lag = self.lag(list, Some(category));
                (lag > 0, lag / self.whole, self.lag(list, None))
            });
            self.give(list, vec![at]);
        }
    }

    /// An empty list could not be run, so it takes a unit from the list with the most.
    fn fill_empty_lists(&mut self) {
        while let Some(empty) = self.lists.iter().position(|list| list.units.is_empty()) {
            let fullest = self.best(|list| list.units.len());
            let Some(unit) = self.lists[fullest].units.pop() else { break };
            self.lists[empty].units.push(unit);
        }
    }
}
