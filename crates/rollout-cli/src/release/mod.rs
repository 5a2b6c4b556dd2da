//! `rollout release`.

mod create;
mod judge;
mod run;

use std::path::{Path, PathBuf};

use release_guard::{Collected, Release, Status as RolloutStatus};

pub(crate) use self::judge::{holds_release_gold, rescore};
use crate::console::Console;
use crate::status::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Split a dataset into a release and its private gold
    Create(create::Args),
    /// Check a release, or a rollout's output, against its hashes
    Verify {
        /// The release, or the output folder of `release run`
        #[arg(value_name = "RELEASE_OR_OUTPUT")]
        path: PathBuf,
    },
    /// Collect one trace for each case, with no gold and no scores
    Run(Box<run::Args>),
    /// Score a rollout's output against the private gold
    Judge(judge::Args),
}

impl Args {
    pub(crate) async fn execute(self, console: &Console) -> anyhow::Result<Status> {
        match self {
            Self::Create(args) => args.execute(console),
            Self::Verify { path } => verify(&path, console),
            Self::Run(args) => args.execute(console).await,
            Self::Judge(args) => args.execute(console).await,
        }
    }
}

fn verify(path: &Path, console: &Console) -> anyhow::Result<Status> {
    if Collected::is_at(path) {
        let output = Collected::verify(path)?;
        let (id, counts) = (output.release_id(), output.counts());
        console.print(format_args!(
            "The output of release `{id}` is sound: {} of {} cases have a terminal success.",
            counts.successful_case_count, counts.target_case_count
        ))?;
        if output.status() == RolloutStatus::Interrupted {
            console.say("The rollout was interrupted; `release run --resume` finishes it.");
        }
    } else {
        let release = Release::verify(path)?;
        let (id, env, count) = (release.id(), release.env(), release.case_ids().len());
        console.print(format_args!("The release `{id}` is sound: {count} {env} cases."))?;
    }
    Ok(Status::Success)
}
