//! Datasets, episodes in each mode, and the evaluator.

mod by_hand;
mod code;
mod datasets;
mod evaluator;
mod feedback;
mod metrics;
mod multi;
mod predictions;
mod react;
mod single;
mod support;
mod view;
