//! Tests of the crate through its public interface.

mod audit;
mod recalc;
mod scoring;
