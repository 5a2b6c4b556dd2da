//! The permutation test of two runs' pass rates, whose tasks may have unequal numbers of samples.

use super::permutation::{MAX_WORK, ROUNDING, SEED, common_denominator, draws_for};
use super::{Permutation, permutation_test};

/// How one run fared on one task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passes {
    /// How many of its scored episodes passed.
    pub passed: u32,
    /// How many of its episodes have a score.
    pub scored: u32,
}

/// The values that one term of the runs' difference takes in a permutation, each with its chance.
type Term = Vec<(f64, f64)>;

/// Tests whether two runs pass equally often. Each family lists its tasks, and each task has the
/// passes of both runs. A task that one of them did not score is left out.
///
/// If the runs scored each task equally often, this is [`permutation_test`] on the families'
/// differences. Otherwise that test alone rejects too often, because the run with more samples meets
/// a rare pass on more tasks. So a second test deals the episodes of each such task out anew, and the
/// larger p-value counts. The second would not do alone either: it takes a run that is better on
/// some tasks and worse on others for a better or worse one.
pub fn pass_rate_test(families: &[Vec<[Passes; 2]>]) -> Permutation {
    let (mut differences, mut terms, mut is_balanced) = (Vec::new(), Vec::new(), true);
    for family in families {
        let tasks = family.iter().copied().filter(|[a, b]| a.scored > 0 && b.scored > 0);
        let (equal, unequal): (Vec<_>, Vec<_>) = tasks.partition(|[a, b]| a.scored == b.scored);
        let swapped: f64 = equal.iter().copied().map(change).sum();
        differences.push(swapped + unequal.iter().copied().map(change).sum::<f64>());
        terms.extend((swapped.abs() > ROUNDING).then(|| vec![(swapped, 0.5), (-swapped, 0.5)]));
        is_balanced &= unequal.is_empty();
        terms.extend(unequal.into_iter().map(dealt).filter(|term| term.len() > 1));
    }
    let by_swaps = permutation_test(&differences);
    if is_balanced {
        return by_swaps;
    }
    let observed = differences.iter().sum();
    let exact = exact_tails(&terms, observed);
    let [below, above] = exact.unwrap_or_else(|| sampled_tails(terms, observed));
    Permutation {
        p_value: (2.0 * below.min(above)).max(by_swaps.p_value).min(1.0),
        is_exact: by_swaps.is_exact && exact.is_some(),
    }
}

fn change(task: [Passes; 2]) -> f64 {
    let [a, b] = task.map(|run| f64::from(run.passed.min(run.scored)) / f64::from(run.scored));
    b - a
}

/// A task's change when its episodes are dealt out anew. A's passes are then hypergeometric.
fn dealt([a, b]: [Passes; 2]) -> Term {
    let passed = u64::from(a.passed.min(a.scored)) + u64::from(b.passed.min(b.scored));
    let to_a = passed.saturating_sub(b.scored.into())..=passed.min(a.scored.into());
    let (passed, of_a, of_b) = (passed as f64, f64::from(a.scored), f64::from(b.scored));
    // The numbers of ways are kept as logarithms, since they soon overflow.
    let ways = to_a.map(|count| count as f64).scan(0.0, |ways: &mut f64, count| {
        let (rest, now) = (passed - count, *ways);
        *ways += ((of_a - count) * rest / ((count + 1.0) * (of_b - rest + 1.0))).ln();
        Some((rest / of_b - count / of_a, now))
    });
    let ways: Vec<_> = ways.collect();
    let most = ways.iter().map(|&(_, ways)| ways).fold(0.0, f64::max);
    let all: f64 = ways.iter().map(|(_, ways)| (ways - most).exp()).sum();
    ways.into_iter().map(|(change, ways)| (change, (ways - most).exp() / all)).collect()
}

/// The chances that the terms' sum is at most and at least `observed`, if they are quick to find.
fn exact_tails(terms: &[Term], observed: f64) -> Option<[f64; 2]> {
    let values = || terms.iter().flatten().map(|&(value, _)| value);
    let scale = common_denominator(values())?;
    let lowest = |term: &Term| term.iter().map(|&(value, _)| value).fold(f64::MAX, f64::min);
    let steps = |value: f64| (value * scale).round() as usize;
    let reach = |term: &Term| {
        let low = lowest(term);
        term.iter().map(|(value, _)| steps(value - low)).max().unwrap_or(0)
    };
    let width: usize = terms.iter().map(reach).sum();
    if width.saturating_mul(values().count().max(100)) > 2 * MAX_WORK {
        return None;
    }
    // `chances[n]` is the chance that the sum lies n steps above its lowest value.
    let mut chances = vec![1.0];
    for term in terms {
        let (low, mut next) = (lowest(term), vec![0.0; chances.len() + reach(term)]);
        for (value, chance) in term {
            let shifted = next[steps(value - low)..].iter_mut();
            shifted.zip(&chances).for_each(|(sum, before)| *sum += before * chance);
        }
        chances = next;
    }
    let at = steps(observed - terms.iter().map(lowest).sum::<f64>()).min(width);
    Some([chances[..=at].iter().sum(), chances[at..].iter().sum()])
}

fn sampled_tails(mut terms: Vec<Term>, observed: f64) -> [f64; 2] {
    // Sorted, so that the order of the tasks does not matter.
    terms.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut draw = |term: &Term| {
        let mut left = random.f64();
        let drawn = term.iter().find(|(_, chance)| {
            left -= chance;
            left < 0.0
        });
        drawn.or(term.last()).map_or(0.0, |&(value, _)| value)
    };
    let draws = draws_for(terms.len());
    let sums: Vec<f64> = (0..draws).map(|_| terms.iter().map(&mut draw).sum()).collect();
    [-1.0, 1.0].map(|way| {
        let as_far = sums.iter().filter(|&sum| (sum - observed) * way > -ROUNDING).count();
        // What was observed counts as a draw, or the test would reject too often.
        (as_far + 1) as f64 / (draws + 1) as f64
    })
}
