//! Loading, scoring and auditing, with no model.

use rollout_testkit::financial_model::{self, Version};
use serde_json::{Value, json};

use super::{outcome, place, record, row, save, score, scoring};
use crate::support::{Ran, TestDir, json_lines};

fn only_the_right_fix_passes(protocol: &str) {
    let dir = TestDir::new();
    let model =
        |name: &str, version| financial_model::save(&place(&dir, name), version, 3, 5).unwrap();
    model("broken.xlsx", Version::Input);
    model("fixed.xlsx", Version::Gold);
    let mut table = "id,instruction,input,gold,category\n".to_owned();
    for (id, version) in [
        ("right", Version::RightFix),
        ("wrong", Version::WrongFix),
        ("damaging", Version::DamagingFix),
        ("untouched", Version::Input),
    ] {
        model(&format!("outputs/{id}_output.xlsx"), version);
        table += &format!("{id},Fix the interest.,broken.xlsx,fixed.xlsx,loans\n");
    }
    dir.write("tasks.csv", table);
    let rows = score(&dir, "tasks.csv", &format!("--protocol {protocol}"));
    // The interest, the closing balance and the first unit's 50 formulas are to change.
    assert_eq!(outcome(&rows, "right"), json!([[121, 121], [52, 52], 1]), "{rows:?}");
    assert_eq!(outcome(&rows, "untouched"), json!([[121, 121], [0, 52], 0]));
    assert_eq!(outcome(&rows, "damaging"), json!([[66, 121], [52, 52], 0]));
    assert_eq!(row(&rows, "damaging")["soft"], 0.5455);
    let wrong = row(&rows, "wrong");
    assert_eq!(wrong["hard"], 0);
    assert!(
        wrong["fail_reason"].as_str().unwrap().contains("'Debt'!B3: got 80, expected 66.66"),
        "{wrong}"
    );
}

#[test]
fn a_circular_model_under_corrected() {
    only_the_right_fix_passes("corrected");
}

#[test]
#[ignore = "needs LibreOffice"]
fn a_circular_model_under_official() {
    only_the_right_fix_passes("official");
}

type Sheets<'a> = &'a [(&'a str, &'a [&'a str])];

/// Writes the category `Template`, from each task's id, position, input, gold and output.
fn templates(tasks: &[(&str, &str, [Sheets<'_>; 3])]) -> TestDir {
    let (dir, mut records) = (TestDir::new(), Vec::new());
    for (id, position, [input, gold, output]) in tasks {
        save(&dir, &format!("Template/{id}_input.xlsx"), input);
        save(&dir, &format!("Template/{id}_gold.xlsx"), gold);
        save(&dir, &format!("outputs/{id}_output.xlsx"), output);
        records.push(record(id, &format!("{id}_input.xlsx"), &format!("{id}_gold.xlsx"), position));
    }
    dir.write("Template/dataset.json", json!(records).to_string());
    dir
}

#[test]
fn where_the_protocols_differ() {
    let (before, after): (Sheets<'_>, Sheets<'_>) =
        (&[("A, b", &["1", "2"])], &[("A, b", &["1", "3"])]);
    let with_new: Sheets<'_> = &[("A, b", &["1", "3"]), ("New", &["7"])];
    let dir = templates(&[
        ("nothing-to-do", "A1:B1", [before, before, before]),
        ("all-to-do", "B1", [before, after, after]),
        ("new-sheet", "'A, b'!A1:B1,New!A1:C9", [before, with_new, after]),
        ("renamed", "'A, b'!A1:C1", [before, after, &[(" a, B ", &["1", "3.02"])]]),
        ("columns", "A:B", [before, after, after]),
    ]);
    let official = score(&dir, "Template", "--protocol official --recalc off");
    let corrected = score(&dir, "Template", "");
    for (id, under_official, under_corrected) in [
        ("nothing-to-do", json!([[2, 2], [0, 0], 0]), json!([null, null, null])),
        ("all-to-do", json!([[0, 0], [1, 1], 0]), json!([[0, 0], [1, 1], 1])),
        ("new-sheet", json!([[1, 1], [1, 1], 1]), json!([[1, 1], [1, 2], 0])),
        ("renamed", json!([[2, 2], [1, 1], 1]), json!([[2, 2], [1, 1], 1])),
        ("columns", json!([[0, 0], [0, 0], 0]), json!([[1, 1], [1, 1], 1])),
    ] {
        let id = format!("Template/{id}");
        assert_eq!(outcome(&official, &id), under_official, "{id}");
        assert_eq!(outcome(&corrected, &id), under_corrected, "{id}");
    }
    assert!(row(&corrected, "Template/nothing-to-do").to_string().contains("no-modification-cell"));

    std::fs::remove_file(dir.path("Template/renamed_gold.xlsx")).unwrap();
    let audit = json_lines(&dir.rollout("audit spreadsheet2 --data Template --json").stdout);
    let kind = |id| row(&audit, id)["findings"][0]["kind"].clone();
    assert_eq!(kind("Template/nothing-to-do"), "no_modification_cell");
    assert_eq!(kind("Template/renamed"), "missing_files");
}

#[test]
fn what_the_engine_cannot_give_is_not_held_against_the_agent() {
    // The stored 99 stands for a result of Excel's that the engine does not reproduce.
    let input: Sheets<'_> = &[("S", &["1", "=A1*2|99", "5"])];
    let gold: Sheets<'_> = &[("S", &["1", "=A1*2|99", "6"])];
    let task = |id, output| (id, "A1:C1", [input, gold, output]);
    let dir = templates(&[
        task("left-alone", &[("S", &["1", "=A1*2", "6"])]),
        task("changed", &[("S", &["1", "=A1*3", "6"])]),
        task("unknown", &[("S", &["1", "=A1*2", "=_xlfn.FORECAST.ETS(4,A1:B1,A1:B1)"])]),
        task("unknown-and-wrong", &[("S", &["4", "=A1*2", "=_xlfn.FORECAST.ETS(4,A1:B1,A1:B1)"])]),
    ]);
    Ran::of(scoring(&dir, "Template", "").env("ROLLOUT_SOFFICE", "none")).exits(3);
    let rows = dir.rows("scored");
    assert_eq!(outcome(&rows, "Template/left-alone"), json!([[2, 2], [1, 1], 1]));
    assert_eq!(outcome(&rows, "Template/changed"), json!([[1, 2], [1, 1], 0]));
    for part in ["recalc-unavailable", "FORECAST.ETS", "Install LibreOffice"] {
        assert!(row(&rows, "Template/unknown").to_string().contains(part), "{rows:?}");
    }
    assert_eq!(outcome(&rows, "Template/unknown-and-wrong"), json!([[1, 2], [0, 1], 0]));
}

#[test]
#[ignore = "needs LibreOffice"]
fn libreoffice_gives_what_the_engine_lacks() {
    // The series 1 to 4 goes on with 5, and F1 settles at twice that.
    let forecast = |at| format!("=_xlfn.FORECAST.ETS({at},A1:D1,A1:D1,0)");
    let (right, wrong) = (forecast("5"), forecast("9"));
    let lacking = forecast("IFERROR(_xlfn.STOCKHISTORY(1,2),5)");
    let cells = |e, f| ["1", "2", "3", "4", e, f];
    let [input, gold] = [cells("0", "0"), cells("5", "10")];
    let outputs = [&right, &wrong, &lacking].map(|it| cells(it, "=E1+F1/2"));
    let [input, gold, right, wrong, lacking] =
        [&input, &gold, &outputs[0], &outputs[1], &outputs[2]].map(|it| [("S", &it[..])]);
    let dir = templates(&[
        ("right", "A1:F1", [&input, &gold, &right]),
        ("wrong", "A1:F1", [&input, &gold, &wrong]),
        ("lacking", "A1:F1", [&input, &gold, &lacking]),
    ]);
    let rows = score(&dir, "Template", "");
    assert_eq!(outcome(&rows, "Template/right"), json!([[4, 4], [2, 2], 1]), "{rows:?}");
    assert_eq!(outcome(&rows, "Template/wrong"), json!([[4, 4], [0, 2], 0]));
    assert!(row(&rows, "Template/lacking").to_string().contains("lacks STOCKHISTORY"), "{rows:?}");
}

#[test]
fn categories_share_ids_and_tasks_with_one_gold_are_a_family() {
    let dir = TestDir::new();
    for category in ["Debugging", "Template", "Visualization"] {
        save(&dir, &format!("data/{category}/in.xlsx"), &[("S", &["1", "2"])]);
        for gold in ["a", "b"] {
            save(&dir, &format!("data/{category}/{gold}.xlsx"), &[("S", &["1", "3"])]);
        }
        let records = [("1", "a.xlsx"), ("2", "./a.xlsx"), ("3", "b.xlsx")]
            .map(|(id, gold)| record(id, "in.xlsx", gold, "A1:B1"));
        dir.write(&format!("data/{category}/dataset.json"), json!(records).to_string());
    }
    save(&dir, "outputs/Debugging/1_output.xlsx", &[("S", &["1", "3"])]);
    dir.write("outputs/Debugging/2_output.xlsx", "no workbook");
    save(&dir, "outputs/3_output.xlsx", &[("S", &["1", "3"])]);

    let rows = score(&dir, "data", "");
    let column = |rows: &[Value], key| rows.iter().map(|row| row[key].clone()).collect::<Value>();
    assert_eq!(column(&rows, "hard"), json!([1, 0, 0, 0, 0, 0]));
    let families = json!(["Debugging/1", "Debugging/1", null, "Template/1", "Template/1", null]);
    assert_eq!(column(&rows, "family"), families);
    assert!(rows[1]["fail_reason"].as_str().unwrap().contains("the output cannot be read"));
    assert!(rows[2]["fail_reason"].as_str().unwrap().starts_with("output-not-found"));

    let rows = score(&dir, "data/Debugging", "");
    assert_eq!(column(&rows, "id"), json!(["Debugging/1", "Debugging/2", "Debugging/3"]));
    assert_eq!(column(&rows, "hard"), json!([1, 0, 1]));
    std::fs::remove_dir_all(dir.path("outputs/Debugging")).unwrap();
    Ran::of(&mut scoring(&dir, "data", "")).exits(1).says("ids repeat across categories");
    dir.rollout("audit spreadsheet2 --data data/Visualization").says("chart tasks");
    dir.rollout("audit spreadsheet2 --data data --protocol skillopt")
        .says("use corrected or official");
}
