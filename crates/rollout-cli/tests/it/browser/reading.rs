//! Searching a run, and reading its scripts and samples.

use rollout_testkit::chromium::Browser;
use serde_json::json;

use super::mistakes;
use crate::support::TestDir;

const IDS: &str = ".rows td.id";

#[test]
#[ignore = "needs Chromium"]
fn heavy_the_page_is_searched_as_it_is_shown_and_leads_to_the_final_script() {
    let dir = TestDir::new();
    let (page, system_prompt) = mistakes::report(&dir);
    let mut browser = Browser::start(1366, 768);
    browser.open(&page, "");
    search_finds_what_is_shown(&mut browser, &system_prompt);
    hits_are_marked(&mut browser);
    browser.open(&page, "#task=crash&outcome=failed");
    the_final_script_is_marked_and_copied(&mut browser);
    samples_link_to_each_other(&mut browser);
    browser.assert_quiet();
}

fn search(browser: &mut Browser, words: &str) {
    browser.eval("{ const box = document.querySelector('#q'); box.focus(); box.select() }");
    browser.type_text(words);
}

fn search_finds_what_is_shown(browser: &mut Browser, system_prompt: &str) {
    search(browser, "print(\"");
    browser.click("#deeper");
    browser.expect(IDS, &["crash #0"]);
    for unseen in ["stop", "nprint", "\\n", "tool_calls", "\"content\"", system_prompt] {
        // Each search follows one that finds something, so no old result can pass for its own.
        search(browser, "rept(a1");
        browser.expect(IDS, &["formula #0"]);
        search(browser, unseen);
        browser.expect(IDS, &[]);
    }
}

fn hits_are_marked(browser: &mut Browser) {
    search(browser, "no SHEET");
    browser.expect(".rows .why mark", &["no sheet"]);

    // This is in the traceback alone, which lies in a closed section.
    search(browser, "in raw_decode");
    browser.expect(".rows .passage mark", &["in raw_decode"]);
    browser.click(".rows a");
    browser.wait_for("document.querySelector('dialog[open] .more mark')");
    browser.assert_in_view("dialog mark");
    browser.press("Escape");

    // A hit may span the colours of code.
    search(browser, "print(\"check");
    browser.expect(".rows .passage mark", &["print(\"check"]);
    browser.click(".rows a");
    browser.expect(".agent mark", &["print(", "\"check"]);
    browser.expect(".hits > small", &["2 hits for “print(\"check”"]);
    browser.click(".hits button");
    browser.press("Enter");
    browser.assert_in_view(".agent mark.current");
}

fn the_final_script_is_marked_and_copied(browser: &mut Browser) {
    let solution = mistakes::solution(3, false);
    browser.expect(".files .code small", &["solution.py Final script"]);
    browser.expect(".code:has(.final) pre", &[&solution, &solution]);
    browser.expect(".agent:has(.final) h4", &["Agent · turn 2"]);

    let permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
    browser.call("Browser.grantPermissions", json!({ "permissions": permissions }));
    browser.click(".agent .copy");
    browser.expect(".copy:focus", &["Copied"]);
    assert_eq!(browser.eval("navigator.clipboard.readText()"), "import sys\nprint(sys.argv)\n");
    // As on a page that is served over plain HTTP.
    browser.eval("navigator.clipboard.writeText = undefined");
    browser.click(".files .copy");
    browser.expect(".files .copy", &["Copied"]);
    assert_eq!(browser.eval("navigator.clipboard.readText()"), solution);
}

fn samples_link_to_each_other(browser: &mut Browser) {
    browser.expect(".samples a", &["✗ #0 failed", "✓ #1 passed"]);
    browser.click(".samples a:has(.passed)");
    browser.expect(".samples a[aria-current=true]:focus", &["✓ #1 passed"]);
    browser.expect(".files pre", &[&mistakes::solution(3, true)]);
    // The filter leaves this sample out, and the table is still walked from its task.
    browser.press("k");
    browser.expect("#open-title", &["renamed sample 0 · sheet_level"]);
}
