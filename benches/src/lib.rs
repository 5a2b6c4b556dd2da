//! Rollout's benchmarks.
