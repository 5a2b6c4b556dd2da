//! `rollout rescore`.

use std::path::PathBuf;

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
        let (out, config) = (self.out.as_ref().unwrap_or(&self.run), flags::config(call.matches));
        let job = call.registry.rescore(&self.run, self.data.as_deref(), out, config).await?;
        call.console.finish(out, &call.console.follow(job).await?)
    }
}
