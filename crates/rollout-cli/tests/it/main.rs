//! The real command, against servers on loopback.
#![cfg(target_os = "linux")]

mod release;
mod replay;
mod support;
