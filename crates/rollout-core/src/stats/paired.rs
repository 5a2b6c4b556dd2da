//! Two runs over the same tasks.

use super::Interval;

/// The two-sided p-value of McNemar's exact test, from the numbers of tasks that flipped each way.
pub fn mcnemar(gained: u32, lost: u32) -> f64 {
    if gained.abs_diff(lost) <= 1 {
        return 1.0;
    }
    let (fewer, flips) = (gained.min(lost), f64::from(gained) + f64::from(lost));
    // The binomial tail, as a multiple of its largest term, which is kept as a logarithm.
    let (mut largest, mut tail) = (-flips * std::f64::consts::LN_2, 1.0);
    for count in (1..=fewer).map(f64::from) {
        let growth = (flips - count + 1.0) / count;
        largest += growth.ln();
        tail = 1.0 + tail / growth;
    }
    (2.0 * tail * largest.exp()).min(1.0)
}

/// The percentile bootstrap interval of the mean of `differences`, which has one entry a task.
///
/// The same seed gives the same interval. `None` without differences or resamples.
pub fn paired_bootstrap(differences: &[f64], resamples: u32, seed: u64) -> Option<Interval> {
    if differences.is_empty() || resamples == 0 {
        return None;
    }
    // Sorted, so that the order of the tasks does not matter.
    let mut sorted = differences.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (mut random, size) = (fastrand::Rng::with_seed(seed), sorted.len() as u64);
    let mut resample =
        || (0..size).map(|_| sorted[random.u64(..size) as usize]).sum::<f64>() / size as f64;
    let mut means: Vec<_> = (0..resamples).map(|_| resample()).collect();
    means.sort_by(f64::total_cmp);
    let outside = means.len() / 40;
    Some(Interval { low: means[outside], high: means[means.len() - 1 - outside] })
}
