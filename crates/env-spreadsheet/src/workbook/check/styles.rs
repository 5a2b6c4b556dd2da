//! The whole check of the styles.

use std::collections::HashSet;

use xlsx_reader::{Archive, Budget, Result, WorkbookError, Xml};

use super::references::RequiredLength;
use crate::workbook::styles::PART;
use crate::workbook::text::{python_int, quoted};

/// The lengths of the lists that sheets refer to.
pub(super) struct Lengths {
    pub(super) styles: usize,
    pub(super) differential_styles: usize,
}

/// The lists in the styles part. If one appears twice, the later one counts.
#[derive(Default)]
struct Lists {
    /// How many fonts, fills and borders there are.
    lengths: [usize; 3],
    styles: usize,
    differential_styles: usize,
    /// The font, fill and border of each format that a named style can have.
    formats: Vec<[i64; 3]>,
    /// Each named style's format and name.
    named: Vec<(i64, String)>,
    open: List,
}

#[derive(Clone, Copy, Default)]
enum List {
    Fonts,
    Fills,
    Borders,
    Styles,
    Formats,
    #[default]
    Other,
}

pub(super) fn check(archive: &Archive, budget: &mut Budget) -> Result<Lengths> {
    let mut lists = Lists::default();
    if archive.contains(PART) {
        super::walk(archive, PART, "Stylesheet", &mut |xml, kind| lists.note(xml, kind, budget))?;
        lists.check_named()?;
    }
    // Without styles of its own, a workbook gets openpyxl's one default.
    Ok(Lengths { styles: lists.styles.max(1), differential_styles: lists.differential_styles })
}

impl Lists {
    fn note(&mut self, xml: &Xml<'_>, kind: &str, budget: &mut Budget) -> Result<()> {
        let number = |name| -> Result<i64> {
            Ok(xml.attribute(name)?.and_then(|text| python_int(&text)).unwrap_or(0))
        };
        match (kind, self.open) {
            ("Stylesheet.fonts", _) => (self.open, self.lengths[0]) = (List::Fonts, 0),
            ("Stylesheet.fills", _) => (self.open, self.lengths[1]) = (List::Fills, 0),
            ("Stylesheet.borders", _) => (self.open, self.lengths[2]) = (List::Borders, 0),
            ("Stylesheet.dxfs", _) => (self.open, self.differential_styles) = (List::Other, 0),
            ("CellStyleList", _) if xml.name() == b"cellXfs" => {
                (self.open, self.styles) = (List::Styles, 0);
            }
            ("CellStyleList", _) => (self.open, self.formats) = (List::Formats, Vec::new()),
            ("_NamedCellStyleList", _) => self.named.clear(),
            ("Font", List::Fonts) => self.lengths[0] += 1,
            ("ListedFill", List::Fills) => self.lengths[1] += 1,
            ("Border", List::Borders) => self.lengths[2] += 1,
            ("DifferentialStyle", _) => self.differential_styles += 1,
            ("CellStyle", List::Styles) => self.styles += 1,
            ("CellStyle", List::Formats) => {
                budget.hold(48)?;
                self.formats.push([number("fontId")?, number("fillId")?, number("borderId")?]);
            }
            ("_NamedCellStyle", _) => {
                let name = xml.attribute("name")?.unwrap_or_default().into_owned();
                budget.hold(name.len() + 96)?;
                self.named.push((number("xfId")?, name));
            }
            _ => {}
        }
        Ok(())
    }

    /// openpyxl looks up the parts of each named style as it loads, but not those of other styles.
    fn check_named(&mut self) -> Result<()> {
        let exists = |index, length| {
            let mut required = RequiredLength::default();
            required.include(index);
            required.beyond(length).is_none()
        };
        self.named.sort_by_key(|&(format, _)| format);
        let (mut names, mut last) = (HashSet::new(), None);
        for (format, name) in &self.named {
            if last == Some(format) || !names.insert(name) {
                continue;
            }
            last = Some(format);
            let is_whole = exists(*format, self.formats.len()) && {
                let parts = self.formats[format.rem_euclid(self.formats.len() as i64) as usize];
                parts.into_iter().zip(self.lengths).all(|(index, length)| exists(index, length))
            };
            if !is_whole {
                let name = quoted(name, 40);
                let cause = format!(
                    "the style {name} refers to a format, font, fill or border that it lacks"
                );
                return Err(WorkbookError::damaged(PART, cause));
            }
        }
        Ok(())
    }
}
