//! Values that were compared by row and column, as reports draw them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The `mismatch` by which alone the first release marked an unknown value.
const FIRST_RELEASE_UNKNOWN: &str = "formula with no value";

/// Values that were compared by row and column. Keep it to a few hundred entries, wrong ones first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Grid {
    /// What was compared.
    pub title: String,
    /// The entries that are kept.
    pub entries: Vec<GridEntry>,
    /// How many more were compared.
    pub omitted: u64,
    /// How many of those are wrong.
    #[serde(skip_serializing_if = "is_default")]
    pub omitted_wrong: u64,
    /// What is wrong with the grid as a whole, such as a sheet that the output lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Grid {
    /// A grid of these entries, with `omitted` more left out.
    pub fn new(title: impl Into<String>, entries: Vec<GridEntry>, omitted: u64) -> Self {
        Self { title: title.into(), entries, omitted, ..Self::default() }
    }
}

/// One compared value of a [`Grid`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct GridEntry {
    /// Its row, from 1.
    pub row: u32,
    /// Its column, from 1.
    pub column: u32,
    /// The output's value, with no quotes or escapes.
    pub got: String,
    /// The gold's value, likewise.
    pub expected: String,
    /// Why they do not match; `None` if they do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<String>,
    /// The types of `got` and `expected`, which tell the text `TRUE` from the boolean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kinds: Option<[ValueKind; 2]>,
    #[serde(skip_serializing_if = "is_default")]
    unknown: bool,
}

/// The type of a value in a [`GridEntry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ValueKind {
    /// No value, which is not the empty text.
    Empty,
    /// Text, whatever it looks like.
    Text,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// An error such as `#N/A`.
    Error,
    /// A date, with or without a time of day.
    Date,
    /// A time of day, or elapsed time.
    Time,
    /// A formula, which stands in place of its result.
    Formula,
}

impl GridEntry {
    /// An entry that matches, unless `mismatch` is then set.
    pub fn new(row: u32, column: u32, got: impl Into<String>, expected: impl Into<String>) -> Self {
        Self { row, column, got: got.into(), expected: expected.into(), ..Self::default() }
    }

    /// Marks the entry as neither right nor wrong, for this reason.
    #[must_use]
    pub fn unknown(self, why: impl Into<String>) -> Self {
        Self { mismatch: Some(why.into()), unknown: true, ..self }
    }

    /// Whether a value is not known, as that of a formula which was never calculated.
    pub fn is_unknown(&self) -> bool {
        self.unknown || self.mismatch.as_deref() == Some(FIRST_RELEASE_UNKNOWN)
    }

    /// Whether the values are known, and do not match.
    pub fn is_wrong(&self) -> bool {
        self.mismatch.is_some() && !self.is_unknown()
    }

    /// Cuts two texts to `max_chars` characters, and keeps the place where they first differ. An
    /// ellipsis stands for each part that is left out.
    ///
    /// ```
    /// use rollout_core::GridEntry;
    ///
    /// let cut = GridEntry::excerpts(["a long way to Rome", "a long way to Pisa and back"], 9);
    /// assert_eq!(cut, ["…to Rome", "…to Pisa a…"]);
    /// ```
    pub fn excerpts(texts: [&str; 2], max_chars: usize) -> [Cow<'_, str>; 2] {
        let end = |text: &str| Some(text.char_indices().nth(max_chars)?.0);
        if texts.iter().all(|text| text.len() <= max_chars || end(text).is_none()) {
            return texts.map(Cow::from);
        }
        let [a, b] = texts;
        let shared = || a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
        let shared = if a == b { 0 } else { shared() };
        let skipped = if shared > max_chars * 2 / 3 { shared - max_chars / 3 } else { 0 };
        let start: usize = a.chars().take(skipped).map(char::len_utf8).sum();
        let before = if start > 0 { "…" } else { "" };
        texts.map(|text| {
            let rest = &text[start..];
            let (kept, after) = end(rest).map_or((rest, ""), |end| (&rest[..end], "…"));
            [before, kept, after].concat().into()
        })
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
