//! Forgiving access to the JSON that servers send.

use serde_json::Value;

/// Parses JSON, with U+FFFD for invalid UTF-8 and half surrogate pairs. A model can emit either,
/// and refusing its reply would roll the answer again.
pub(crate) fn parse(bytes: &[u8]) -> Option<Value> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let lenient = || serde_json::from_str(&mend_surrogates(&String::from_utf8_lossy(bytes))).ok();
    serde_json::from_slice(bytes).ok().or_else(lenient)
}

fn mend_surrogates(mut rest: &str) -> String {
    let unit = |text: &str, at: usize| {
        u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
    };
    let mut mended = String::with_capacity(rest.len());
    while let Some(at) = rest.find('\\') {
        let (end, lone) = match (unit(rest, at), unit(rest, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (at + 12, false),
            (Some(0xD800..=0xDFFF), _) => (at + 6, true),
            _ => (rest.ceil_char_boundary(at + 2), false),
        };
        mended.extend(if lone { [&rest[..at], "\u{fffd}"] } else { [&rest[..end], ""] });
        rest = &rest[end..];
    }
    mended + rest
}

/// The string, or an empty one for anything else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The array's items, or none for anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether it is null, or an empty string, array or object.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// Lays `over` on `base`, object by object. A null removes the field.
pub(crate) fn overlay(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (name, value) in over {
                if value.is_null() {
                    base.remove(name);
                } else {
                    overlay(base.entry(name).or_insert(Value::Null), value);
                }
            }
        }
        (base, over) => base.clone_from(over),
    }
}

/// Adds a streamed fragment to a field: strings and arrays grow, and other values are replaced.
pub(crate) fn append(field: &mut Value, fragment: &Value) {
    match (field, fragment) {
        (_, Value::Null) => {}
        (Value::String(all), Value::String(more)) => all.push_str(more),
        (Value::Array(all), Value::Array(more)) => all.extend_from_slice(more),
        (field, _) => field.clone_from(fragment),
    }
}
