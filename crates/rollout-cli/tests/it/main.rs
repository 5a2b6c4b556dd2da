//! The real command, against servers on loopback.
#![cfg(target_os = "linux")]

mod agents;
mod browser;
mod crashes;
mod durability;
mod export;
mod formats;
mod officeqa;
mod outages;
mod release;
mod replay;
mod report;
mod scenes;
mod spreadsheet;
mod support;
