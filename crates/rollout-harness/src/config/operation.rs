//! Which options each operation takes.

use std::collections::HashSet;

use rollout_core::{Affects, Benchmark};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::limits::{Caps, Label, ReleaseOptions, ScheduleOptions, TurnLimit};
use super::setup::{GoldFeedback, PromptFiles, SandboxOptions};
use super::{AgentOptions, Flag, RewardOptions, SplitOptions, TaskOptions};

/// Something that is done with a benchmark. Each is a method of [`AnyBenchmark`](crate::AnyBenchmark).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Running an agent.
    Run,
    /// Scoring outputs that were made elsewhere.
    Score,
    /// Scoring a run again.
    Rescore,
    /// Finding broken tasks.
    Audit,
    /// Driving episodes by hand.
    Episodes,
    /// Sealing a test release.
    Seal,
    /// Rolling a test release out.
    RollOut,
    /// Judging what a rollout collected.
    Judge,
    /// Serving a run as a node of a cluster.
    Node,
    /// Dividing the tasks into lists of ids.
    Split,
}

/// A name that stands in two groups is one option, whose value both get.
pub(crate) fn flags_of<B: Benchmark>(benchmark: &B, operation: Operation) -> Vec<Flag> {
    use Operation::*;

    let has_env = match operation {
        Run | Episodes | RollOut => true,
        Node => benchmark.runs_remotely(),
        _ => false,
    };
    let has_evaluator = matches!(operation, Run | Episodes | Score | Rescore | Audit | Judge);
    let has_dataset = matches!(operation, Run | Episodes | Score | Audit | Seal | Split);

    let mut own = Flag::of::<B::Options>();
    own.retain(|flag| {
        flag.affects.iter().any(|affects| match affects {
            Affects::Episodes => has_env,
            Affects::Scores => has_evaluator,
            _ => has_dataset || operation == Rescore,
        })
    });
    let (scoring, episodes) = own.into_iter().partition(|flag| {
        flag.affects.contains(&Affects::Scores) && !flag.affects.contains(&Affects::Tasks)
    });
    let has_feedback = has_env && operation != Node && benchmark.gold_feedback().is_some();
    let mut tasks = group::<TaskOptions>(has_dataset);
    // There, `id` is the name of the release.
    tasks.retain(|flag| operation != Seal || flag.name != "id");
    let groups = [
        ("Reports", group::<Label>(matches!(operation, Run | Score | Rescore | Judge))),
        ("Benchmark", episodes),
        ("Benchmark", group::<GoldFeedback>(has_feedback)),
        ("Scoring", scoring),
        ("Scoring", group::<RewardOptions>(operation == Episodes)),
        ("Model", group::<AgentOptions>(matches!(operation, Run | RollOut | Node))),
        ("Prompts", group::<PromptFiles>(has_env)),
        ("Split", group::<SplitOptions>(operation == Split)),
        ("Tasks", tasks),
        ("Limits", group::<ScheduleOptions>(operation == Run)),
        ("Limits", group::<ReleaseOptions>(operation == RollOut)),
        ("Limits", group::<TurnLimit>(has_env && operation != Node)),
        ("Limits", group::<Caps>(matches!(operation, Run | RollOut))),
        ("Sandbox", group::<SandboxOptions>(has_env || has_evaluator)),
    ];
    let mut names = HashSet::new();
    let flags = groups.into_iter().flat_map(|(heading, flags): (_, Vec<_>)| {
        flags.into_iter().map(move |flag| Flag { heading, ..flag })
    });
    flags.filter(|flag| names.insert(flag.name.clone())).collect()
}

fn group<T: DeserializeOwned + JsonSchema>(is_taken: bool) -> Vec<Flag> {
    if is_taken { Flag::of::<T>() } else { Vec::new() }
}
