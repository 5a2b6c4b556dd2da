//! Sheet names as people type them.

/// The ASCII character that a full-width or typographic one stands for.
pub(super) fn fold(character: char) -> char {
    match character {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(character) - 0xFEE0) as u8),
        '‘' | '’' | '‚' | '′' | '´' => '\'',
        '“' | '”' | '„' | '″' => '"',
        '、' => ',',
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => ' ',
        other => other,
    }
}

pub(super) fn is_quote(character: char) -> bool {
    matches!(fold(character), '\'' | '"' | '`')
}

pub(super) fn is_space(character: char) -> bool {
    fold(character).is_whitespace()
}

/// Quotes and spaces, which carry no meaning at either end of a name or a range.
pub(super) fn is_padding(character: char) -> bool {
    is_quote(character) || is_space(character)
}

pub(super) fn quote(name: &str) -> String {
    ["'", &name.replace('\'', "''"), "'"].concat()
}

/// A name without the quotes around it. Spaces inside the quotes belong to the name.
pub(super) fn unquote(typed: &str) -> String {
    typed.trim_matches(is_space).trim_matches(is_quote).replace("''", "'")
}

/// The known sheet names, ready for matching.
pub(super) struct Names<'a>(Vec<(&'a str, String)>);

impl<'a> Names<'a> {
    pub(super) fn new(names: &[&'a str]) -> Self {
        Self(names.iter().map(|&name| (name, loose(name))).collect())
    }

    /// The name that `typed` spells: exactly if one does, else apart from case, spaces and quotes.
    pub(super) fn find(&self, typed: &str) -> Option<&'a str> {
        let unquoted = unquote(typed);
        let exactly = |text: &str| self.0.iter().find(|(name, _)| *name == text);
        let loosely = || {
            let key = loose(typed);
            let same = || self.0.iter().filter(|(_, other)| !key.is_empty() && *other == key);
            let closest = same().find(|(name, _)| name.trim() == unquoted.trim());
            closest.or_else(|| same().next())
        };
        let found = exactly(&unquoted).or_else(|| exactly(typed)).or_else(loosely);
        found.map(|(name, _)| *name)
    }
}

fn loose(name: &str) -> String {
    name.chars()
        .filter(|&character| !is_padding(character))
        .map(fold)
        .flat_map(char::to_lowercase)
        .collect()
}
