//! Offers a benchmark to trainers on other machines.
