//! Grids that say nothing of types or of unknown values, as those of the first release.

use rollout_core::{
    Evaluator, Fault, Grid, GridEntry, Run, RunFolder, RunOptions, Score, Scoring, async_trait,
};
use rollout_report::write_html;
use rollout_testkit::chromium::Browser;
use rollout_testkit::quiz::{QUIZ, Script, block_on, dataset, question, say};
use tempfile::tempdir;

struct Untyped;

#[async_trait]
impl Evaluator for Untyped {
    type Output = String;
    type Gold = String;

    fn scoring(&self) -> Scoring {
        Scoring::new("untyped", 1)
    }

    async fn evaluate(&self, _: &String, _: &String) -> Result<Score, Fault> {
        let long = |end| format!("{}{end}", "x".repeat(5000));
        let cells = [
            ("=A1*2", "4", "formula with no value"),
            ("TRUE", "TRUE", "type"),
            ("a long…", "a long…", "value"),
            (" a\tb\n", "a b", "value"),
            ("e\u{301}", "é", "value"),
            (&long("1"), &long("2"), "value"),
        ];
        let entries = cells.into_iter().zip(1..).map(|((got, expected, why), row)| {
            let mut entry = GridEntry::new(row, 1, got, expected);
            entry.mismatch = Some(why.to_owned());
            entry
        });
        Ok(Score::fail("wrong").with_grid(Grid::new("Cells", entries.collect(), 3)))
    }
}

#[test]
#[ignore = "needs Chromium"]
fn heavy_grids_without_types_still_tell_unknown_cells_and_differences() {
    let folder = tempdir().unwrap();
    let agent = Script(|_: &str, _| vec![say("anything")]);
    let run = Run::new(QUIZ, agent, RunOptions::new(folder.path()));
    block_on(run.evaluate(dataset([question("a1")]), Untyped)).unwrap();
    let page = folder.path().join("report.html");
    write_html(&RunFolder::open(folder.path()).unwrap(), &page).unwrap();

    let mut browser = Browser::start(1366, 768);
    browser.open(&page, "#task=a1");
    browser.expect(".cells > summary", &["Cells 5 wrong and 1 unknown of 6 cells; 3 not shown"]);
    browser.expect(".unknown .got > span", &["=A1*2"]);
    let notes = [
        "They read the same, but differ in type, as the text TRUE and the boolean do.",
        "They differ after the part that this run kept.",
        "U+0065 in place of U+00E9",
    ];
    browser.expect(".wrong .note", &notes);
    browser.expect("[data-cell=A4] .got > span", &["·a\\tb\\n"]);
    browser.expect("[data-cell=A6] em", &["1", "2"]);
}
