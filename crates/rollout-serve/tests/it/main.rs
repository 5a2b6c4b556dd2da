//! The server on loopback, with a benchmark that counts what is done with it.

mod guards;
mod lifetimes;
mod openenv;
mod ors;
mod setup;
mod support;
