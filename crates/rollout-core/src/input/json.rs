//! The shapes in which JSON holds a list of records.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::lossy::replace_lone_surrogates;
use super::record::{Field, same_name};
use super::text::{Source, is_blank, is_comment, line_at};
use crate::Error;

/// Keys under which a list of records is wrapped.
const WRAPPERS: [&str; 8] =
    ["data", "items", "records", "rows", "tasks", "questions", "predictions", "ids"];

/// An entry of the list, as it is written.
pub(super) struct Entry<'a> {
    /// Its key, in an object of records.
    pub(super) key: Option<String>,
    pub(super) json: &'a str,
}

/// The entries of a JSON or JSON Lines file; `None` if the file is neither.
pub(super) fn entries<'a>(
    source: &'a Source,
    id: &[&str],
) -> Result<Option<Vec<Entry<'a>>>, Error> {
    if !skip_blank_and_comments(&source.text).starts_with(['[', '{']) {
        return Ok(None);
    }
    let values = match values(source) {
        // A table's title may open with a bracket.
        Err(_) if may_be_table(source) => return Ok(None),
        values => values?,
    };
    let plain = |json| Entry { key: None, json };
    let &[whole] = values.as_slice() else {
        return Ok(Some(values.into_iter().map(plain).collect()));
    };
    if let Some(items) = items(whole) {
        return Ok(Some(items.into_iter().map(plain).collect()));
    }
    let members = members(whole).unwrap_or_default();
    let named = |names: &[&str], key: &str| names.iter().any(|name| same_name(name, key));
    let wrapped =
        members.iter().filter(|(key, _)| named(&WRAPPERS, key)).find_map(|(_, json)| items(json));
    let is_record =
        members.iter().any(|(key, json)| named(id, key) && !json.starts_with(['{', '[']));
    Ok(Some(match wrapped {
        Some(items) if !is_record => items.into_iter().map(plain).collect(),
        _ if members.iter().all(|(_, json)| json.starts_with('{')) => {
            members.into_iter().map(|(key, json)| Entry { key: Some(key), json }).collect()
        }
        _ => vec![plain(whole)],
    }))
}

/// Replaces each bare `NaN` with `null`. Python writes it for an empty cell, though it is not JSON.
pub(super) fn without_nan(source: Source<'_>) -> Source<'_> {
    if !source.text.contains("NaN")
        || !skip_blank_and_comments(&source.text).starts_with(['[', '{'])
    {
        return source;
    }
    let (mut in_string, mut is_escaped) = (false, false);
    let (mut text, mut copied) = (String::new(), 0);
    for (at, byte) in source.text.bytes().enumerate() {
        // A JSON string cannot span lines, so a stray quote in a comment affects only its own line.
        in_string = byte != b'\n' && in_string != (byte == b'"' && !is_escaped);
        is_escaped = in_string && byte == b'\\' && !is_escaped;
        if byte == b'N' && !in_string && at >= copied && source.text[at..].starts_with("NaN") {
            text.extend([&source.text[copied..at], "null"]);
            copied = at + "NaN".len();
        }
    }
    let mended = Source { path: source.path, text: text + &source.text[copied..], sheet: None };
    // A table whose title opens with a bracket keeps its cells.
    if may_be_table(&source) && values(&mended).is_err() { source } else { mended }
}

fn may_be_table(source: &Source) -> bool {
    let extension = source.path.extension().unwrap_or_default();
    ["csv", "tsv"].iter().any(|table| extension.eq_ignore_ascii_case(table))
        && skip_blank_and_comments(&source.text).starts_with('[')
}

/// Every top-level value. Skipping a value does not recurse, so any nesting is safe.
fn values<'a>(source: &'a Source) -> Result<Vec<&'a str>, Error> {
    let mut values = Vec::new();
    let mut rest = skip_blank_and_comments(&source.text);
    while !rest.is_empty() {
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        match stream.next() {
            Some(Ok(value)) => values.push(value.get()),
            Some(Err(error)) => {
                let line =
                    line_at(&source.text, source.offset(rest)) + error.line().saturating_sub(1);
                let message = error.to_string();
                let cause = message.split(" at line ").next().unwrap_or_default();
                let problem =
                    format!("line {line}, column {}: invalid JSON: {cause}", error.column());
                return Err(Error::input(source.path, problem));
            }
            None => break,
        }
        let after = &rest[stream.byte_offset()..];
        rest = skip_blank_and_comments(after.strip_prefix(',').unwrap_or(after));
    }
    Ok(values)
}

/// Skips blank space and comment lines.
fn skip_blank_and_comments(text: &str) -> &str {
    let mut rest = text.trim_start_matches(is_blank);
    while is_comment(rest) {
        rest = rest[rest.find('\n').unwrap_or(rest.len())..].trim_start_matches(is_blank);
    }
    rest
}

pub(super) fn items(json: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> =
        json.starts_with('[').then(|| serde_json::from_str(json).ok())??;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// An object's members in order, with any repeats.
fn members(json: &str) -> Option<Vec<(String, &str)>> {
    struct Members;
    impl<'de> Visitor<'de> for Members {
        type Value = Vec<(String, &'de str)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut members = Vec::new();
            while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
                members.push((key, value.get()));
            }
            Ok(members)
        }
    }
    serde_json::Deserializer::from_str(json).deserialize_map(Members).ok()
}

/// An object's fields; `None` for any other value.
pub(super) fn fields(json: &str) -> Option<Vec<Field<'_>>> {
    Some(
        members(json)?
            .into_iter()
            .map(|(name, json)| Field {
                name: name.into(),
                value: text(json),
                is_text: json.starts_with('"'),
            })
            .collect(),
    )
}

/// A string's content, nothing for null, and any other value as it is written.
pub(super) fn text(json: &str) -> Cow<'_, str> {
    // Python writes lone surrogates. Each has always been read as three replacement characters,
    // and a task's digest depends on that.
    let unescape = || {
        serde_json::from_str::<String>(&replace_lone_surrogates(json, "\u{fffd}\u{fffd}\u{fffd}"))
    };
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if !plain.contains('\\') => plain.into(),
        Some(escaped) => {
            unescape().map_or(escaped.into(), |text| text.replace("\r\n", "\n").into())
        }
        None if json == "null" => "".into(),
        None => json.into(),
    }
}
