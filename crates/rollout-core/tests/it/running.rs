//! Undisturbed runs, their files and their limits.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rollout_core::*;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::game::*;

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn a_run_writes_rows_a_summary_and_transcripts() {
    let folder = tempdir().unwrap();
    let (folder, seen) = (folder.path(), Arc::new(Mutex::new(Vec::new())));
    let reported = seen.clone();
    let options = options(folder).prices(Prices::new(1.0, 10.0)).on_event(move |event| {
        if let RunEvent::Settled { progress, .. } = event {
            reported.lock().unwrap().push(progress.done);
        }
    });
    let Finished { summary, ending, .. } = run(&Player::new(play), options, 3).await.unwrap();

    assert_eq!((ending, &*seen.lock().unwrap()), (Ending::Complete, &vec![1, 2, 3]));
    assert_eq!((summary.totals.passed, summary.usage.total_tokens()), (2, 900));
    assert_eq!(summary.cost_usd, Some((810.0 + 900.0) / 1e6));
    assert_eq!(column(folder, "id"), json!(["t0", "t1", "t2"]));
    assert_eq!(column(folder, "hard"), json!([1, 0, 1]));
    assert_eq!(column(folder, "n_turns"), json!([3, 3, 3]));
    let read =
        |name| serde_json::from_slice::<Value>(&fs::read(folder.join(name)).unwrap()).unwrap();
    assert_eq!(read("summary.json"), serde_json::to_value(&summary).unwrap());
    assert_eq!(
        read("predictions/t1/conversation.json"),
        json!([
            {"type": "tool_call", "cmd": "count({})", "obs": "1"},
            {"type": "tool_call", "cmd": "count({})", "obs": "2"},
            {"role": "assistant", "content": "COUNT"},
            {"role": "system", "content": "[POST-EXECUTION VERIFICATION]\n\nexpected 3"},
        ])
    );
}

#[tokio::test]
async fn the_same_run_again_asks_nothing_and_restores_derived_files() {
    let folder = tempdir().unwrap();
    let first = run(&Player::new(play), options(folder.path()), 4).await.unwrap();
    let derived = ["results.jsonl", "run.json", "predictions/t2/conversation.json"];
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    let (before, journal) = (derived.map(read), read("journal.jsonl"));
    derived.iter().for_each(|name| fs::remove_file(folder.path().join(name)).unwrap());

    let player = Player::new(play);
    assert_eq!(run(&player, options(folder.path()), 4).await.unwrap(), first);
    assert_eq!(
        (player.asked(), derived.map(read), read("journal.jsonl")),
        (vec![], before, journal)
    );
}

#[tokio::test]
async fn samples_get_their_own_seeds_and_folders_and_can_be_added() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    for samples in [2, 3] {
        run(&player, options(folder.path()).samples(samples).seed(7).concurrency(1), 1)
            .await
            .unwrap();
    }
    let firsts = player.asked().into_iter().filter(|asked| asked.turn == 0);
    assert_eq!(firsts.map(|asked| asked.seed).collect::<Vec<_>>(), [Some(7), Some(8), Some(9)]);
    assert_eq!(column(folder.path(), "sample"), json!([0, 1, 2]));
    assert!(folder.path().join("predictions/t0/sample-2/answer.txt").is_file());
}

#[tokio::test]
async fn spent_limits_are_scored() {
    let slow_model = Player::new(play).with_latency(Duration::from_millis(30));
    let truncated = Player::new(|asked| {
        let mut turn = play(asked)?;
        turn.finish = Finish::Length;
        Ok(turn)
    });
    let (brief, game) = (Some(Duration::from_millis(20)), Game::default());
    for (game, player, time, turns, stop, replies) in [
        (game.clone(), Player::new(play), None, 2, "turn_limit", 2),
        (game.clone(), truncated, None, 9, "output_limit", 1),
        (game.clone(), slow_model, brief, 9, "time_limit", 1),
        (Game { step_time: HOUR, ..game.clone() }, Player::new(play), brief, 9, "time_limit", 1),
        (
            Game { finish_time: HOUR, ..game },
            Player::new(play),
            Some(Duration::from_secs(1)),
            9,
            "time_limit",
            3,
        ),
    ] {
        let folder = tempdir().unwrap();
        let options = options(folder.path()).working_time(time).max_turns(turns);
        Run::new(game, player, options).evaluate(puzzles(1), Rule::Exact).await.unwrap();
        let row = &rows(folder.path())[0];
        assert_eq!(
            [&row["stop"], &row["hard"], &row["n_turns"]],
            [&json!(stop), &json!(0), &json!(replies)]
        );
    }
}

#[tokio::test]
async fn queueing_and_back_off_are_no_working_time() {
    let (folder, limit) = (tempdir().unwrap(), Duration::from_millis(500));
    let player = Player::new(move |asked| match (asked.turn, asked.repeats) {
        (0, 0) => Err(Fault::transient("busy").with_retry_after(limit * 2)),
        _ => play(asked),
    });
    let run = Run::new(
        Game { queue_time: limit, ..Game::default() },
        player,
        options(folder.path()).working_time(Some(limit)),
    );
    assert_eq!(run.evaluate(puzzles(1), Rule::Exact).await.unwrap().summary.totals.passed, 1);
}

#[tokio::test]
async fn caps_hold_across_resumes_and_a_higher_one_goes_on() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    let capped = |tokens| options(folder.path()).concurrency(2).max_run_tokens(tokens);
    assert_eq!(run(&player, capped(1000), 10).await.unwrap().ending, Ending::TokenCap);
    let asked = player.asked().len();
    assert!((10..=11).contains(&asked), "{asked} requests");
    assert_eq!(run(&player, capped(1000), 10).await.unwrap().ending, Ending::TokenCap);
    assert_eq!(player.asked().len(), asked);

    let priced = options(folder.path()).concurrency(1).prices(Prices::new(1e4, 1e4)).max_cost(20.0);
    assert_eq!(run(&player, priced, 10).await.unwrap().ending, Ending::CostCap);
    assert_eq!(player.asked().len(), 20);
    assert_eq!(run(&player, capped(3000), 10).await.unwrap().ending, Ending::Complete);
    assert_eq!(player.asked().len(), 30);
}

#[tokio::test]
async fn unknown_usage_is_flagged_and_still_meets_a_cap() {
    let (folder, player) = (tempdir().unwrap(), Player::new(|_| Ok(Turn::new("x".repeat(300)))));
    let options =
        options(folder.path()).concurrency(1).prices(Prices::new(1.0, 1.0)).max_run_tokens(250);
    let Finished { summary, ending, .. } = run(&player, options, 10).await.unwrap();
    assert_eq!(
        (ending, summary.usage.unreported_replies, summary.cost_usd),
        (Ending::TokenCap, 3, None)
    );
}

#[tokio::test]
async fn options_that_cannot_work_are_refused_before_anything_is_written() {
    let folder = tempdir().unwrap();
    let out = folder.path().join("run");
    let plain = || options(&out);
    for (options, tasks, cause) in [
        (plain().max_cost(1.0), 1, "prices"),
        (plain().samples(0), 1, "samples"),
        (plain().concurrency(0), 1, "concurrency"),
        (plain(), 0, "no tasks"),
    ] {
        let error = run(&Player::new(play), options, tasks).await.unwrap_err().to_string();
        assert!(error.contains(cause) && !out.exists(), "{error}");
    }
}

#[tokio::test]
async fn awkward_ids_get_distinct_folders_inside_the_run() {
    let folder = tempdir().unwrap();
    let long = "x".repeat(400);
    let ids = [
        "..",
        ".",
        "a/b",
        "a%2Fb",
        "../x",
        "A",
        "a",
        "NUL",
        "é ü",
        "a.",
        &long,
        &format!("{long}y"),
    ];
    let dataset = Dataset::new(ids.map(|id| (puzzle(id), "2".to_owned()))).unwrap();
    let run = Run::new(Game::default(), Player::new(play), options(folder.path()));
    assert_eq!(run.evaluate(dataset, Rule::Exact).await.unwrap().summary.totals.passed, 12);
    let names = fs::read_dir(folder.path().join("predictions")).unwrap();
    let names = names.map(|entry| entry.unwrap().file_name().to_ascii_lowercase());
    assert_eq!(names.collect::<std::collections::HashSet<_>>().len(), 12);
}
