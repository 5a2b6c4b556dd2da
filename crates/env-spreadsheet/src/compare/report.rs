//! A verdict as text for people and optimisers. It shows gold.

use std::borrow::Cow;
use std::collections::VecDeque;

use super::{CellDiff, Finding, Verdict};
use crate::position::{list, sheet_label};
use crate::workbook::{Sheet, clip, one_line};

const MAX_CHARACTERS: usize = 12_000;
/// Room for the line that says how much was left out.
const GAP_CHARACTERS: usize = 100;
/// A cell's line has at least 24 characters, so this many cells always fill the report's tail.
const TAIL_CELLS: usize = MAX_CHARACTERS / 24;
const VALUE_CHARACTERS: usize = 100;
const LISTED_SHEETS: usize = 30;

pub(super) fn reason(verdict: &Verdict) -> String {
    match verdict.finding() {
        Finding::Unreadable(cause) => {
            one_line(&format!("the prediction cannot be read: {cause}"), 400)
        }
        Finding::SheetMissing(name) => missing_sheet(name, &verdict.sheets),
        Finding::PositionUnreadable(cause) => {
            format!(
                "the {} protocol cannot read the answer position: {cause}",
                verdict.expected.protocol
            )
        }
        Finding::Compared(diff) => {
            let (wrong, all) = (diff.wrong_count(), diff.cell_count());
            match (wrong > 0).then(|| diff.wrong_cells().next()).flatten() {
                Some(first) => format!("{wrong} of {all} cells wrong, first {}", line(&first)),
                None => format!("{all} of {all} cells right"),
            }
        }
    }
}

/// Says that the prediction lacks a sheet, and which ones it has.
pub(crate) fn missing_sheet(name: &str, sheets: &[Sheet]) -> String {
    let label = |sheet: &Sheet| {
        format!("{}{}", sheet_label(&sheet.name), if sheet.is_chart { " (a chart)" } else { "" })
    };
    let listed: Vec<_> = sheets.iter().take(LISTED_SHEETS).map(label).collect();
    let has = match sheets.len() - listed.len() {
        _ if listed.is_empty() => "none".to_owned(),
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    };
    format!("the prediction has no sheet {}; it has {has}", sheet_label(name))
}

pub(super) fn cell_report(verdict: &Verdict) -> String {
    let result = if verdict.passed() { "PASS" } else { "FAIL" };
    let mut report = format!("{result}: {}", reason(verdict));
    let Some(diff) = verdict.diff() else {
        return report;
    };
    report += &format!("\nAreas: {}", clip(&list(verdict.areas()), 500));
    report += &format!("\nCells that are rightly empty, not listed: {}", diff.empty_count());

    let width = |line: &str| line.chars().count() + 1;
    let mut room = MAX_CHARACTERS.saturating_sub(width(&report) + GAP_CHARACTERS);
    let half = room / 2;
    let mut cells = diff.cells().peekable();
    while let Some(line) = cells.peek().map(line).filter(|line| room >= half + width(line)) {
        room -= width(&line);
        report.extend(["\n", &line]);
        cells.next();
    }

    // The rest are counted, and only the last few are ever turned into text.
    let mut last = VecDeque::new();
    let (mut left_out, mut wrong) = (0_u64, 0_u64);
    for cell in cells {
        left_out += 1;
        wrong += u64::from(cell.mismatch.is_some());
        if last.len() == TAIL_CELLS {
            last.pop_front();
        }
        last.push_back(cell);
    }
    let mut tail = Vec::new();
    for cell in last.iter().rev() {
        let line = line(cell);
        let Some(left) = room.checked_sub(width(&line)) else { break };
        room = left;
        left_out -= 1;
        wrong -= u64::from(cell.mismatch.is_some());
        tail.push(line);
    }
    if left_out > 0 {
        report += &format!("\n[{left_out} cells left out, {wrong} of them wrong]");
    }
    report.extend(tail.iter().rev().flat_map(|line| ["\n", line]));
    report
}

fn line(cell: &CellDiff<'_>) -> String {
    let [mut got, expected] = cell.got.shown_beside(cell.expected, VALUE_CHARACTERS);
    if let Some(formula) = cell.uncalculated {
        got = format!("={}", one_line(formula, VALUE_CHARACTERS));
    }
    let result = cell.mismatch.map_or(Cow::from("right"), |why| format!("wrong ({why})").into());
    [&cell.place(), ": got ", &got, ", expected ", &expected, ": ", &result].concat()
}
