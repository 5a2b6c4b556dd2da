//! Shared and inline strings.

use std::sync::Arc;

use super::archive::Part;
use super::budget::Budget;
use super::error::Result;
use super::xml::{Element, Xml};

/// The shared strings with the `wanted` indexes, which rise strictly.
pub(super) fn read_shared(
    part: Part<'_>,
    wanted: &[u32],
    budget: &mut Budget,
) -> Result<Vec<Arc<str>>> {
    let (mut xml, root) = Xml::open(part)?;
    let mut strings = Vec::with_capacity(wanted.len());
    let mut text = String::new();
    let mut index = 0;
    while let Some(&next) = wanted.get(strings.len()) {
        let Some(item) = xml.child(root)? else {
            return Err(xml.damaged(format!("a cell refers to string {next}, which it lacks")));
        };
        if xml.name() != b"si" {
            continue;
        }
        if index == next {
            read_rich_text(&mut xml, item, &mut text)?;
            // The one escape that openpyxl undoes, and only in shared strings.
            if text.contains("x005F_") {
                text = text.replace("x005F_", "");
            }
            budget.hold(text.len() + 48)?;
            strings.push(Arc::from(text.as_str()));
        } else {
            xml.skip()?;
        }
        index += 1;
    }
    xml.finish()?;
    Ok(strings)
}

/// Replaces `text` with an item's plain text and runs. Phonetic guides are left out.
pub(super) fn read_rich_text(xml: &mut Xml<'_>, item: Element, text: &mut String) -> Result<()> {
    text.clear();
    while let Some(child) = xml.child(item)? {
        match xml.name() {
            b"t" => xml.text(text)?,
            b"r" => {
                while xml.child(child)?.is_some() {
                    if xml.name() == b"t" {
                        xml.text(text)?;
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}
