//! The queries in a reply.

use std::collections::HashSet;

use serde_json::Value;

use crate::answer::{Tagged, tagged};
use crate::text::collapse;

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('`', '`')];

/// The queries inside `<search_queries>`, in order and without repeats.
pub(crate) fn queries_in(visible: &str) -> Vec<String> {
    let Some(Tagged::Closed(body) | Tagged::Open(body)) = tagged(visible, "search_queries") else {
        return Vec::new();
    };
    let lines: Vec<_> = body
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("```"))
        .collect();
    let queries = match (serde_json::from_str(&lines.join("\n")), lines.as_slice()) {
        (Ok(json @ (Value::Array(_) | Value::Object(_) | Value::String(_) | Value::Null)), _) => {
            from_json(&json)
        }
        (_, [line]) if unquote(unbullet(line)).is_none() => split_line(unbullet(line)),
        _ => lines
            .iter()
            .filter(|line| !matches!(**line, "[" | "]"))
            .map(|line| bare(unbullet(line)))
            .collect(),
    };
    let mut seen = HashSet::new();
    let queries = queries.iter().map(|query| collapse(query));
    queries.filter(|query| !query.is_empty() && seen.insert(query.to_lowercase())).collect()
}

fn from_json(json: &Value) -> Vec<String> {
    match json {
        Value::String(query) => vec![query.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(from_json).collect(),
        Value::Object(fields) => {
            let mut found = ["queries", "search_queries", "query"]
                .iter()
                .filter_map(|key| fields.get(*key))
                .map(from_json);
            found.find(|queries| !queries.is_empty()).unwrap_or_default()
        }
        Value::Bool(_) | Value::Null => Vec::new(),
    }
}

/// A lone line: a list in almost-JSON, or queries between semicolons.
fn split_line(line: &str) -> Vec<String> {
    let list = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map(str::trim);
    let quote = list.and_then(|list| list.chars().next()).filter(|c| matches!(c, '"' | '\''));
    match list.zip(quote) {
        Some((list, quote)) => list.split(quote).skip(1).step_by(2).map(str::to_owned).collect(),
        None => line.split(';').map(bare).collect(),
    }
}

/// A bullet needs its space, so that `-3.5` and `1953.` are left alone.
fn unbullet(line: &str) -> &str {
    let Some((mark, rest)) = line.split_once(char::is_whitespace) else {
        return if matches!(line, "-" | "*") { "" } else { line };
    };
    let is_count = |count: &str| count.len() <= 2 && count.parse::<u8>().is_ok();
    let is_bullet = matches!(mark, "-" | "*" | "•" | "+" | "–")
        || mark.strip_suffix(['.', ')']).is_some_and(is_count);
    if is_bullet { rest.trim() } else { line }
}

/// What is inside quotes that enclose the whole text.
fn unquote(text: &str) -> Option<&str> {
    let text = text.trim().trim_end_matches(',');
    let inside = |&(open, close): &(char, char)| {
        text.strip_prefix(open)?.strip_suffix(close).filter(|inside: &&str| !inside.contains(close))
    };
    QUOTES.iter().find_map(inside)
}

fn bare(text: &str) -> String {
    unquote(text).unwrap_or(text).to_owned()
}
