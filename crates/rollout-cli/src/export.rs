//! `rollout export`.

use std::path::PathBuf;

use rollout_core::Mark;
use rollout_report::{Export, ExportFormat};

use crate::console::Console;
use crate::report;
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run folder
    run: PathBuf,
    /// The form of the export
    #[arg(long, value_enum)]
    format: Format,
    /// The file (sft) or folder (atif) to write
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// Keep only the episodes that passed
    #[arg(long)]
    passing_only: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A file in Harbor's trajectory format for each episode
    Atif,
    /// A line in OpenAI's chat form for each episode
    Sft,
}

impl Args {
    pub(crate) fn execute(self, console: &Console) -> anyhow::Result<Status> {
        let run = report::open(self.run)?;
        let format = match self.format {
            Format::Atif => ExportFormat::Atif,
            Format::Sft => ExportFormat::Sft,
        };
        let exported =
            Export::new(format).passing_only(self.passing_only).write(&run, &self.out)?;
        // Not to standard output, which may be the export itself.
        console.say(format_args!("{}: {exported}", self.out.display()));
        if run.info().settings.marks.contains(&Mark::GOLD_ASSISTED) {
            console
                .say("The run is gold-assisted: the feedback that the agent saw is in the export.");
        }
        Ok(Status::Success)
    }
}
