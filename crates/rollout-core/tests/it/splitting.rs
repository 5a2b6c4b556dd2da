//! Random draws and splits of a dataset.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rollout_core::input::read_ids;
use rollout_core::{Dataset, Portable, Split, Task, TaskId};
use serde::{Deserialize, Serialize};

/// An id, a category and a family.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Item(TaskId, String, Option<String>);

impl Portable for Item {}

impl Task for Item {
    fn id(&self) -> &TaskId {
        &self.0
    }

    fn description(&self) -> &str {
        ""
    }

    fn category(&self) -> &str {
        &self.1
    }

    fn family(&self) -> Option<&str> {
        self.2.as_deref()
    }
}

fn dataset(items: impl IntoIterator<Item = Item>) -> Dataset<Item, ()> {
    Dataset::new(items.into_iter().map(|item| (item, ()))).unwrap()
}

fn numbered(count: usize) -> Dataset<Item, ()> {
    dataset((0..count).map(|n| Item(format!("t{n}").into(), "all".into(), None)))
}

fn ids(dataset: &Dataset<Item, ()>) -> Vec<String> {
    dataset.iter().map(|(item, ())| item.0.to_string()).collect()
}

fn lists(split: &Split) -> Vec<BTreeSet<&str>> {
    split.parts.iter().map(|part| part.ids.iter().map(TaskId::as_str).collect()).collect()
}

/// The right values are from Python's `hashlib`. They must never change.
#[test]
fn a_seed_gives_the_same_tasks_in_every_release() {
    assert_eq!(ids(&numbered(20).sample(4, 7)), ["t1", "t2", "t3", "t10"]);
    let split = numbered(10).split("2:1:7".parse().unwrap(), 7).unwrap();
    assert_eq!(lists(&split)[..2], [["t3", "t5"].into(), ["t2"].into()]);
}

#[test]
fn a_larger_draw_holds_the_smaller() {
    for seed in 0..5 {
        let draws = Vec::from_iter((0..=32).map(|count| ids(&numbered(30).sample(count, seed))));
        for (count, pair) in draws.windows(2).enumerate() {
            assert_eq!(pair[0].len(), count.min(30));
            assert!(pair[0].iter().all(|id| pair[1].contains(id)), "{pair:?}");
        }
        assert_eq!(draws[32], ids(&numbered(30)));
    }
}

#[test]
fn any_split_is_whole_balanced_and_independent_of_order() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (count, categories) = (rng.usize(12..150), *rng.choice(&[1, 2, 5, 100]).unwrap());
        let in_families = *rng.choice(&[0.0, 0.0, 0.3, 1.0]).unwrap();
        let mut items = Vec::from_iter((0..count).map(|n| {
            let family = (rng.f64() < in_families).then(|| format!("f{}", rng.usize(..count / 2)));
            Item(format!("t{n}").into(), format!("c{}", rng.usize(..categories)), family)
        }));
        let shares = [(); 3].map(|()| rng.usize(1..9));
        let ratio = shares.map(|share| share.to_string()).join(":").parse().unwrap();
        let split = dataset(items.clone()).split(ratio, seed).unwrap();
        rng.shuffle(&mut items);
        let lists_of_shuffled = dataset(items.clone()).split(ratio, seed).unwrap();
        let lists = lists(&split);
        assert_eq!(lists, self::lists(&lists_of_shuffled), "seed {seed}");

        let mut families = BTreeMap::<_, Vec<_>>::new();
        for item in &items {
            let homes = Vec::from_iter((0..3).filter(|&at| lists[at].contains(item.0.as_str())));
            assert_eq!(homes.len(), 1, "seed {seed}: {item:?}");
            families.entry(item.family().unwrap_or(item.0.as_str())).or_default().extend(homes);
        }
        assert!(families.values().all(|homes| homes.iter().all(|home| *home == homes[0])));

        let largest = families.values().map(Vec::len).max().unwrap() as f64;
        for (part, share) in split.parts.iter().zip(shares) {
            let off = |has: usize, of: usize| {
                (has as f64 - (of * share) as f64 / shares.iter().sum::<usize>() as f64).abs()
            };
            assert!(!part.ids.is_empty(), "seed {seed}");
            assert!(off(part.ids.len(), count) < 2.0 * largest, "seed {seed}: {split:?}");
            for category in items.iter().map(Task::category).collect::<BTreeSet<_>>() {
                let all = items.iter().filter(|item| item.1 == category).count();
                let has = part.categories.get(category).copied().unwrap_or(0);
                let bound = if largest == 1.0 { 1.0 } else { 2.0 * largest };
                // A list that would be empty takes a task that it is not owed.
                let is_filled = lists.iter().any(|list| list.len() == 1);
                assert!(off(has, all) < bound || is_filled, "seed {seed}, {category}: {split:?}");
            }
        }
    }
}

#[test]
fn a_ratio_has_two_or_three_shares() {
    let sizes = |ratio: &str, count| -> Result<_, rollout_core::Error> {
        let parts = numbered(count).split(ratio.parse()?, 0)?.parts;
        Ok(Vec::from_iter(parts.iter().map(|it| format!("{} {}", it.name, it.ids.len()))).join(" "))
    };
    assert_eq!(sizes("0.7 : 0.15 : 0.15", 20).unwrap(), "train 14 val 3 test 3");
    assert_eq!(sizes("8:2", 10).unwrap(), "train 8 test 2");
    assert_eq!(sizes("0:1:1", 4).unwrap(), "val 2 test 2");
    assert_eq!(sizes("2:1:7", 3).unwrap(), "train 1 val 1 test 1");
    assert!(sizes("2:1:7", 2).unwrap_err().to_string().contains("only 2"));
    for ratio in ["", "1", "0:0", "1:-1", "1:nan", "1:inf", "1:2:3:4", "a:b", "1:1e-9", "1::2"] {
        assert!(sizes(ratio, 9).unwrap_err().to_string().contains("is no ratio"), "{ratio}");
    }
}

#[test]
fn written_lists_give_any_id_back_and_replace_no_other_list() {
    let folder = tempfile::tempdir().unwrap();
    let odd = ["#1", "id", "a,", "\"q\"", "[x]", "two\nlines", "a # b", "7", "13-1", "é/ü"];
    let tasks = dataset(odd.map(|id| Item(id.into(), "all".into(), None)));
    let split = |ratio: &str, seed| tasks.split(ratio.parse().unwrap(), seed).unwrap();
    for seed in 0..5 {
        let (split, out) = (split("1:1:1", seed), folder.path().join(seed.to_string()));
        split.write(&out).unwrap();
        for part in &split.parts {
            assert_eq!(read_ids(&part.path_in(&out)).unwrap(), part.ids);
        }
    }
    let out = folder.path().join("0");
    fs::remove_file(out.join("train.txt")).unwrap();
    for other in [split("1:1:1", 1), split("1:0:0", 0)] {
        assert!(other.write(&out).unwrap_err().to_string().contains("holds another list"));
        assert!(!out.join("train.txt").exists());
    }
    split("1:1:1", 0).write(&out).unwrap();
    assert!(out.join("train.txt").exists());
}
