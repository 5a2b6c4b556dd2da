//! The crate through its public interface.

mod by_hand;
mod datasets;
mod dry_runs;
mod faults;
mod game;
mod grading;
mod identity;
mod input;
mod journal;
mod judging;
mod observing;
mod pass_rates;
mod permutation;
mod prompts;
mod reasoning;
mod running;
mod set_up;
mod splitting;
mod stats;
mod tokens;
mod tools;
mod wording;
