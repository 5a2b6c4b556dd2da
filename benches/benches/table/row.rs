//! One line of the table.

use std::fmt;

pub(crate) const HEADER: &str = "\
| Work | Rollout | Beside | Result | Target | Met |
|---|---|---|---|---|---|";

pub(crate) struct Row {
    pub(crate) work: &'static str,
    pub(crate) ours: String,
    pub(crate) beside: String,
    pub(crate) result: String,
    pub(crate) target: &'static str,
    pub(crate) met: bool,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, ours, beside, result, target, met } = self;
        write!(
            f,
            "| {work} | {ours} | {beside} | {result} | {target} | {} |",
            if *met { "yes" } else { "NO" }
        )
    }
}
