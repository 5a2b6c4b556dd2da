//! Sorting the scored cells into those that should change and those that should not, and counting
//! the right ones of each.

use super::book::{Area, Book, Sheet};
use super::cell::Cell;
use super::key::Key;
use crate::calculate::Results;
use crate::evaluator::metrics::Count;
use crate::{CellAddress, Protocol};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The input already matches gold.
    Regression,
    Modification,
}

impl Count {
    /// Rounded to 4 places, as Python rounds.
    fn accuracy(self) -> f64 {
        let exact = self.share().unwrap_or(0.0);
        format!("{exact:.4}").parse().unwrap_or(exact)
    }
}

/// A cell that is wrong, or that was to change.
pub(super) struct Notable<'a> {
    pub(super) sheet: usize,
    pub(super) at: CellAddress,
    pub(super) kind: Kind,
    pub(super) is_right: bool,
    /// `None` if the output lacks the sheet.
    pub(super) got: Option<Cell<'a>>,
    pub(super) expected: Cell<'a>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) regression: Count,
    pub(super) modification: Count,
}

impl Counts {
    pub(super) fn of(&mut self, kind: Kind) -> &mut Count {
        match kind {
            Kind::Regression => &mut self.regression,
            Kind::Modification => &mut self.modification,
        }
    }

    /// The regression accuracy and the modification accuracy.
    pub(super) fn accuracies(self, key: &Key) -> [f64; 2] {
        let regression = self.regression.accuracy();
        let is_waived = self.regression.all == 0 && key.method.protocol == Protocol::Corrected;
        [
            if is_waived || regression >= 0.998 { 1.0 } else { regression },
            self.modification.accuracy(),
        ]
    }
}

#[derive(Default)]
pub(super) struct Tally<'a> {
    pub(super) counts: Counts,
    pub(super) notable: Vec<Notable<'a>>,
}

impl<'a> Tally<'a> {
    /// Compares an output with gold. `output` gives each scored sheet that it has.
    pub(super) fn of(key: &'a Key, output: impl Fn(usize) -> Option<Sheet<'a>>) -> Self {
        Self::of_areas(key, &key.areas, output)
    }

    fn of_areas(key: &'a Key, areas: &[Area], output: impl Fn(usize) -> Option<Sheet<'a>>) -> Self {
        let mut tally = Self::default();
        for &(sheet, range) in areas {
            let (input, Some(gold), output) = (key.input(sheet), key.gold(sheet), output(sheet))
            else {
                continue;
            };
            let sheets = [input, Some(gold), output].into_iter().flatten();
            let mut mentioned: Vec<_> = sheets.flat_map(|sheet| sheet.mentioned(range)).collect();
            mentioned.sort();
            mentioned.dedup();
            // The cells that no file mentions are all alike, so one stands for the rest.
            let rest = (None, range.cell_count() - mentioned.len() as u64);
            let walk = |sheet: Sheet<'a>| sheet.walk(range);
            let (mut input, mut gold, mut output) = (input.map(walk), walk(gold), output.map(walk));
            for (at, count) in mentioned.into_iter().map(|at| (Some(at), 1)).chain([rest]) {
                let expected = gold(at);
                let kind = match input.as_mut().map(|input| input(at)) {
                    Some(before) if is_unchanged(before, expected, key) => Kind::Regression,
                    None if !expected.is_filled() => continue,
                    _ => Kind::Modification,
                };
                let got = output.as_mut().map(|output| output(at));
                let is_right = got.is_some_and(|got| got.matches(expected, key.compare));
                let total = tally.counts.of(kind);
                total.all += count;
                total.right += if is_right { count } else { 0 };
                if let Some(at) = at.filter(|_| !is_right || kind == Kind::Modification) {
                    tally.notable.push(Notable { sheet, at, kind, is_right, got, expected });
                }
            }
        }
        tally
    }

    /// Whether any scored cell is to change. It stops at the first area that has one.
    pub(super) fn has_modifications(key: &'a Key) -> bool {
        key.areas.chunks(1).any(|area| {
            Self::of_areas(key, area, |sheet| key.gold(sheet)).counts.modification.all > 0
        })
    }

    /// Whether some wrong cell may be wrong only because of the engine.
    pub(super) fn may_excuse(&self, key: &Key) -> bool {
        self.notable.iter().any(|cell| cell.is_blameless(key))
    }

    /// Counts as right the blameless cells whose value the engine does not give in gold either.
    /// Returns how many there are.
    pub(super) fn excuse(&mut self, key: &Key, gold: &Book, afresh: &Results) -> u64 {
        let mut excused = 0;
        for cell in self.notable.iter_mut().filter(|cell| cell.is_blameless(key)) {
            let fresh = gold.sheet(cell.sheet, Some(afresh)).map(|sheet| sheet.cell(cell.at));
            if !fresh
                .is_some_and(|fresh| fresh.is_known && fresh.value.is_close_to(cell.expected.value))
            {
                cell.is_right = true;
                self.counts.of(cell.kind).right += 1;
                excused += 1;
            }
        }
        excused
    }

    /// The counts if every value that the engine could not calculate were right.
    pub(super) fn at_best(&self) -> Counts {
        let mut counts = self.counts;
        for cell in self.notable.iter().filter(|cell| cell.is_undecided()) {
            counts.of(cell.kind).right += 1;
        }
        counts
    }
}

/// Where the engine has no value for the input or gold, their contents decide.
fn is_unchanged(input: Cell<'_>, gold: Cell<'_>, key: &Key) -> bool {
    match input.is_known && gold.is_known {
        true => input.matches(gold, key.compare),
        false => input.colour == gold.colour && input.has_contents_of(gold),
    }
}

impl Notable<'_> {
    /// Whether the cell is wrong although it holds what gold holds, or was rightly left alone.
    fn is_blameless(&self, key: &Key) -> bool {
        let wrong = self.got.filter(|got| !self.is_right && got.colour == self.expected.colour);
        let before = || key.input(self.sheet).filter(|_| self.kind == Kind::Regression);
        wrong.is_some_and(|got| {
            got.has_contents_of(self.expected)
                || before().is_some_and(|input| got.has_contents_of(input.cell(self.at)))
        })
    }

    pub(super) fn is_undecided(&self) -> bool {
        let is_open = |got: Cell<'_>| {
            got.colour == self.expected.colour && !(got.is_known && self.expected.is_known)
        };
        !self.is_right && self.got.is_some_and(is_open)
    }
}
