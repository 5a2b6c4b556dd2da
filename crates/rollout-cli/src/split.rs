//! `rollout split`.

use std::path::PathBuf;

use crate::dry_run::{by_category, counted};
use crate::status::Status;
use crate::{Invocation, flags};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, value_name = "PATH")]
    data: PathBuf,
    /// The folder for train.txt, val.txt and test.txt, which --ids reads
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Args {
    pub(crate) async fn execute(self, call: &Invocation<'_>) -> anyhow::Result<Status> {
        let (benchmark, config) = (call.registry.get(call.name)?, flags::config(call.matches));
        for part in benchmark.split(&self.data, &self.out, config).await?.parts {
            call.console.print(format_args!(
                "{}: {} ({})",
                part.path_in(&self.out).display(),
                counted(part.ids.len() as u64, "task"),
                by_category(&part.categories)
            ))?;
        }
        Ok(Status::Success)
    }
}
