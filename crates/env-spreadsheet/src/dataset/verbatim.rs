//! Fields with their outer blank space, which the record reader drops.
//!
//! It counts here: the official scorer fails a position that starts with a non-breaking space.

use std::collections::HashMap;
use std::path::Path;

use rollout_core::input::{Record, read_text};
use serde_json::{Deserializer, Map, Value};

/// The objects of a JSON file, by id. Other formats keep no such space.
#[derive(Default)]
pub(super) struct Verbatim(HashMap<String, Map<String, Value>>);

impl Verbatim {
    /// Faults in the file are left for the record reader to report.
    pub(super) fn read(path: &Path) -> Self {
        let text = read_text(path).unwrap_or_default();
        let mut all = Self::default();
        for value in Deserializer::from_str(&text).into_iter().map_while(Result::ok) {
            all.collect(String::new(), value);
        }
        all
    }

    fn collect(&mut self, key: String, value: Value) {
        match value {
            Value::Object(fields) if fields.contains_key("answer_position") => {
                let id = match fields.get("id") {
                    Some(Value::String(id)) => id.clone(),
                    Some(Value::Number(id)) => id.to_string(),
                    _ => key,
                };
                self.0.insert(id.trim().to_owned(), fields);
            }
            Value::Object(fields) => {
                fields.into_iter().for_each(|(key, value)| self.collect(key, value))
            }
            Value::Array(items) => {
                items.into_iter().for_each(|item| self.collect(String::new(), item))
            }
            _ => {}
        }
    }

    pub(super) fn text<'a>(&'a self, record: &'a Record<'_>, name: &str) -> Option<&'a str> {
        let trimmed = record.text(&[name])?;
        let whole = self.0.get(record.id().as_str()).and_then(|fields| fields.get(name)?.as_str());
        Some(whole.filter(|whole| whole.trim() == trimmed).unwrap_or(trimmed))
    }
}
