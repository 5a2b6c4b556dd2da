use env_spreadsheet::Mode;
use rollout_testkit::Reply;
use serde_json::json;

use super::support::*;

#[tokio::test]
async fn an_error_goes_back_and_the_fix_counts() {
    let model = model([
        script("import openpyxl\n\nopenpyxl.load_workbook(INPUT_PATH)['Nope']"),
        script(DOUBLE),
    ]);
    let bench = Bench::new(3);
    let row = bench.run(env(Mode::Multi).await, &model).await;
    assert_fields(&row, json!({ "hard": 1, "n_turns": 2, "stop": "done" }));
    let error = &model.requests()[1].user_messages()[1];
    assert_holds(error, "File \"./solution.py\", line 3");
    assert_holds(error, "Worksheet Nope does not exist");
    assert_eq!(bench.text("run/predictions/t/code.py"), DOUBLE);
}

#[tokio::test]
async fn a_missing_block_a_stray_call_and_a_missing_output_are_asked_for_again() {
    let model = model([
        Reply::text("I would double it."),
        Reply::tool_call("python", json!({ "code": "1" })),
        script("print('all done')"),
        script(DOUBLE),
    ]);
    let row = Bench::new(1).run(env(Mode::Multi).await, &model).await;
    assert_fields(&row, json!({ "hard": 1, "n_turns": 4 }));
    let last = &model.requests()[3];
    assert_holds(&last.user_messages()[1], "no script");
    assert_eq!(last.tool_results(), ["There are no tools."]);
    assert_holds(&last.user_messages()[3], "saved no workbook");
}

#[tokio::test]
async fn a_wrong_result_is_not_sent_back_without_gold_feedback() {
    let model = model([script(&writing("0")), script(DOUBLE)]);
    let row = Bench::new(1).run(env(Mode::Multi).await, &model).await;
    assert_fields(&row, json!({ "hard": 0, "n_turns": 1 }));
}

#[tokio::test]
async fn at_the_turn_limit_the_last_script_is_graded() {
    let flood = "raise ValueError('é' * 50_000 + ' the end')";
    let model = model([script(flood), Reply::text("Sorry, I cannot see why.")]);
    let row = Bench::new(1).run(env(Mode::Multi).await, &model).await;
    assert_fields(&row, json!({ "hard": 0, "n_turns": 5, "stop": "turn_limit", "code_ok": true }));
    assert_reason(&row, "exec-error", "ValueError");
    let error = &model.requests()[1].user_messages()[1];
    assert!(error.chars().count() < 3100);
    assert_holds(error, "the end");
}

#[tokio::test]
async fn with_no_script_the_turn_limit_is_the_reason() {
    let model = model([Reply::text("Let me think.")]);
    let row = Bench::new(1).run(env(Mode::Multi).await, &model).await;
    assert_fields(&row, json!({ "status": "scored", "phase": "agent", "code_ok": false }));
    assert_reason(&row, "turn-limit", "no reply held a script");
}

#[tokio::test]
async fn errors_read_the_same_in_every_run() {
    let telling = "import os, sys\nsys.exit(f'{INPUT_PATH} {os.getcwd()} {object()} {sys.path}')";
    let mut seen = Vec::new();
    for env in [
        env(Mode::Multi).await,
        env_spreadsheet::SpreadsheetEnv::builder()
            .mode(Mode::Multi)
            .confined(rollout_testkit::hosts::can_confine())
            .build()
            .await
            .unwrap(),
    ] {
        let model = model([script(telling), script(DOUBLE)]);
        Bench::new(1).run(env, &model).await;
        seen.push(model.requests()[1].text());
    }
    assert_holds(&seen[0], "./input.xlsx . <object object at");
    assert_eq!(seen[0], seen[1]);
}

#[tokio::test]
async fn a_denied_write_says_where_a_script_may_write() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let (hint, write) =
        ("you may write only in the working folder", "open('/tmp/draft.xlsx', 'w')");
    let caught = format!("try: {write}\nexcept OSError as error: print(error)");
    let coder = model([script(write), script(&caught), script(DOUBLE)]);
    Bench::new(1).run(env(Mode::Multi).await, &coder).await;
    let told = coder.requests()[2].user_messages();
    told[1..].iter().for_each(|message| assert_holds(message, hint));

    let row = Bench::new(1).run(env(Mode::Single).await, &model([script(write)])).await;
    assert_reason(&row, "exec-error", hint);
    let call = Reply::tool_call("bash", json!({ "cmd": "echo > /tmp/draft.txt; true" }));
    let shell_user = model([call, Reply::text("Done.")]);
    Bench::new(1).run(env(Mode::React).await, &shell_user).await;
    assert_holds(&shell_user.requests()[1].tool_results()[0], hint);
}
