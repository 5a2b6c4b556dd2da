//! `rollout release`.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use release_guard::{Collected, Release, RolledOut, Status as RolloutStatus};
use rollout_core::Ending;
use rollout_harness::{Operation, Registry};

use crate::console::Console;
use crate::dry_run::counted;
use crate::status::Status;
use crate::{Invocation, flags};

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Split a dataset into a release and its private gold
    Create {
        /// The benchmark
        #[arg(long)]
        env: String,
        /// Its dataset
        #[arg(long, value_name = "PATH")]
        data: PathBuf,
        /// The release's name
        #[arg(long, value_name = "NAME")]
        id: String,
        /// A new folder for the release
        #[arg(long, value_name = "RELEASE")]
        out: PathBuf,
        /// A new folder for the gold, which only the judge is to hold
        #[arg(long, value_name = "PRIVATE")]
        gold_out: PathBuf,
    },
    /// Check a release, or a rollout's output, against its hashes
    Verify {
        /// The release, or the output folder of `release run`
        #[arg(value_name = "RELEASE_OR_OUTPUT")]
        path: PathBuf,
    },
    /// Collect one trace for each case, with no gold and no scores
    Run {
        /// The release's runtime_input/cases.jsonl, or its folder
        #[arg(long, value_name = "FILE")]
        benchmark: PathBuf,
        /// A new or empty folder for the output
        #[arg(long, value_name = "DIR")]
        output_dir: PathBuf,
    },
    /// Score a rollout's output against the private gold
    #[command(
        after_help = "An option that is left out keeps the value that the agent was told of."
    )]
    Judge {
        /// The output folder of `release run`
        #[arg(value_name = "DIR")]
        output: PathBuf,
        /// The private gold; for an existing image release, JSON Lines or CSV with case_id and label
        #[arg(long, value_name = "PRIVATE")]
        gold: PathBuf,
        /// The run folder to write; it shows the gold
        #[arg(long, value_name = "JUDGED")]
        out: PathBuf,
    },
}

pub(crate) fn add_flags(release: clap::Command, registry: &Registry) -> clap::Command {
    let names = PossibleValuesParser::new(registry.iter().map(|known| known.name().to_owned()));
    release
        .mut_subcommand("create", |create| {
            let create = create.mut_arg("env", |env| env.value_parser(names));
            flags::of_all(create, registry, Operation::Seal)
        })
        .mut_subcommand("run", |run| flags::of_all(run, registry, Operation::RollOut))
        .mut_subcommand("judge", |judge| flags::of_all(judge, registry, Operation::Judge))
}

impl Args {
    pub(crate) async fn execute(self, call: &Invocation<'_>) -> anyhow::Result<Status> {
        let Invocation { registry, console, matches, .. } = call;
        let config = flags::config(matches);
        match self {
            Self::Create { env, data, id, out, gold_out } => {
                let benchmark = registry.get(&env)?;
                let release =
                    benchmark.seal(&id, &data, [out.clone(), gold_out.clone()], config).await?;
                console.print(format_args!(
                    "Sealed {} as `{}`.\nRelease: {}\nPrivate gold: {}",
                    counted(release.case_ids().len() as u64, "case"),
                    release.id(),
                    out.display(),
                    gold_out.display()
                ))?;
                Ok(Status::Success)
            }
            Self::Verify { path } => verify(&path, console),
            Self::Run { benchmark: path, output_dir } => {
                let release = Release::verify(&path)?;
                let benchmark = registry.get(release.env())?;
                let job = benchmark.roll_out(release, &output_dir, config).await?;
                conclude(&console.follow_collecting(job).await?, console)
            }
            Self::Judge { output, gold, out } => {
                let output = Collected::verify(&output)?;
                let benchmark = registry.get(&output.info().benchmark)?;
                let job = benchmark.judge(output, &gold, &out, config).await?;
                let finished = console.follow(job).await?;
                console.summarise(&out, &finished.summary)?;
                if finished.summary.totals.unscored > 0 {
                    console.say("Some cases are unscored; results.jsonl has each cause.");
                }
                Ok(Status::of(finished.ending, &finished.summary))
            }
        }
    }
}

/// Prints a rollout's totals, and says what to do if it is not complete.
fn conclude(rolled: &RolledOut, console: &Console) -> anyhow::Result<Status> {
    console.print_json(&serde_json::to_string_pretty(&rolled.summary)?)?;
    console.say(match rolled.ending {
        Ending::Interrupted => "Interrupted. The same command with --resume goes on from here.",
        Ending::TokenCap => {
            "Stopped at the token cap. --resume with a higher --max-run-tokens goes on."
        }
        Ending::CostCap => "Stopped at the cost cap. --resume with a higher --max-cost goes on.",
        _ if rolled.summary.counts.engineering_error_count > 0 => {
            "Some cases have no terminal success; agent-results.jsonl has each cause."
        }
        _ => return Ok(Status::Success),
    });
    Ok(if rolled.ending == Ending::Interrupted { Status::Interrupted } else { Status::Incomplete })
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
