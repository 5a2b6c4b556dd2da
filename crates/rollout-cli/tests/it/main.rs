//! The real command, against servers on loopback.
#![cfg(target_os = "linux")]

mod agents;
mod browser;
mod calc;
mod choosing;
mod crashes;
mod disturbed_replay;
mod durability;
mod export;
mod formats;
mod formulas;
mod hosts;
mod isolation;
mod labels;
mod machine;
mod officeqa;
mod outages;
mod providers;
mod readme;
mod release;
mod replay;
mod report;
mod resuming;
mod scenes;
mod serve;
mod shortages;
mod show;
mod skills;
mod spreadsheet;
mod spreadsheet2;
mod support;
mod token_ids;
mod workbook_tables;
mod working_time;
