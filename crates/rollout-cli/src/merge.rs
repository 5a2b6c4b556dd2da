//! `rollout merge`.

use std::path::PathBuf;

use rollout_core::Ending;

use crate::console::Console;
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run folders of all the shards
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// The run folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Args {
    pub(crate) fn execute(self, console: &Console) -> anyhow::Result<Status> {
        let summary = rollout_core::merge(&self.runs, &self.out)?;
        console.summarise(&self.out, &summary)?;
        if summary.totals.unscored > 0 {
            console.say("Some episodes are unscored. Resume their shards, then merge again.");
        }
        Ok(Status::of(Ending::Complete, &summary))
    }
}
