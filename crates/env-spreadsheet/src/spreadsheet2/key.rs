//! A task's input and gold, read once, and the cells of them that are scored.

use std::panic::resume_unwind;
use std::path::Path;

use rollout_core::Fault;
use xlsx_calc::StoredValues;

use super::Spreadsheet2Gold;
use super::book::{Area, Book, Sheet, everything, find_sheet};
use super::cell::Compare;
use crate::calculate::{CaseGold, Refusal, Results};
use crate::evaluator::{machine_fault, unavailable};
use crate::position::{Piece, sheet_label};
use crate::workbook::{Budget, CellRange, MAX_COLUMN, MAX_ROW, Workbook};
use crate::{PositionError, Protocol, WorkbookError};

/// How workbooks are read and judged.
#[derive(Clone, Copy, Debug)]
pub(super) struct Method {
    pub(super) protocol: Protocol,
    /// Whether the built-in engine calculates formulas.
    pub(super) calculates: bool,
}

pub(super) struct Key {
    pub(super) method: Method,
    pub(super) compare: Compare,
    /// The scored sheets, as gold spells them.
    pub(super) names: Vec<String>,
    pub(super) areas: Vec<Area>,
    /// Under `official`, this fails every answer.
    pub(super) position_error: Option<PositionError>,
    /// The sheets of the position that are not scored, because a workbook lacks them.
    skipped: Vec<String>,
    pub(super) files: CaseGold,
    /// The bytes that the input and gold hold.
    pub(super) memory: usize,
    input: (Book, Option<Results>),
    gold: (Book, Option<Results>),
}

impl Key {
    /// Reads the task from these files, which are its own or LibreOffice's copies. Blocks.
    pub(super) fn read(
        task: &Spreadsheet2Gold,
        [input, gold]: [&Path; 2],
        method: Method,
    ) -> Result<Self, Fault> {
        let bad_input = |cause| unreadable("input", &task.input, cause);
        let bad_gold = |cause| unreadable("gold", &task.workbook, cause);
        let mut budget = Budget::trusted();
        let input = (input, &Workbook::open(input, &mut budget).map_err(bad_input)?);
        let gold = (gold, &Workbook::open(gold, &mut budget).map_err(bad_gold)?);

        let whole = |sheet: &crate::workbook::Sheet| Piece {
            sheet: Some(sheet.name.clone()),
            range: Ok(Some(everything())),
        };
        let (pieces, mut position_error) =
            match task.position.as_ref().map(|position| position.pieces(method.protocol)) {
                Some(Ok(pieces)) => (pieces, None),
                Some(Err(error)) => (Vec::new(), Some(error)),
                None => (
                    gold.1.sheets().iter().filter(|sheet| !sheet.is_chart).map(whole).collect(),
                    None,
                ),
            };
        let (mut names, mut areas, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        for Piece { sheet, range } in pieces {
            let name = sheet.unwrap_or_else(|| gold.1.sheets()[0].name.clone());
            let is_scored =
                method.protocol == Protocol::Corrected || find_sheet(input.1, &name).is_some();
            let Some(found) = find_sheet(gold.1, &name).filter(|_| is_scored) else {
                skipped.push(sheet_label(&name));
                continue;
            };
            let name = &gold.1.sheets()[found].name;
            let sheet = names.iter().position(|known| known == name).unwrap_or_else(|| {
                names.push(name.clone());
                names.len() - 1
            });
            match range {
                Ok(range) => areas.extend(range.map(|range| (sheet, range))),
                Err(error) => position_error = Some(error),
            }
        }
        if let (Some(error), Protocol::Corrected) = (&position_error, method.protocol) {
            return Err(
                Fault::task(format!("answer position: {error}")).with_reason("bad-answer-position")
            );
        }

        let input = Book::read(input, &names, task.compare, &mut budget).map_err(bad_input)?;
        let gold = Book::read(gold, &names, task.compare, &mut budget).map_err(bad_gold)?;
        if task.position.is_none() || method.protocol == Protocol::Corrected {
            areas = areas.into_iter().filter_map(|area| used_part(area, [&input, &gold])).collect();
        }
        let files = CaseGold::of_files(task.workbook.clone(), task.input.clone());
        let complete = |book: Book, path: &Path| {
            let is_needed =
                method.calculates && task.compare != Compare::Contents && book.lacks_results();
            let calculated =
                is_needed.then(|| book.calculate(&areas, &files, StoredValues::Believe));
            let calculated = calculated.transpose().map_err(|refusal| match refusal {
                refusal if refusal.is_transient() => machine_fault(refusal),
                refusal => unavailable(format!("{}: {refusal}", path.display())),
            })?;
            Ok::<_, Fault>((book, calculated.map(|(results, _)| results)))
        };
        let (input, gold) = std::thread::scope(|scope| {
            let input = std::thread::Builder::new()
                .spawn_scoped(scope, || complete(input, &task.input))
                .map_err(Fault::transient)?;
            let gold = complete(gold, &task.workbook);
            Ok::<_, Fault>((input.join().unwrap_or_else(|panic| resume_unwind(panic))?, gold?))
        })?;
        let (compare, memory) = (task.compare, budget.held());
        Ok(Self {
            method,
            compare,
            names,
            areas,
            position_error,
            skipped,
            files,
            memory,
            input,
            gold,
        })
    }

    /// Names the sheets of the position that are not scored, if there are any.
    pub(super) fn skipped_note(&self) -> Option<String> {
        let names = Some(self.skipped.join(", ")).filter(|names| !names.is_empty())?;
        Some(format!("not scored, as a workbook lacks the sheet: {names}"))
    }

    pub(super) fn input(&self, sheet: usize) -> Option<Sheet<'_>> {
        self.input.0.sheet(sheet, self.input.1.as_ref())
    }

    pub(super) fn gold(&self, sheet: usize) -> Option<Sheet<'_>> {
        self.gold.0.sheet(sheet, self.gold.1.as_ref())
    }

    /// Gold, and what the engine makes of it when it ignores the stored results.
    pub(super) fn gold_afresh(&self) -> Result<(&Book, Results), Refusal> {
        let book = &self.gold.0;
        Ok((book, book.calculate(&self.areas, &self.files, StoredValues::Ignore)?.0))
    }

    /// Whether the engine gave every result of gold's, so that [`Self::gold_afresh`] would only
    /// repeat them.
    pub(super) fn gold_is_fresh(&self) -> bool {
        let (book, results) = &self.gold;
        book.is_wholly_uncalculated()
            && results.as_ref().is_some_and(|results| results.gaps.obstacles().next().is_none())
    }

    /// Whether values are compared, and the built-in engine is to give them.
    pub(super) fn needs_engine(&self) -> bool {
        self.method.calculates && self.compare != Compare::Contents
    }
}

/// Ends whole columns and rows where both workbooks end. A million empty cells would otherwise
/// hide any damage from the regression accuracy.
fn used_part((sheet, range): Area, books: [&Book; 2]) -> Option<Area> {
    let (first, last) = (range.first(), range.last());
    if last.row() < MAX_ROW && last.column() < MAX_COLUMN {
        return Some((sheet, range));
    }
    let used = books
        .iter()
        .filter_map(|book| book.sheet(sheet, None))
        .flat_map(|sheet| sheet.mentioned(range));
    let (rows, columns) =
        used.map(|at| (at.row(), at.column())).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))?;
    let rows = if last.row() < MAX_ROW { last.row() } else { rows };
    let columns = if last.column() < MAX_COLUMN { last.column() } else { columns };
    Some((sheet, CellRange::new((first.row(), rows), (first.column(), columns))))
}

pub(super) fn unreadable(role: &str, path: &Path, cause: WorkbookError) -> Fault {
    let message = format!("{role} workbook {}: {cause}", path.display());
    match (cause, role) {
        (WorkbookError::Io(_), _) => Fault::transient(message),
        (_, "input") => Fault::task(message).with_reason("unreadable-input"),
        _ => Fault::task(message).with_reason("unreadable-gold"),
    }
}
