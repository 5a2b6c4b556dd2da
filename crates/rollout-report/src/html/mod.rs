//! A run, or two, as one page that needs no server and no network.

mod episode;
mod page;
mod prompts;

use std::path::Path;

use rollout_core::{EpisodeRecord, RunFolder, TaskId};
use serde_json::{Value, json};

use self::page::Page;
use self::prompts::SystemPrompts;
use crate::report::{Status, TaskScores};
use crate::{Comparison, Error, Report, format, output};

/// Writes a page with the run's summary, a table of its episodes, and each conversation, and
/// gives the run's statistics.
///
/// The page shows gold wherever the scores do. A text beyond 200,000 characters is cut, and ends
/// with a note that says so.
pub fn write_html(run: &RunFolder, path: impl AsRef<Path>) -> Result<Report, Error> {
    output::replace(path.as_ref(), |sink| {
        let (mut page, mut prompts) = (Page::new()?, SystemPrompts::default());
        let report = Report::visiting(run, |one| {
            prompts.add(one);
            page.add(episode::row(one), vec![episode::detail(run.info(), one)])
        })?;
        let summary = json!({
            "kind": "run",
            "title": name(run),
            "identity": report.identity(),
            "cautions": report.caveats(),
            "tokens": report.tokens(),
            "cost": report.cost(),
            "own_prompts": prompts.own(),
            "report": report,
        });
        page.write(sink, &summary, &report)?;
        Ok(report)
    })
}

/// Writes a page that compares `b` with the baseline `a` and shows each flipped task's
/// conversations side by side, and gives the comparison. Refuses what [`Comparison::of`] refuses.
pub fn write_comparison_html(
    a: &RunFolder,
    b: &RunFolder,
    path: impl AsRef<Path>,
) -> Result<Comparison, Error> {
    let comparison = Comparison::of(a, b)?;
    output::replace(path.as_ref(), |sink| {
        let (mut page, mut prompts) = (Page::new()?, SystemPrompts::default());
        let flips = [
            ("lost", &comparison.lost, [Status::Passed, Status::Failed]),
            ("gained", &comparison.gained, [Status::Failed, Status::Passed]),
        ];
        for (change, ids, [in_a, in_b]) in flips {
            for id in ids {
                let sides = [Samples::of(a, id, in_a)?, Samples::of(b, id, in_b)?];
                let worse = &sides[usize::from(in_b == Status::Failed)];
                let mut row = episode::row(&worse.episodes[worse.example]);
                row["outcome"] = json!(change);
                row["sample"] = json!(0);
                row["examples"] = json!(sides.each_ref().map(|side| side.example));
                row["passes"] =
                    json!(sides.each_ref().map(|side| [side.scores.passed, side.scores.scored]));
                sides.iter().flat_map(|side| &side.episodes).for_each(|one| prompts.add(one));
                let details = [a, b].into_iter().zip(&sides).map(|(run, side)| {
                    side.episodes.iter().map(|one| episode::detail(run.info(), one)).collect()
                });
                page.add(row, details.collect())?;
            }
        }
        let settings = comparison.settings.iter().map(|(name, change)| {
            json!([name, format::setting(&change.a), format::setting(&change.b)])
        });
        let summary = json!({
            "kind": "comparison",
            "title": format!("{} vs {}", name(a), name(b)),
            "sides": [format!("A: {}", name(a)), format!("B: {}", name(b))],
            "own_prompts": prompts.own(),
            "identity": [
                ["A", comparison.a.title()],
                ["B", comparison.b.title()],
                ["benchmark", a.info().benchmark],
                ["protocol", a.info().scoring.as_ref().map(format::rules)],
            ],
            "cautions": comparison.caveats(),
            "verdict": comparison.verdict(),
            "pairing": comparison.pairing(),
            "spread": comparison.spread(),
            "test": comparison.test(),
            "settings": settings.collect::<Vec<Value>>(),
            "comparison": comparison,
        });
        page.write(sink, &summary, &comparison)
    })?;
    Ok(comparison)
}

/// One run's samples of a task.
struct Samples {
    episodes: Vec<EpisodeRecord>,
    scores: TaskScores,
    /// The one that is shown first.
    example: usize,
}

impl Samples {
    /// The example is the first sample that ended as `wanted`.
    fn of(run: &RunFolder, id: &TaskId, wanted: Status) -> Result<Self, Error> {
        let episodes = (0..run.samples().max(1)).map(|sample| run.episode(id, sample));
        let episodes = episodes.collect::<Result<Vec<_>, _>>()?;
        let mut scores = TaskScores::default();
        episodes.iter().for_each(|one| scores.add(&one.outcome));
        let example = episodes.iter().position(|one| Status::of(&one.outcome) == wanted);
        Ok(Self { episodes, scores, example: example.unwrap_or(0) })
    }
}

/// A run's label, or else its folder's name.
fn name(run: &RunFolder) -> String {
    if let Some(label) = &run.info().label {
        return label.clone();
    }
    let path = run.path().canonicalize().unwrap_or_else(|_| run.path().to_owned());
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
