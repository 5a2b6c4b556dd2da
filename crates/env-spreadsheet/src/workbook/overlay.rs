//! Merged ranges and hyperlinks. They follow the cells in a sheet, yet change what the cells hold.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use xlsx_reader::{Budget, Element, Relationship, Result, Xml};

use super::cell_tag::invalid;
use super::check::{Kind, link_id};
use super::{Cell, CellAddress, CellRange, CellValue};

#[derive(Debug)]
struct Link {
    range: CellRange,
    id: Option<String>,
    location: Option<String>,
}

/// The merged ranges and links that touch the wanted cells.
#[derive(Debug, Default)]
pub(super) struct Overlays {
    pub(super) merges: Vec<CellRange>,
    links: Vec<Link>,
}

impl Overlays {
    pub(super) fn read_merges(
        &mut self,
        xml: &mut Xml<'_>,
        list: Element,
        wanted: &[CellRange],
        budget: &mut Budget,
    ) -> Result<()> {
        // Of two lists, the later counts.
        self.merges.clear();
        Kind::named("MergeCells").walk(xml, list, &mut |xml, kind| {
            let Some(text) = xml.attribute("ref")?.filter(|_| kind == "MergeCell") else {
                return Ok(());
            };
            let text = text.rsplit('!').next().unwrap_or_default();
            let range = CellRange::parse(text);
            if xml.is_strict() && !range.is_some_and(|range| starts_at(text, range.first())) {
                return Err(invalid(xml, text, "merged range"));
            }
            if let Some(range) = range.filter(|range| touches(*range, wanted)) {
                budget.hold(2 * size_of::<CellRange>())?;
                self.merges.push(range);
            }
            Ok(())
        })
    }

    /// Gives the ids of all the links, wanted or not, if the cursor is strict.
    pub(super) fn read_links(
        &mut self,
        xml: &mut Xml<'_>,
        list: Element,
        wanted: &[CellRange],
        budget: &mut Budget,
    ) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        self.links.clear();
        Kind::named("HyperlinkList").walk(xml, list, &mut |xml, kind| {
            let Some(text) = xml.attribute("ref")?.filter(|_| kind == "Hyperlink") else {
                return Ok(());
            };
            let id = link_id(xml, budget)?;
            ids.extend(id.clone().filter(|_| xml.is_strict()));
            let mut range = match CellRange::parse(&text) {
                Some(range) => range,
                None if xml.is_strict() && !text.contains(':') => {
                    return Err(invalid(xml, &text, "place for a link"));
                }
                None => return Ok(()),
            };
            if range.first() == range.last() {
                // A link on one cell of a merged range belongs to the range's first cell.
                budget.work(self.merges.len())?;
                if let Some(merge) = self.merges.iter().find(|merge| merge.contains(range.first()))
                {
                    range = CellRange::from(merge.first());
                }
            }
            if touches(range, wanted) {
                let location = xml.attribute("location")?.map(String::from);
                budget.hold(location.as_ref().map_or(0, String::len) + 192)?;
                self.links.push(Link { range, id, location });
            }
            Ok(())
        })?;
        Ok(ids)
    }

    /// Applies both to sorted cells: a linked cell with no value reads as its link's target, and
    /// a merged cell other than the first reads as empty.
    pub(super) fn apply(
        &self,
        cells: &mut Vec<Cell>,
        wanted: &[CellRange],
        budget: &mut Budget,
        relationships: impl Fn(&mut Budget) -> Result<HashMap<String, Relationship>>,
    ) -> Result<()> {
        let mut targets = None;
        let mut filled = BTreeMap::new();
        for link in &self.links {
            let mut empty = Vec::new();
            for range in wanted.iter().filter_map(|range| range.intersection(link.range)) {
                for row in range.first().row()..=range.last().row() {
                    for column in range.first().column()..=range.last().column() {
                        let at = CellAddress::new(row, column);
                        budget.work(20)?;
                        if cells.binary_search_by_key(&at, |cell| cell.at).is_err() {
                            budget.hold(4 * size_of::<Cell>())?;
                            empty.push(at);
                        }
                    }
                }
            }
            if empty.is_empty() {
                continue;
            }
            if link.id.is_some() && targets.is_none() {
                targets = Some(relationships(budget)?);
            }
            let target = link.id.as_ref().and_then(|id| Some(&targets.as_ref()?.get(id)?.target));
            if let Some(text) =
                target.filter(|target| !target.is_empty()).or(link.location.as_ref())
            {
                budget.hold(text.len())?;
                let text = Arc::<str>::from(text.as_str());
                for at in empty {
                    filled.entry(at).or_insert_with(|| CellValue::Text(text.clone()));
                }
            }
        }
        if !filled.is_empty() {
            cells.extend(filled.into_iter().map(|(at, value)| Cell { at, value }));
            cells.sort_unstable_by_key(|cell| cell.at);
        }
        for merge in &self.merges {
            let span = span(cells, *merge);
            budget.work(span.len())?;
            for cell in &mut cells[span] {
                if cell.at != merge.first() && merge.contains(cell.at) {
                    cell.value = CellValue::Empty;
                }
            }
        }
        Ok(())
    }
}

/// The stretch of sorted cells from a range's first cell to its last.
pub(super) fn span(cells: &[Cell], range: CellRange) -> Range<usize> {
    span_by(cells, range, |cell| cell.at)
}

/// The same for any items that are sorted by their address.
pub(crate) fn span_by<T>(
    items: &[T],
    range: CellRange,
    at: impl Fn(&T) -> CellAddress,
) -> Range<usize> {
    items.partition_point(|item| at(item) < range.first())
        ..items.partition_point(|item| at(item) <= range.last())
}

/// Drops the sorted items that come before `wanted`, and gives the one at it.
#[inline]
pub(crate) fn seek<'a, T>(
    items: &mut &'a [T],
    wanted: CellAddress,
    at: impl Fn(&T) -> CellAddress,
) -> Option<&'a T> {
    *items = &items[items.iter().take_while(|item| at(item) < wanted).count()..];
    items.first().filter(|item| at(item) == wanted)
}

/// Whether a range is written with this cell first.
fn starts_at(range: &str, cell: CellAddress) -> bool {
    range.split(':').next().and_then(CellRange::parse) == Some(cell.into())
}

fn touches(range: CellRange, wanted: &[CellRange]) -> bool {
    wanted.iter().any(|wanted| wanted.intersection(range).is_some())
}
