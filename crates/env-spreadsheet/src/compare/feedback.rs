//! A failure as text for the agent.
//!
//! Nothing here reads an expected value, a kind of mismatch or a count of scored cells: each
//! would tell the agent something about gold.

use super::{Diff, Finding, Verdict};
use crate::position::sheet_label;
use crate::workbook::one_line;

const MAX_CHARACTERS: usize = 3000;
const VALUE_CHARACTERS: usize = 60;

pub(super) fn describe(verdict: &Verdict) -> String {
    match verdict.finding() {
        Finding::Compared(diff) => wrong_cells(diff),
        Finding::Unreadable(cause) => format!("The output workbook cannot be read: {cause}."),
        Finding::SheetMissing(name) if verdict.expected.position.mentions(name) => {
            format!("The output workbook has no sheet {}.", sheet_label(name))
        }
        Finding::SheetMissing(_) => {
            "The output workbook lacks a sheet that the answer position refers to.".to_owned()
        }
        Finding::PositionUnreadable(_) => "The output workbook was not accepted.".to_owned(),
    }
}

fn wrong_cells(diff: &Diff) -> String {
    let mut text = format!("Wrong cells in the answer position: {}.", diff.wrong_count());
    let mut room = MAX_CHARACTERS - text.len() - 50;
    let mut unlisted = diff.wrong_count();
    for cell in diff.wrong_cells() {
        let holds = match cell.uncalculated {
            Some(formula) => format!(
                "holds the formula ={}, which has no calculated value",
                one_line(formula, VALUE_CHARACTERS)
            ),
            None if cell.got.is_blank() => "is empty".to_owned(),
            None => format!("holds {}", cell.got.shown(VALUE_CHARACTERS)),
        };
        let line = format!("\n{} {holds}", cell.place());
        let Some(left) = room.checked_sub(line.chars().count()) else {
            return format!("{text}\n[and {unlisted} more]");
        };
        room = left;
        unlisted -= 1;
        text += &line;
    }
    text
}
