//! `rollout report`.

use std::path::PathBuf;

use release_guard::Collected;
use rollout_core::RunFolder;
use rollout_report::Report;

use crate::console::Console;
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run folder, finished or not
    run: PathBuf,
    /// Also write a page with every conversation, which needs no server or network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write a workbook with a row for each episode
    #[arg(long, value_name = "FILE")]
    xlsx: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn execute(self, console: &Console) -> anyhow::Result<Status> {
        let report =
            Report::with_files(&open(self.run)?, self.html.as_deref(), self.xlsx.as_deref())?;
        if self.json {
            console.print_json(&serde_json::to_string(&report)?)?;
        } else {
            console.print(report)?;
        }
        for path in self.html.iter().chain(&self.xlsx) {
            console.say(format_args!("Wrote {}", path.display()));
        }
        Ok(Status::Success)
    }
}

/// Opens a run folder, or the one that the output of `release run` holds.
pub(crate) fn open(folder: PathBuf) -> Result<RunFolder, rollout_core::Error> {
    RunFolder::open(Collected::run_folder(folder))
}
