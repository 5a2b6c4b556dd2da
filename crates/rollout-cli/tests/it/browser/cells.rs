//! Which cells are wrong, and why.

use rollout_testkit::chromium::Browser;

use super::mistakes;
use crate::support::TestDir;

const TITLES: &str = ".cells > summary";

#[test]
#[ignore = "needs Chromium"]
fn heavy_the_page_shows_which_cells_are_wrong_and_how() {
    let dir = TestDir::new();
    let (page, _) = mistakes::report(&dir);
    let mut browser = Browser::start(1366, 768);
    for (width, height) in [(1366, 768), (360, 640)] {
        browser.resize(width, height);
        browser.open(&page, "#task=alike");
        the_first_grid_with_a_wrong_cell_is_in_view(&mut browser);
        values_that_look_alike_are_told_apart(&mut browser);
        next_wrong_cell_keeps_the_focus(&mut browser);
        browser.assert_fits();
    }
    browser.press("j");
    browser.press("j");
    a_formula_that_was_never_calculated_is_unknown(&mut browser);
    browser.open(&page, "#task=renamed");
    let problem = "the prediction has no sheet 'Data'; it has 'Data ', 'Notes'";
    browser.expect(".cells .reason", &[problem, problem]);
}

fn the_first_grid_with_a_wrong_cell_is_in_view(browser: &mut Browser) {
    let titles =
        ["Case 2, sheet 'Data' 10 wrong of 10 cells", "Case 1, sheet 'Data' 0 wrong of 10 cells"];
    browser.expect(TITLES, &titles);
    browser.expect(".cells[open] > summary", &titles[..1]);
    browser.assert_in_view(".wrong");
}

fn values_that_look_alike_are_told_apart(browser: &mut Browser) {
    let long = |word| format!("\"…{}{word}{}…\"", "x".repeat(40), "y".repeat(76));
    let pairs = [
        (&*long("lead"), &*long("gold")),
        ("\"Total·\"", "\"Total\""),
        ("\"a··b\"", "\"a b\""),
        ("\"aU+200Bb\"", "\"ab\""),
        ("\"TRUE\" text", "TRUE boolean"),
        ("\"\u{410}pple\"", "\"Apple\""),
        ("1234567.13", "1234567.12"),
        ("\"2024-01-31 00:00:00\" text", "2024-01-31 00:00:00 date"),
        ("\"oneU+00A0two\"", "\"one two\""),
        ("empty", "5 number"),
    ];
    browser.expect(".wrong .got > span", &pairs.map(|pair| pair.0));
    browser.expect(".wrong .expected > span", &pairs.map(|pair| pair.1));
    browser.expect(":is([data-cell=B1], [data-cell=B7]) em", &["lea", "gol", "3", "2"]);
    browser.expect(".wrong .note", &["U+0410 in place of U+0041", "off by +0.01"]);
}

fn next_wrong_cell_keeps_the_focus(browser: &mut Browser) {
    browser.click(".cells .tour button");
    (0..9).for_each(|_| browser.press("Enter"));
    browser.expect(".tour:focus-within", &["Next wrong cell B10, 10 of 10"]);
    browser.assert_in_view(".current[data-cell=B10]");
    browser.press("Enter");
    browser.assert_in_view(".current[data-cell=B1]");
}

fn a_formula_that_was_never_calculated_is_unknown(browser: &mut Browser) {
    let title = |case| format!("Case {case}, sheet 'Data' 1 wrong and 1 unknown of 10 cells");
    browser.expect(TITLES, &[&title(1), &title(2)]);
    browser.expect(".wrong b", &["✗ B10 value"; 2]);
    browser.expect(".unknown b", &["? B1 formula with no value"; 2]);
    browser.expect(".unknown .got > span", &["=REPT(A1,300)"; 2]);
    let colour = |kind| format!("getComputedStyle(document.querySelector('.{kind} b')).color");
    assert_ne!(browser.eval(&colour("unknown")), browser.eval(&colour("wrong")));
    browser.assert_in_view(".wrong");
}
