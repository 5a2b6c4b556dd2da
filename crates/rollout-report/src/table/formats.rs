//! A table in each format, with that format's escapes.

use std::fmt::Display;

use super::Table;
use super::cells::Cells;
use super::row::Row;
use crate::Estimate;
use crate::terminal::{Align, aligned, printable, steers_terminal};

pub(super) fn text(table: &Table) -> String {
    let Cells { aligns, lines } = table.cells();
    let mut lines = aligned(&aligns, &lines);
    lines.extend([String::new(), table.caption()]);
    lines.extend(table.footer().skip(1).map(|note| format!("! {note}")));
    lines.join("\n")
}

pub(super) fn markdown(table: &Table) -> String {
    let Cells { aligns, lines } = table.cells();
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let escaped = |cells: &Vec<String>| line(cells.iter().map(|it| escape_markdown(it)).collect());
    let mut lines: Vec<_> = lines.iter().map(escaped).collect();
    lines.insert(1, line(aligns.iter().map(|align| align.choose("---", "---:").into()).collect()));
    lines.push(format!("\n{}", escape_markdown(&table.caption())));
    // A note begins with a label, which at the start of a line could open a heading or a list.
    lines.extend(table.footer().skip(1).map(|note| format!("\nNote: {}", escape_markdown(&note))));
    lines.join("\n")
}

fn escape_markdown(text: &str) -> String {
    let escaped = |c: char| r"\`*_[]<>|&~$".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

pub(super) fn latex(table: &Table) -> String {
    let Cells { aligns, lines } = table.cells();
    let line = |cells: &Vec<String>| {
        let cell = |(text, align): (&String, &Align)| match align {
            // In a figure, a hyphen is a minus sign.
            Align::Right if text.starts_with(['+', '-']) && text.len() > 1 => {
                escape_latex(text).replace('-', "$-$")
            }
            _ => escape_latex(text),
        };
        cells.iter().zip(&aligns).map(cell).collect::<Vec<_>>().join(" & ") + r" \\"
    };
    let columns: String = aligns.iter().map(|align| align.choose("l", "r")).collect();
    let mut out = vec![
        r"% Needs \usepackage{booktabs}".to_owned(),
        format!(r"\begin{{tabular}}{{{columns}}}"),
        r"\toprule".to_owned(),
    ];
    out.extend([line(&lines[0]), r"\midrule".to_owned()]);
    out.extend(lines[1..].iter().map(line));
    out.push(r"\bottomrule".to_owned());
    out.extend(table.footer().map(|note| {
        let (count, note) = (aligns.len(), escape_latex(&note));
        format!(r"\multicolumn{{{count}}}{{p{{0.9\linewidth}}}}{{\footnotesize {note}}} \\")
    }));
    out.push(r"\end{tabular}".to_owned());
    out.join("\n")
}

fn escape_latex(text: &str) -> String {
    let escaped = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!(r"\{c}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' => r"\textless{}".to_owned(),
        '>' => r"\textgreater{}".to_owned(),
        '|' => r"\textbar{}".to_owned(),
        '`' => r"\textasciigrave{}".to_owned(),
        // At the start of a row, the command before it would take these as its options.
        '[' | '*' => format!("{{{c}}}"),
        _ => c.to_string(),
    };
    // Two hyphens would be set as a dash. A run of three needs the second pass.
    text.chars().map(escaped).collect::<String>().replace("--", "-{}-").replace("--", "-{}-")
}

pub(super) fn csv(table: &Table) -> String {
    let records: Vec<_> = table.rows.iter().map(|row| csv_record(table, row)).collect();
    let header = records[0].iter().map(|(title, _)| csv_text(Some(title))).collect::<Vec<_>>();
    let line =
        |record: Vec<(_, String)>| Vec::from_iter(record.into_iter().map(|it| it.1)).join(",");
    [header.join(",")]
        .into_iter()
        .chain(records.into_iter().map(line))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Each column's title, with its field for `row`.
fn csv_record(table: &Table, row: &Row) -> Vec<(String, String)> {
    fn figure(value: Option<impl Display>) -> String {
        value.map_or_else(String::new, |value| value.to_string())
    }
    let estimate = |name: &str, of: Option<Estimate>| {
        let parts = of.map(|of| [of.mean, of.interval.low, of.interval.high]);
        let titles = [name.to_owned(), format!("{name}_low"), format!("{name}_high")];
        titles
            .into_iter()
            .enumerate()
            .map(move |(at, title)| (title, figure(parts.map(|it| it[at]))))
    };
    let titled = |(title, field): (&str, String)| (title.to_owned(), field);
    let Row { scores, difference, .. } = row;
    let mut record = Vec::from(
        [
            ("run", csv_text(Some(&row.name))),
            ("folder", csv_text(Some(&row.folder))),
            ("model", csv_text(row.model.as_ref())),
            ("mode", csv_text(row.mode.as_ref())),
            ("skill", csv_text(row.skill.as_ref())),
            ("protocol", csv_text(Some(&table.scoring.protocol))),
            ("tasks", scores.tasks.to_string()),
            ("samples", row.samples.to_string()),
            ("unscored", scores.unscored.to_string()),
        ]
        .map(titled),
    );
    record.extend(estimate("hard", scores.hard).chain(estimate("soft", scores.soft)));
    record.extend(table.categories().into_iter().map(|name| {
        (
            format!("hard: {name}"),
            figure(row.categories.get(name).and_then(|of| Some(of.hard?.mean))),
        )
    }));
    record.extend(
        [
            ("is_baseline", row.is_baseline.to_string()),
            ("paired", figure(difference.map(|it| it.paired))),
            ("difference", figure(difference.map(|it| it.mean))),
            ("difference_low", figure(difference.map(|it| it.interval.low))),
            ("difference_high", figure(difference.map(|it| it.interval.high))),
            ("p_value", figure(difference.and_then(|it| it.p_value))),
            ("cost_usd", figure(row.cost_usd)),
            ("cost_per_episode_usd", figure(row.cost_per_episode_usd)),
            ("tokens_per_episode", figure(row.tokens_per_episode)),
            ("started_at", csv_text(row.started_at.as_ref())),
            ("ended_at", csv_text(row.ended_at.as_ref())),
            ("marks", csv_text(Some(row.caveats()))),
        ]
        .map(titled),
    );
    record
}

/// A spreadsheet would take some texts for formulas, unless an apostrophe comes first.
fn csv_text(text: Option<impl Display>) -> String {
    let mut text = text.map_or_else(String::new, |text| printable(&text.to_string()));
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        text.insert(0, '\'');
    }
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

/// JSON itself escapes only some of what a terminal obeys.
pub(super) fn json(table: &Table) -> String {
    let escaped = |c| if steers_terminal(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
    // A table holds only text, numbers and maps with text keys, so this cannot fail.
    serde_json::to_string(table).unwrap_or_default().chars().map(escaped).collect()
}
