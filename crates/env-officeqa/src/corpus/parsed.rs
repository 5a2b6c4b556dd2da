//! Databricks' parsed documents: elements of text or HTML, each on some pages.

use std::path::Path;

use rollout_core::Fault;
use rollout_core::input::read_text;
use serde::Deserialize;
use serde_json::Value;

use super::markdown;

#[derive(Deserialize)]
pub(crate) struct Parsed {
    document: Elements,
}

#[derive(Deserialize)]
struct Elements {
    elements: Vec<Option<Element>>,
}

#[derive(Deserialize)]
struct Element {
    #[serde(default)]
    content: Value,
    bbox: Option<Vec<Option<Place>>>,
}

#[derive(Deserialize)]
struct Place {
    #[serde(default)]
    page_id: Value,
}

impl Parsed {
    /// Blocks.
    pub(crate) fn read(path: &Path) -> Result<Self, Fault> {
        serde_json::from_str(&read_text(path).map_err(Fault::task)?).map_err(|error| {
            Fault::task(format!("{}: not a parsed document: {error}", path.display()))
        })
    }

    /// The whole document as Markdown.
    pub(crate) fn text(&self) -> String {
        self.render(|_| true)
    }

    /// One page as Markdown; empty if nothing is on it.
    pub(crate) fn page(&self, page: u32) -> String {
        let is_page = |place: &Place| match &place.page_id {
            Value::String(text) => text.trim().parse() == Ok(page),
            other => other.as_f64() == Some(page.into()),
        };
        self.render(|element| element.bbox.iter().flatten().flatten().any(is_page))
    }

    fn render(&self, wanted: impl Fn(&Element) -> bool) -> String {
        let elements = self.document.elements.iter().flatten().filter(|element| wanted(element));
        let parts = elements.filter_map(|element| element.content.as_str()).map(markdown::render);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
