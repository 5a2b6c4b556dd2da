//! The report of a real run in real Chromium.

mod cells;
mod mistakes;
mod reading;

use rollout_testkit::chromium::Browser;

use crate::support::{Ran, ReplayServer, TestDir};

#[test]
#[ignore = "needs real data and Chromium"]
fn heavy_the_replay_runs_report_leads_to_a_wrong_cell() {
    let (dir, server) = (TestDir::new(), ReplayServer::start());
    Ran::of(&mut server.run(&dir, "--protocol skillopt --out run")).exits(0);
    dir.rollout("report run --html report.html").exits(0);

    let rows = dir.rows("run");
    let failures: Vec<_> = rows.iter().filter(|row| row["hard"] == 0).collect();
    let ids: Vec<_> = failures.iter().map(|row| row["id"].as_str().unwrap()).collect();
    // A reason names the first wrong cell, as in `Sheet1!B2`.
    let first_cell = |row: &&serde_json::Value| {
        let reason = row["fail_reason"].as_str()?.strip_prefix("eval-mismatch")?;
        let cell = reason.split_once('!')?.1.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        Some((row["id"].as_str()?.to_owned(), cell.to_owned()))
    };
    let (id, cell) = failures.iter().find_map(first_cell).unwrap();

    for (width, height) in [(1366, 768), (390, 844)] {
        let mut browser = Browser::start(width, height);
        browser.open(&dir.path("report.html"), "");
        browser.expect("#tally", &["1 to 100 of 194"]);
        browser.click("button[value=failed]");
        browser.expect(".rows td.id", &ids[..100]);
        browser.assert_fits();

        browser.click(&format!(".rows a[href$='task={id}']"));
        let wrong = format!("dialog[open] .wrong[data-cell='{cell}']");
        browser.wait_for(&format!("document.querySelector({wrong:?})?.checkVisibility()"));
        let text = browser.texts(&wrong).remove(0);
        assert!(text.starts_with(&format!("✗ {cell} ")), "{text}");
        assert!(text.contains("got ") && text.contains("expected "), "{text}");
        assert!(browser.texts(".agent pre").concat().contains("import"));
        browser.assert_fits();
        browser.assert_quiet();
    }
}
