//! Scoring again, judging collected outputs, importing and merging.

use std::fs;
use std::path::Path;

use rollout_core::*;
use serde_json::json;
use tempfile::tempdir;

use crate::game::*;

#[tokio::test]
async fn a_run_is_rescored_into_a_new_folder_or_in_place() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    let (first, copy) = (folder.path().join("first"), folder.path().join("copy"));
    run(&player, options(&first), 2).await.unwrap();
    let rescore = |out| Grading::new(Rule::Lenient).rescore(&first, puzzles(2), out);
    for _again in 0..2 {
        assert_eq!(rescore(Some(&copy)).await.unwrap().summary.protocol, "lenient");
    }
    assert_eq!((column(&first, "hard"), column(&copy, "hard")), (json!([1, 0]), json!([1, 1])));
    rescore(None).await.unwrap();
    assert_eq!(column(&first, "hard"), json!([1, 1]));

    // The run's own command scores by its own rules again, and never mixes the two.
    run(&player, options(&first), 3).await.unwrap();
    assert_eq!((column(&first, "hard"), player.asked().len()), (json!([1, 0, 1]), 9));
    let error =
        Grading::new(Rule::Exact).rescore(&copy, puzzles(2), Some(&first)).await.unwrap_err();
    assert!(error.to_string().contains("holds another run"), "{error}");
}

#[tokio::test]
async fn rescoring_takes_corrected_gold_but_no_other_tasks() {
    let folder = tempdir().unwrap();
    run(&Player::new(play), options(folder.path()), 2).await.unwrap();
    let rescore = |second| {
        let dataset =
            Dataset::new([puzzle("t0"), second].map(|task| (task, "2".to_owned()))).unwrap();
        Grading::new(Rule::Exact).rescore(folder.path(), dataset, None)
    };
    for other in [puzzle("t9"), Puzzle { input: Some("new".into()), ..puzzle("t1") }] {
        assert!(rescore(other).await.unwrap_err().to_string().contains("task `t1`"));
    }
    assert_eq!(rescore(puzzle("t1")).await.unwrap().summary.totals.passed, 2);
}

#[tokio::test]
async fn a_lost_output_file_is_no_wrong_answer_and_is_made_again_for_free() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    run(&player, options(folder.path()), 1).await.unwrap();
    fs::remove_file(folder.path().join("predictions/t0/answer.txt")).unwrap();
    let rescored =
        Grading::new(Rule::Lenient).rescore(folder.path(), puzzles(1), None).await.unwrap();
    assert_eq!(rescored.summary.totals.unscored, 1);
    assert_eq!(run(&player, options(folder.path()), 1).await.unwrap().summary.totals.passed, 1);
    assert_eq!(player.asked().len(), 3);
}

#[tokio::test]
async fn outputs_made_elsewhere_are_copied_in_and_scored_afresh_each_time() {
    let folder = tempdir().unwrap();
    let (made, out) = (folder.path().to_owned(), folder.path().join("out"));
    let import = async || {
        let made = made.clone();
        let output_of =
            move |task: &Puzzle| Answer { file: made.join(task.id.as_str()), given: true };
        Grading::new(Rule::Exact).import("game", puzzles(2), output_of, &out).await.unwrap();
        column(&out, "hard")
    };
    fs::write(made.join("t0"), "2").unwrap();
    assert_eq!(import().await, json!([1, 0]));
    fs::remove_file(made.join("t0")).unwrap();
    fs::write(made.join("t1"), "3").unwrap();
    assert_eq!(import().await, json!([0, 1]));
    assert_eq!(fs::read_to_string(out.join("predictions/t1/t1")).unwrap(), "3");
}

async fn collect(player: &Player, folder: &Path, retake: Retake) {
    let policy = quick().with_request_tries(1).with_episode_attempts(3);
    let options = options(folder).seed(10).retry(policy).prohibit_training();
    let tasks = ["good", "once", "never", "blank"].map(puzzle).to_vec();
    let ending = Run::new(Game::default(), player.clone(), options).collect(tasks, retake).await;
    assert_eq!(ending.unwrap(), Ending::Complete);
}

#[tokio::test]
async fn collecting_starts_each_attempt_afresh_within_one_bound() {
    for (retake, blank_seeds) in
        [(Retake::AnyFailure, &[10, 11, 12][..]), (Retake::FaultsOnly, &[10])]
    {
        let folder = tempdir().unwrap();
        let (collected, judged) = (folder.path().join("collected"), folder.path().join("judged"));
        let player = Player::new(|asked| match (&*asked.task, asked.turn, asked.seed) {
            ("once", 1, Some(10)) | ("never", ..) => Err(Fault::transient("503")),
            ("blank", ..) => Ok(Turn::new("")),
            _ => play(asked),
        });
        collect(&player, &collected, retake).await;
        collect(&player, &collected, retake).await;
        let seeds = |task: &str| -> Vec<_> {
            player
                .asked()
                .iter()
                .filter(|asked| asked.task == task)
                .filter_map(|asked| asked.seed)
                .collect()
        };
        assert_eq!(seeds("good"), [10, 10, 10]);
        assert_eq!(seeds("once"), [10, 10, 11, 11, 11]);
        assert_eq!(seeds("never"), [10, 11, 12]);
        assert_eq!(seeds("blank"), blank_seeds);

        let gold = ["good", "once", "never", "blank"].map(|id| (id.into(), "2".to_owned()));
        let summary = Grading::new(Rule::Exact)
            .judge(&collected, gold.to_vec(), &judged)
            .await
            .unwrap()
            .summary;
        assert_eq!(column(&judged, "hard"), json!([1, 1, null, 0]));
        let transcript =
            fs::read_to_string(judged.join("predictions/good/conversation.json")).unwrap();
        assert!(summary.training_prohibited && !transcript.contains("VERIFICATION"));
    }
}

#[tokio::test]
async fn merged_shards_equal_one_run() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    let at = |name: &str| folder.path().join(name);
    let shard = async |index, options: RunOptions, tasks| {
        let dataset = puzzles(tasks).shard(Shard::new(index, 3).unwrap());
        Run::new(Game::default(), player.clone(), options)
            .evaluate(dataset, Rule::Exact)
            .await
            .unwrap();
    };
    let whole = run(&player, options(&at("whole")), 8).await.unwrap().summary;
    for index in 0..3 {
        shard(index, options(&at(&index.to_string())), 8).await;
    }
    for _again in 0..2 {
        assert_eq!(merge(&["2", "0", "1"].map(at), at("merged")).unwrap(), whole);
    }
    let untimed = |run| {
        let mut rows = rows(&at(run));
        rows.iter_mut().for_each(|row| row["duration_seconds"] = json!(null));
        rows
    };
    assert_eq!(untimed("merged"), untimed("whole"));
    assert_eq!(substance(&at("merged")), substance(&at("whole")));
    run(&player, options(&at("merged")), 8).await.unwrap();
    assert_eq!(player.asked().len(), 48);

    shard(1, options(&at("seeded")).seed(1), 8).await;
    shard(1, options(&at("fewer")), 5).await;
    for (runs, out, cause) in [
        (&["0", "2"][..], "no", "missing from the merge: shard 1/3"),
        (&["0", "seeded", "2"], "no", "seed was not set"),
        (&["0", "fewer", "2"], "no", "different sets of tasks"),
        (&["0", "1", "1", "2"], "no", "task `t1` is in both"),
        (&["0", "1", "2"], "whole", "holds another run"),
    ] {
        let error =
            merge(&runs.iter().map(|run| at(run)).collect::<Vec<_>>(), at(out)).unwrap_err();
        assert!(error.to_string().contains(cause) && !at("no").exists(), "{error}");
    }

    shard(1, options(&at("banned")).prohibit_training(), 8).await;
    assert!(merge(&["0", "banned", "2"].map(at), at("tainted")).unwrap().training_prohibited);
}

#[tokio::test]
async fn a_merge_that_fails_leaves_no_part_of_a_run_and_keeps_an_earlier_one() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    let (source, out) = (folder.path().join("source"), folder.path().join("out"));
    run(&player, options(&source), 3).await.unwrap();
    let obstacle = out.join("predictions/t1/.answer.txt.tmp");
    for scored in [None, Some(3)] {
        fs::create_dir_all(&obstacle).unwrap();
        merge(&[&source], &out).unwrap_err();
        assert_eq!(
            RunFolder::open(&out).ok().map(|run| run.summary().unwrap().totals.scored),
            scored
        );
        fs::remove_dir(&obstacle).unwrap();
        merge(&[&source], &out).unwrap();
        assert_eq!(rows(&out), rows(&source));
    }
}

#[tokio::test]
async fn a_copy_that_was_stopped_anywhere_is_made_again() {
    let (folder, player) = (tempdir().unwrap(), Player::new(play));
    let source = folder.path().join("source");
    run(&player, options(&source), 2).await.unwrap();
    let journal = fs::read(source.join("journal.jsonl")).unwrap();
    let torn = [&journal, &journal[..20]].concat();
    for length in [0, 20, journal.len(), torn.len()] {
        let out = folder.path().join(length.to_string());
        fs::create_dir(&out).unwrap();
        fs::write(out.join("journal.jsonl"), &torn[..length]).unwrap();
        Grading::new(Rule::Lenient).rescore(&source, puzzles(2), Some(&out)).await.unwrap();
        assert_eq!(column(&out, "hard"), json!([1, 1]));
    }
}
