//! Tasks that come in families. In a plan, `a~1` is of the family `a`.

use std::fs;

use rollout_core::stats::{Mean, clustered_difference};
use rollout_report::{Comparison, Report};
use rollout_testkit::quiz::play;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::assert_has;

fn compare(a: &str, b: &str) -> Comparison {
    let folder = tempdir().unwrap();
    let side = |name, plan| play(&folder.path().join(name), plan, |options| options);
    Comparison::of(&side("a", a), &side("b", b)).unwrap()
}

/// A plan of `families` families of four tasks, which all go as `play` says.
fn plan(families: u32, play: &str) -> String {
    (0..families * 4).map(|n| format!("a{}~{n}={play} ", n % families)).collect()
}

#[test]
fn a_runs_intervals_go_by_family() {
    let folder = tempdir().unwrap();
    let plan = "a~1=PP b~1=FF a~2=PF b1=PU a~3=PP c~1=UU b~2=FH";
    let report = Report::of(&play(folder.path(), plan, |options| options)).unwrap();
    let interval = |units: &[(f64, u32)]| {
        let mut mean = Mean::default();
        units.iter().for_each(|&(sum, count)| mean.add_task(sum, count));
        mean.interval().unwrap()
    };
    let scores = &report.scores;
    assert_eq!(scores.hard.unwrap().interval, interval(&[(1.0, 1), (5.0, 6), (0.0, 4)]));
    assert_eq!(scores.soft.unwrap().interval, interval(&[(1.0, 1), (5.0, 6), (0.5, 4)]));
    let twice = scores.pass_at_k[1];
    assert_eq!((twice.tasks, twice.interval), (5, interval(&[(3.0, 3), (0.0, 2)])));
    assert_eq!((scores.tasks, scores.families), (7, Some(3)));
    assert_has(&report.to_string(), "families 3 scored; intervals go by family");
    assert_has(&report.to_string(), "b 5 of 6 (2 families)");

    let rows = fs::read_to_string(folder.path().join("results.jsonl")).unwrap();
    let family = |row| serde_json::from_str::<Value>(row).unwrap().get("family").cloned();
    let families: Vec<_> = rows.lines().step_by(2).map(family).collect();
    assert_eq!(json!(families), json!(["a", "b", "a", null, "a", "c", "b"]));
}

#[test]
fn a_run_without_families_never_mentions_them() {
    let folder = tempdir().unwrap();
    let run = play(folder.path(), "a1=P b1=F", |options| options);
    let (report, comparison) = (Report::of(&run).unwrap(), Comparison::of(&run, &run).unwrap());
    let file = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let shown = format!("{report}{}{comparison}{}", json!(report), json!(comparison));
    for text in [shown, file("journal.jsonl"), file("results.jsonl")] {
        assert!(!text.contains("famil"), "{text}");
    }
}

#[test]
fn a_comparison_goes_by_family() {
    let comparison =
        compare("a~1=F b~1=P a~2=F b~2=F c1=P d~1=U a~3=F", "a~1=P a~2=P a~3=F b~1=F b~2=P c1=F");
    assert_eq!((comparison.paired, comparison.families), (6, Some(3)));
    assert_eq!(Some(comparison.interval), clustered_difference(&[(2.0, 3), (0.0, 2), (-1.0, 1)]));
    assert_has(&comparison.to_string(), "6 tasks of 3 families scored in both");
}

#[test]
fn many_gains_in_few_families_prove_nothing() {
    let five = compare(&plan(5, "F"), &plan(5, "P")).to_string();
    assert_has(&five, "p = 0.0625 (permutation by family, exact)");
    assert_has(&five, "likely too narrow: few families changed");
    assert_has(&five, "Chance could explain");
    assert_has(&compare(&plan(6, "F"), &plan(6, "P")).to_string(), "B is better");

    assert_has(&compare(&plan(5, "FF"), &plan(5, "PF")).to_string(), "p = 0.0625");
    assert_has(&compare(&plan(6, "FF"), &plan(6, "PF")).to_string(), "B is better");
}
