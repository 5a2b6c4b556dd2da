//! Traits, scheduler and journal for running an agent over a benchmark.
