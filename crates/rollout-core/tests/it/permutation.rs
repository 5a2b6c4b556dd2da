//! The paired permutation test against SciPy's, and on runs that differ by chance alone.

use std::collections::BTreeSet;

use fastrand::Rng;
use rollout_core::stats::permutation_test;
use serde::Deserialize;

/// What `stats/permutation.py` recorded from `scipy.stats.permutation_test`, which tried every
/// choice of signs if `is_exact`, and else drew 2²⁰ of them.
#[derive(Deserialize)]
struct Case {
    differences: Vec<f64>,
    p_value: f64,
    is_exact: bool,
}

#[derive(Deserialize)]
struct Reference {
    cases: Vec<Case>,
}

#[test]
fn p_values_agree_with_scipys() {
    let reference: Reference =
        serde_json::from_str(include_str!("stats/permutation.json")).unwrap();
    let mut kinds = BTreeSet::new();
    for Case { mut differences, p_value, is_exact } in reference.cases {
        let ours = permutation_test(&differences);
        // Four standard errors of both samples. SciPy doubles the share in one tail.
        let theirs = if is_exact { 0.0 } else { p_value * (2.0 - p_value) / f64::from(1 << 20) };
        let own = if ours.is_exact { 0.0 } else { p_value * (1.0 - p_value) / 1e5 };
        let gap = (ours.p_value - p_value).abs();
        println!("{ours:?}, SciPy {p_value} (exact: {is_exact})");
        assert!(gap < 1e-12 + 4.0 * (theirs + own).sqrt(), "{p_value} for {differences:?}");
        differences.reverse();
        assert!((permutation_test(&differences).p_value - ours.p_value).abs() < 1e-12);
        kinds.insert((is_exact, ours.is_exact));
    }
    assert_eq!(kinds, [(true, true), (false, true), (false, false)].into());
}

#[test]
fn changes_that_cancel_or_are_absent_give_1() {
    for differences in [&[][..], &[0.0, 0.0], &[0.1 + 0.2, -0.3], &[2f64.sqrt(), -(2f64.sqrt())]] {
        assert_eq!(permutation_test(differences).p_value, 1.0, "{differences:?}");
    }
}

/// The share of simulated pairs of runs that the test tells apart at 0.05. The design gives the
/// number of families, the tasks in each, and the fewest and most scored samples of a task.
fn rejections(design: (u32, u32, u32, u32), gain: f64) -> f64 {
    const PAIRS: u32 = 2000;
    let ((families, tasks, fewest, most), mut random) = (design, Rng::with_seed(5));
    let mut difference = || {
        // Each run has its own rate for a family, as when a skill helps some and harms others.
        let base = random.f64();
        let rates = [0.0, gain].map(|gain| 0.7 * base + 0.3 * random.f64() + gain);
        let mut share = |rate: f64| {
            let samples = random.u32(fewest..=most);
            (0..samples).filter(|_| random.f64() < rate).count() as f64 / f64::from(samples)
        };
        (0..tasks).map(|_| share(rates[1]) - share(rates[0])).sum()
    };
    let is_rejected = |_: &u32| {
        let differences: Vec<f64> = (0..families).map(|_| difference()).collect();
        permutation_test(&differences).p_value < 0.05
    };
    (0..PAIRS).filter(is_rejected).count() as f64 / f64::from(PAIRS)
}

#[test]
fn the_test_holds_its_level_and_finds_a_real_gain() {
    for design in [(20, 1, 4, 4), (100, 1, 2, 2), (50, 1, 8, 8), (40, 1, 1, 4), (12, 8, 3, 3)] {
        let rejected = rejections(design, 0.0);
        println!("{design:?}: {rejected}");
        // Ties make an exact test reject less often than it may.
        assert!((0.015..0.06).contains(&rejected), "{design:?} rejects {rejected}");
    }
    assert!(rejections((50, 1, 4, 4), 0.2) > 0.9);
}
