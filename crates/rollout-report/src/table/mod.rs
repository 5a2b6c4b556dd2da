//! Several runs side by side, with a row for each.

mod cells;
mod formats;
mod page;
mod plot;
mod row;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use rollout_core::{Mark, RunFolder, Scoring};
use serde::Serialize;

use self::row::{Difference, Row};
use crate::compare::same_rules;
use crate::format::{counted, number};
use crate::{Comparison, Error, output};

/// Stands on a row whose tasks are not those of the baseline, or of the first run without one.
const OTHER_TASKS: Mark = Mark::new("other-tasks");

/// Runs that were scored by the same rules, with a row for each. `Display` gives it for a terminal,
/// and `Serialize` gives every figure.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    benchmark: String,
    scoring: Scoring,
    rows: Vec<Row>,
    notes: Vec<String>,
}

/// The form in which a [`Table`] is written. It is parsed from its name in the command's flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// Aligned columns, for a terminal.
    #[default]
    Text,
    /// GitHub's Markdown.
    Markdown,
    /// Unrounded figures, for a spreadsheet or a data frame. It has no place for the notes.
    Csv,
    /// A `tabular`, which needs the package `booktabs`.
    Latex,
    /// One object with every figure.
    Json,
}

impl FromStr for TableFormat {
    type Err = rollout_core::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "md" | "markdown" => Ok(Self::Markdown),
            "csv" => Ok(Self::Csv),
            "latex" | "tex" => Ok(Self::Latex),
            "json" => Ok(Self::Json),
            _ => {
                Err(rollout_core::Error::option("format", "expected text, md, csv, latex or json"))
            }
        }
    }
}

impl Table {
    /// Makes a row of each folder, in order. With a `baseline`, each other row has its paired
    /// difference from that run, which gets the first row unless it is among `runs`.
    ///
    /// Refuses runs of different benchmarks or scoring rules. Runs over different tasks are marked.
    pub fn of(runs: &[RunFolder], baseline: Option<&RunFolder>) -> Result<Self, Error> {
        let place = |run: &RunFolder| run.path().canonicalize().unwrap_or(run.path().to_owned());
        let is_baseline = |run: &RunFolder| baseline.is_some_and(|it| place(it) == place(run));
        let mut seen = HashSet::new();
        let unlisted = baseline.filter(|_| !runs.iter().any(is_baseline));
        let runs: Vec<_> =
            unlisted.into_iter().chain(runs).filter(|run| seen.insert(place(run))).collect();
        let Some(first) = runs.first() else {
            return Err(
                rollout_core::Error::Invalid("a table needs at least one run".into()).into()
            );
        };
        let unjudged =
            || Error::input(first.path(), "only collects outputs, and has no scores yet");
        let scoring = first.info().scoring.clone().ok_or_else(unjudged)?;
        for run in &runs {
            let refuse =
                |why| Error::Incomparable { a: first.path().into(), b: run.path().into(), why };
            same_rules(first, run).map_err(refuse)?;
        }

        let rows = runs.iter().map(|run| Row::of(run, is_baseline(run)));
        let (benchmark, rows) = (first.info().benchmark.clone(), rows.collect::<Result<_, _>>()?);
        let mut table = Self { benchmark, scoring, rows, notes: Vec::new() };
        table.tell_names_apart();
        table.mark_other_tasks();
        if let Some(baseline) = baseline {
            table.pair_with(baseline, &runs)?;
        }
        table.note_gaps();
        Ok(table)
    }

    /// What a reader must know before comparing the rows, such as that their tasks differ. Every
    /// format but CSV includes them.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The table in `format`, with no final line break. Labels and other names stay plain text in
    /// each format, and cannot control a terminal.
    pub fn render(&self, format: TableFormat) -> String {
        match format {
            TableFormat::Text => formats::text(self),
            TableFormat::Markdown => formats::markdown(self),
            TableFormat::Csv => formats::csv(self),
            TableFormat::Latex => formats::latex(self),
            TableFormat::Json => formats::json(self),
        }
    }

    /// Writes a page with the table and a plot of score against cost. It needs no server or network.
    pub fn write_html(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        output::replace(path.as_ref(), |sink| sink.bytes(page::page(self)))
    }

    /// Two runs may have one label, and two skills one name.
    fn tell_names_apart(&mut self) {
        let all = self.rows.clone();
        for row in &mut self.rows {
            if all.iter().filter(|other| other.name == row.name).count() > 1 {
                row.name = format!("{} ({})", row.name, row.folder);
            }
            let is_namesake =
                |it: &Row| it.skill == row.skill && it.skill_digest != row.skill_digest;
            if let Some(name) = row.skill.as_ref().filter(|_| all.iter().any(is_namesake)) {
                row.skill = Some(format!("{name} ({:.8})", row.skill_digest.to_string()));
            }
        }
    }

    fn mark_other_tasks(&mut self) {
        let reference = self.rows.iter().position(|row| row.is_baseline).unwrap_or(0);
        let reference = self.rows[reference].clone();
        let role = if reference.is_baseline { "the baseline" } else { "the first run" };
        for row in self.rows.iter_mut().filter(|row| row.task_digests != reference.task_digests) {
            row.marks.insert(OTHER_TASKS);
            self.notes.push(format!(
                "{} has other tasks than {role}, so their scores cannot be compared \
                 directly. They have {} and {}, and share {}.",
                row.name,
                number(row.scores.tasks),
                counted(reference.scores.tasks, "task"),
                number(row.task_digests.intersection(&reference.task_digests).count() as u64),
            ));
        }
    }

    fn pair_with(&mut self, baseline: &RunFolder, runs: &[&RunFolder]) -> Result<(), Error> {
        for (row, run) in self.rows.iter_mut().zip(runs).filter(|(row, _)| !row.is_baseline) {
            match Comparison::of(baseline, run) {
                Ok(comparison) => row.difference = Some(Difference::of(&comparison)),
                Err(Error::Incomparable { why, .. }) => {
                    self.notes
                        .push(format!("{} cannot be paired with the baseline: {why}.", row.name));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn note_gaps(&mut self) {
        for Row { name, scores, warnings, .. } in &self.rows {
            if scores.unscored > 0 {
                let (unscored, planned) =
                    (number(scores.unscored), counted(scores.planned, "episode"));
                self.notes.push(format!(
                    "{name}: its scores leave out {unscored} unscored of {planned}."
                ));
            }
            self.notes.extend(warnings.iter().map(|warning| format!("{name}: {warning}")));
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(TableFormat::Text))
    }
}
