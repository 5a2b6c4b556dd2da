//! Moving about the page: history, focus, filters, the theme, and a phone's table.

use rollout_report::write_html;
use rollout_testkit::chromium::Browser;
use rollout_testkit::quiz::play;
use tempfile::tempdir;

use super::{IDS, OPEN};

#[test]
#[ignore = "needs Chromium"]
fn heavy_the_page_keeps_its_readers_place() {
    let folder = tempdir().unwrap();
    let page = folder.path().join("report.html");
    let many: String = (0..110).map(|n| format!(" c{n}=PP")).collect();
    let run = play(folder.path(), &format!("a1=PF a2=HU b1=FF{many}"), |options| options);
    write_html(&run, &page).unwrap();
    let mut browser = Browser::start(1366, 768);
    for check in [
        back_undoes_each_step,
        a_word_that_was_deleted_leaves_no_dead_press,
        next_keeps_the_focus,
        counts_follow_the_other_filters,
        a_phone_has_a_header_for_each_column_only,
    ] {
        browser.open(&page, "");
        check(&mut browser);
        browser.assert_quiet();
    }

    let background = "getComputedStyle(document.body).backgroundColor";
    let light = browser.eval(background);
    browser.click("main > header button");
    let dark = browser.eval(background);
    assert_ne!(light, dark);
    browser.open(&page, "");
    assert_eq!(browser.eval(background), dark, "the theme is remembered");
}

/// All that a reader sees of the page's state.
const VIEW: &str = "JSON.stringify([document.querySelector('#q').value, \
    ...[...document.querySelectorAll('#tally, .rows td.id, dialog[open] h2')].map((one) => one.textContent)])";

fn back_undoes_each_step(browser: &mut Browser) {
    let steps: [fn(&mut Browser); 10] = [
        |browser| browser.click("#next"),
        |browser| ["button[value=failed]"; 2].into_iter().for_each(|one| browser.click(one)),
        |browser| browser.click(".rows a"),
        |browser| browser.press("j"),
        |browser| browser.click(".samples a:has(.unscored)"),
        |browser| browser.press("Escape"),
        |browser| browser.click(".rows td.about"),
        |browser| browser.click("dialog header > button"),
        |browser| ["/", "h", "a", "l", "f"].into_iter().for_each(|key| browser.press(key)),
        |browser| ["#clear"; 2].into_iter().for_each(|one| browser.click(one)),
    ];
    let mut views = vec![browser.eval(VIEW)];
    for step in steps {
        step(browser);
        browser.wait_for(&format!("{VIEW} !== {}", views[views.len() - 1]));
        views.push(browser.eval(VIEW));
    }
    for view in views.iter().rev().skip(1) {
        browser.eval("history.back()");
        browser.wait_for(&format!("{VIEW} === {view}"));
    }
    for view in &views[1..] {
        browser.eval("history.forward()");
        browser.wait_for(&format!("{VIEW} === {view}"));
    }
}

fn a_word_that_was_deleted_leaves_no_dead_press(browser: &mut Browser) {
    browser.click("button[value=failed]");
    ["/", "b", "Enter", "1", "Backspace"].into_iter().for_each(|key| browser.press(key));
    browser.eval("history.back()");
    browser.wait_for("location.hash === '#outcome=failed'");

    // A phone's Back closes the dialog by itself.
    browser.click(".rows a");
    browser.expect(OPEN, &["a1 sample 1 · a"]);
    browser.eval("document.querySelector('dialog').requestClose()");
    browser.wait_for("location.hash === '#outcome=failed'");
    browser.eval("history.back()");
    browser.expect("#tally", &["1 to 100 of 226"]);
}

fn next_keeps_the_focus(browser: &mut Browser) {
    browser.click("#next");
    for _ in 0..2 {
        browser.press("Enter");
        browser.expect("#tally", &["201 to 226 of 226"]);
        browser.expect("button:focus", &["Next"]);
        browser.assert_in_view("#next");
    }
    browser.click("button[value=failed]");
    browser.click(".rows a");
    browser.expect(".place", &["1 of 4"]);
    browser.click("[aria-label^=Next]");
    for place in ["3 of 4", "4 of 4", "4 of 4"] {
        browser.press("Enter");
        browser.expect(".place", &[place]);
        browser.expect("button:focus", &["→"]);
    }
}

fn counts_follow_the_other_filters(browser: &mut Browser) {
    const COUNTS: &str = ".controls .segments small";
    browser.expect(COUNTS, &["226", "221", "4", "1"]);
    browser.click("button[value=failed]");
    browser.expect("#category option", &["Any category", "a (2)", "b (2)", "c (0)"]);
    browser.eval("location.hash = 'outcome=failed&category=a'");
    browser.expect(COUNTS, &["4", "1", "2", "1"]);
    browser.click("#q");
    browser.type_text("a2");
    browser.expect(COUNTS, &["2", "0", "1", "1"]);
    let causes = ["Any reason", "half-right (1)", "llm-call-failed (0)", "wrong-answer (0)"];
    browser.expect("#cause option", &causes);
    browser.expect(IDS, &["a2 #0"]);
    browser.click("#clear");
    browser.expect(COUNTS, &["226", "221", "4", "1"]);
    assert_eq!(browser.eval("location.hash + document.querySelector('#q').value"), "");
}

pub(super) fn a_phone_has_a_header_for_each_column_only(browser: &mut Browser) {
    let misplaced = "[...document.querySelectorAll('.rows th')].filter((header, at) => {
        const [a, b] = [header, document.querySelector('.rows tbody tr').cells[at]].map((one) => one.getBoundingClientRect());
        return a.width > 0 && !(b.width > 0 && a.left < b.right && b.left < a.right);
    }).map((header) => header.textContent)";
    for width in [1366, 900, 700, 360] {
        browser.resize(width, 740);
        assert_eq!(browser.eval(misplaced), serde_json::json!([]), "at {width}");
        browser.assert_fits();
    }
}
