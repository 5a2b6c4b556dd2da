//! `rollout rescore`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use rollout_core::RunInfo;

use crate::status::Status;
use crate::{Invocation, flags};

#[derive(clap::Args)]
#[command(after_help = "An option that is left out keeps the value that the run was scored with.")]
pub(crate) struct Args {
    /// The run folder
    run: PathBuf,
    /// Where the dataset, or a release's private gold, is now, if it has moved
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// Write a new run folder, and leave RUN as it is
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub(crate) async fn execute(self, call: &Invocation<'_>) -> anyhow::Result<Status> {
        let (info, out) = (RunInfo::read(&self.run)?, self.out.as_ref().unwrap_or(&self.run));
        let benchmark = call.registry.get(&info.benchmark)?;
        let data = self.data.or(info.data.as_deref().map(PathBuf::from));
        let data = data.context("the run does not say where its dataset is: give --data")?;
        ensure!(
            data.exists(),
            "the dataset is not at {}: give its place with --data",
            data.display()
        );
        let job =
            benchmark.rescore(&self.run, &info, &data, out, flags::config(call.matches)).await?;
        call.console.finish(out, &call.console.follow(job).await?)
    }
}
