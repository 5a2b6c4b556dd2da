//! Seeded property tests of the parsers and the cuts.

use env_officeqa::{Mode, extract_answer, score_official, score_skillopt};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::{Site, call};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

fn answer_like() -> impl Strategy<Value = String> {
    r"([0-9]{1,4}|[-−,.%$€() \[\]<>\n]|million|İ|é|٣|</?answer>|</?think>|</?FINAL_ANSWER>){0,12}"
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_wider_tolerance_never_fails_more(gold in answer_like(), predicted in answer_like()) {
        let verdicts = [0.0, 0.05, 1.0].map(|tolerance| score_official(&gold, &predicted, tolerance));
        prop_assert!(verdicts.is_sorted());
    }

    #[test]
    fn f1_is_symmetric_and_within_bounds(a in answer_like(), b in answer_like()) {
        let f1 = score_skillopt(&a, &b).f1;
        prop_assert!((0.0..=1.0).contains(&f1) && (f1 - score_skillopt(&b, &a).f1).abs() < 1e-12);
    }

    #[test]
    fn a_list_matches_with_thousands_marked(values in prop::collection::vec((1..999u32, 0..999u32), 2..8)) {
        let list = |mark, gap| values.iter().map(|(high, low)| format!("{high}{mark}{low:03}")).collect::<Vec<_>>().join(gap);
        let gold = format!("[{}]", list("", ", "));
        prop_assert!(score_official(&gold, &list(",", ","), 0.0));
        prop_assert!(!score_official(&gold, &(list(",", ",") + "1"), 0.0));
    }

    #[test]
    fn a_last_pair_wins_over_anything_before_it(before in answer_like(), answer in "[a-zé0-9]{1,9}") {
        prop_assert!(extract_answer(&before).is_none_or(|found| !found.trim().is_empty()));
        let reply = format!("{before}</think><answer> {answer} </answer>");
        prop_assert_eq!(extract_answer(&reply), Some(answer));
    }
}

proptest! {
    #![proptest_config(config(30))]

    #[test]
    fn following_the_notes_reads_a_whole_document(
        lines in prop::collection::vec(("[aé€😀]", prop_oneof![1..60usize, 3_998..4_003usize, 1..9_000usize]), 1..8),
    ) {
        let document = lines.iter().map(|(c, count)| c.repeat(*count)).collect::<Vec<_>>().join("\n");
        let site = Site::new();
        site.write("docs/a.txt", &document);
        let env = site.env(Mode::Tools);
        let (mut whole, mut arguments) = (String::new(), json!({"path": "a.txt"}));
        loop {
            let seen = block_on(call(&env, "read", &arguments));
            let (text, note) = seen.split_once("\n[cut").unwrap_or((&seen, ""));
            prop_assert!(text.chars().count() <= 4_000);
            whole += text;
            let Some((_, next)) = note.trim_end_matches(']').split_once("start=") else { break };
            let (start, offset) = next.split_once(", offset=").unwrap_or((next, "0"));
            whole += if offset == "0" { "\n" } else { "" };
            arguments = json!({"path": "a.txt", "start": start, "offset": offset});
        }
        prop_assert_eq!(whole, document);
    }

    #[test]
    fn grep_agrees_with_a_plain_search(document in "[aAéÉ.*\n]{0,60}", pattern in "[aÉ.*]{1,2}") {
        let site = Site::new();
        site.write("docs/a.txt", &document);
        let found = block_on(call(&site.env(Mode::Tools), "grep", json!({"pattern": pattern, "path": "a.txt"})));
        let matching = (1..).zip(document.lines()).filter(|(_, line)| line.to_lowercase().contains(&pattern.to_lowercase()));
        let expected: Vec<_> = matching.map(|(number, line)| format!("{number}: {line}")).take(20).collect();
        prop_assert_eq!(found.lines().filter(|line| !line.starts_with('[')).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_table_keeps_the_text_of_its_cells(html in "(<tr>|</tr>|<table>|</table>|<td( (col|row)span=-?[0-9]{1,3})?>x){0,20}") {
        let site = Site::new();
        site.write("docs/jsons/a.json", json!({"document": {"elements": [{"content": format!("<table>{html}")}]}}).to_string());
        let found = block_on(call(&site.env(Mode::Tools), "grep", json!({"pattern": "x", "path": "a.txt"})));
        prop_assert_eq!(found.matches('x').count(), html.matches('x').count());
    }
}
