//! A folder holds one experiment, and has one writer.

use std::fs;
use std::time::Duration;

use rollout_core::*;
use serde_json::json;
use tempfile::tempdir;

use crate::game::*;

#[tokio::test]
async fn settings_that_change_answers_are_refused_by_name() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    run(&player, options(folder.path()), 2).await.unwrap();
    let journal = fs::read(folder.path().join("journal.jsonl")).unwrap();
    for (skill, options, named) in [
        (Some("be quick"), options(folder.path()), r#"skill was not set, and is now "be quick""#),
        (None, options(folder.path()).max_turns(3), "max_turns was 30, and is now 3"),
        (None, options(folder.path()).seed(1), "seed was not set"),
    ] {
        let run = Run::new(Game { skill, ..Game::default() }, player.clone(), options);
        let error = run.evaluate(puzzles(2), Rule::Exact).await.unwrap_err();
        assert!(
            matches!(error, Error::DifferentRun { .. }) && error.to_string().contains(named),
            "{error}"
        );
    }
    assert_eq!(fs::read(folder.path().join("journal.jsonl")).unwrap(), journal);
}

#[tokio::test]
async fn a_task_may_move_but_not_change() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    let attempt = async |name: &str, content: &str, gold: &str| {
        let input = folder.path().join(name);
        fs::write(&input, content).unwrap();
        let dataset =
            Dataset::new([(Puzzle { input: Some(input), ..puzzle("a") }, gold.to_owned())]);
        let run = Run::new(Game::default(), player.clone(), options(&folder.path().join("run")));
        run.evaluate(dataset.unwrap(), Rule::Exact).await.map_err(|error| error.to_string())
    };
    attempt("here", "one", "2").await.unwrap();
    attempt("there", "one", "2").await.unwrap();
    assert!(
        attempt("here", "two", "2")
            .await
            .unwrap_err()
            .contains("task a: its content or its input files")
    );
    assert!(attempt("here", "one", "3").await.unwrap_err().contains("task a: its gold"));
    assert_eq!(player.asked().len(), 3);
}

#[tokio::test]
async fn the_choice_of_tasks_may_change_and_nothing_is_lost() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    for (tasks, asked) in [(3, 9), (1, 9), (4, 12)] {
        run(&player, options(folder.path()).concurrency(tasks), tasks).await.unwrap();
        assert_eq!((rows(folder.path()).len(), player.asked().len()), (tasks, asked));
    }
}

#[tokio::test]
async fn a_run_that_never_got_a_reply_may_change_its_settings() {
    let folder = tempdir().unwrap();
    run(&Player::new(|_| Err(Fault::fatal("no such model"))), options(folder.path()).seed(1), 1)
        .await
        .unwrap_err();
    run(&Player::new(play), options(folder.path()), 1).await.unwrap();
    assert_eq!(
        (column(folder.path(), "hard"), column(folder.path(), "attempts")),
        (json!([1]), json!([1]))
    );
}

#[tokio::test]
async fn a_second_writer_is_refused_but_a_reader_is_not() {
    let (folder, token) = (tempdir().unwrap(), CancellationToken::new());
    let stuck = Player::new(play).with_latency(Duration::from_secs(3600));
    let first = run(&stuck, options(folder.path()).cancel_on(token.clone()), 2);
    let second = async {
        while stuck.asked().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let refused = run(&Player::new(play), options(folder.path()), 2).await;
        assert!(matches!(refused, Err(Error::Locked { .. })));
        assert!(matches!(repair(folder.path()), Err(Error::Locked { .. })));
        assert_eq!(RunFolder::open(folder.path()).unwrap().summary().unwrap().totals.unscored, 2);
        token.cancel();
    };
    assert_eq!(tokio::join!(first, second).0.unwrap().ending, Ending::Interrupted);
}

#[tokio::test]
async fn another_harnesss_results_are_not_overwritten() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("results.jsonl"), "theirs").unwrap();
    let error = run(&Player::new(play), options(folder.path()), 1).await.unwrap_err();
    assert!(error.to_string().contains("no journal.jsonl"), "{error}");
    assert_eq!(fs::read_to_string(folder.path().join("results.jsonl")).unwrap(), "theirs");
}
