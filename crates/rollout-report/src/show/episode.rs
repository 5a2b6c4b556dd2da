//! One episode as text. The outcome comes last, where it stays on the screen.

use std::collections::HashSet;

use rollout_core::{
    EpisodeRecord, Exchange, Finish, Grid, GridEntry, Observation, RunInfo, Stop, ValueKind,
};
use rust_xlsxwriter::utility::column_number_to_name;
use serde_json::{Map, Value};

use crate::format::{self, MAX_TEXT_LEN, counted, number};
use crate::report::Status;
use crate::source::source;
use crate::terminal::{Align, aligned, escaped, printable};

const MAX_VALUE_CHARS: usize = 120;

/// Headings, each with a text below it.
#[derive(Default)]
struct Sections(Vec<String>);

impl Sections {
    /// The text is indented, so that a model cannot pass its words off as a heading.
    fn add(&mut self, heading: &str, text: &str) {
        let text = format::cut(text.trim_end(), MAX_TEXT_LEN);
        let indented =
            |line: &str| match line.split('\t').map(escaped).collect::<Vec<_>>().join("\t") {
                line if line.is_empty() => "\n".to_owned(),
                line => format!("\n    {line}"),
            };
        self.0.push(format!(
            "== {}{}",
            printable(heading),
            String::from_iter(text.lines().map(indented))
        ));
    }

    fn add_if_any(&mut self, heading: &str, text: &str) {
        if !text.is_empty() {
            self.add(heading, text);
        }
    }

    fn conversation(&mut self, episode: &EpisodeRecord) {
        let opening = &episode.conversation.opening;
        let tools: Vec<_> = opening.tools.iter().map(|tool| tool.name.as_str()).collect();
        self.add_if_any("System prompt", &opening.system);
        self.add_if_any("Tools", &tools.join(", "));
        match opening.user.as_str() {
            // An output that was made elsewhere has no conversation.
            "" => self.add_if_any("Task", &episode.task.description),
            prompt => self.add("User prompt", prompt),
        }
        for image in &opening.images {
            self.add("Image", &format!("{}, which the run does not keep", image.media_type()));
        }
        (1..).zip(&episode.conversation.exchanges).for_each(|(n, it)| self.exchange(n, it));
    }

    fn exchange(&mut self, n: usize, Exchange { turn, observations, .. }: &Exchange) {
        for action in &turn.actions {
            self.add(
                &format!("Turn {n}: the agent runs {}", action.name),
                &arguments(&action.input),
            );
            self.add("Result", &action.output);
        }
        self.add_if_any(
            &format!("Turn {n}: reasoning"),
            turn.reasoning.as_deref().unwrap_or_default(),
        );
        if !turn.text.is_empty() || turn.tool_calls.is_empty() {
            let note =
                if turn.finish == Finish::Length { ", cut off at the token limit" } else { "" };
            self.add(&format!("Turn {n}: the agent{note}"), &turn.text);
        }
        let mut left: Vec<&Observation> = observations.iter().collect();
        for call in &turn.tool_calls {
            self.add(
                &format!("Turn {n}: the agent calls {}", call.name),
                &arguments(&call.arguments),
            );
            if let Some(at) = left.iter().position(|seen| seen.call_id.as_ref() == Some(&call.id)) {
                let seen = left.remove(at);
                self.add(if seen.is_error { "Error" } else { "Result" }, &seen.text);
            }
        }
        left.into_iter().for_each(|seen| self.add("Environment", &seen.text));
    }

    /// Lists the wrong cells, and apart from them those whose value is unknown.
    fn grid(&mut self, grid: &Grid) {
        // Overlapping areas list a cell twice.
        let mut seen = HashSet::new();
        let entries = grid
            .entries
            .iter()
            .filter(|it| it.mismatch.is_some() && seen.insert((it.row, it.column)));
        let (wrong, unknown): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.is_wrong());
        let mut lines = Vec::from_iter(grid.problem.clone());
        lines.extend(cell_lines(&wrong));
        lines.extend(
            (grid.omitted_wrong > 0).then(|| format!("and {} more", number(grid.omitted_wrong))),
        );
        self.add_if_any(&format!("Wrong cells: {}", grid.title), &lines.join("\n"));
        self.add_if_any(
            &format!("Unknown cells: {}", grid.title),
            &cell_lines(&unknown).join("\n"),
        );
    }
}

/// `samples` tells how each sample of the task fared.
pub(super) fn text(info: &RunInfo, episode: &EpisodeRecord, samples: &[String]) -> String {
    let mut sections = Sections::default();
    sections.conversation(episode);
    for (name, code) in episode.output.iter().flat_map(|output| output.files()).filter_map(source) {
        sections.add(&format!("Script: {name}"), &code);
    }
    let column = |name| episode.columns.get(name).map(format::plain);
    let answer = episode.output.as_ref().and_then(|output| output.json().as_str());
    let answer = answer.map(Into::into).or_else(|| column("predicted_answer"));
    for (heading, text) in [("Answer", answer), ("Expected", column("ground_truth"))] {
        text.into_iter().for_each(|text| sections.add(heading, &text));
    }
    let (score, reason) = (episode.outcome.score(), episode.outcome.fail_reason());
    // The reason has only the last line of a traceback.
    let error = column("error").filter(|error| !reason.contains(&**error));
    sections.add_if_any("Error", &error.unwrap_or_default());
    if let Some(score) = score {
        let account = score.verification.as_deref().filter(|_| !info.training_prohibited);
        sections.add_if_any("The evaluator's account", account.unwrap_or_default());
        score.grids.iter().for_each(|grid| sections.grid(grid));
    }
    let heading = format!(
        "{}, sample {}: {}",
        episode.id.task,
        episode.id.sample,
        Status::of(&episode.outcome).word()
    );
    sections.add(&heading, format!("{reason}\n\n{}", facts(info, episode, samples)).trim_start());
    sections.0.join("\n\n")
}

fn facts(info: &RunInfo, episode: &EpisodeRecord, samples: &[String]) -> String {
    let (score, usage) = (episode.outcome.score(), &episode.usage);
    let spent = format!(
        "{}, {} tokens in and {} out, {:.1} s",
        counted(episode.conversation.exchanges.len() as u64, "turn"),
        number(usage.input_tokens),
        number(usage.output_tokens),
        episode.working_time.as_secs_f64(),
    );
    let facts = [
        ("category", Some(episode.task.category.clone())),
        ("soft", score.map(|score| format!("{:.2}", score.soft))),
        ("stop", episode.stop.filter(|&stop| stop != Stop::Done).map(|stop| stop.to_string())),
        ("spent", Some(spent)),
        ("attempts", (episode.attempts > 1).then(|| episode.attempts.to_string())),
        ("samples", (samples.len() > 1).then(|| samples.join(", "))),
    ];
    let facts = facts.into_iter().filter_map(|(name, text)| Some((name.to_owned(), text?)));
    let metrics = score.iter().flat_map(|score| &score.metrics);
    let metrics = metrics.map(|(name, value)| (name.clone(), value.to_string()));
    let caveats = format::caveats(&info.settings.marks, info.training_prohibited).into_iter();
    let all = facts.chain(metrics).chain(caveats.map(|(name, text)| (format!("! {name}"), text)));
    let rows: Vec<_> = all.map(|(name, text)| vec![printable(&name), printable(&text)]).collect();
    aligned(&[Align::Left], &rows).join("\n")
}

/// A call's arguments by name, so that code among them shows its lines and not JSON's escapes.
fn arguments(json: &str) -> String {
    let Ok(named) = serde_json::from_str::<Map<String, Value>>(json) else {
        return json.to_owned();
    };
    let line = |(name, value): (&String, &Value)| match format::plain(value) {
        text if text.contains('\n') => format!("{name}:\n{text}\n"),
        text => format!("{name}: {text}\n"),
    };
    named.iter().map(line).collect()
}

fn cell_lines(entries: &[&GridEntry]) -> Vec<String> {
    let row = |entry: &&GridEntry| {
        let address = match entry.column.checked_sub(1).map(u16::try_from) {
            Some(Ok(column @ ..16_384)) => {
                format!("{}{}", column_number_to_name(column), entry.row)
            }
            _ => format!("R{}C{}", entry.row, entry.column),
        };
        let [got, expected] = GridEntry::excerpts([&entry.got, &entry.expected], MAX_VALUE_CHARS);
        let kind = |side: usize| entry.kinds.map(|kinds| kinds[side]);
        let why = printable(entry.mismatch.as_deref().unwrap_or_default());
        vec![address, value(&got, kind(0)), value(&expected, kind(1)), why]
    };
    let header = ["cell", "got", "expected", "why"].map(str::to_owned).to_vec();
    let rows: Vec<_> = [header].into_iter().chain(entries.iter().map(row)).collect();
    if entries.is_empty() { Vec::new() } else { aligned(&[Align::Left], &rows) }
}

/// Text is quoted, which tells it from a number or a boolean and shows the blanks at its ends.
fn value(text: &str, kind: Option<ValueKind>) -> String {
    match kind {
        Some(ValueKind::Text) => format!("{text:?}"),
        _ if text.is_empty() => "empty".to_owned(),
        _ if text.trim() != text => format!("{text:?}"),
        _ => escaped(text),
    }
}
