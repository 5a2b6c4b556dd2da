use std::fs;
use std::time::Duration;

use env_spreadsheet::{Mode, Protocol, Recalc, SpreadsheetEnv};
use rollout_core::{Env, Mark, PromptOptions};
use rollout_testkit::{Reply, Server};
use serde_json::{Value, json};

use super::support::*;

#[tokio::test]
async fn a_right_script_passes_and_leaves_its_files() {
    let (bench, model) = (Bench::new(2), model([script(DOUBLE)]));
    let row = bench.run(env(Mode::Single).await, &model).await;
    assert_fields(
        &row,
        json!({
            "hard": 1, "soft": 1.0, "ok": true, "fail_reason": "", "phase": "eval", "error": "",
            "task_type": "cell_level", "instruction_type": "Cell-Level Manipulation",
            "llm_ok": true, "code_ok": true, "exec_ok": true,
            "n_turns": 1, "n_cases": 2, "n_exec_pass": 2, "n_pass": 2,
            "cases": [
                { "no": "1", "stage": "eval", "ok": true, "reason": "" },
                { "no": "2", "stage": "eval", "ok": true, "reason": "" },
            ],
        }),
    );
    assert_eq!(bench.text("run/predictions/t/code.py"), DOUBLE);
    assert_eq!(bench.text("run/predictions/t/raw.txt"), fenced(DOUBLE));
    assert_eq!(row["spreadsheet_preview"], bench.text("run/predictions/t/spreadsheet_preview.txt"));
    assert!(bench.path("run/predictions/t/2_pred.xlsx").is_file());
    let conversation: Vec<Value> =
        serde_json::from_str(&bench.text("run/predictions/t/conversation.json")).unwrap();
    let last = conversation.last().unwrap()["content"].as_str().unwrap();
    assert!(last.starts_with("[POST-EXECUTION VERIFICATION]"));
    assert_holds(last, "'Data'!B2: got 24, expected 24");

    let prompt = model.requests()[0].text();
    for part in ["Task t: double column A into column B.", "Cell-Level", "B1:B2", "A2: 11"] {
        assert_holds(&prompt, part);
    }
    assert!(!prompt.contains(bench.path("").to_str().unwrap()));
}

#[tokio::test]
async fn a_solution_for_the_first_of_three_cases_gets_a_third() {
    let model = model([script(&writing("[2, 22][row - 1]"))]);
    let row = Bench::new(3).run(env(Mode::Single).await, &model).await;
    assert_fields(&row, json!({ "hard": 0, "soft": 1.0 / 3.0, "n_pass": 1, "n_exec_pass": 3 }));
    assert_reason(&row, "eval-mismatch", "got 2, expected 4");
}

#[tokio::test]
async fn each_failure_of_the_agent_is_scored_under_its_own_word() {
    let full = "raise OSError(28, 'No space left on device')";
    let over_quota = "raise OSError(122, 'Disk quota exceeded')";
    let failures = [
        (
            "crash",
            script("x = 1\nraise KeyError('Total')"),
            "exec-error",
            "KeyError: 'Total'",
            "exec",
        ),
        ("exit", script("import os\nos._exit(3)"), "exec-error", "status 3", "exec"),
        ("claim", script(full), "exec-error", "No space left", "exec"),
        ("quota", script(over_quota), "exec-error", "quota exceeded", "exec"),
        ("prose", Reply::text("I would use a formula."), "exec-error", "SyntaxError", "exec"),
        (
            "cut",
            Reply::text("```python\nprint((1,").truncated(),
            "exec-error",
            "token limit",
            "exec",
        ),
        ("blank", Reply::text("```python\n```"), "empty-code-block", "", "extract"),
        ("thought", Reply::text("<think>```python\nx = 1\n```"), "empty-code-block", "", "extract"),
        ("unsaved", script("print('done')"), "output-not-found", "OUTPUT_PATH", "exec"),
        (
            "link",
            script("import os\nos.symlink(INPUT_PATH, OUTPUT_PATH)"),
            "output-not-found",
            "link",
            "exec",
        ),
        (
            "folder",
            script("import os\nos.mkdir(OUTPUT_PATH)"),
            "output-not-found",
            "regular",
            "exec",
        ),
        (
            "huge",
            script("open(OUTPUT_PATH, 'w').truncate(200 << 20)"),
            "output-not-found",
            "limit",
            "exec",
        ),
        ("csv", script("open(OUTPUT_PATH, 'w').write('a,b')"), "eval-mismatch", "CSV", "eval"),
        (
            "long",
            Reply::error(400, "This model's maximum context length is 8 tokens"),
            "agent-error",
            "context",
            "agent",
        ),
    ];
    let bench = Bench::of(&failures.each_ref().map(|failure| failure.0), 1);
    let replies = failures.clone();
    let model = Server::start(move |request| {
        let asked = |id| request.user().contains(&format!("Task {id}:"));
        replies.iter().find(|failure| asked(failure.0)).unwrap().1.clone()
    });
    let rows = bench.run_with(env(Mode::Single).await, &model, bench.options()).await;
    for (row, (id, _, word, part, phase)) in rows.iter().zip(failures) {
        assert_fields(row, json!({ "id": id, "status": "scored", "hard": 0, "phase": phase }));
        assert_reason(row, word, part);
    }
    assert_holds(rows[0]["error"].as_str().unwrap(), "File \"./solution.py\", line 2");
    assert_eq!(model.count(), rows.len());
}

#[tokio::test]
async fn a_script_that_hangs_fails_at_its_own_limit_or_the_episodes() {
    let model = model([script("import time\ntime.sleep(600)")]);
    let limit = Duration::from_millis(500);
    let hasty = builder(Mode::Single).script_time_limit(limit).build().await.unwrap();
    assert_reason(&Bench::new(1).run(hasty, &model).await, "exec-error", "time limit of 0.5 s");

    let bench = Bench::new(2);
    let options = bench.options().working_time(Some(limit));
    let row = &bench.run_with(env(Mode::Single).await, &model, options).await[0];
    assert_fields(
        row,
        json!({ "hard": 0, "phase": "timeout", "stop": "time_limit", "n_cases": 2 }),
    );
    assert_reason(row, "task-timeout", "");
}

#[tokio::test]
async fn a_broken_task_costs_no_call_and_spares_the_others() {
    let ids = ["sound", "no-folder", "empty", "no-gold", "bad-input", "bad-gold", "nowhere"];
    let mut bench = Bench::of(&ids, 2);
    fs::remove_dir_all(bench.file("no-folder", "")).unwrap();
    fs::remove_dir_all(bench.file("empty", "")).unwrap();
    fs::create_dir(bench.file("empty", "")).unwrap();
    fs::remove_file(bench.file("no-gold", "2_no-gold_answer.xlsx")).unwrap();
    fs::write(bench.file("bad-input", "2_bad-input_input.xlsx"), b"PK\x03\x04cut").unwrap();
    fs::write(bench.file("bad-gold", "2_bad-gold_answer.xlsx"), "a,b").unwrap();
    bench.records[6]["answer_position"] = "the totals".into();

    let model = model([script(DOUBLE)]);
    let rows = bench.run_with(env(Mode::Single).await, &model, bench.options()).await;
    assert_eq!((model.count(), &rows[0]["hard"]), (1, &json!(1)));
    let causes = [
        ("no-test-cases", "no-folder"),
        ("no-test-cases", "holds no"),
        ("no-test-cases", "case 2 has an input but no gold"),
        ("unreadable-input", "2_bad-input_input.xlsx"),
        ("unreadable-gold", "2_bad-gold_answer.xlsx"),
        ("bad-answer-position", "the totals"),
    ];
    for (row, (word, part)) in rows[1..].iter().zip(causes) {
        assert_fields(row, json!({ "status": "unscored", "hard": null, "phase": "setup" }));
        assert_reason(row, word, part);
    }
}

#[tokio::test]
async fn the_optional_parts_reach_the_prompt_as_they_are() {
    let mut bench = Bench::of(&["a", "b"], 1);
    bench.records[0]["instruction"] = "Task a: keep {{ this }} & <that>.\n\u{a0}".into();
    let prompts = PromptOptions::new()
        .skill("Mind {% merged %} cells.")
        .diagnostic("Name the header row.")
        .transcript("a", "Earlier: KeyError");
    let env = builder(Mode::Single).prompts(prompts).build().await.unwrap();
    let rows = bench.run_with(env, &model([script(DOUBLE)]), bench.options()).await;
    let prompt = |row: usize, role| rows[row][format!("target_{role}_prompt")].as_str().unwrap();
    assert_holds(prompt(0, "system"), "Mind {% merged %} cells.");
    for part in ["keep {{ this }} & <that>.\n\u{a0}", "Name the header row.", "Earlier: KeyError"] {
        assert_holds(prompt(0, "user"), part);
    }
    assert!(!prompt(1, "user").contains("Earlier"));
    // Template tags neither join lines nor leave gaps.
    for text in [prompt(0, "system"), prompt(0, "user"), prompt(1, "user")] {
        assert!(!text.contains("\n\n\n") && !text.contains(".-"), "{text}");
    }
    assert_holds(prompt(0, "system"), "\n\n# Skill\n\n");
    assert_holds(prompt(0, "user"), "\n\n# Readout\n\n");
}

#[tokio::test]
async fn a_template_replaces_its_namesake() {
    let bench = Bench::new(1);
    fs::create_dir(bench.path("prompts")).unwrap();
    fs::write(bench.path("prompts/user.md"), "{{ mode }} at {{ answer_position }}").unwrap();
    let prompts = PromptOptions::new().templates(bench.path("prompts"));
    let env = builder(Mode::Single).protocol(Protocol::Official).prompts(prompts);
    let row = bench.run(env.build().await.unwrap(), &model([script(DOUBLE)])).await;
    assert_eq!(row["target_user_prompt"], "single at Data!B1:B2");
}

#[tokio::test]
async fn the_prompt_warns_against_formulas_only_if_nothing_calculates_them() {
    let model = model([Reply::text("```\n```")]);
    let mut identities = Vec::new();
    for (protocol, recalc, warns) in [
        (Protocol::Corrected, Recalc::Auto, false),
        (Protocol::Corrected, Recalc::Off, true),
        (Protocol::Skillopt, Recalc::Auto, true),
    ] {
        let env = builder(Mode::Single).protocol(protocol).recalc(recalc).build().await.unwrap();
        assert!(!identities.contains(&env.settings().digest()));
        identities.push(env.settings().digest());
        let row = Bench::new(1).run(env, &model).await;
        assert_eq!(row["target_system_prompt"].as_str().unwrap().contains("plain values"), warns);
    }
}

#[tokio::test]
async fn running_unconfined_is_marked_but_is_the_same_run() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let confined = env(Mode::Single).await.settings();
    let unconfined = SpreadsheetEnv::builder().confined(false).build().await.unwrap().settings();
    assert!(confined.marks.is_empty() && unconfined.marks.contains(&Mark::UNCONFINED));
    assert_eq!(confined.digest(), unconfined.digest());
}

#[tokio::test]
async fn a_run_folder_that_scripts_could_read_is_refused() {
    let refusal = builder(Mode::Single).hide("/usr/lib/runs").build().await.unwrap_err();
    assert_holds(&refusal.to_string(), "could read /usr/lib/runs");
}
