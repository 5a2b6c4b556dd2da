//! Runs the engine, and holds what it found.

use std::sync::Arc;
use std::thread;

use xlsx_reader::{CellAddress, CellRange};

use crate::area::{Area, Position, SheetId};
use crate::engine::Engine;
use crate::error::Stop;
use crate::{CalcError, Obstacle, Options, Value, Workbook};

/// Room for the engine's deepest recursion, even when compiled without optimisation. Only the part
/// that is used takes memory.
const STACK_BYTES: usize = 128 << 20;

/// A cell that a formula decides: its own, or one that an array formula fills.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CalculatedCell {
    /// The name of its sheet.
    pub sheet: Arc<str>,
    /// Its place on the sheet.
    pub address: CellAddress,
    /// The index of its style in the workbook, which decides how a number is shown.
    pub style: u32,
    /// Its value, or why that is not known. It is empty only if a spill no longer reaches it.
    pub value: Result<Value, Obstacle>,
    /// The value that the file has for it.
    pub stored: Value,
    pub(crate) position: Position,
}

impl CalculatedCell {
    /// Whether the value is known and is the stored one. Numbers must agree to 9 digits.
    pub fn matches_stored(&self) -> bool {
        match (&self.value, &self.stored) {
            (Ok(Value::Number(ours)), Value::Number(stored)) => {
                // When numbers cancel, the remainder is rounding noise, so allow an absolute error
                // too.
                (ours - stored).abs() <= (1e-9 * ours.abs().max(stored.abs())).max(1e-15)
            }
            (Ok(ours), stored) => ours.as_saved() == stored.as_saved(),
            (Err(_), _) => false,
        }
    }
}

/// The results of calculating a workbook.
#[derive(Debug)]
pub struct Calculation<'w> {
    pub(crate) workbook: &'w Workbook,
    cells: Vec<CalculatedCell>,
    /// The areas that dynamic formulas fill, in the order of their first cells.
    pub(crate) spills: Vec<Area>,
    used_clock: bool,
    used_convention: bool,
}

impl Workbook {
    /// Calculates every formula. This blocks, for at most a few seconds.
    ///
    /// # Errors
    ///
    /// If the workbook is beyond a [`Limit`](crate::Limit). A formula that cannot be calculated is
    /// no error here; its cells have an [`Obstacle`].
    pub fn calculate(&self, options: &Options) -> Result<Calculation<'_>, CalcError> {
        let sheets = 0..self.own_sheets as SheetId;
        self.calculate_areas(&sheets.map(Area::whole_sheet).collect::<Vec<_>>(), options)
    }

    /// Calculates some ranges, each with the name of its sheet, and only what they depend on.
    /// A range on a sheet that does not exist has no cells.
    ///
    /// # Errors
    ///
    /// As for [`Workbook::calculate`].
    pub fn calculate_ranges(
        &self,
        ranges: &[(&str, CellRange)],
        options: &Options,
    ) -> Result<Calculation<'_>, CalcError> {
        let area = |&(sheet, range): &(&str, CellRange)| {
            let sheet = self.find_sheet(0, sheet)?;
            Area::of_range(sheet, range).intersection(Area::whole_sheet(sheet))
        };
        self.calculate_areas(&ranges.iter().filter_map(area).collect::<Vec<_>>(), options)
    }

    fn calculate_areas(
        &self,
        areas: &[Area],
        options: &Options,
    ) -> Result<Calculation<'_>, CalcError> {
        thread::scope(|scope| {
            let thread = thread::Builder::new().name("xlsx-calc".into()).stack_size(STACK_BYTES);
            let running = thread.spawn_scoped(scope, || self.run_engine(areas, options));
            let running = running.map_err(|error| CalcError::Failed(error.to_string()))?;
            running.join().unwrap_or_else(|_| Err(CalcError::Failed("the engine panicked".into())))
        })
    }

    fn run_engine(&self, areas: &[Area], options: &Options) -> Result<Calculation<'_>, CalcError> {
        let mut engine = Engine::new(self, options);
        let mut cells = Vec::new();
        let outcome = engine.calculate(areas).and_then(|()| {
            let mut reservation = engine.budget.empty_reservation();
            areas.iter().try_for_each(|&area| {
                let first = cells.len();
                engine.results(area, |position, value| {
                    // Count each use of a shared text, because comparing or saving the results
                    // copies it.
                    let text = match value {
                        Ok(Value::Text(text)) => text.len(),
                        Ok(_) => 0,
                        Err(_) => 192,
                    };
                    reservation.grow(size_of::<CalculatedCell>() + text)?;
                    engine.budget.work(32)?;
                    let sheet = self.sheet(position.sheet);
                    let (row, column) = (position.row, position.column);
                    let stored = sheet.cell(row, column);
                    cells.push(CalculatedCell {
                        sheet: sheet.name.clone(),
                        address: position.address(),
                        style: stored.map_or_else(|| sheet.style(row, column), |cell| cell.style),
                        value: value.cloned().map_err(Clone::clone),
                        stored: stored.map(|cell| cell.value.clone()).unwrap_or_default(),
                        position,
                    });
                    Ok(())
                })?;
                // They come column by column, and this sort merges such runs quickly.
                cells[first..].sort_by_key(|cell| cell.position);
                Ok(())
            })
        });
        match outcome {
            Ok(()) => {}
            Err(Stop::Exhausted(limit)) => {
                return Err(CalcError::Exhausted { limit, cell: self.label(engine.cell) });
            }
            Err(stop) => return Err(CalcError::Failed(format!("the engine stopped: {stop:?}"))),
        }
        cells.sort_unstable_by_key(|cell| cell.position);
        cells.dedup_by_key(|cell| cell.position);
        let mut spills: Vec<_> = engine.spilled_areas().collect();
        spills.sort_unstable_by_key(|area| area.top_left());
        Ok(Calculation {
            workbook: self,
            cells,
            spills,
            used_clock: engine.used_clock(),
            used_convention: engine.used_locale(),
        })
    }
}

impl Calculation<'_> {
    /// The wanted cells that were calculated, sheet by sheet and row by row. Constants are not among
    /// them, nor are formulas whose stored result was believed.
    pub fn cells(&self) -> &[CalculatedCell] {
        &self.cells
    }

    /// The value of a cell among those that were wanted, be it calculated or stored.
    ///
    /// # Errors
    ///
    /// If its formula, or one that it depends on, could not be calculated.
    pub fn value(&self, sheet: &str, address: CellAddress) -> Result<&Value, &Obstacle> {
        let found = self.workbook.position(sheet, address).and_then(|position| {
            self.cells.binary_search_by_key(&position, |cell| cell.position).ok()
        });
        match found {
            Some(index) => self.cells[index].value.as_ref(),
            None => Ok(self.workbook.stored_value(sheet, address)),
        }
    }

    /// Whether `NOW` or `TODAY` was called. If not, and if [`Self::used_convention`] is false too,
    /// [`Options::now`] makes no difference.
    pub fn used_clock(&self) -> bool {
        self.used_clock
    }

    /// Whether text was converted to or from a number or a date. If not, [`Options::convention`]
    /// makes no difference. A date in text that has no year gets that of [`Options::now`].
    pub fn used_convention(&self) -> bool {
        self.used_convention
    }
}
