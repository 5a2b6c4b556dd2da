//! The rounded columns that people read, in a terminal, Markdown, LaTeX or the page.

use std::collections::BTreeSet;

use super::Table;
use super::row::{Difference, Row};
use crate::Scores;
use crate::format::{self, number, percent, points};
use crate::terminal::{Align, printable};

/// More would not fit on any page.
const MAX_CATEGORIES: usize = 8;

/// The header and then a line for each run, as text with no control characters.
pub(super) struct Cells {
    pub(super) aligns: Vec<Align>,
    pub(super) lines: Vec<Vec<String>>,
}

impl Cells {
    /// Adds a column, unless it would be empty.
    fn add(
        &mut self,
        rows: &[Row],
        title: &str,
        align: Align,
        cell: impl Fn(&Row) -> Option<String>,
    ) {
        let cells: Vec<_> = rows.iter().map(cell).collect();
        if cells.iter().all(Option::is_none) {
            return;
        }
        self.aligns.push(align);
        let texts = cells.iter().map(|cell| cell.as_deref().unwrap_or("-"));
        for (line, text) in self.lines.iter_mut().zip([title].into_iter().chain(texts)) {
            line.push(printable(text));
        }
    }
}

impl Table {
    /// Leaves out the columns that would tell nothing, such as `soft` where it equals `hard`.
    pub(super) fn cells(&self) -> Cells {
        use Align::{Left, Right};

        let rows = &self.rows[..];
        let any = |holds: &dyn Fn(&Row) -> bool| rows.iter().any(holds);
        let mut cells = Cells { aligns: Vec::new(), lines: vec![Vec::new(); rows.len() + 1] };
        cells.add(rows, "run", Left, |row| Some(row.name.clone()));
        cells.add(rows, "model", Left, |row| row.model.clone());
        if any(&|row| row.mode != rows[0].mode) {
            cells.add(rows, "mode", Left, |row| row.mode.clone());
        }
        cells.add(rows, "skill", Left, |row| row.skill.clone());
        cells.add(rows, "tasks", Right, |row| Some(number(row.scores.tasks)));
        if any(&|row| row.samples > 1) {
            cells.add(rows, "samples", Right, |row| Some(row.samples.to_string()));
        }
        if any(&|row| row.scores.unscored > 0) {
            cells.add(rows, "unscored", Right, |row| Some(number(row.scores.unscored)));
        }
        cells.add(rows, "hard", Right, |row| hard(&row.scores));
        cells.add(rows, "95% interval", Right, |row| {
            let interval = row.scores.hard?.interval;
            Some(format!(
                "{} to {}",
                percent(interval.low).replace('%', ""),
                percent(interval.high)
            ))
        });
        let soft = |row: &Row| Some(percent(row.scores.soft?.mean));
        if any(&|row| soft(row) != hard(&row.scores)) {
            cells.add(rows, "soft", Right, soft);
        }
        let categories = self.categories();
        if (2..=MAX_CATEGORIES).contains(&categories.len()) {
            for name in categories {
                // A category may itself be called `hard`.
                cells
                    .add(rows, &format!("on {name}"), Right, |row| hard(row.categories.get(name)?));
            }
        }

        cells.add(rows, "difference", Right, |row| match row.difference {
            Some(difference) => Some(points(difference.mean)),
            None => row.is_baseline.then(|| "baseline".to_owned()),
        });
        cells.add(rows, "95% interval", Right, |row| {
            let Difference { interval, .. } = row.difference?;
            Some(format!("{} to {}", points(interval.low), points(interval.high)))
        });
        cells.add(rows, "p", Right, |row| row.difference?.p_value.map(format::p_value));
        let paired = |row: &Row| Some(row.difference?.paired);
        if any(&|row| paired(row).is_some_and(|paired| any(&|it| it.scores.tasks != paired))) {
            cells.add(rows, "paired", Right, |row| paired(row).map(number));
        }

        cells.add(rows, "cost", Right, |row| row.cost_usd.map(format::dollars));
        if any(&|row| row.cost_usd.is_none()) {
            let tokens = |row: &Row| Some(number(row.tokens_per_episode?.round() as u64));
            cells.add(rows, "tokens/episode", Right, tokens);
        }
        cells.add(rows, "marks", Left, |row| Some(row.caveats()).filter(|it| !it.is_empty()));
        cells
    }

    pub(super) fn categories(&self) -> BTreeSet<&str> {
        self.rows.iter().flat_map(|row| row.categories.keys().map(String::as_str)).collect()
    }

    /// What was measured, in a line.
    pub(super) fn caption(&self) -> String {
        let mut caption = format!("{}, protocol {}.", self.benchmark, format::rules(&self.scoring));
        if self.rows.iter().any(|row| row.is_baseline) {
            caption += " Differences are in points of hard, paired by task.";
        }
        if self.categories().len() > MAX_CATEGORIES {
            caption += " The categories are too many to show; CSV and JSON have them.";
        }
        printable(&caption)
    }

    /// The caption and the notes.
    pub(super) fn footer(&self) -> impl Iterator<Item = String> {
        [self.caption()].into_iter().chain(self.notes.iter().map(|note| printable(note)))
    }
}

fn hard(scores: &Scores) -> Option<String> {
    Some(percent(scores.hard?.mean))
}
