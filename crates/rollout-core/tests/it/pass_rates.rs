//! The permutation test of pass rates, where the runs have unequal numbers of samples.

use fastrand::Rng;
use rollout_core::stats::{Passes, pass_rate_test, permutation_test};

type Family = Vec<[Passes; 2]>;

fn task(a: (u32, u32), b: (u32, u32)) -> [Passes; 2] {
    [a, b].map(|(passed, scored)| Passes { passed, scored })
}

fn swaps_alone(families: &[Family]) -> f64 {
    let rate = |run: &Passes| f64::from(run.passed) / f64::from(run.scored);
    let change = |family: &Family| family.iter().map(|[a, b]| rate(b) - rate(a)).sum();
    permutation_test(&Vec::from_iter(families.iter().map(change))).p_value
}

/// The number of families, the tasks in each, and the samples of each run.
type Design = (u32, u32, [u32; 2]);

/// Two runs, for which `rates` draws each family's pass rates.
fn simulate(design: Design, rates: fn(&mut Rng) -> [f64; 2], random: &mut Rng) -> Vec<Family> {
    let (families, tasks, samples) = design;
    let family = |_| {
        let rates = rates(random);
        let mut run = |side: usize| {
            let passed = (0..samples[side]).filter(|_| random.f64() < rates[side]).count();
            (passed as u32, samples[side])
        };
        (0..tasks).map(|_| task(run(0), run(1))).collect()
    };
    (0..families).map(family).collect()
}

/// The share of simulated pairs of runs that `test` tells apart at 0.05.
fn rejections(design: Design, rates: fn(&mut Rng) -> [f64; 2], test: fn(&[Family]) -> f64) -> f64 {
    const PAIRS: u32 = 1000;
    let mut random = Rng::with_seed(5);
    let rejected = (0..PAIRS).filter(|_| test(&simulate(design, rates, &mut random)) < 0.05);
    rejected.count() as f64 / f64::from(PAIRS)
}

#[test]
fn unequal_samples_hold_the_level_and_find_a_real_gain() {
    let test: fn(&[Family]) -> f64 = |families| pass_rate_test(families).p_value;
    let rare: fn(&mut Rng) -> [f64; 2] = |_| [0.05; 2];
    let common: fn(&mut Rng) -> [f64; 2] = |_| [0.95; 2];
    let alike: fn(&mut Rng) -> [f64; 2] = |random| [random.f64(); 2];
    // As when a skill helps on some tasks and harms on others.
    let apart: fn(&mut Rng) -> [f64; 2] = |random| [random.f64(), random.f64()];
    assert!(rejections((30, 1, [1, 8]), rare, swaps_alone) > 0.15);
    for design in [(30, 1, [1, 8]), (30, 1, [8, 2]), (30, 1, [3, 4]), (12, 5, [1, 8])] {
        let rejected = [rare, common, alike, apart].map(|rates| rejections(design, rates, test));
        println!("{design:?}: {rejected:?}");
        assert!(rejected.iter().all(|&share| share < 0.06), "{design:?} rejects {rejected:?}");
    }
    assert!(rejections((30, 1, [2, 8]), |_| [0.05, 0.25], test) > 0.9);
    assert!(rejections((30, 1, [2, 8]), |_| [0.25, 0.05], test) > 0.9);
}

#[test]
fn equal_samples_give_the_paired_test() {
    let mut random = Rng::with_seed(1);
    for design in [(25, 1, [4, 4]), (9, 3, [3, 3])] {
        let families = simulate(design, |_| [0.3, 0.5], &mut random);
        assert_eq!(pass_rate_test(&families).p_value, swaps_alone(&families));
    }
}

#[test]
fn episodes_are_dealt_out_within_each_task() {
    // Swaps give the larger p-value here, and a task that one run did not score is left out.
    let families = vec![vec![task((0, 2), (2, 4))]; 7];
    let mixed = [&families[..], &[vec![task((0, 1), (1, 8))], vec![task((0, 0), (1, 1))]]].concat();
    assert_eq!(pass_rate_test(&families).p_value, swaps_alone(&families));
    assert_eq!(pass_rate_test(&mixed).p_value, 2.0 * 0.5_f64.powi(8));

    // B gets the one pass in 3 of 4 ways, and tasks with equal samples are swapped as a family.
    let mut families = vec![vec![task((0, 1), (1, 3))]; 6];
    families.push(vec![task((0, 2), (2, 2)), task((0, 2), (1, 2))]);
    let found = pass_rate_test(&families);
    assert!(found.is_exact && (found.p_value - 0.75_f64.powi(6)).abs() < 1e-12, "{found:?}");
}

#[test]
fn awkward_numbers_of_samples_are_sampled() {
    let samples = [7, 11, 13, 17, 19, 23];
    let families = samples.map(|scored| vec![task((0, 1), (scored / 3, scored))]);
    let chance: f64 = samples.iter().map(|&n| 1.0 - f64::from(n / 3) / f64::from(n + 1)).product();
    let found = pass_rate_test(&families);
    assert!(!found.is_exact && (found.p_value - 2.0 * chance).abs() < 0.01, "{found:?}");
}
