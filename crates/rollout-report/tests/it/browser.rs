//! The page in real Chromium.

mod grids;
mod navigation;

use rollout_report::{write_comparison_html, write_html};
use rollout_testkit::chromium::Browser;
use rollout_testkit::quiz::{GOLD, dataset, play, question, run, say};
use tempfile::tempdir;

use crate::{AWKWARD, assert_has, awkward_run};

const IDS: &str = ".rows td.id";
const OPEN: &str = "dialog[open] h2";

#[test]
#[ignore = "needs Chromium"]
fn heavy_awkward_text_stays_text_in_the_browser() {
    let folder = tempdir().unwrap();
    let page = folder.path().join("report.html");
    write_html(&awkward_run(folder.path()), &page).unwrap();
    let mut browser = Browser::start(360, 740);
    browser.open(&page, "");
    browser.expect(IDS, &AWKWARD);
    browser.click(".rows a");
    for text in AWKWARD {
        browser.expect(".agent > .prose", &[text, text]);
        let signed = text.replace('\u{1b}', "U+001B").replace('\u{2028}', "U+2028");
        browser.expect(".wrong .got > span", &[&signed]);
        browser.eval("document.querySelectorAll('details').forEach((one) => (one.open = true))");
        browser.expect(".agent .folded .prose", &[text]);
        browser.assert_fits();
        browser.press("j");
    }
    assert_eq!(
        browser.eval("Boolean(window.ran || document.querySelector('img, main script'))"),
        false
    );
    browser.assert_quiet();

    // Even code that got in could neither write markup nor reach a server.
    let markup = "try { document.body.innerHTML = '<b>x</b>'; 'written' } catch { 'refused' }";
    assert_eq!(browser.eval(markup), "refused");
    assert_eq!(browser.eval("fetch('data:,x').then(() => 'fetched', () => 'refused')"), "refused");
    assert_has(&format!("{:?}", browser.take_incidents()), "Content Security Policy");
}

#[test]
#[ignore = "needs Chromium"]
fn heavy_the_table_is_searched_sorted_and_walked_by_keyboard() {
    let folder = tempdir().unwrap();
    let page = folder.path().join("report.html");
    write_html(&play(folder.path(), "a2=PF a10=HU b1=FP", |options| options), &page).unwrap();
    let mut browser = Browser::start(1366, 768);
    browser.open(&page, "");
    browser.expect(".value", &["40.0%", "50.0%", "6", "5.1K"]);

    browser.click(".legend .unscored");
    browser.expect(IDS, &["a10 #1"]);
    browser.click("button[value=failed]");
    browser.click("th.id button");
    browser.expect(IDS, &["a2 #1", "a10 #0", "b1 #0"]);
    browser.click("th.id button");
    browser.expect(IDS, &["b1 #0", "a10 #0", "a2 #1"]);

    ["j", "j", "Enter"].into_iter().for_each(|key| browser.press(key));
    browser.expect(OPEN, &["a10 sample 0 · a"]);
    browser.press("j");
    browser.expect(OPEN, &["a2 sample 1 · a"]);
    let link = browser.eval("location.hash");
    browser.press("Escape");
    browser.expect(".rows a:focus", &["a2 #1"]);
    browser.press("/");
    browser.type_text("HALF-right");
    browser.expect(IDS, &["a10 #0"]);

    browser.open(&page, link.as_str().unwrap());
    browser.expect("dialog[open] .wrong", &[&format!("✗ AB2 valuegot no ideaexpected {GOLD}")]);
    browser.open(&page, "#task=absent&page=99&sort=constructor");
    browser.expect(
        ".caution:not([hidden])",
        &["The link names an episode that this page does not hold."],
    );
    assert_eq!(browser.texts(IDS).len(), 6);
}

#[test]
#[ignore = "needs Chromium"]
fn heavy_a_large_page_is_paged_and_its_compressed_conversations_are_searched() {
    let folder = tempdir().unwrap();
    let page = folder.path().join("report.html");
    let questions = dataset((0..150).map(|n| question(&format!("a{n}"))));
    let script = |id: &str, _| vec![say(&format!("{} é-{id}-é", "word ".repeat(5000)))];
    write_html(&run(folder.path(), questions, |options| options, script), &page).unwrap();
    assert!(!std::fs::read_to_string(&page).unwrap().contains("é-a149-é"));

    let mut browser = Browser::start(1366, 768);
    browser.open(&page, "#task=a148");
    browser.wait_for("document.querySelector('.agent .prose')?.textContent.endsWith('é-a148-é')");
    browser.open(&page, "#page=1");
    browser.expect("#tally", &["101 to 150 of 150"]);
    browser.click("#q");
    browser.type_text("É-a149-");
    browser.expect("#tally", &["Nothing matches."]);
    browser.click("#deep");
    browser.expect(IDS, &["a149"]);
    browser.click(".rows td.about");
    browser.wait_for("document.querySelector('.agent .prose')?.textContent.endsWith('é-a149-é')");
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn heavy_flipped_tasks_stand_side_by_side() {
    let folder = tempdir().unwrap();
    let side = |name, plan| play(&folder.path().join(name), plan, |options| options);
    let a = side("base", "a1=PP a2=PF a3=PP a4=UU");
    let b = play(&folder.path().join("b"), "a1=PF a2=UP a3=PP a4=PP", |run| run.label("<tuned>"));
    let page = folder.path().join("comparison.html");
    write_comparison_html(&a, &b, &page).unwrap();
    let mut browser = Browser::start(1366, 768);
    browser.open(&page, "");
    let sides = ["A: base", "B: <tuned>"];
    browser.expect("h1", &["base vs <tuned>"]);
    browser.expect(".rows th.passes", &sides);
    browser.expect(".figure:is(:nth-child(2), :nth-child(3)) h2", &sides);
    browser.expect(
        ".rows :is(td.id, td.state, td.passes > span)",
        &["a1", "▼ lost", "2/2", "1/2", "a2", "▲ gained", "1/2", "1/1"],
    );
    browser.click(".rows a");
    browser.expect(".agent .prose", &["right", "no idea"]);
    let [top_a, top_b] = [0, 1]
        .map(|at| browser.eval(&format!("document.querySelectorAll('article')[{at}].offsetTop")));
    assert_eq!(top_a, top_b);
    browser.expect(".side", &sides);
    browser.expect(".samples [aria-current=true]", &["✓ #0 passed", "✗ #1 failed"]);
    browser.click("article + article .samples a");
    browser.expect(".agent .prose", &["right", "right"]);
    browser.press("j");
    browser.expect(".agent .prose", &["no idea", "right"]);
    navigation::a_phone_has_a_header_for_each_column_only(&mut browser);

    // Pages with an empty table, and with no score at all.
    write_comparison_html(&a, &a, &page).unwrap();
    browser.open(&page, "");
    browser.expect(".verdict", &["No paired task changed."]);
    write_html(&side("outage", "a1=U"), &page).unwrap();
    browser.open(&page, "#task=a1");
    browser.expect(".reason", &["llm-call-failed: the server is down"]);
}
