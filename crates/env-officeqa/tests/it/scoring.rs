//! Both scorers, and the evaluator.

use env_officeqa::{
    Answer, Gold, Protocol, Scorer, extract_answer, score_official, score_skillopt,
};
use rollout_core::{Evaluator, FaultKind};
use rollout_testkit::test_data;

use crate::support::json_lines;

#[test]
#[ignore = "needs ROLLOUT_TEST_DATA"]
fn both_scorers_match_their_upstreams_on_every_pair() {
    let pairs = json_lines(&test_data().join("officeqa/scoring.jsonl"));
    assert!(pairs.len() > 3000);
    for pair in pairs {
        let (gold, predicted) =
            (pair["gold"].as_str().unwrap(), pair["predicted"].as_str().unwrap());
        let number = |key: &str| pair[key].as_f64().unwrap();
        assert_eq!(
            f64::from(score_official(gold, predicted, number("tolerance"))),
            number("official"),
            "{pair}"
        );
        let tokens = score_skillopt(gold, predicted);
        assert_eq!(f64::from(tokens.exact), number("skillopt_em"), "{pair}");
        assert!((tokens.f1 - number("skillopt_f1")).abs() < 1e-6, "{pair}");
    }
}

#[test]
fn the_official_rules() {
    let long = |length: usize| format!("9 {}", "é".repeat(length - 2));
    for (gold, predicted, right) in [
        ("9", "so\n<final_answer>8</final_answer><FINAL_ANSWER>\n9\n</FINAL_ANSWER>", true),
        ("9", "9\u{85}done", false),
        ("9", "\n9\n\n", true),
        ("9", &long(250), true),
        ("9", &long(251), false),
        ("9", "Unable To Determine: 9", false),
        ("9", "<i>9</i>", false),
        ("9", "9 or 8", false),
        ("9", "9 in 1944", true),
        ("1944", "1944 in 1945", false),
        ("49", "٤٩", true),
        ("-3,100.5", "( £3100.50 )", true),
        ("-3", "−3", true),
        ("-1950", "(1950)", false),
        ("-1950", "(€1950)", true),
        ("-4%", "(4%)", false),
        ("12345", "1,2345", false),
        ("3 million", "3", true),
        ("3 million", "3 k", false),
        ("3 million", "3, said in another way billion", true),
        ("May 4, 1961", "4 MAY 1961", true),
        ("May 4, 1961", "June 4, 1961", false),
        ("May 1961", "1961", false),
        ("4, 6", "6 and 4", true),
        ("[4, 6]", "6 and 4", false),
        ("[4, 6]", "4 and 6 in 1999", true),
        ("[4, 600700]", "[4,600,700]", true),
        ("[4600, 700]", "[4,600,700]", true),
        ("[4, 600700]", "[4, 600, 700]", false),
        ("[4, 600700]", "[4,600,700] in table 2", false),
        ("[4, 6] million", "4 billion and 6 billion", false),
        ("[Ohio, 6]", "6, ohio", true),
        ("Trust Fund", "\"trust  (TF) fund\"", true),
        ("Trust Fund", "the Trust Fund", false),
        ("", "(none)", false),
    ] {
        assert_eq!(score_official(gold, predicted, 0.0), right, "{gold:?} and {predicted:?}");
    }
    assert!(score_official("200", "202", 0.01) && !score_official("200", "202.1", 0.01));
    assert!(!score_official("0", "0.001", 1.0) && !score_official("1", "1", f64::NAN));
}

#[test]
fn a_list_with_very_many_readings_is_decided() {
    let gold = format!("[{}]", ["111111"; 30].join(", "));
    assert!(score_official(&gold, &["111"; 60].join(","), 1.0));
    assert!(!score_official(&gold, &["111"; 61].join(","), 1.0));
}

#[test]
fn skillopt_counts_tokens_as_multisets() {
    assert!(score_skillopt("$1,200 Million (nominal)", "1200").exact);
    assert!(!score_skillopt("1200", "1200.0").exact);
    assert!(!score_skillopt("multimillion", "multi").exact);
    assert_eq!(score_skillopt("a a b", "a a a").f1, 2.0 / 3.0);
    assert_eq!(score_skillopt("a", "").f1, 0.0);
}

#[test]
fn the_answer_is_the_last_pair_outside_thought() {
    for (reply, answer) in [
        ("<answer>1</answer> no, <ANSWER> 2 </Answer>", Some("2")),
        ("<answer>1</answer><think><answer>2</answer></think>", Some("1")),
        ("I use <answer> tags: <answer>3</answer></answer>", Some("3")),
        ("<answer>4</answer> as <answer> asks", Some("4")),
        ("İİ <answer>\n\n 5 \nbecause", Some("5")),
        ("<answer>6\n7</answer>", Some("6\n7")),
        ("<think><answer>8</answer>", None),
        ("<answer> </answer>", None),
        ("9</answer>", None),
    ] {
        assert_eq!(extract_answer(reply).as_deref(), answer, "{reply:?}");
    }
}

#[tokio::test]
async fn scores_name_their_rules_and_carry_the_tolerance_table() {
    let (answer, gold) = (Answer::new("100.5"), Gold::new("100"));
    let score = Scorer::default().evaluate(&answer, &gold).await.unwrap();
    assert_eq!((score.hard, score.soft), (false, 0.0));
    assert_eq!(score.fail_reason, "predicted '100.5' but expected '100'");
    let table = ["0%", "0.1%", "1%", "5%"].map(|at| score.metrics[&format!("tolerance_{at}")]);
    assert_eq!(table, [0.0, 0.0, 1.0, 1.0]);

    let lenient = Scorer::default().with_tolerance(0.01).unwrap();
    assert!(lenient.evaluate(&answer, &gold).await.unwrap().hard);
    assert_ne!(lenient.scoring(), Scorer::default().scoring());

    let skillopt = Scorer::new("SkillOpt".parse().unwrap());
    assert_eq!(skillopt.scoring().protocol, "skillopt");
    assert_eq!(
        skillopt.evaluate(&Answer::new("May 1961"), &Gold::new("June 1961")).await.unwrap().soft,
        0.5
    );
    assert_eq!(skillopt.evaluate(&Answer::new(""), &Gold::new("million")).await.unwrap().soft, 0.0);

    assert!(skillopt.with_tolerance(0.01).is_err() && lenient.with_tolerance(5.0).is_err());
    assert!("corrected".parse::<Protocol>().is_err());
    assert_eq!(lenient.check(&Gold::new(" ")).await.unwrap_err().kind(), FaultKind::Task);
}

#[test]
fn only_letters_and_digits_of_any_script_continue_a_word() {
    for (after, continues) in [
        ("é", true),
        ("²", true),
        ("年", true),
        ("Ⓐ", false),
        ("\u{93E}", false),
        ("\u{5B0}", false),
    ] {
        let (bare, with_unit) = (format!("5 {after}"), format!("5 million{after}"));
        assert_eq!(score_skillopt(&bare, &with_unit).exact, !continues, "{after}");
        assert_eq!(score_official("5 billion", &with_unit, 0.0), continues, "{after}");
    }
}
