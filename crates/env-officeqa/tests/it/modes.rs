//! Conversations over HTTP in the `tools`, `no-tools` and `web` modes.

use env_officeqa::{Gold, Mode, OfficeQa, Protocol, Scorer};
use rollout_core::{Dataset, Env, Error, Grading, Mark, PromptOptions};
use rollout_testkit::{Reply, Server};
use serde_json::json;

use crate::support::{Site, agent, assert_has, one, open_question, opening, question, rows, run};

fn grep() -> Reply {
    Reply::tool_call("grep", json!({"pattern": "customs", "path": "a.txt"}))
}

#[tokio::test]
async fn a_tools_episode_fills_its_row() {
    let site = Site::small();
    let model = Server::replying([grep(), Reply::text("So <answer>$1,423</answer>")]);
    let row = site.run(site.env(Mode::Tools), &model).await;
    let expected = json!({
        "id": "q1", "hard": 1, "soft": 1.0, "fail_reason": "", "task_type": "officeqa", "n_turns": 2,
        "question": "What were customs receipts?", "predicted_answer": "$1,423", "ground_truth": "1423",
        "response": "So <answer>$1,423</answer>", "source_files": ["a.txt"], "resolved_source_paths": ["a.txt"],
        "oracle_parsed_pages_included": false, "oracle_parsed_pages_chars": 0, "use_local_tools": true,
        "agent_ok": true, "last_finish_reason": "stop",
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&row[key], value, "{key}"));

    let last = model.requests().pop().unwrap();
    assert_eq!(last.tool_names(), ["glob", "read", "grep"]);
    assert_eq!(last.tool_results(), ["2: | Customs | 1,423 |"]);
    assert_has(
        last.user(),
        "## Candidate files\n\n- a.txt\n\n## Source hints\n\n- https://example.org/a?page=2",
    );
    assert!(
        !last.text().contains("1423") && !last.text().contains(site.path("").to_str().unwrap())
    );
}

#[tokio::test]
async fn how_a_tools_episode_ends() {
    let both = Reply::text("<answer>1423</answer>").and_tool_call("glob", "{}");
    for (replies, turns, reason) in [
        (vec![Reply::text("<Answer>\n1,423\nfrom the table")], 1, ""),
        (vec![Reply::text("<answer>7</answer>")], 1, "predicted '7' but expected '1423'"),
        (
            vec![grep(), Reply::text("1423")],
            2,
            "no-answer: the last reply has no answer in <answer> tags",
        ),
        (
            vec![Reply::text("<think>It is").truncated()],
            1,
            "no-answer: the reply was cut at the output token limit",
        ),
        (
            vec![both.clone(), Reply::text("<answer>8</answer>")],
            2,
            "predicted '8' but expected '1423'",
        ),
        (vec![both], 12, "turn-limit: no answer in 12 turns"),
    ] {
        let (site, model) = (Site::small(), Server::replying(replies));
        let row = site.run(site.env(Mode::Tools), &model).await;
        assert_eq!((&row["status"], &row["fail_reason"]), (&json!("scored"), &json!(reason)));
        assert_eq!(row["hard"], u8::from(reason.is_empty()));
        assert_eq!(row["agent_ok"], reason.is_empty() || reason.starts_with("predicted"));
        assert_eq!(model.count(), turns, "{reason}");
    }
}

#[tokio::test]
async fn broken_tasks_cost_no_model_call() {
    let site = Site::small();
    let model = Server::replying([Reply::text("<answer>1423</answer>")]);
    let mut lost = question().with_source_files(["a.txt", "lost.txt"]);
    lost.id = "q2".into();
    let dataset = Dataset::new([(lost, Gold::new("1")), (question(), Gold::new(""))]).unwrap();
    let finished = run(site.env(Mode::Tools), agent("openai/m", &model), dataset, site.options())
        .await
        .unwrap();
    assert_eq!((finished.summary.totals.unscored, model.count()), (2, 0));
    let rows = rows(&site.path("run"));
    assert_has(&rows[0]["fail_reason"], "`lost.txt` is not in the corpus");
    assert_has(&rows[1]["fail_reason"], "no answer to this question");
    assert_eq!(rows[0]["question"], "What were customs receipts?");
}

#[tokio::test]
async fn no_tools_is_one_reply_to_the_same_prompt_and_needs_no_corpus() {
    let with_tools = opening(&Site::small().env(Mode::Tools), &question()).await;
    for (reply, hard) in [(Reply::text("<answer>1423"), 1), (Reply::text("1423"), 0), (grep(), 0)] {
        let (site, model) = (Site::new(), Server::replying([reply]));
        let row = site.run(OfficeQa::builder(Mode::NoTools).build().unwrap(), &model).await;
        assert_eq!(
            (&row["hard"], &row["use_local_tools"], model.count()),
            (&json!(hard), &json!(false), 1)
        );
        assert!(model.requests()[0].tool_names().is_empty());
        assert_eq!(model.requests()[0].user(), with_tools.user);
    }
}

#[tokio::test]
async fn web_needs_the_providers_own_search() {
    let web =
        OfficeQa::builder(Mode::Web).docs("no such folder").oracle_pages(true).build().unwrap();
    for (reply, hard) in [("<answer>1423", 1), ("I found nothing.", 0)] {
        let (site, model) = (Site::new(), Server::replying([Reply::text(reply)]));
        let refused =
            run(web.clone(), agent("openai/m", &model), one(question()), site.options()).await;
        assert_has(refused.unwrap_err(), "web search");
        assert_eq!(model.count(), 0);

        let finished =
            run(web.clone(), agent("openai-responses/m", &model), one(question()), site.options())
                .await;
        assert_eq!(finished.unwrap().summary.marks, [Mark::WEB_ACCESS].into());
        assert_eq!((&site.row()["hard"], model.count()), (&json!(hard), 1));
        assert_has(model.requests()[0].tool_names()[0], "web_search");
        assert_has(model.requests()[0].user(), "## Source files\n\n- a.txt\n\n## Source hints");
    }
}

#[tokio::test]
async fn a_run_is_scored_again_under_the_other_protocol() {
    let (site, model) = (Site::small(), Server::replying([Reply::text("<answer>1423.0</answer>")]));
    assert_eq!(site.run(site.env(Mode::Tools), &model).await["hard"], 1);
    let grading = Grading::new(Scorer::new(Protocol::Skillopt));
    let summary = grading.rescore(&site.path("run"), one(question()), None).await.unwrap().summary;
    assert_eq!(
        (summary.protocol.as_str(), summary.totals.hard, model.count()),
        ("skillopt", Some(0.0), 1)
    );
}

#[tokio::test]
async fn a_resume_notices_a_changed_source_but_not_a_moved_corpus() {
    let (site, model) = (Site::small(), Server::replying([Reply::text("<answer>1423</answer>")]));
    site.run(site.env(Mode::Tools), &model).await;
    let moved = Site::small();
    moved.write("docs/b.txt", "not a source");
    site.run(moved.env(Mode::Tools), &model).await;
    assert_eq!(model.count(), 1);
    assert_ne!(
        moved.env(Mode::Tools).fingerprint(&open_question()),
        site.env(Mode::Tools).fingerprint(&open_question())
    );

    moved.write("docs/a.txt", "Receipts\n| Customs | 1,424 |\n");
    for env in
        [moved.env(Mode::Tools), site.builder(Mode::Tools).whole_corpus(true).build().unwrap()]
    {
        let refused = run(env, agent("openai/m", &model), one(question()), site.options()).await;
        assert!(matches!(refused, Err(Error::DifferentRun { .. })), "{refused:?}");
    }
}

#[tokio::test]
async fn users_add_to_the_prompts_or_replace_them() {
    let site = Site::new();
    let build = |options| OfficeQa::builder(Mode::NoTools).prompts(options).build().unwrap();
    let env = build(
        PromptOptions::new()
            .skill("Check {{ units }}.")
            .diagnostic("Name the table.")
            .transcript("q1", "Tried 7."),
    );
    let seen = opening(&env, &question()).await;
    assert!(seen.system.ends_with("## Skill\n\nCheck {{ units }}."));
    assert_has(&seen.user, "Tried 7.");
    assert!(seen.user.ends_with("Name the table."));
    assert!(env.fingerprint(&question()).is_some());

    site.write("prompts/user.md", "{{ mode }}: {{ question }}");
    let env = build(PromptOptions::new().templates(site.path("prompts")));
    assert_eq!(opening(&env, &question()).await.user, "no-tools: What were customs receipts?");
}

#[test]
fn modes_go_by_skillopts_names_too() {
    let modes = ["offline", "no_tools", "custom_search", "custom", "azure_search", "Azure"];
    let names = modes.map(|name| name.parse::<Mode>().unwrap().to_string());
    assert_eq!(names, ["tools", "no-tools", "search", "search", "web", "web"]);
    assert_has("online".parse::<Mode>().unwrap_err(), "`online`");
}
