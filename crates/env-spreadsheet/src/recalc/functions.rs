//! Which of a workbook's functions the engine does not know.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

/// A file spells the functions that came after Excel 2007 with this prefix.
const PREFIX: &str = "_XLFN.";
const MAX_NAMED: usize = 20;
const MAX_NAME_BYTES: usize = 64;

/// The names that an engine knows, in upper case and with their prefixes.
#[derive(Debug)]
pub(super) struct Functions(HashSet<String>);

/// Names without their prefixes.
#[derive(Debug, Default)]
pub(super) struct Unknown {
    pub(super) missing: BTreeSet<String>,
    /// The engine has these, but the workbook leaves out their prefix.
    pub(super) unprefixed: BTreeSet<String>,
}

impl Functions {
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self(names.map(str::to_ascii_uppercase).collect())
    }

    /// Whether the engine knows every function in `formula`. The others are added to `unknown`.
    pub(super) fn check(&self, formula: &str, unknown: &mut Unknown) -> bool {
        let mut all_known = true;
        let names = calls(formula).map(str::to_ascii_uppercase);
        // `_xlpm.` marks a parameter of LET or LAMBDA.
        for name in names.filter(|name| !self.0.contains(name) && !name.starts_with("_XLPM.")) {
            all_known = false;
            let list = match self.0.contains(&format!("{PREFIX}{name}")) {
                true => &mut unknown.unprefixed,
                false => &mut unknown.missing,
            };
            if list.len() < MAX_NAMED && name.len() <= MAX_NAME_BYTES {
                list.insert(
                    name.trim_start_matches(PREFIX).trim_start_matches("_XLWS.").to_owned(),
                );
            }
        }
        all_known
    }
}

/// The names before a `(`, outside text, quoted sheet names and table references.
fn calls(formula: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#""[^"]*"|'[^']*'|\[(?:'.|[^\]'])*\]|[A-Za-z_][A-Za-z0-9_.]*\("#).ok()
    });
    let tokens = TOKEN.iter().flat_map(move |token| token.find_iter(formula));
    tokens.filter_map(|token| token.as_str().strip_suffix('('))
}
