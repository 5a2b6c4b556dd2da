//! A real model's scripts, scored as the benchmark's own scorer scores them.

use std::collections::HashMap;
use std::fs;

use env_spreadsheet::{Mode, Protocol, Recalc, SpreadsheetEnv, SpreadsheetEvaluator, load_dataset};
use futures::StreamExt;
use rollout_core::{Context, Env, Evaluator, Stop, Task, Turn};
use serde_json::Value;

fn by_id(name: &str) -> HashMap<String, Value> {
    let text = fs::read_to_string(rollout_testkit::test_data().join("spreadsheet").join(name));
    let rows =
        text.as_ref().unwrap().lines().map(|row| serde_json::from_str::<Value>(row).unwrap());
    rows.map(|row| (row["id"].as_str().unwrap().to_owned(), row)).collect()
}

#[tokio::test]
#[ignore = "needs LibreOffice and real data"]
async fn heavy_replayed_scripts_get_their_known_verdicts() {
    let (replies, verdicts) = (by_id("replay-replies.jsonl"), by_id("replay-verdicts.jsonl"));
    let dataset = load_dataset(rollout_testkit::test_data().join("spreadsheet/verified")).unwrap();
    let env = SpreadsheetEnv::builder().mode(Mode::Single).build().await.unwrap();
    let [official, corrected] =
        [Protocol::Official, Protocol::Corrected].map(SpreadsheetEvaluator::new);
    let cached = corrected.clone().recalc(Recalc::Off);

    let tasks = dataset.iter().filter(|(task, _)| replies.contains_key(task.id().as_str()));
    let runs = futures::stream::iter(tasks).map(async |(task, gold)| {
        let (id, folder) = (task.id().as_str(), tempfile::tempdir().unwrap());
        let mut episode = env.start(task, Context::new(1)).await.unwrap();
        episode.step(&Turn::new(replies[id]["replies"][0].as_str().unwrap())).await.unwrap();
        let output = episode.finish(Stop::Done, folder.path()).await.unwrap();
        let mut differences = Vec::new();
        for (column, evaluator) in [("official", &official), ("corrected", &corrected)] {
            let score = evaluator.evaluate(&output, gold).await.unwrap();
            if verdicts[id][column] != u8::from(score.hard) {
                differences.push(format!("{id} {column}: {} {}", score.hard, score.fail_reason));
            }
        }
        let passes_as_saved = cached.evaluate(&output, gold).await.unwrap().hard;
        (differences, verdicts[id]["corrected"] == 1 && !passes_as_saved)
    });
    let (differences, rescued): (Vec<_>, Vec<bool>) = runs.buffer_unordered(4).unzip().await;
    assert_eq!(differences.len(), verdicts.len());
    assert_eq!(differences.concat(), [""; 0]);
    assert_eq!(rescued.into_iter().filter(|&rescued| rescued).count(), 26);
}
