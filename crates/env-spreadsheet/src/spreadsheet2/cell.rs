//! When two cells count as the same.

use serde::{Deserialize, Serialize};

use crate::CellValue;
use crate::evaluator::Shown;
use crate::workbook::{Colour, Formula};

const ERRORS: [&str; 7] = ["#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NULL!", "#N/A", "#NUM!"];

/// What a task compares in each cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Compare {
    Values,
    ValuesAndColours,
    Contents,
}

/// One cell of one workbook.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub(super) value: &'a CellValue,
    pub(super) formula: Option<&'a Formula>,
    /// Black unless the task compares colours.
    pub(super) colour: Colour,
    /// False if the engine could not calculate the value.
    pub(super) is_known: bool,
    /// Whether its formula has no stored result, and nothing was to calculate one.
    pub(super) is_uncalculated: bool,
}

/// What openpyxl reads without `data_only`. A formula comes without its `=`.
enum Contents<'a> {
    Formula(&'a str),
    Array(&'a str),
    Value(&'a CellValue),
}

impl<'a> Cell<'a> {
    pub(super) fn empty(colour: Colour) -> Self {
        Self {
            value: &CellValue::Empty,
            formula: None,
            colour,
            is_known: true,
            is_uncalculated: false,
        }
    }

    pub(super) fn is_filled(self) -> bool {
        self.formula.is_some() || !self.value.is_blank()
    }

    pub(super) fn matches(self, other: Self, compare: Compare) -> bool {
        if self.is_judged_by_contents(other, compare) {
            return self.has_contents_of(other);
        }
        self.is_known
            && other.is_known
            && self.colour == other.colour
            && self.value.is_close_to(other.value)
    }

    pub(super) fn has_contents_of(self, other: Self) -> bool {
        let plain = |formula: &str| {
            let formula = formula.replace('$', "");
            formula.strip_prefix('+').unwrap_or(&formula).to_uppercase()
        };
        match (self.contents(), other.contents()) {
            (Contents::Formula(a), Contents::Formula(b)) => a == b || plain(a) == plain(b),
            (Contents::Array(a), Contents::Array(b)) => a == b,
            (Contents::Value(a), Contents::Value(b)) => a.is_close_to(b),
            _ => false,
        }
    }

    /// Whether it has a value to compare with `other`, or needs none.
    pub(super) fn is_comparable(self, other: Self, compare: Compare) -> bool {
        (self.is_known && !self.is_uncalculated) || self.is_judged_by_contents(other, compare)
    }

    /// Its formula or its value, whichever decides its comparison with `other`.
    pub(super) fn shown(self, other: Self, compare: Compare) -> Shown<'a> {
        let shows_formula =
            !self.is_comparable(other, compare) || self.is_judged_by_contents(other, compare);
        let formula = self.formula.filter(|_| shows_formula);
        formula.map_or(Shown::Value(self.value), |formula| Shown::Formula(&formula.text))
    }

    fn is_judged_by_contents(self, other: Self, compare: Compare) -> bool {
        let is_error = |cell: Self| matches!(cell.value, CellValue::Error(text) | CellValue::Text(text) if ERRORS.contains(&&**text));
        compare == Compare::Contents || is_error(self) || is_error(other)
    }

    fn contents(self) -> Contents<'a> {
        match (self.formula, self.value) {
            (Some(formula), _) if formula.fills.is_some() => Contents::Array(&formula.text),
            (Some(formula), _) => Contents::Formula(&formula.text),
            (None, CellValue::Text(text)) if text.starts_with('=') => Contents::Formula(&text[1..]),
            (None, value) => Contents::Value(value),
        }
    }
}
