//! An output's cells as people read them: in grids, and in lines of text.

use rollout_core::{Grid, GridEntry};

use super::book::Book;
use super::key::Key;
use super::tally::{Kind, Notable, Tally};
use crate::CellValue;
use crate::compare::missing_sheet;
use crate::evaluator::{Grids, Shown, Standing, VALUE_CHARACTERS};
use crate::position::sheet_label;
use crate::workbook::one_line;

impl Key {
    pub(super) fn grids(&self, tally: &Tally<'_>, output: &Book) -> Vec<Grid> {
        let not_right = tally.notable.iter().filter(|cell| !cell.is_right).count();
        let mut grids = Grids::new("Sheet".to_owned(), not_right as u64);
        for cells in tally.notable.chunk_by(|a, b| a.sheet == b.sheet) {
            let name = &self.names[cells[0].sheet];
            if cells[0].got.is_none() {
                grids.set_problem(name, self.missing_sheet(cells[0].sheet, output));
                continue;
            }
            for cell in cells {
                let standing = self.standing(cell);
                grids.add(name, standing, || {
                    standing.entry(cell.at, self.sides(cell), || self.why(cell))
                });
            }
        }
        grids.finish()
    }

    pub(super) fn missing_sheet(&self, sheet: usize, output: &Book) -> String {
        missing_sheet(&self.names[sheet], &output.present)
    }

    pub(super) fn standing(&self, cell: &Notable<'_>) -> Standing {
        let expected = cell.expected;
        match cell.got {
            _ if cell.is_right => Standing::Right,
            Some(got)
                if got.colour == expected.colour
                    && !(got.is_comparable(expected, self.compare)
                        && expected.is_comparable(got, self.compare)) =>
            {
                Standing::Unknown
            }
            _ => Standing::Wrong,
        }
    }

    pub(super) fn place(&self, cell: &Notable<'_>) -> String {
        format!("{}!{}", sheet_label(&self.names[cell.sheet]), cell.at)
    }

    /// A cell that is not right, in one line.
    pub(super) fn describe(&self, cell: &Notable<'_>) -> String {
        let [mut got, expected] = match self.sides(cell) {
            [Shown::Value(got), Shown::Value(expected)] => {
                got.shown_beside(expected, VALUE_CHARACTERS)
            }
            [Shown::Formula(got), Shown::Formula(expected)] => {
                GridEntry::excerpts([got, expected], VALUE_CHARACTERS)
                    .map(|text| format!("={}", one_line(&text, usize::MAX)))
            }
            sides => sides.map(|side| match side {
                Shown::Value(value) => value.shown(VALUE_CHARACTERS),
                Shown::Formula(text) => format!("={}", one_line(text, VALUE_CHARACTERS)),
            }),
        };
        if cell.got.is_none() {
            "(no such sheet)".clone_into(&mut got);
        }
        format!("{}: got {got}, expected {expected} ({})", self.place(cell), self.why(cell))
    }

    fn sides<'a>(&self, cell: &Notable<'a>) -> [Shown<'a>; 2] {
        let expected = cell.expected;
        let got = cell.got.map(|got| got.shown(expected, self.compare));
        [
            got.unwrap_or(Shown::Value(&CellValue::Empty)),
            expected.shown(cell.got.unwrap_or(expected), self.compare),
        ]
    }

    fn why(&self, cell: &Notable<'_>) -> String {
        let kind = match cell.kind {
            Kind::Regression => "regression",
            Kind::Modification => "modification",
        };
        match (cell.got.map(|got| got.colour), cell.expected.colour) {
            (Some(got), expected) if got != expected => {
                format!("{kind}, in colour {got} instead of {expected}")
            }
            _ if self.standing(cell) == Standing::Unknown => format!("{kind}, not calculated"),
            _ => kind.to_owned(),
        }
    }
}
