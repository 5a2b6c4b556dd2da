//! Verdicts on the real data sets, against those of the upstream scorers.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use env_spreadsheet::{AnswerKey, AnswerPosition, Protocol, ScoreError, preview, score_workbook};
use serde_json::{Value, json};

fn data() -> PathBuf {
    rollout_testkit::test_data().join("spreadsheet")
}

/// Each row of a set's verdicts, with its task's folder and position.
pub(super) fn rows(set: &str) -> Vec<(Value, PathBuf, AnswerPosition)> {
    let root = data().join(set);
    let tasks: Vec<Value> =
        serde_json::from_slice(&fs::read(root.join("dataset.json")).unwrap()).unwrap();
    let id = |record: &Value| record["id"].to_string().replace('"', "");
    let tasks: HashMap<_, _> = tasks.iter().map(|task| (id(task), task)).collect();
    let lines = fs::read_to_string(data().join(format!("verdicts-{set}.jsonl"))).unwrap();
    let row = |line| {
        let row: Value = serde_json::from_str(line).unwrap();
        let task = tasks[&id(&row)];
        let position = AnswerPosition::new(task["answer_position"].as_str().unwrap())
            .with_sheet(task["answer_sheet"].as_str().unwrap_or_default());
        let folder = root.join("spreadsheet").join(id(&row));
        (row, folder, position)
    };
    lines.lines().map(row).collect()
}

fn check(set: &str, count: usize) {
    let rows = rows(set);
    assert_eq!(rows.len(), count);
    let mut differences = Vec::new();
    for (row, folder, position) in rows {
        let file = |key: &str| folder.join(row[key].as_str().unwrap());
        for &protocol in Protocol::ALL {
            let verdict = score_workbook(file("candidate"), file("gold"), &position, protocol);
            let (result, reason) = match &verdict {
                Ok(verdict) => (if verdict.passed() { "pass" } else { "fail" }, verdict.reason()),
                Err(error @ ScoreError::Position { .. }) => ("invalid", error.to_string()),
                Err(error) => ("error", error.to_string()),
            };
            if row[protocol.name()] != result {
                differences.push(format!("{row}: {protocol} gives {result}: {reason}"));
            }
            if let (Protocol::Corrected, Ok(verdict)) = (protocol, verdict) {
                let areas = verdict.areas().iter();
                let areas: Value = areas
                    .map(|area| json!([area.sheet(), area.range().unwrap().to_string()]))
                    .collect();
                if areas != row["areas"] {
                    differences.push(format!("{row}: the areas are {areas}"));
                }
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs ROLLOUT_TEST_DATA"]
fn every_protocol_matches_on_verified() {
    check("verified", 800);
}

#[test]
#[ignore = "needs ROLLOUT_TEST_DATA"]
fn every_protocol_matches_on_the_original_sample() {
    check("original-sample", 530);
}

#[test]
#[ignore = "needs ROLLOUT_TEST_DATA"]
fn the_prompt_names_the_cells_that_are_scored() {
    for (row, folder, position) in ["verified", "original-sample"].into_iter().flat_map(rows) {
        if row["kind"] == "input" && row["case"] == "1" {
            let input = preview(folder.join(row["candidate"].as_str().unwrap())).unwrap();
            let shown =
                AnswerPosition::new(position.prompt_text(Protocol::Corrected, input.sheet_names()));
            let gold = folder.join(row["gold"].as_str().unwrap());
            let read = |position| AnswerKey::read(&gold, position, Protocol::Corrected).unwrap();
            assert_eq!(read(&shown).areas(), read(&position).areas(), "{row}");
        }
    }
}
