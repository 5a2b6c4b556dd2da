//! The report's grids of cells.

use std::borrow::Cow;

use rollout_core::{Grid, GridEntry, ValueKind};

use crate::position::sheet_label;
use crate::{CellAddress, CellValue};

/// The most wrong cells that one workbook's grids keep, and the most unknown ones. Right cells
/// fill up to this number.
const GRID_CELLS: usize = 200;
pub(crate) const VALUE_CHARACTERS: usize = 60;
/// A cell that is not right is read closely, so more of it is kept.
const MISMATCH_CHARACTERS: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Wrong,
    /// It holds a formula that was never calculated, or is filled by one.
    Unknown,
    Right,
}

/// What a grid shows of one workbook's cell.
#[derive(Clone, Copy)]
pub(crate) enum Shown<'a> {
    Value(&'a CellValue),
    /// Without its `=`.
    Formula(&'a str),
}

impl<'a> Shown<'a> {
    fn text(self) -> Cow<'a, str> {
        match self {
            Self::Value(CellValue::Text(text) | CellValue::Error(text)) => Cow::Borrowed(text),
            Self::Value(value) => value.to_string().into(),
            Self::Formula(formula) => format!("={formula}").into(),
        }
    }

    fn kind(self) -> ValueKind {
        match self {
            Self::Formula(_) => ValueKind::Formula,
            Self::Value(CellValue::Empty) => ValueKind::Empty,
            Self::Value(CellValue::Text(_)) => ValueKind::Text,
            Self::Value(CellValue::Number(_)) => ValueKind::Number,
            Self::Value(CellValue::Bool(_)) => ValueKind::Boolean,
            Self::Value(CellValue::Error(_)) => ValueKind::Error,
            Self::Value(CellValue::Date { .. } | CellValue::DateTime { .. }) => ValueKind::Date,
            Self::Value(CellValue::Time { .. } | CellValue::Duration { .. }) => ValueKind::Time,
        }
    }
}

impl Standing {
    /// The entry for the output's cell and gold's. `why` says what keeps them from matching.
    pub(crate) fn entry(
        self,
        at: CellAddress,
        sides: [Shown<'_>; 2],
        why: impl FnOnce() -> String,
    ) -> GridEntry {
        let limit = if self == Self::Right { VALUE_CHARACTERS } else { MISMATCH_CHARACTERS };
        let [got, expected] = sides.map(Shown::text);
        let [got, expected] = GridEntry::excerpts([&got, &expected], limit);
        let mut entry = GridEntry::new(at.row(), at.column(), got, expected);
        entry.kinds = (self != Self::Right).then(|| sides.map(Shown::kind));
        match self {
            Self::Right => {}
            Self::Wrong => entry.mismatch = Some(why()),
            Self::Unknown => entry = entry.unknown(why()),
        }
        entry
    }
}

/// Builds one grid for each sheet. If not all cells fit, the wrong ones are kept first.
pub(crate) struct Grids<'a> {
    /// What stands before the sheet's name in each title.
    heading: String,
    /// How many more cells fit, by [`Standing`].
    room: [usize; 3],
    by_sheet: Vec<(&'a str, Grid)>,
}

impl<'a> Grids<'a> {
    pub(crate) fn new(heading: String, not_right: u64) -> Self {
        let right_room = GRID_CELLS.saturating_sub(not_right.try_into().unwrap_or(usize::MAX));
        Self { heading, room: [GRID_CELLS, GRID_CELLS, right_room], by_sheet: Vec::new() }
    }

    pub(crate) fn add(
        &mut self,
        sheet: &'a str,
        standing: Standing,
        entry: impl FnOnce() -> GridEntry,
    ) {
        let room = &mut self.room[standing as usize];
        if *room == 0 {
            let grid = self.of(sheet);
            grid.omitted += 1;
            grid.omitted_wrong += u64::from(standing == Standing::Wrong);
        } else {
            *room -= 1;
            self.of(sheet).entries.push(entry());
        }
    }

    pub(crate) fn set_problem(&mut self, sheet: &'a str, problem: String) {
        self.of(sheet).problem = Some(problem);
    }

    fn of(&mut self, sheet: &'a str) -> &mut Grid {
        let at = self.by_sheet.iter().rposition(|(name, _)| *name == sheet).unwrap_or_else(|| {
            let title = format!("{} {}", self.heading, sheet_label(sheet));
            self.by_sheet.push((sheet, Grid::new(title, Vec::new(), 0)));
            self.by_sheet.len() - 1
        });
        &mut self.by_sheet[at].1
    }

    pub(crate) fn finish(self) -> Vec<Grid> {
        let wrong_first = |(_, mut grid): (_, Grid)| {
            grid.entries.sort_by_key(|entry| (!entry.is_wrong(), !entry.is_unknown()));
            grid
        };
        self.by_sheet.into_iter().map(wrong_first).collect()
    }
}
