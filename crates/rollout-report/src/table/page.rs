//! A table's page. It has no script, and its policy lets none run.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use sha2::{Digest, Sha256};

use super::cells::Cells;
use super::plot::{Spending, plot};
use super::row::Row;
use super::{OTHER_TASKS, Table};
use crate::format::{counted, percent};
use crate::terminal::printable;

const STYLE: &str = include_str!("../../assets/table.css");

pub(super) fn page(table: &Table) -> String {
    // Browsers normalise line ends before hashing, and a checkout may have changed them to CRLF.
    let style = STYLE.replace('\r', "");
    let hash = BASE64.encode(Sha256::digest(&style));
    let title =
        escape(&format!("{} of {}", counted(table.rows.len() as u64, "run"), table.benchmark));
    let caption = escape(&table.caption());
    let notes: String =
        table.notes.iter().map(|it| format!("<p class=\"note\">{}</p>\n", escape(it))).collect();
    // Tokens stand in where a run has no prices.
    let lacks_cost = table
        .rows
        .iter()
        .any(|row| row.scores.hard.is_some() && Spending::Dollars.of(row).is_none());
    let plotted = [Spending::Dollars].into_iter().chain(lacks_cost.then_some(Spending::Tokens));
    let mut figures: String =
        plotted.filter_map(|spending| figure(&table.rows, spending)).collect();
    if figures.is_empty() {
        figures +=
            "<p>There is no plot, since no run has both a score and a count of tokens.</p>\n";
    }
    let grid = grid(&table.cells());
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{hash}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<main>
<header><h1>{title}</h1><p>{caption}</p></header>
{notes}{figures}<section class="scroll" tabindex="0" aria-label="The runs">
{grid}</section>
</main>
</body>
</html>
"#
    )
}

/// A plot, with the key to its numbers.
fn figure(rows: &[Row], spending: Spending) -> Option<String> {
    let (plot, name) = (plot(rows, spending)?, spending.name());
    let entry = |row: &Row| {
        let place = match (row.scores.hard, spending.of(row)) {
            (Some(hard), Some(spent)) => {
                format!("{}, {}", percent(hard.mean), spending.show(spent))
            }
            (Some(_), None) => format!("not plotted: {name} unknown"),
            (None, _) => "not plotted: no score".to_owned(),
        };
        let other = if row.marks.contains(&OTHER_TASKS) {
            "; hollow, since it has other tasks"
        } else {
            ""
        };
        format!("<li>{} <small>{place}{other}</small></li>\n", escape(&row.name))
    };
    let key: String = rows.iter().map(entry).collect();
    Some(format!(
        "<figure>\n<figcaption><b>Score against {name}</b> <small>hard, with its 95% interval</small></figcaption>\n\
         <div>{plot}</div>\n<ol>\n{key}</ol>\n</figure>\n"
    ))
}

fn grid(Cells { aligns, lines }: &Cells) -> String {
    let line = |(at, cells): (usize, &Vec<String>)| {
        let cell = |(column, text): (usize, &String)| {
            let (class, text) = (aligns[column].choose("text", "figure"), escape(text));
            match (at, column) {
                (0, _) => format!(r#"<th scope="col" class="{class}">{text}</th>"#),
                (_, 0) => {
                    format!(r#"<th scope="row" class="{class}"><small>{at}.</small> {text}</th>"#)
                }
                _ => format!(r#"<td class="{class}">{text}</td>"#),
            }
        };
        format!("<tr>{}</tr>\n", cells.iter().enumerate().map(cell).collect::<String>())
    };
    format!("<table>\n{}</table>\n", lines.iter().enumerate().map(line).collect::<String>())
}

/// For an element's content. No text of a run is put in an attribute.
pub(super) fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
