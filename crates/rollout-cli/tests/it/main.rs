//! The real command, against servers on loopback.
#![cfg(target_os = "linux")]

mod replay;
mod support;
