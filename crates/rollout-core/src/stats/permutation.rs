//! The paired permutation test, for differences of any size.

use super::sign_flip_test;

/// Sums that are equal may differ by this much in floating point.
pub(super) const ROUNDING: f64 = 1e-9;
/// The finest fraction that differences are looked at as multiples of.
const MAX_DENOMINATOR: u32 = 10_000;
/// About the most additions that a test may take.
pub(super) const MAX_WORK: usize = 100_000_000;
/// Up to this many differences, every choice of signs is tried.
const MAX_ENUMERATED: usize = 20;
pub(super) const SEED: u64 = 0;

/// What a [`permutation_test`] found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Permutation {
    /// The two-sided p-value.
    pub p_value: f64,
    /// Whether it counts every choice of signs, and not a sample of them.
    pub is_exact: bool,
}

/// Tests whether paired `differences` lean one way: how often is their sum as far from 0 when each
/// gets a random sign? There is one for each task, or for each family the sum of its tasks'.
///
/// The test is exact for up to 20 differences other than 0, and for thousands that are multiples of
/// a simple fraction, as those of pass rates are. Otherwise it draws 9,999 to 99,999 choices of signs
/// with a fixed seed. The order of the differences does not matter.
pub fn permutation_test(differences: &[f64]) -> Permutation {
    let mut changes: Vec<_> = differences.iter().copied().filter(|d| d.abs() > ROUNDING).collect();
    if let Some(whole) = as_whole_numbers(&changes) {
        return Permutation { p_value: sign_flip_test(&whole), is_exact: true };
    }
    changes.sort_by(f64::total_cmp);
    let observed = changes.iter().sum::<f64>().abs();
    let is_as_far = |sum: &f64| sum.abs() >= observed - ROUNDING;
    if changes.len() <= MAX_ENUMERATED {
        let sums = changes.iter().fold(vec![0.0], |sums, change| {
            sums.iter().flat_map(|sum| [sum + change, sum - change]).collect()
        });
        let as_far = sums.iter().copied().filter(is_as_far).count();
        return Permutation { p_value: as_far as f64 / sums.len() as f64, is_exact: true };
    }
    let draws = draws_for(changes.len());
    let mut random = fastrand::Rng::with_seed(SEED);
    let draw = |_| changes.iter().map(|&change| if random.bool() { change } else { -change }).sum();
    let as_far = (0..draws).map(draw).filter(is_as_far).count();
    // The observed signs count as a draw, or the test would reject too often.
    Permutation { p_value: (as_far + 1) as f64 / (draws + 1) as f64, is_exact: false }
}

/// How many permutations of a sum with this many terms are drawn.
pub(super) fn draws_for(terms: usize) -> usize {
    (MAX_WORK / terms.max(1)).clamp(9_999, 99_999)
}

/// The least number that makes all `values` whole, unless it is large.
pub(super) fn common_denominator(values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let is_whole = |value: f64| (value - value.round()).abs() < ROUNDING;
    let mut scales = (1..=MAX_DENOMINATOR).map(f64::from);
    scales.find(|scale| values.clone().all(|value| is_whole(value * scale)))
}

/// The changes times their least common denominator, if [`sign_flip_test`] is quick on those.
fn as_whole_numbers(changes: &[f64]) -> Option<Vec<i32>> {
    let scale = common_denominator(changes.iter().copied())?;
    let weight = changes.iter().map(|change| change.abs()).sum::<f64>() * scale;
    let is_quick = weight / 2.0 * changes.len().max(100) as f64 <= MAX_WORK as f64;
    is_quick.then(|| changes.iter().map(|change| (change * scale).round() as i32).collect())
}
