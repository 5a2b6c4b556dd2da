//! Rollout's examples.
