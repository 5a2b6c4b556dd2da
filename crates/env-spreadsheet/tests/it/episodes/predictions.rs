use std::fs;

use env_spreadsheet::{Predictions, SpreadsheetEvaluator};
use rollout_core::Grading;
use serde_json::json;

use super::support::*;

#[tokio::test]
async fn both_layouts_are_scored_and_a_missing_file_fails_its_case() {
    let bench = Bench::of(&["nested", "flat_1", "a b", "half", "none", "corrupt"], 2);
    for case in [1, 2] {
        for name in ["nested/#_pred.xlsx", "#_flat_1_Output.XLSX", "a b/#_pred.xlsx"] {
            save_case(&bench.path("made").join(name.replace('#', &case.to_string())), case, true);
        }
    }
    save_case(&bench.path("made/2_half_output.xlsx"), 2, true);
    fs::write(bench.path("made/1_corrupt_output.xlsx"), b"PK\x03\x04cut").unwrap();

    // The second time, the first time's run folder holds the predictions.
    for (from, to) in [("made", "first"), ("first", "run")] {
        let dataset = bench.dataset();
        let made = Predictions::load(bench.path(from), &dataset).unwrap();
        let (grading, to) = (Grading::new(SpreadsheetEvaluator::default()), bench.path(to));
        grading.import("spreadsheet", dataset, move |task| made.output(task), &to).await.unwrap();
    }
    let rows = bench.rows();
    let soft: Vec<_> = rows.iter().map(|row| &row["soft"]).collect();
    assert_eq!(json!(soft), json!([1.0, 1.0, 1.0, 0.5, 0.0, 0.0]));
    assert_reason(&rows[3], "output-not-found", "1_half_output.xlsx");
    assert_reason(&rows[5], "eval-mismatch", "truncated");
}

#[test]
fn a_folder_with_nothing_to_score_is_refused() {
    let bench = Bench::new(1);
    let refusal =
        |name| Predictions::load(bench.path(name), &bench.dataset()).unwrap_err().to_string();
    assert_holds(&refusal("nowhere"), "nowhere");
    save_case(&bench.path("made/t.xlsx"), 1, true);
    assert_holds(&refusal("made"), "expected names such as t/1_pred.xlsx or 1_t_output.xlsx");
}

#[test]
fn tasks_that_left_nothing_can_be_chosen_alone() {
    for name in ["1_other_output.xlsx", "other/1_pred.xlsx", "predictions/other/1_pred.xlsx"] {
        let bench = Bench::new(1);
        save_case(&bench.path("made").join(name), 1, true);
        let dataset = bench.dataset();
        let made = Predictions::load(bench.path("made"), &dataset).unwrap();
        assert_eq!(made.output(dataset.iter().next().unwrap().0).workbook(1), None);
    }
}
