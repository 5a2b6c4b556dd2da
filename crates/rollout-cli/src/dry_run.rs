//! What `rollout run --dry-run` prints.

use std::collections::BTreeMap;

use rollout_core::DryRun;

const MAX_BROKEN_SHOWN: usize = 10;

/// The totals come last, where a long prompt does not push them off the screen.
pub(crate) fn describe(run: &DryRun) -> String {
    let DryRun { task, opening, episodes, samples, scored, .. } = run;
    let mut tools: Vec<_> = (opening.tools.iter())
        .map(|tool| format!("{}: {}\n  {}", tool.name, tool.description, tool.parameters))
        .collect();
    tools.extend(opening.web_search.then(|| "The provider's own web search".to_owned()));
    tools.extend(run.workspace.then(|| "The agent program's own".to_owned()));
    let images = opening.images.iter().map(|image| {
        format!("\n[an image: {}, {} bytes]", image.media_type(), image.bytes().len())
    });
    let user = opening.user.trim_end().to_owned() + &images.collect::<String>();
    let sections = [
        ("System prompt", opening.system.trim_end()),
        ("User prompt", &user),
        ("Tools", &tools.join("\n")),
    ];
    let mut lines = Vec::from(sections.map(|(name, text)| {
        format!("── {name} of task {task} ──\n{}\n", if text.is_empty() { "(none)" } else { text })
    }));

    let tasks: usize = run.categories.values().sum();
    lines.push(format!(
        "Dry run: {} ({}, {} each). Nothing was sent or written.",
        counted(*episodes, "episode"),
        counted(tasks as u64, "task"),
        counted(u64::from(*samples), "sample"),
    ));
    let mut add = |name: &str, text: String| lines.push(format!("  {name:<10}{text}"));
    add("tasks", by_category(&run.categories));
    if *scored > 0 {
        add("resume", format!("{scored} scored already, {} to go", episodes - scored));
    }
    add("tokens", format!("about {} in the opening prompts still to send", run.opening_tokens));
    let no_prices = || "unknown, since no profile gives the model's `prices`".to_owned();
    let cost = |dollars| format!("about ${dollars:.4} for those tokens");
    add("cost", run.opening_cost_usd.map_or_else(no_prices, cost));
    let turns = counted(u64::from(run.max_turns), "turn");
    let program = if run.workspace { ", and the agent program's own prompts" } else { "" };
    add("on top", format!("the replies and what follows, up to {turns} an episode{program}"));
    for (id, cause) in run.broken.iter().take(MAX_BROKEN_SHOWN) {
        add("broken", format!("task {id}: {cause}"));
    }
    if run.broken.len() > MAX_BROKEN_SHOWN {
        add("broken", format!("and {} more", run.broken.len() - MAX_BROKEN_SHOWN));
    }
    lines.join("\n")
}

pub(crate) fn by_category(counts: &BTreeMap<String, usize>) -> String {
    counts.iter().map(|(name, count)| format!("{count} {name}")).collect::<Vec<_>>().join(", ")
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
