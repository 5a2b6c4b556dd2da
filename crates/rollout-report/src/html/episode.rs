//! What the page holds on an episode.

use std::borrow::Cow;

use rollout_core::{EpisodeRecord, Exchange, Grid, GridEntry, Observation, RunInfo, Stop};
use serde_json::{Value, json};

use super::prompts;
use crate::format::{self, MAX_TEXT_LEN, cut};
use crate::report::{Status, cause};
use crate::source::source;

const MAX_TABLE_TEXT_LEN: usize = 600;
const MAX_GRID_ENTRIES: usize = 2000;

fn text(text: &str) -> Cow<'_, str> {
    cut(text, MAX_TEXT_LEN)
}

/// What the table shows, sorts by and searches.
pub(super) fn row(episode: &EpisodeRecord) -> Value {
    let outcome = &episode.outcome;
    json!({
        "id": episode.id.task,
        "sample": episode.id.sample,
        "category": episode.task.category,
        "task": cut(&episode.task.description, MAX_TABLE_TEXT_LEN),
        "outcome": Status::of(outcome).word(),
        "soft": outcome.score().map(|score| score.soft),
        "cause": cause(outcome),
        "reason": cut(&outcome.fail_reason(), MAX_TABLE_TEXT_LEN),
        "turns": episode.conversation.exchanges.len(),
        "tokens": episode.usage.total_tokens(),
        "seconds": episode.working_time.as_millis() as f64 / 1000.0,
    })
}

/// What opening a row shows.
pub(super) fn detail(info: &RunInfo, episode: &EpisodeRecord) -> Value {
    let (opening, score) = (&episode.conversation.opening, episode.outcome.score());
    let output = episode.output.as_ref();
    let verification = score.and_then(|score| score.verification.as_deref());
    let fields = episode.columns.iter().map(|(name, value)| json!([name, tree(value)]));
    let metrics = score
        .iter()
        .flat_map(|score| &score.metrics)
        .map(|(name, value)| json!([name, value.to_string()]));
    json!({
        "sample": episode.id.sample,
        "task": text(&episode.task.description),
        "outcome": Status::of(&episode.outcome).word(),
        "soft": score.map(|score| score.soft),
        "reason": text(&episode.outcome.fail_reason()),
        "stop": episode.stop.filter(|&stop| stop != Stop::Done).map(|stop| stop.to_string()),
        "attempts": episode.attempts,
        "usage": episode.usage,
        "seconds": episode.working_time.as_secs_f64(),
        "system": text(&opening.system),
        "system_key": prompts::key(episode),
        "user": text(&opening.user),
        "images": opening.images,
        "tools": opening.tools,
        "turns": episode.conversation.exchanges.iter().map(turn).collect::<Vec<_>>(),
        "answer": output.and_then(|output| output.json().as_str()).map(text),
        "files": output.iter().flat_map(|output| output.files()).filter_map(source).map(|(name, code)| json!([name, text(&code)])).collect::<Vec<_>>(),
        "grids": score.iter().flat_map(|score| &score.grids).map(grid).collect::<Vec<_>>(),
        "verification": verification.filter(|_| !info.training_prohibited).map(text),
        "fields": metrics.chain(fields).collect::<Vec<_>>(),
        "earlier": episode.earlier.iter().map(|attempt| detail(info, attempt)).collect::<Vec<_>>(),
    })
}

fn turn(Exchange { turn, observations, .. }: &Exchange) -> Value {
    let mut left: Vec<_> = observations.iter().collect();
    let shown = |seen: &Observation| json!({"text": text(&seen.text), "error": seen.is_error});
    let actions = turn.actions.iter().map(|action| {
        let result = json!({"text": text(&action.output)});
        json!({"name": action.name, "input": arguments(&action.input), "result": result})
    });
    let calls = turn.tool_calls.iter().map(|call| {
        let at = left.iter().position(|seen| seen.call_id.as_ref() == Some(&call.id));
        let result = at.map(|at| shown(left.remove(at)));
        json!({"name": call.name, "input": arguments(&call.arguments), "result": result})
    });
    let calls: Vec<_> = calls.collect();
    json!({
        "text": text(&turn.text),
        "reasoning": turn.reasoning.as_deref().map(text),
        "finish": turn.finish,
        "actions": actions.collect::<Vec<_>>(),
        "calls": calls,
        "messages": left.into_iter().map(shown).collect::<Vec<_>>(),
    })
}

/// A value as a text, or as a list of names with further trees. So no text stays escaped within
/// JSON, and the page searches what it shows.
fn tree(value: &Value) -> Value {
    let is_plain = |item: &Value| item.is_number() || item.is_boolean();
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().map(|(name, value)| json!([name, tree(value)])).collect()
        }
        Value::Array(items) if !items.iter().all(is_plain) => {
            items.iter().zip(1_usize..).map(|(item, at)| json!([at, tree(item)])).collect()
        }
        _ => text(&format::plain(value)).into(),
    }
}

/// A tool call's arguments as a tree, or as they were written if they are no JSON object.
fn arguments(input: &str) -> Value {
    match serde_json::from_str(input).ok().filter(Value::is_object).as_ref().map(tree) {
        Some(Value::Array(mut fields)) => {
            // A file's name reads best above its content.
            fields.sort_by_key(|field| field[0] != "path");
            fields.into()
        }
        _ => text(input).into(),
    }
}

/// The wrong entries come first, then the unknown ones. `kinds` has an item for each of those.
fn grid(grid: &Grid) -> Value {
    let mut entries: Vec<_> = grid.entries.iter().collect();
    entries.sort_by_key(|entry| (!entry.is_wrong(), !entry.is_unknown()));
    let (kept, dropped) = entries.split_at(entries.len().min(MAX_GRID_ENTRIES));
    let wrong = |entries: &[&GridEntry]| entries.iter().filter(|entry| entry.is_wrong()).count();
    let shown = kept.iter().map(|entry| {
        let [got, expected] =
            GridEntry::excerpts([&entry.got, &entry.expected], MAX_TABLE_TEXT_LEN);
        json!([entry.row, entry.column, got, expected, entry.mismatch])
    });
    let kinds = kept.iter().filter(|entry| entry.mismatch.is_some()).map(|entry| entry.kinds);
    json!({
        "title": grid.title,
        "problem": grid.problem.as_deref().map(text),
        "entries": shown.collect::<Vec<_>>(),
        "wrong": wrong(kept),
        "unknown": kept.iter().filter(|entry| entry.is_unknown()).count(),
        "kinds": kinds.collect::<Vec<_>>(),
        "omitted": grid.omitted.saturating_add(dropped.len() as u64),
        "omitted_wrong": grid.omitted_wrong.saturating_add(wrong(dropped) as u64),
    })
}
