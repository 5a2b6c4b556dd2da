//! `rollout show`.

use std::path::PathBuf;

use rollout_report::{list_episodes, show_episode};

use crate::console::Console;
use crate::report;
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run folder, finished or not
    run: PathBuf,
    /// The task whose episode to print; without it, every episode is listed
    id: Option<String>,
    /// Which sample, counted from 0 [default: all in the list; 0 with an id]
    #[arg(long, value_name = "K")]
    sample: Option<u32>,
}

impl Args {
    pub(crate) fn execute(self, console: &Console) -> anyhow::Result<Status> {
        let run = report::open(self.run)?;
        console.print(match self.id {
            Some(id) => show_episode(&run, &id.into(), self.sample.unwrap_or(0))?,
            None => list_episodes(&run, self.sample)?,
        })?;
        Ok(Status::Success)
    }
}
