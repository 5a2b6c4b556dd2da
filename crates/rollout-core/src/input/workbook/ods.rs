//! An .ods file. One cell of it may be repeated billions of times, and calamine copies each.

use std::collections::HashMap;
use std::io::Cursor;

use calamine::{Ods, Reader};
use quick_xml::events::{BytesStart, Event};

use super::cell::Format;
use super::{ENCRYPTED, Formats, Parts, Result, Size, check_sheets, damaged, holds, loaded_sheets};
use crate::input::sheet::Sheet;

pub(super) fn read(bytes: &[u8], parts: &Parts) -> Result<Vec<Sheet>> {
    if parts.get("META-INF/manifest.xml").is_some_and(|part| holds(part, "encryption-data")) {
        return Err(ENCRYPTED.to_owned());
    }
    let content = parts.get("content.xml").ok_or_else(|| damaged("it has no content.xml"))?;
    let formats = survey(content)?;
    loaded_sheets(Ods::new(Cursor::new(bytes)).map_err(damaged)?, &formats)
}

/// How far a sheet has been read.
#[derive(Default)]
struct Progress {
    row: usize,
    row_repeats: usize,
    column: usize,
    /// The cells of this row before the last, which calamine keeps even if they are empty.
    kept: usize,
    /// The columns, and all cells, from A1 to the last value so far.
    width: usize,
    area: usize,
}

fn survey(content: &[u8]) -> Result<Formats> {
    let mut xml = quick_xml::Reader::from_reader(content);
    xml.config_mut().expand_empty_elements = true;
    let (mut formats, mut size, mut at) = (Formats::new(), Size::default(), Progress::default());
    loop {
        let tag = match xml.read_event().map_err(damaged)? {
            Event::Start(tag) => tag,
            Event::Eof => return Ok(formats),
            _ => continue,
        };
        match tag.name().as_ref() {
            "table:table" => {
                at = Progress::default();
                formats.push(HashMap::new());
                check_sheets(formats.len())?;
            }
            "table:table-row" => {
                at.row = at.row.saturating_add(at.row_repeats);
                at.row_repeats = count(&tag, "table:number-rows-repeated")?;
                (at.column, at.kept) = (0, 0);
            }
            "table:table-cell" | "table:covered-table-cell" => {
                let repeats = count(&tag, "table:number-columns-repeated")?;
                let (start, end) = (at.column, at.column.saturating_add(repeats));
                let (shown, bytes) = read_cell(&mut xml)?;
                size.add(start - at.kept, 0)?;
                (at.column, at.kept) = (end, start);
                if !tag.contains("office:") && !tag.contains("table:formula") {
                    continue;
                }
                let bottom = at.row.saturating_add(at.row_repeats);
                at.width = at.width.max(end);
                let area = bottom.saturating_mul(at.width);
                let copies = repeats.saturating_mul(at.row_repeats);
                // What a cell shows is mostly what it holds, but a long attribute is copied too.
                let bytes = bytes + tag.len().saturating_sub(256);
                size.add(area.saturating_sub(at.area), bytes.saturating_mul(copies))?;
                (at.area, at.kept) = (area, end);
                let format = format_of(&tag, &shown)?;
                if let Some((sheet, format)) = formats.last_mut().zip(format) {
                    for row in at.row..bottom {
                        sheet.extend((start..end).map(|it| ((row as u32, it as u32), format)));
                    }
                }
            }
            _ => {}
        }
    }
}

/// Reads to the end of a cell. Gives its last piece of text, and the size of all.
fn read_cell(xml: &mut quick_xml::Reader<&[u8]>) -> Result<(String, usize)> {
    let (start, mut depth) = (xml.buffer_position(), 1_usize);
    let (mut shown, mut spaces) = (String::new(), 0_usize);
    while depth > 0 {
        match xml.read_event().map_err(damaged)? {
            Event::Start(tag) => {
                depth += 1;
                if tag.name().as_ref() == "text:s" {
                    spaces = spaces.saturating_add(count(&tag, "text:c")?);
                }
            }
            Event::End(_) => depth -= 1,
            Event::Text(text) if depth > 1 => shown = text.xml10_content().into_owned(),
            Event::Eof => return Err(damaged("content.xml is cut short")),
            _ => {}
        }
    }
    Ok((shown, (xml.buffer_position() - start) as usize + spaces.min(1 << 16)))
}

/// Tells the format from what the cell shows, which saves reading the styles.
fn format_of(cell: &BytesStart, shown: &str) -> Result<Option<Format>> {
    let words = shown.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_padded = shown.starts_with('0') && shown.bytes().all(|byte| byte.is_ascii_digit());
    Ok(match attribute(cell, "office:value-type")?.as_deref() {
        Some("percentage") => Some(Format::Percent),
        Some("date") if words.count() < 3 => Some(Format::PartOfDate),
        Some("float") if is_padded && shown.len() <= 255 => Some(Format::Padded(shown.len())),
        _ => None,
    })
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>> {
    Ok(tag.try_get_attribute(name).map_err(damaged)?.map(|it| it.value.into_owned()))
}

fn count(tag: &BytesStart, name: &str) -> Result<usize> {
    attribute(tag, name)?
        .map_or(Ok(1), |text| text.parse().map(|n: usize| n.max(1)).map_err(damaged))
}
