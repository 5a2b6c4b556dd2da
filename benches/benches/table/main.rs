//! Rollout beside its peers, each row measured back to back on the same work.
//!
//! `benches/run [ROW...]` sets the peers up and runs this. The table goes to standard output, and
//! details to standard error. A missed target fails the command.

mod before;
mod bench;
mod endless;
mod episodes;
mod formulas;
mod model;
mod recalculation;
mod replay;
mod row;
mod scoring;
mod search;
mod serve;
mod shell;

use anyhow::{Context, Result, ensure};

use crate::row::{HEADER, Row};

type Measure = fn() -> Result<Row>;

const ROWS: [(&str, Measure); 16] = [
    ("replay", replay::row),
    ("shell", shell::row),
    ("build", before::build_row),
    ("frontier", before::frontier_row),
    ("scoring", scoring::row),
    ("cpu", episodes::cpu_row),
    ("concurrency", episodes::concurrency_row),
    ("search", search::row),
    ("formulas", formulas::workbooks_row),
    ("lookups", formulas::lookups_row),
    ("limits", formulas::limits_row),
    ("model", model::row),
    ("recalculation", recalculation::row),
    ("scale", episodes::scale_row),
    ("endless", endless::row),
    ("serve", serve::row),
];

fn main() -> Result<()> {
    let names = ROWS.map(|(name, _)| name);
    let asked: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    ensure!(asked.iter().all(|name| names.contains(&&**name)), "the rows are {}", names.join(", "));
    let mut rows = Vec::new();
    for (name, measure) in ROWS {
        if asked.is_empty() || asked.iter().any(|asked| asked == name) {
            eprintln!("== {name}");
            let row = measure().with_context(|| format!("the row `{name}`"))?;
            eprintln!("{row}");
            rows.push(row);
        }
    }
    println!("{HEADER}");
    rows.iter().for_each(|row| println!("{row}"));
    ensure!(rows.iter().all(|row| row.met), "a target is missed");
    Ok(())
}
