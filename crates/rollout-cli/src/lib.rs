//! The `rollout` command as a library: arguments, progress and exit statuses.
//!
//! A program that adds a [`Benchmark`](rollout_core::Benchmark) to the [`Registry`] gets every
//! command for it, and a flag for each of its options.
//!
//! ```no_run
//! use rollout_cli::Registry;
//! # use env_officeqa::OfficeQaBench as Mine;
//!
//! fn main() -> std::process::ExitCode {
//!     rollout_cli::main(Registry::builtin().with(Mine))
//! }
//! ```

mod audit;
mod calc;
mod compare;
mod console;
mod dry_run;
mod export;
mod flags;
mod merge;
mod process;
mod progress;
mod release;
mod repair;
mod report;
mod rescore;
mod run;
mod score;
mod serve;
mod show;
mod split;
mod status;
mod table;
mod totals;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use rollout_harness::Operation;
pub use rollout_harness::Registry;

use crate::console::Console;
use crate::status::Status;

/// Runs an LLM agent over a benchmark, and gives scores that can be trusted.
#[derive(Parser)]
#[command(name = "rollout", version, after_help = status::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log retries and other details
    #[arg(long, short, global = true)]
    verbose: bool,
}

/// Those without arguments here get a subcommand for each benchmark of the registry.
#[derive(Subcommand)]
enum Command {
    /// Run a model over a benchmark; the same command again resumes the run
    Run,
    /// Score outputs that were made elsewhere
    Score,
    /// Score a run's outputs again, with no call to the agent
    Rescore(rescore::Args),
    /// Find broken tasks before any money is spent
    Audit,
    /// Divide the tasks into lists of ids, balanced by category
    Split,
    /// Calculate a workbook's formulas as Excel does
    Calc(calc::Args),
    /// Keep the good records of a damaged journal
    Repair(repair::Args),
    /// Show a run's scores, and write them as a page or a workbook
    Report(report::Args),
    /// List a run's episodes, or print one with its conversation, script and wrong cells
    Show(show::Args),
    /// Put several runs in one table, for a terminal, a paper or a spreadsheet
    Table(table::Args),
    /// Tell whether one run is better than another
    Compare(compare::Args),
    /// Write a run's conversations as training data
    Export(export::Args),
    /// Offer a benchmark to trainers, over the Open Reward Standard and OpenEnv
    Serve,
    /// Join the shards of one experiment
    Merge(merge::Args),
    /// Seal a test set, roll it out without its answers, and judge it later
    #[command(subcommand)]
    Release(release::Args),
}

/// What a command needs beside its own arguments.
struct Invocation<'a> {
    registry: &'a Registry,
    console: &'a Console,
    /// The name and the arguments of the innermost subcommand.
    name: &'a str,
    matches: &'a ArgMatches,
}

fn command_line(registry: &Registry) -> clap::Command {
    Cli::command()
        .mut_subcommand("run", |it| flags::per_benchmark::<run::Args>(it, registry, Operation::Run))
        .mut_subcommand("score", |it| {
            flags::per_benchmark::<score::Args>(it, registry, Operation::Score)
        })
        .mut_subcommand("audit", |it| {
            flags::per_benchmark::<audit::Args>(it, registry, Operation::Audit)
        })
        .mut_subcommand("split", |it| {
            flags::per_benchmark::<split::Args>(it, registry, Operation::Split)
        })
        .mut_subcommand("serve", |it| {
            flags::per_benchmark::<serve::Args>(it, registry, Operation::Episodes)
        })
        .mut_subcommand("rescore", |it| flags::of_all(it, registry, Operation::Rescore))
        .mut_subcommand("release", |it| release::add_flags(it, registry))
}

impl Command {
    async fn execute(self, call: &Invocation<'_>) -> anyhow::Result<Status> {
        let Invocation { console, matches, .. } = call;
        match self {
            Self::Run => run::Args::from_arg_matches(matches)?.execute(call).await,
            Self::Score => score::Args::from_arg_matches(matches)?.execute(call).await,
            Self::Audit => audit::Args::from_arg_matches(matches)?.execute(call).await,
            Self::Split => split::Args::from_arg_matches(matches)?.execute(call).await,
            Self::Serve => serve::Args::from_arg_matches(matches)?.execute(call).await,
            Self::Rescore(args) => args.execute(call).await,
            Self::Release(args) => args.execute(call).await,
            Self::Calc(args) => args.execute(console),
            Self::Repair(args) => args.execute(console),
            Self::Report(args) => args.execute(console),
            Self::Show(args) => args.execute(console),
            Self::Table(args) => args.execute(console),
            Self::Compare(args) => args.execute(console),
            Self::Export(args) => args.execute(call.registry, console),
            Self::Merge(args) => args.execute(console),
        }
    }

    fn runtime(&self) -> std::io::Result<tokio::runtime::Runtime> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        if let (Self::Score | Self::Rescore(_), Ok(cores)) =
            (self, std::thread::available_parallelism())
            && std::env::var_os("TOKIO_WORKER_THREADS").is_none()
        {
            // Blocking threads do the scoring, and spare async threads would only be woken in vain.
            builder.worker_threads(cores.get().div_ceil(2));
        }
        builder.enable_all().build()
    }
}

/// Runs the command that the process's arguments name, for the benchmarks of `registry`.
///
/// It takes the process over: it starts a runtime, handles signals, prints, and installs a
/// `tracing` subscriber unless there is one. Call it once, from `main`.
pub fn main(registry: Registry) -> ExitCode {
    main_with_args(registry, std::env::args_os()).into()
}

/// Like [`main`], with these arguments in place of the process's. The first is the program's name.
/// It gives the exit status, but ends the process itself after help or a mistake in the arguments.
pub fn main_with_args(registry: Registry, args: impl IntoIterator<Item = OsString>) -> u8 {
    let all = command_line(&registry).get_matches_from(args);
    let cli = Cli::from_arg_matches(&all).unwrap_or_else(|error| error.exit());
    let subcommands = std::iter::successors(all.subcommand(), |(_, matches)| matches.subcommand());
    let (name, matches) = subcommands.last().unwrap_or(("", &all));
    let console = Console::start(cli.verbose);
    process::raise_open_file_limit();
    let result = cli.command.runtime().map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(async {
            process::watch_signals(&console)?;
            cli.command
                .execute(&Invocation { registry: &registry, console: &console, name, matches })
                .await
        });
        // Leaves time to remove scratch folders, but not to finish a long comparison.
        runtime.shutdown_timeout(std::time::Duration::from_millis(500));
        result
    });
    result.unwrap_or_else(|error| console.fail(&error)) as u8
}
