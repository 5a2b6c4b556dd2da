//! `rollout export`.

use std::path::PathBuf;

use rollout_core::Mark;
use rollout_harness::Registry;
use rollout_report::{Export, ExportFormat};

use crate::console::Console;
use crate::report;
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run folder
    run: PathBuf,
    /// sft (OpenAI's chat form), hf (for Hugging Face's chat templates), rl (token ids and
    /// rewards) or atif (Harbor's trajectories)
    #[arg(long)]
    format: ExportFormat,
    /// The file to write, or for atif the folder
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// Keep only the episodes that passed
    #[arg(long)]
    passing_only: bool,
    /// What an episode earns in rl: hard, soft or dense [default: hard]
    #[arg(long)]
    reward: Option<String>,
}

impl Args {
    pub(crate) fn execute(self, registry: &Registry, console: &Console) -> anyhow::Result<Status> {
        let run = report::open(self.run)?;
        let mut export = Export::new(self.format).passing_only(self.passing_only);
        if let Some(name) = &self.reward {
            export = export.reward(registry.reward(&run.info().benchmark, name)?);
        }
        let exported = export.write(&run, &self.out)?;
        // Not to standard output, which may be the export itself.
        console.say(format_args!("{}: {exported}", self.out.display()));
        if run.info().settings.marks.contains(&Mark::GOLD_ASSISTED) {
            console
                .say("The run is gold-assisted: the feedback that the agent saw is in the export.");
        }
        Ok(Status::Success)
    }
}
