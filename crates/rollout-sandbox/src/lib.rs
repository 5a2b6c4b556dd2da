//! Confined child processes and a warm Python runner for Rollout.
