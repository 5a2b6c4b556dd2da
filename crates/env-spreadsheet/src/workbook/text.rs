//! Small conversions of cell text.

use xlsx_reader::{clip, parse_digits};

/// The zero of each run of ten decimal digits outside ASCII (Unicode category Nd, version 15).
const ZEROS: &str = "\u{660}\u{6f0}\u{7c0}\u{966}\u{9e6}\u{a66}\u{ae6}\u{b66}\u{be6}\u{c66}\u{ce6}\u{d66}\
    \u{de6}\u{e50}\u{ed0}\u{f20}\u{1040}\u{1090}\u{17e0}\u{1810}\u{1946}\u{19d0}\u{1a80}\u{1a90}\
    \u{1b50}\u{1bb0}\u{1c40}\u{1c50}\u{a620}\u{a8d0}\u{a900}\u{a9d0}\u{a9f0}\u{aa50}\u{abf0}\
    \u{ff10}\u{104a0}\u{10d30}\u{11066}\u{110f0}\u{11136}\u{111d0}\u{112f0}\u{11450}\u{114d0}\
    \u{11650}\u{116c0}\u{11730}\u{118e0}\u{11950}\u{11c50}\u{11d50}\u{11da0}\u{11f50}\u{16a60}\
    \u{16ac0}\u{16b50}\u{1d7ce}\u{1d7d8}\u{1d7e2}\u{1d7ec}\u{1d7f6}\u{1e140}\u{1e2f0}\u{1e4f0}\
    \u{1e950}\u{1fbf0}";

/// A decimal digit of any script as its ASCII form. Other characters stay as they are.
pub(crate) fn ascii_digit(character: char) -> char {
    if character.is_ascii() || !character.is_numeric() {
        return character;
    }
    let digit = |zero: char| char::from_digit(u32::from(character).checked_sub(zero.into())?, 10);
    ZEROS.chars().find_map(digit).unwrap_or(character)
}

/// What Python's `float(text)` gives.
pub(crate) fn python_float(text: &str) -> Option<f64> {
    let text = text.trim();
    if let Ok(number) = text.parse() {
        return Some(number);
    }
    let mut plain = String::new();
    let mut characters = text.chars().map(ascii_digit).peekable();
    while let Some(character) = characters.next() {
        match character {
            '_' if plain.ends_with(|last: char| last.is_ascii_digit())
                && characters.peek().is_some_and(char::is_ascii_digit) => {}
            '0'..='9' | '+' | '-' | '.' | 'e' | 'E' => plain.push(character),
            _ => return None,
        }
    }
    plain.parse().ok()
}

/// What Python's `int(text)` gives, held to the range of the type.
#[inline]
pub(super) fn python_int(text: &str) -> Option<i64> {
    if let Some(digits) = parse_digits(text.as_bytes()) {
        return Some(digits.into());
    }
    let is_whole = !text.contains(|c: char| c == '.' || c.is_ascii_alphabetic());
    python_float(text).filter(|_| is_whole).map(|number| number as i64)
}

/// Whether `python_float` may have to read much of a text before it can answer.
pub(super) fn is_long_numeral(text: &str) -> bool {
    const MAX_SHORT_BYTES: usize = 256;
    let fits = |c: char| c.is_numeric() || c.is_whitespace() || "+-._eE".contains(c);
    text.len() > MAX_SHORT_BYTES
        && (text.chars().take(MAX_SHORT_BYTES).all(fits)
            || text.chars().rev().take(MAX_SHORT_BYTES).all(char::is_whitespace))
}

/// Clipped text whose line breaks and other control characters are written as escapes.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let text = clip(text, limit);
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_debug());
        } else {
            line.push(character);
        }
    }
    line
}

/// Clipped text in double quotes, with invisible characters written as escapes.
pub(crate) fn quoted(text: &str, limit: usize) -> String {
    format!("{:?}", clip(text, limit))
}
