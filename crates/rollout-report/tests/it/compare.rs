//! Two runs, paired by task.

use std::path::Path;

use rollout_core::{Dataset, Grading, Mark, RunFolder, Settings};
use rollout_report::{Comparison, Error};
use rollout_testkit::quiz::{GOLD, Question, Quiz, block_on, dataset, play, question, run, say};
use serde_json::json;
use tempfile::tempdir;

use crate::assert_has;

fn compare(a: &str, b: &str) -> Result<Comparison, Error> {
    let folder = tempdir().unwrap();
    let side = |name, plan| play(&folder.path().join(name), plan, |options| options);
    Comparison::of(&side("a", a), &side("b", b))
}

#[track_caller]
fn assert_refused(result: Result<Comparison, Error>, why: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Incomparable { .. }), "{error}");
    assert_has(&error.to_string(), why);
}

#[test]
fn an_unscored_task_is_left_out_and_never_counts_as_wrong() {
    let comparison = compare(
        "a1=P a2=F a3=F b1=P b2=P b3=P b4=U b5=U c1=P",
        "b5=U b4=P b3=U b2=U b1=F a3=P a2=P a1=P c2=F",
    );
    let comparison = comparison.unwrap();
    let json = json!(comparison);
    let keys = ["paired", "only_a", "only_b", "neither", "difference", "p_value", "gained", "lost"];
    assert_eq!(
        json!(keys.map(|key| &json[key])),
        json!([4, 3, 2, 1, 0.25, 1.0, ["a2", "a3"], ["b1"]])
    );
    assert_eq!(json["interval"], json!([-0.5, 1.0]));
    assert_eq!((comparison.a.hard, comparison.b.hard), (0.5, 0.75));
    assert_eq!(
        json["categories"]["b"],
        json!({"paired": 1, "a": 1.0, "b": 0.0, "gained": 0, "lost": 1})
    );

    let text = comparison.to_string();
    assert_has(&text, "4 tasks scored in both; left out: 3 only in A, 2 only in B, 1 in neither");
    assert_has(&text, "gained 2: a2, a3");
    assert_has(&text, "Chance could explain");
}

#[test]
fn the_verdict_follows_the_exact_test() {
    let plan = |count, play: &str| (0..count).map(|n| format!("a{n}={play} ")).collect::<String>();
    let five = compare(&plan(5, "F"), &plan(5, "P")).unwrap();
    assert_has(&five.to_string(), "p = 0.0625");
    assert_has(&five.to_string(), "likely too narrow");
    assert_has(&five.to_string(), "Chance could explain");
    assert_has(&compare(&plan(6, "F"), &plan(6, "P")).unwrap().to_string(), "B is better");
    assert_has(&compare(&plan(6, "P"), &plan(6, "F")).unwrap().to_string(), "B is worse");
    let same = compare("a1=P", "a1=P").unwrap();
    assert_eq!((same.difference, same.p_value), (0.0, Some(1.0)));
    assert_has(&same.to_string(), "No paired task changed");
}

#[test]
fn a_difference_is_rounded_alike_wherever_it_stands() {
    let plan = |passed| {
        let task = |n| format!("a{n}={} ", if n < passed { 'P' } else { 'F' });
        (0..48).map(task).collect::<String>()
    };
    let text = compare(&plan(14), &plan(35)).unwrap().to_string();
    assert_eq!((text.matches("+43.8").count(), text.matches("+43.7").count()), (3, 0), "{text}");
}

#[test]
fn several_samples_are_compared_by_each_tasks_pass_rate() {
    let comparison = compare("a1=PFFF a2=PPPP a3=PPFF a4=PPPP", "a1=PP a2=PF a3=FP a4=UP").unwrap();
    assert_eq!((comparison.paired, comparison.difference), (4, (0.75 - 0.5) / 4.0));
    assert_eq!(json!([comparison.gained, comparison.lost]), json!([["a1"], ["a2"]]));
    assert_eq!(comparison.p_value, Some(1.0));

    // Of the 16 choices of signs for 3, 2, 2 and -1 thirds, 4 sum to 6 or more either way.
    let comparison =
        compare("a1=FFF a2=FFF a3=PFF a4=PPF a5=PFF", "a1=PPP a2=PFP a3=PPP a4=FFP a5=FPF");
    let text = comparison.unwrap().to_string();
    assert_has(&text, "p = 0.2500 (paired permutation, exact)");
}

#[test]
fn more_samples_alone_make_no_better_run() {
    let plan = |play: &str| (0..8).map(|n| format!("a{n}={play} ")).collect::<String>();
    // Each task's one pass falls to the run with eight of its nine episodes 8 times in 9.
    let more = compare(&plan("F"), &plan("PFFFFFFF")).unwrap();
    assert!((more.p_value.unwrap() - 2.0 * (8.0_f64 / 9.0).powi(8)).abs() < 1e-12);
    assert_has(&more.to_string(), "Chance could explain");
    let outages = compare(&plan("FUUUUUUU"), &plan("PFFFFFFF")).unwrap();
    assert_eq!(outages.p_value, more.p_value);
    assert_has(&compare(&plan("F"), &plan("PPPPPPFF")).unwrap().to_string(), "B is better");
}

#[test]
fn differing_settings_and_marks_are_shown() {
    let folder = tempdir().unwrap();
    let a = play(&folder.path().join("a"), "a1=F", |options| options);
    let settings = Settings::new().with("skill", "tables").with_mark(Mark::GOLD_ASSISTED);
    let b = play(&folder.path().join("b"), "a1=P", |options| options.settings(settings));
    let comparison = Comparison::of(&a, &b).unwrap();
    assert_eq!(json!(comparison)["settings"], json!({"skill": {"a": null, "b": "tables"}}));
    assert_has(&comparison.to_string(), "! B: gold-assisted");
}

#[test]
fn other_protocols_contents_or_gold_are_refused() {
    let folder = tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let one = |path: &Path, question: Question, gold: &str| {
        let questions = Dataset::new([(question, gold.to_owned())]).unwrap();
        run(path, questions, |options| options, |_, _| vec![say("right")])
    };
    let a = one(&path("a"), question("a1"), GOLD);

    let reworded =
        one(&path("reworded"), Question { text: "other".into(), ..question("a1") }, GOLD);
    assert_refused(Comparison::of(&a, &reworded), "the content or gold of 1 task differs: a1");
    assert_refused(Comparison::of(&a, &one(&path("gold"), question("a1"), "other")), "differs: a1");

    let rescore = Grading::new(Quiz("lenient"));
    block_on(rescore.rescore(a.path(), dataset([question("a1")]), Some(&path("b")))).unwrap();
    let b = RunFolder::open(path("b")).unwrap();
    assert_refused(Comparison::of(&a, &b), "protocols differ: exact (evaluator 1) and lenient");
    assert!(rollout_report::write_comparison_html(&a, &b, path("page.html")).is_err());
    assert!(!path("page.html").exists());
}

#[test]
fn runs_with_nothing_to_pair_are_refused() {
    assert_refused(compare("a1=P a2=U", "a1=U a2=P a3=P"), "(1 only in A, 2 only in B)");
}
