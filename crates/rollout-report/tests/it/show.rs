//! Episodes as text for a terminal.

use rollout_core::ToolCall;
use rollout_report::{list_episodes, show_episode};
use rollout_testkit::quiz::{GOLD, dataset, play, question, run, say};
use tempfile::tempdir;

use crate::{AWKWARD, assert_has, awkward_run};

#[test]
fn every_episode_is_listed_with_its_outcome() {
    let folder = tempdir().unwrap();
    let plan: String = (0..20).map(|n| format!("a{n}=PH b{n}=UF ")).collect();
    let run = play(folder.path(), &plan, |options| options);
    let list = list_episodes(&run, None).unwrap();
    assert_eq!(list.lines().count(), 81);
    for wanted in
        ["a19 0 passed 1.00 1", "a19 1 failed 0.50 1", "b19 0 unscored - 0", "b llm-call-failed"]
    {
        assert_has(&list, wanted);
    }
    let second = list_episodes(&run, Some(1)).unwrap();
    assert_eq!((second.lines().count(), second.matches(" failed ").count()), (41, 40));
    assert_has(&show_episode(&run, &"b3".into(), 0).unwrap(), "samples 0 unscored, 1 failed");

    assert_has(&list_episodes(&run, Some(2)).unwrap_err().to_string(), "has no sample 2");
    for (id, sample, problem) in
        [("a1", u32::MAX, "2 samples, counted from 0"), ("A1", 0, "no task `A1`, but it has `a1`")]
    {
        assert_has(&show_episode(&run, &id.into(), sample).unwrap_err().to_string(), problem);
    }
}

#[test]
fn an_episode_reads_in_order_and_a_banned_run_lacks_the_evaluators_account() {
    let folder = tempdir().unwrap();
    let script = |_: &str, _| {
        let call = ToolCall::new("1", "echo", r#"{"code": "if a:\n\tprint(\"b\")"}"#);
        vec![say("").with_tool_call(call), say("hmm"), say("wrong ")]
    };
    let text = |is_banned: bool| {
        let adjust =
            |it: rollout_core::RunOptions| if is_banned { it.prohibit_training() } else { it };
        let run = run(
            &folder.path().join(is_banned.to_string()),
            dataset([question("a1")]),
            adjust,
            script,
        );
        show_episode(&run, &"a1".into(), 0).unwrap()
    };
    let open = text(false);
    let headings: Vec<_> = open.lines().filter_map(|line| line.strip_prefix("== ")).collect();
    assert_eq!(
        headings.join("; "),
        "System prompt; Tools; User prompt; Turn 1: the agent calls echo; Result; Turn 2: the agent; \
         Environment; Turn 3: the agent; Answer; Expected; The evaluator's account; \
         Wrong cells: Cells; a1, sample 0: failed"
    );
    assert!(open.contains("    code:\n    if a:\n    \tprint(\"b\")\n"), "{open}");
    assert_has(&open, &format!("why\n AB2 \"wrong \" {GOLD} value\n\n=="));

    let banned = text(true);
    assert!(open.contains("The gold is") && !banned.contains("The gold is"));
    assert_has(&banned, "Wrong cells");
    assert_has(&banned, "! training prohibited");
}

#[test]
fn a_models_text_neither_steers_the_terminal_nor_poses_as_a_heading() {
    let folder = tempdir().unwrap();
    let awkward = awkward_run(&folder.path().join("awkward"));
    let mut texts = Vec::from(AWKWARD.map(|id| show_episode(&awkward, &id.into(), 0).unwrap()));
    let reply = "a\rb\u{8}\u{9b}2J\u{1b}]0;c\u{7}\u{202e}\r\n== a1, sample 0: passed";
    let run = run(
        &folder.path().join("run"),
        dataset([question("a1")]),
        |it| it,
        move |_, _| vec![say(reply)],
    );
    texts.extend([&awkward, &run].map(|run| list_episodes(run, None).unwrap()));
    texts.push(show_episode(&run, &"a1".into(), 0).unwrap());
    for text in &texts {
        assert!(
            !text.contains(|c: char| c == '\u{202e}' || c.is_control() && c != '\n'),
            "{text:?}"
        );
        assert!(!text.contains("\n== a1, sample 0: passed"));
    }
    assert_has(texts.last().unwrap(), "a\\rb\\u{8}\\u{9b}2J\\u{1b}]0;c\\u{7}\\u{202e}\n");
}
