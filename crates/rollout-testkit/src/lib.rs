//! Loopback servers and fixtures for Rollout's own tests.
