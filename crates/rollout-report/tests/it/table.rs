//! Several runs as a table, in each format.

use std::path::Path;

use rollout_core::{Dataset, Grading, Mark, Prices, RunFolder, Settings};
use rollout_report::TableFormat::{Csv, Json, Latex, Markdown, Text};
use rollout_report::{Comparison, Error, Table};
use rollout_testkit::quiz::{Quiz, block_on, dataset, play, question, run, say};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{AWKWARD, assert_has};

/// A run whose every episode costs `price` thousandths of a dollar.
fn priced(folder: &Path, label: &str, plan: &str, price: f64) -> RunFolder {
    let name = rollout_core::TaskId::from(label).file_name();
    play(&folder.join(name), plan, |it| it.label(label).prices(Prices::new(price, 0.0)))
}

fn json_of(table: &Table) -> Value {
    serde_json::from_str(&table.render(Json)).unwrap()
}

fn column(table: &Table, pointer: &str) -> Value {
    let rows = json_of(table)["rows"].as_array().unwrap().clone();
    rows.iter().map(|row| row.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn each_format_has_the_scores_the_cost_and_the_paired_difference() {
    let folder = tempdir().unwrap();
    let base = priced(folder.path(), "base", "a1=P a2=F b1=F b2=F", 1.0);
    let runs = [priced(folder.path(), "new", "a1=P a2=P b1=P b2=H", 5.0)];
    let table = Table::of(&runs, Some(&base)).unwrap();

    let comparison = Comparison::of(&base, &runs[0]).unwrap();
    let difference =
        json!({"paired": 4, "mean": 0.5, "interval": comparison.interval, "p_value": 0.5});
    assert_eq!(column(&table, "/difference"), json!([null, difference]));
    assert_eq!(column(&table, "/cost_per_episode_usd"), json!([0.001, 0.005]));

    let text = table.to_string();
    assert_has(
        &text,
        "run model tasks hard 95% interval soft on a on b difference 95% interval p cost",
    );
    assert_has(&text, "base script 4 25.0% 4.6 to 69.9% 25.0% 50.0% 0.0% baseline - - $0.0040");
    assert_has(
        &text,
        "new script 4 75.0% 30.1 to 95.4% 87.5% 100.0% 50.0% +50.0 +0.0 to +100.0 0.5000 $0.0200",
    );
    assert_has(&table.render(Markdown), "| --- | --- | ---: |");
    assert_has(&table.render(Markdown), "| new | script | 4 | 75.0% | 30.1 to 95.4% |");
    assert_has(&table.render(Latex), r"\begin{tabular}{llrrrrrrrrrr}");
    assert_has(&table.render(Latex), r"& +50.0 & +0.0 to +100.0 & 0.5000 & \$0.0200 \\");

    let csv = table.render(Csv);
    let lines: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert!(lines.len() == 3 && lines.iter().all(|line| line.len() == lines[0].len()), "{csv}");
    let field = |title| lines[2][lines[0].iter().position(|it| *it == title).unwrap()];
    let titles = ["run", "hard", "hard: b", "difference", "p_value", "cost_usd"];
    assert_eq!(titles.map(field), ["new", "0.75", "0.5", "0.5", "0.5", "0.02"]);
}

#[test]
fn a_folder_gets_one_row_and_namesakes_are_told_apart() {
    let folder = tempdir().unwrap();
    let side = |name: &str| {
        let skill = Settings::new().with_text("skill", name).with_note("skill_name", "tips");
        play(&folder.path().join(name), "a1=P", |it| it.label("same").settings(skill))
    };
    let baseline = RunFolder::open(side("b").path().join(".")).unwrap();
    let table = Table::of(&[side("a"), side("b"), side("a")], Some(&baseline)).unwrap();
    assert_eq!(column(&table, "/is_baseline"), json!([false, true]));
    for key in ["/name", "/skill"] {
        assert_ne!(column(&table, key)[0], column(&table, key)[1], "{key}");
    }
    assert!(Table::of(&[], None).is_err());
}

#[test]
fn other_scoring_rules_are_refused() {
    let folder = tempdir().unwrap();
    let (exact, out) = (priced(folder.path(), "a", "a1=P", 1.0), folder.path().join("lenient"));
    let rescore = Grading::new(Quiz("lenient"));
    block_on(rescore.rescore(exact.path(), dataset([question("a1")]), Some(&out))).unwrap();
    let runs = [exact, RunFolder::open(out).unwrap()];
    for refused in [Table::of(&runs, None), Table::of(&runs[..1], Some(&runs[1]))] {
        let error = refused.unwrap_err();
        assert!(matches!(error, Error::Incomparable { .. }));
        assert_has(&error.to_string(), "their protocols differ");
    }
}

#[test]
fn other_tasks_gaps_and_marks_show_in_every_format() {
    let folder = tempdir().unwrap();
    let at = |name| folder.path().join(name);
    let other_gold =
        Dataset::new(["a1", "a2"].map(|id| (question(id), "other".to_owned()))).unwrap();
    let assisted = Settings::new().with_mark(Mark::GOLD_ASSISTED);
    let runs = [
        priced(folder.path(), "whole", "a1=P a2=F", 1.0),
        play(&at("outage"), "a2=U a1=P", |it| {
            it.label("outage").settings(assisted).prohibit_training()
        }),
        priced(folder.path(), "as many", "a1=P a3=P", 1.0),
        priced(folder.path(), "disjoint", "a4=P", 1.0),
        run(&at("gold"), other_gold, |it| it.label("gold"), |_, _| vec![say("right")]),
    ];
    for baseline in [None, Some(&runs[0])] {
        let table = Table::of(&runs, baseline).unwrap();
        let other = ["other-tasks"];
        assert_eq!(column(&table, "/marks"), json!([[], ["gold-assisted"], other, other, other]));
        for format in [Text, Markdown, Csv, Latex] {
            let text = table.render(format);
            assert_eq!(text.matches("other-tasks").count(), 3, "{text}");
            assert_has(&text, "gold-assisted, training-prohibited");
            assert_has(&text, "unscored");
            if format != Csv {
                assert_has(&text, "as many has other tasks than the");
                assert_has(&text, "outage: its scores leave out 1 unscored of 2 episodes");
            }
        }
    }
    let table = Table::of(&runs, Some(&runs[0])).unwrap();
    assert_eq!(column(&table, "/difference/paired"), json!([null, 1, 1, null, null]));
    assert_has(&table.to_string(), "gold cannot be paired with the baseline: the content or gold");
}

#[test]
fn labels_stay_text_in_every_format() {
    let folder = tempdir().unwrap();
    let labels = [
        r"[a] 5% & $x_1^2$ \input{b} #~ --",
        "=1+1,\"c\"",
        "a|b *c* <i>\n# d",
        "\u{1b}[2J\u{9b}\u{202e}",
    ];
    let runs = labels.map(|label| priced(folder.path(), label, "a1=P", 1.0));
    let table = Table::of(&runs, None).unwrap();
    assert_eq!(column(&table, "/label"), json!(labels));
    assert_has(
        &table.render(Latex),
        r"{[}a] 5\% \& \$x\_1\textasciicircum{}2\$ \textbackslash{}input\{b\} \#\textasciitilde{} -{}- & script",
    );
    assert_has(&table.render(Csv), "\n\"'=1+1,\"\"c\"\"\",");
    assert_has(&table.render(Markdown), r"| a\|b \*c\* \<i\>\\n# d | script |");
    assert_has(&table.render(Text), r"\u{1b}[2J\u{9b}\u{202e} script");
    for format in [Text, Markdown, Csv, Latex, Json] {
        assert!(!table.render(format).contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{format:?}");
    }
}

fn page_of(runs: &[RunFolder], path: &Path) -> String {
    Table::of(runs, None).unwrap().write_html(path).unwrap();
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn the_plot_goes_by_the_cost_of_an_episode_or_else_by_tokens() {
    let folder = tempdir().unwrap();
    let page = folder.path().join("page.html");
    let runs = [
        priced(folder.path(), "once", "a1=P a2=F", 5.0),
        priced(folder.path(), "twice", "a1=PP a2=PP", 1.0),
        priced(folder.path(), "dear", "a1=F a2=F", 100.0),
        play(&folder.path().join("no prices"), "a1=P a2=F", |options| options),
        priced(folder.path(), "down", "a1=U a2=U", 1.0),
    ];
    let linear = page_of(&runs[..2], &page);
    assert_has(&linear, r#"$0.005</title><circle cx="100.00%" cy="50.00%""#);
    assert_has(&linear, r#"$0.001</title><circle cx="20.00%" cy="0.00%""#);
    assert!(!linear.contains("against tokens"));

    let all = page_of(&runs, &page);
    assert_has(&all, r#"$0.005</title><circle cx="34.95%""#);
    for wanted in [
        "logarithmic",
        "Score against tokens",
        "not plotted: cost unknown",
        "not plotted: no score",
    ] {
        assert_has(&all, wanted);
    }
    assert_has(&page_of(&runs[4..], &page), "There is no plot");
    assert_has(&page_of(&[priced(folder.path(), "free", "a1=P", 0.0)], &page), r#"cx="0.00%""#);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Chromium"]
fn heavy_the_tables_page_fits_and_its_labels_stay_text() {
    let folder = tempdir().unwrap();
    let page = folder.path().join("page.html");
    let runs = (1..)
        .zip(&AWKWARD[..6])
        .map(|(n, label)| priced(folder.path(), label, "a1=P b1=F", n.into()));
    page_of(&runs.collect::<Vec<_>>(), &page);
    let mut browser = rollout_testkit::chromium::Browser::start(1280, 800);
    browser.load(&page, "");
    browser.wait_for("document.querySelectorAll('tr').length === 7");
    for width in [1280, 360] {
        browser.resize(width, 740);
        assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
        let inside =
            "[...document.querySelectorAll('svg text')].map((it) => it.getBoundingClientRect())
            .every((box) => box.left >= 0 && box.right <= innerWidth && box.height >= 10)";
        assert_eq!(browser.eval(inside), true);
    }
    let labels = "[...document.querySelectorAll('li')].map((it) => it.firstChild.data.trim())";
    assert_eq!(browser.eval(labels), json!(AWKWARD[..6]));
    assert_eq!(browser.eval("document.querySelectorAll('script, img').length"), 0);
    browser.assert_quiet();
}
