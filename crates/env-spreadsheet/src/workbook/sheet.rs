//! Streams one worksheet, keeping only the cells asked for.

use std::collections::HashMap;
use std::sync::Arc;

use memchr::memmem;
use xlsx_reader::{Budget, Element, MAX_COLUMN, MAX_ROW, Result, Xml, parse_digits};

use super::cell_tag::{CellTag, Storage, integer, invalid, is_decimal, number, row_number};
use super::check::References;
use super::overlay::Overlays;
use super::text::python_int;
use super::{
    Cell, CellAddress, CellRange, CellValue, Formula, MAIN, Purpose, SheetCells, dates, strings,
};

/// How many formulas with no value a survey names.
const SURVEYED_FORMULAS: usize = 10;

/// A sheet whose cells still wait for shared strings, styles and overlays.
#[derive(Default)]
pub(super) struct RawSheet {
    pub(super) sheet: SheetCells,
    /// Pairs of a cell's index and the index of its shared string.
    pub(super) strings: Vec<(u32, u32)>,
    /// Pairs of a numeric cell's index and its style.
    pub(super) numbers: Vec<(u32, u32)>,
    pub(super) overlays: Overlays,
    /// Complete only if the cursor was strict.
    pub(super) references: References,
    /// Some cell came at or before an earlier one.
    pub(super) unordered: bool,
}

#[derive(Default)]
struct FormulaTag {
    /// The cells that an array formula or a data table fills.
    fills: Option<CellRange>,
    /// The group whose first formula this cell repeats.
    repeats: Option<u32>,
}

pub(super) struct SheetReader<'a> {
    xml: Xml<'a>,
    ranges: &'a [CellRange],
    last_wanted: u32,
    /// An array or shared formula above the wanted rows can reach into them; both carry `ref`.
    reaching: memmem::Finder<'static>,
    row: u32,
    purpose: Purpose,
    never_calculated: bool,
    budget: &'a mut Budget,
    out: RawSheet,
    shared_formulas: HashMap<u32, (CellAddress, String)>,
    last_kept: Option<CellAddress>,
    value: String,
    formula: String,
}

impl<'a> SheetReader<'a> {
    pub(super) fn read(
        (xml, root): (Xml<'a>, Element),
        ranges: &'a [CellRange],
        purpose: Purpose,
        never_calculated: bool,
        budget: &'a mut Budget,
    ) -> Result<RawSheet> {
        let mut reader = Self {
            xml,
            ranges,
            last_wanted: ranges.iter().map(|range| range.last().row()).max().unwrap_or(0),
            reaching: memmem::Finder::new("ref"),
            row: 0,
            purpose,
            never_calculated,
            budget,
            out: RawSheet::default(),
            shared_formulas: HashMap::new(),
            last_kept: None,
            value: String::new(),
            formula: String::new(),
        };
        reader.read_within(root)?;
        reader.xml.finish()?;
        Ok(reader.out)
    }

    /// A strict cursor follows openpyxl, which takes what it knows at any depth.
    fn read_within(&mut self, parent: Element) -> Result<()> {
        while let Some(element) = self.xml.child(parent)? {
            let (xml, RawSheet { overlays, references, .. }) = (&mut self.xml, &mut self.out);
            match xml.name() {
                _ if !xml.is_in(MAIN) => self.read_within(element)?,
                b"row" => self.read_row(element)?,
                b"sheetData" => self.read_within(element)?,
                b"mergeCells" => overlays.read_merges(xml, element, self.ranges, self.budget)?,
                b"hyperlinks" => {
                    references.links =
                        overlays.read_links(xml, element, self.ranges, self.budget)?;
                }
                _ if xml.is_strict() => {
                    match references.check_section(xml, element, self.budget)? {
                        true => {}
                        false => self.read_within(element)?,
                    }
                }
                b"cols" | b"dataValidations" => xml.skip()?,
                _ => {}
            }
        }
        Ok(())
    }

    fn read_row(&mut self, element: Element) -> Result<()> {
        self.row = row_number(&self.xml)?.unwrap_or(self.row.saturating_add(1));
        let row = self.row;
        if self.xml.is_strict() {
            // A cell's own address outranks its row's number, so any row may hold a wanted cell.
            self.out.references.check_row(&self.xml)?;
        } else if self.purpose != Purpose::Survey {
            if row > self.last_wanted {
                return self.xml.skip();
            }
            if !self.ranges.iter().any(|range| range.spans_row(row))
                && self.xml.skip_unless(&self.reaching)
            {
                return Ok(());
            }
        }
        let mut column = 0_u32;
        while let Some(cell) = self.xml.child(element)? {
            let tag = CellTag::read(&self.xml, CellAddress::new(row, column.saturating_add(1)))?;
            column = tag.at.column();
            self.read_cell(cell, &tag)?;
        }
        Ok(())
    }

    #[inline]
    fn read_cell(&mut self, cell: Element, tag: &CellTag) -> Result<()> {
        let wanted = self.ranges.iter().any(|range| range.contains(tag.at));
        let sheet = &mut self.out.sheet;
        sheet.last_row = sheet.last_row.max(tag.at.row());
        sheet.last_column = sheet.last_column.max(tag.at.column());

        let mut formula = None;
        self.value.clear();
        let mut stored = self.xml.is_in(MAIN)
            && match tag.storage {
                Storage::Inline => self.xml.take_leaf(["is", "t"], &mut self.value),
                _ => self.xml.take_leaf(["v"], &mut self.value),
            };
        while let Some(child) = self.xml.child(cell)? {
            let is_read = !stored && (wanted || formula.is_some() || self.xml.is_strict());
            match self.xml.name() {
                _ if !self.xml.is_in(MAIN) => {}
                b"f" => formula = self.formula_tag(tag.at, wanted)?,
                b"v" if is_read && tag.storage != Storage::Inline => {
                    self.xml.text(&mut self.value)?;
                    stored = true;
                }
                b"is" if is_read && tag.storage == Storage::Inline => {
                    strings::read_text(&mut self.xml, child, &mut self.value)?;
                    stored = true;
                }
                _ => {}
            }
        }
        if let Some(formula) = formula {
            self.keep_formula(tag, &formula, stored, wanted)?;
        }
        self.out.references.styles.include(tag.style);
        if wanted && self.purpose == Purpose::Styles {
            self.budget.hold(size_of::<(CellAddress, u32)>())?;
            self.out.sheet.styles.push((tag.at, tag.style.try_into().unwrap_or_default()));
            return Ok(());
        }
        if wanted { self.keep_value(tag, stored) } else { self.check_value(tag) }
    }

    /// Fails if openpyxl would refuse the value, if any, that was read from an unwanted cell.
    #[inline]
    fn check_value(&mut self, tag: &CellTag) -> Result<()> {
        let (xml, text) = (&self.xml, self.value.as_str());
        match tag.storage {
            _ if text.is_empty() || !xml.is_strict() => {}
            Storage::Number if is_decimal(text) => {}
            Storage::Number => _ = number(xml, text)?,
            Storage::Shared => {
                self.out.references.strings.include(integer(xml, text, "string index")?)
            }
            Storage::Bool => _ = integer(xml, text, "boolean")?,
            Storage::Iso => _ = dates::from_iso(text).ok_or_else(|| invalid(xml, text, "date"))?,
            Storage::Inline | Storage::Error | Storage::Text => {}
        }
        Ok(())
    }

    /// Reads an `f` element. Gives nothing if the formula cannot matter.
    fn formula_tag(&mut self, at: CellAddress, wanted: bool) -> Result<Option<FormulaTag>> {
        let (mut kind, mut reach, mut group) = (&b""[..], None, None);
        for (name, value) in self.xml.raw_attributes() {
            match name {
                b"t" => kind = value,
                b"ref" => reach = Some(value),
                b"si" => group = parse_digits(value),
                _ => {}
            }
        }
        let may_reach = reach.is_some() && at.row() <= self.last_wanted;
        if !wanted && !may_reach && self.purpose != Purpose::Survey {
            return Ok(None);
        }
        let mut tag = FormulaTag::default();
        if matches!(kind, b"array" | b"dataTable") {
            let range = reach.and_then(|reach| CellRange::parse(str::from_utf8(reach).ok()?));
            tag.fills = range.or(Some(CellRange::from(at)));
        }
        let group = group.filter(|_| kind == b"shared");
        self.formula.clear();
        self.xml.text(&mut self.formula)?;
        match group {
            Some(_) if self.formula.is_empty() => tag.repeats = group,
            Some(group) => {
                self.budget.hold(self.formula.len() + 96)?;
                self.shared_formulas.insert(group, (at, self.formula.clone()));
            }
            None => {}
        }
        Ok(Some(tag))
    }

    fn keep_formula(
        &mut self,
        tag: &CellTag,
        formula: &FormulaTag,
        stored: bool,
        wanted: bool,
    ) -> Result<()> {
        let has_value = match self.value.as_str() {
            // Excel marks a formula that gave "" as text; openpyxl leaves a bare empty value.
            "" => {
                stored
                    && matches!(tag.storage, Storage::Text | Storage::Inline)
                    && !self.never_calculated
            }
            value => {
                !(self.never_calculated
                    && tag.storage == Storage::Number
                    && value.parse() == Ok(0.0))
            }
        };
        let keep = match self.purpose {
            Purpose::Survey => {
                self.out.sheet.uncalculated += u64::from(!has_value);
                self.out.sheet.has_stored_results |= has_value;
                wanted || (!has_value && self.out.sheet.uncalculated <= SURVEYED_FORMULAS as u64)
            }
            Purpose::Styles => false,
            Purpose::Score | Purpose::Results if has_value => {
                self.out.sheet.has_stored_results |= wanted || formula.fills.is_some();
                false
            }
            Purpose::Score | Purpose::Results => {
                let reach = formula.fills.map(|fills| match tag.dynamic {
                    true => CellRange::new((tag.at.row(), MAX_ROW), (tag.at.column(), MAX_COLUMN)),
                    false => fills,
                });
                wanted
                    || reach.is_some_and(|reach| {
                        self.ranges.iter().any(|range| range.intersection(reach).is_some())
                    })
            }
        };
        if keep {
            let zero_based = |at: CellAddress| (at.row().saturating_sub(1), at.column() - 1);
            let text = match formula.repeats.and_then(|group| self.shared_formulas.get(&group)) {
                Some((origin, text)) => {
                    calamine::expand_shared_formula(text, zero_based(*origin), zero_based(tag.at))
                        .unwrap_or_else(|_| text.clone())
                }
                None => self.formula.clone(),
            };
            self.budget.hold(text.len() + size_of::<Formula>() + 16)?;
            self.out.sheet.formulas.push(Formula {
                at: tag.at,
                text,
                fills: formula.fills,
                spills: tag.dynamic && formula.fills.is_some(),
                has_value,
            });
        }
        Ok(())
    }

    #[inline]
    fn keep_value(&mut self, tag: &CellTag, stored: bool) -> Result<()> {
        self.out.unordered |= self.last_kept >= Some(tag.at);
        self.last_kept = Some(tag.at);
        let (xml, text) = (&self.xml, self.value.as_str());
        let index = |index: i64| u32::try_from(index).ok();
        let place = self.out.sheet.cells.len() as u32;
        let value = match tag.storage {
            Storage::Inline if stored => CellValue::Text(Arc::from(text)),
            // An empty cell matters only where it may replace an earlier one.
            _ if text.is_empty() && self.out.unordered => CellValue::Empty,
            _ if text.is_empty() => return Ok(()),
            Storage::Number => {
                // openpyxl finds no date format under a negative style.
                self.out.numbers.extend(index(tag.style).map(|style| (place, style)));
                CellValue::Number(number(xml, text)?)
            }
            Storage::Shared => {
                let string = python_int(text).and_then(index);
                self.out
                    .strings
                    .push((place, string.ok_or_else(|| invalid(xml, text, "string index"))?));
                CellValue::Empty
            }
            Storage::Bool => CellValue::Bool(integer(xml, text, "boolean")? != 0),
            Storage::Iso => dates::from_iso(text).ok_or_else(|| invalid(xml, text, "date"))?,
            Storage::Error => CellValue::Error(Arc::from(text)),
            Storage::Text | Storage::Inline => CellValue::Text(Arc::from(text)),
        };
        let heap = if matches!(value, CellValue::Text(_) | CellValue::Error(_)) {
            text.len() + 32
        } else {
            8
        };
        self.budget.hold(size_of::<Cell>() + heap)?;
        self.out.sheet.cells.push(Cell { at: tag.at, value });
        Ok(())
    }
}
