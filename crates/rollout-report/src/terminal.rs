//! Reports and comparisons as plain text.

use std::fmt::{self, Display, Formatter};

use crate::format::{self, Fact, counted, number, percent, points, range};
use crate::{Comparison, Report, Scores};

/// The longest table or list that is printed; JSON and the page have the rest.
const MAX_ROWS: usize = 30;

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

impl Align {
    pub(crate) fn choose<T>(self, left: T, right: T) -> T {
        match self {
            Self::Left => left,
            Self::Right => right,
        }
    }
}

/// Blocks of aligned text with a blank line between them.
#[derive(Default)]
struct Blocks(Vec<String>);

impl Blocks {
    fn table(&mut self, aligns: &[Align], mut rows: Vec<Vec<String>>) {
        let hidden = rows.drain(rows.len().min(MAX_ROWS + 1)..).count();
        rows.iter_mut().flatten().for_each(|cell| *cell = printable(cell));
        let mut lines = aligned(aligns, &rows);
        lines.extend((hidden > 0).then(|| format!("and {} more", number(hidden as u64))));
        self.0.extend((!lines.is_empty()).then(|| lines.join("\n")));
    }

    fn facts(&mut self, facts: impl IntoIterator<Item = Fact>) {
        self.table(
            &[Align::Left],
            facts.into_iter().map(|fact| <[_; 2]>::from(fact).into()).collect(),
        );
    }

    /// A name and then figures in each row. Nothing is shown without rows.
    fn figures(&mut self, header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) {
        let rows: Vec<_> = std::iter::once(header).chain(rows).collect();
        if rows.len() > 1 {
            self.table(&[Align::Left, Align::Right], rows);
        }
    }

    fn caveats(&mut self, caveats: Vec<Fact>) {
        self.facts(caveats.into_iter().map(|(label, text)| (format!("! {label}"), text)));
    }
}

/// A line for each row. Columns beyond `aligns` take the last one's alignment.
pub(crate) fn aligned(aligns: &[Align], rows: &[Vec<String>]) -> Vec<String> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |at| {
        let cells = rows.iter().filter_map(|row: &Vec<String>| row.get(at));
        cells.map(|cell: &String| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..columns).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(at, (cell, &width))| {
            match aligns.get(at).or(aligns.last()) {
                Some(Align::Right) => format!("{cell:>width$}  "),
                _ => format!("{cell:<width$}  "),
            }
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Whether a terminal would obey it: a control character, or one that reorders the text.
pub(crate) fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Shows such characters as escapes, so that a dataset or a model cannot control the terminal.
pub(crate) fn escaped(text: &str) -> String {
    let shown =
        |c: char| if steers_terminal(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// The same for a table's cell, which is also cut.
pub(crate) fn printable(text: &str) -> String {
    escaped(&format::cut(text, 1000))
}

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}

fn score_rows(scores: &Scores, samples: u32) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (name, estimate) in [("hard", scores.hard), ("soft", scores.soft)] {
        let Some(estimate) = estimate else { continue };
        let mut row = row![name, percent(estimate.mean), range(estimate.interval)];
        row.extend((scores.unscored > 0).then(|| range(estimate.bounds)));
        rows.push(row);
    }
    for pass in scores.pass_at_k.iter().filter(|_| samples > 1) {
        let mut row = row![format!("pass@{}", pass.k), percent(pass.mean), range(pass.interval)];
        row.extend(
            (pass.tasks < scores.tasks).then(|| format!("over {}", counted(pass.tasks, "task"))),
        );
        rows.push(row);
    }
    rows
}

fn category_row(name: &str, scores: &Scores, samples: u32) -> Vec<String> {
    let mut scored = format!("{} of {}", number(scores.scored), number(scores.planned));
    scored.extend(scores.families.map(|count| format!(" ({})", format::families(count))));
    let mut row = row![name, scored];
    for estimate in [scores.hard, scores.soft].into_iter().flatten() {
        row.extend([percent(estimate.mean), range(estimate.interval)]);
    }
    let all = scores.pass_at_k.last().filter(|pass| samples > 1 && pass.k == samples);
    row.extend(all.map(|pass| percent(pass.mean)));
    row
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut text, scores) = (Blocks::default(), &self.scores);
        let mut episodes = format!(
            "{} planned: {} passed, {} failed, {} unscored",
            number(scores.planned),
            number(scores.passed),
            number(scores.scored - scores.passed),
            number(scores.unscored)
        );
        if self.samples > 1 {
            episodes +=
                &format!(" ({}, {} samples each)", counted(scores.tasks, "task"), self.samples);
        }
        let mut facts = vec![("run".to_owned(), self.folder.display().to_string())];
        facts.extend(self.identity());
        let spent = [("episodes", episodes), ("tokens", self.tokens()), ("cost", self.cost())];
        facts.extend(spent.map(|(label, text)| (label.to_owned(), text)));
        text.facts(facts);
        text.caveats(self.caveats());

        let mut header = row!["score", "mean", "95% interval"];
        header.extend((scores.unscored > 0).then(|| "if all unscored fail, or pass".to_owned()));
        text.figures(header, score_rows(scores, self.samples));
        let metrics = self.metrics.iter().map(|(name, mean)| row![name, format!("{mean:.4}")]);
        text.figures(row!["metric", "mean"], metrics);

        let mut header = row!["category", "scored", "hard", "95% interval", "soft", "95% interval"];
        header.extend((self.samples > 1).then(|| format!("pass@{}", self.samples)));
        let categories = self
            .categories
            .iter()
            .filter(|(name, _)| self.categories.len() > 1 || *name != "default");
        text.figures(header, categories.map(|(name, of)| category_row(name, of, self.samples)));

        for (title, counts) in [
            ("failed", &self.failure_reasons),
            ("near miss", &self.near_misses),
            ("unscored", &self.unscored_causes),
        ] {
            let rows =
                format::ranked(counts).into_iter().map(|(why, count)| row![why, number(count)]);
            text.figures(row![title, "episodes"], rows);
        }
        f.write_str(&text.0.join("\n\n"))
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut text = Blocks::default();
        let (a, b) = (&self.a, &self.b);
        let runs = vec![row!["A", a.title()], row!["B", b.title()], row!["paired", self.pairing()]];
        text.table(&[Align::Left], runs);
        text.caveats(self.caveats());
        let settings = self.settings.iter().map(|(name, change)| {
            row![name, format::setting(&change.a), format::setting(&change.b)]
        });
        if !self.settings.is_empty() {
            text.table(
                &[Align::Left],
                [row!["setting", "A", "B"]].into_iter().chain(settings).collect(),
            );
        }

        let change = |name: &str, a, b| row![name, percent(a), percent(b), points(b - a)];
        let scores = [change("hard", a.hard, b.hard), change("soft", a.soft, b.soft)];
        text.figures(row!["score", "A", "B", "B - A"], scores);
        let categories = self.categories.iter().filter(|_| self.categories.len() > 1);
        text.figures(
            row!["category", "A", "B", "B - A", "paired", "gained", "lost"],
            categories.map(|(name, of)| {
                [change(name, of.a, of.b), [of.paired, of.gained, of.lost].map(number).into()]
                    .concat()
            }),
        );

        let flips = |ids: &[_]| match ids.len() {
            0 => "0".to_owned(),
            count => format!("{}: {}", number(count as u64), format::ids(ids, MAX_ROWS)),
        };
        let findings = vec![
            row![
                "difference",
                format!("{} points on hard, {}", points(self.difference), self.spread())
            ],
            row!["test", self.test()],
            row!["gained", flips(&self.gained)],
            row!["lost", flips(&self.lost)],
        ];
        text.table(&[Align::Left], findings);
        text.0.push(self.verdict().to_owned());
        f.write_str(&text.0.join("\n\n"))
    }
}
