//! `rollout run`.

use std::path::PathBuf;

use crate::status::Status;
use crate::{Invocation, dry_run, flags};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, value_name = "PATH")]
    data: PathBuf,
    /// The run folder; the same command again resumes it
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// Show the first task's prompts and tools, the number of episodes and an estimate of the
    /// opening prompts' cost; send nothing and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(crate) async fn execute(self, call: &Invocation<'_>) -> anyhow::Result<Status> {
        let (benchmark, config) = (call.registry.get(call.name)?, flags::config(call.matches));
        let Some(out) = self.out.as_ref().filter(|_| !self.dry_run) else {
            let found = benchmark.dry_run(&self.data, self.out.as_deref(), config).await?;
            call.console.print(dry_run::describe(&found))?;
            return Ok(Status::Success);
        };
        let job = benchmark.run(&self.data, out, config).await?;
        call.console.finish(out, &call.console.follow(job).await?)
    }
}
