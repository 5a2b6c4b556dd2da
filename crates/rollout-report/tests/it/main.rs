//! The crate through its public interface, on runs of a benchmark that it has never heard of.

#[cfg(target_os = "linux")]
mod browser;
mod compare;
mod export;
mod families;
mod files;
mod report;
mod show;
mod table;

use std::path::Path;

use rollout_core::{Action, RunFolder, ToolCall};
use rollout_testkit::quiz;

/// Texts that mean something to HTML, to a spreadsheet or to a terminal.
const AWKWARD: [&str; 8] = [
    "</script><script>window.ran = true</script>",
    "<img src=x onerror=\"window.ran = true\"><b>bold</b>&amp;",
    "<!--<script></noscript></pre>",
    "=HYPERLINK(\"http://localhost/\", \"x\")",
    "@SUM(1, 2)",
    "<r><t>rich</t></r>",
    "\u{1b}[2J\u{2028}\\u003c 😀 #&%",
    "__proto__",
];

/// A run with one task for each awkward text, which is its id, its category and all that is said.
fn awkward_run(folder: &Path) -> RunFolder {
    let question = |text: &str| quiz::Question { category: text.into(), ..quiz::question(text) };
    quiz::run(
        folder,
        quiz::dataset(AWKWARD.map(question)),
        |options| options,
        |text, _| {
            let mut first = quiz::say(text).with_tool_call(ToolCall::new(text, text, text));
            first.reasoning = Some(text.to_owned());
            first.actions.push(Action::new(text, text, text));
            vec![first, quiz::say(text)]
        },
    )
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    let squeezed = text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    assert!(squeezed.contains(wanted), "no {wanted:?} in:\n{text}");
}
