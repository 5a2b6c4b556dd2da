//! Tests of the public interface, with real children.
#![cfg(target_os = "linux")]

mod commands;
mod confinement;
mod harness;
mod hosts;
mod limits;
mod pause;
mod portable;
mod python;
mod scratch;
mod scripts;
mod support;
mod warm_shell;
