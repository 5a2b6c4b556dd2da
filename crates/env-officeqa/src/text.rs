//! Text measured in characters.

use std::sync::LazyLock;

use regex::Regex;

pub(crate) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern is valid")
}

/// The first `count` characters, or all of a shorter text.
pub(crate) fn first_chars(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// Blank space as Python sees it, since both scorers were written in it.
pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1C'..='\x1F')
}

/// The parts between blank space.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|token| !token.is_empty())
}

/// On one line, with single spaces.
pub(crate) fn collapse(text: &str) -> String {
    tokens(text).collect::<Vec<_>>().join(" ")
}

/// Python's `\w`. Rust's `is_alphanumeric` also takes some marks and symbols, such as `Ⓐ`.
pub(crate) fn is_word(c: char) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[\p{L}\p{N}]"));
    match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || c == '_',
        false => c.is_alphanumeric() && WORD.is_match(c.encode_utf8(&mut [0; 4])),
    }
}

/// The text with `filler` in place of each whole word that is listed.
pub(crate) fn replace_words(text: &str, listed: &[&str], filler: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c| !is_word(c)) {
        let (word, end) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        kept.extend([if listed.contains(&word) { filler } else { word }, end]);
    }
    kept
}
