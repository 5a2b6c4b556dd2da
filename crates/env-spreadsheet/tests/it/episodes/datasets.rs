use std::fs;

use env_spreadsheet::{AuditKind, CaseFile, Protocol, SpreadsheetDataset, audit, load_dataset};
use rollout_core::{Portable, Task};
use serde_json::json;

use super::support::*;

fn finding(dataset: &SpreadsheetDataset, kind: AuditKind) -> Option<String> {
    let audit = audit(dataset, Protocol::Corrected);
    let found = audit.tasks()[0].findings.iter().find(|found| found.kind == kind);
    found.map(|found| found.detail.clone())
}

/// The input and gold of each case, the oddities, and the defect of a task `7` with these files.
fn discover(names: &[&str]) -> (Vec<String>, Vec<String>, Option<String>) {
    let bench = Bench::of(&["7"], 0);
    fs::create_dir_all(bench.file("7", "")).unwrap();
    names.iter().for_each(|name| fs::write(bench.file("7", name), "").unwrap());
    let dataset = bench.dataset();
    let (task, gold) = dataset.iter().next().unwrap();
    let name = |file: &CaseFile| file.path().file_name().unwrap().to_str().unwrap().to_owned();
    let pairs = task.inputs().iter().zip(gold.workbooks());
    let pairs =
        pairs.map(|(input, gold)| format!("{}: {} {}", input.case(), name(input), name(gold)));
    let odd = finding(&dataset, AuditKind::IrregularFiles);
    let odd = odd.iter().flat_map(|detail| detail.split("; ")).map(String::from).collect();
    (pairs.collect(), odd, finding(&dataset, AuditKind::MissingFiles))
}

#[test]
fn cases_pair_by_number_and_role() {
    let plain =
        ["1_7_init.xlsx", "1_7_golden.xlsx", "~$1_7_init.xlsx", "._1_7_init.xlsx", "prompt.txt"];
    assert_eq!(discover(&plain), (vec!["1: 1_7_init.xlsx 1_7_golden.xlsx".into()], vec![], None));

    let macros = ["1_7_init.xlsm", "1_7_golden.xlsm", "1_7_golden.xlsx"];
    assert_eq!(discover(&macros), (vec!["1: 1_7_init.xlsm 1_7_golden.xlsx".into()], vec![], None));

    let (cases, odd, _) = discover(&[
        "10_7_input.xlsx",
        "10_8_answer.xlsx",
        "2_7_input .xlsx",
        "2_7_Answer.XLSX",
        "old.xlsx",
    ]);
    assert_eq!(
        cases,
        ["2: 2_7_input .xlsx 2_7_Answer.XLSX", "10: 10_7_input.xlsx 10_8_answer.xlsx"]
    );
    for part in ["10_8_answer", "2_7_input .", "Answer.XLSX", "old.xlsx", "numbered 2, 10"] {
        assert_holds(&odd.join("\n"), part);
    }

    assert_eq!(discover(&["initial.xlsx", "golden.xlsx"]).0, ["1: initial.xlsx golden.xlsx"]);
    let rivals = ["1_7_init.xlsx", "1_6_golden.xlsx", "1_7_golden.xlsx", "golden.xlsx"];
    assert_eq!(discover(&rivals).0, ["1: 1_7_init.xlsx 1_7_golden.xlsx"]);
}

#[test]
fn xlsm_files_never_change_a_task_whose_xlsx_files_make_up_cases() {
    let plain = ["1_7_init.xlsx", "1_6_golden.xlsx"];
    let second = ["2_7_init.xlsm", "2_7_golden.xlsm"];
    for extra in [&second[..], &second[..1], &["1_7_golden.xlsm"], &["1_7_input.XLSM "]] {
        let (cases, odd, defect) = discover(&[&plain, extra].concat());
        assert_eq!((cases, defect), (vec!["1: 1_7_init.xlsx 1_6_golden.xlsx".into()], None));
        assert_holds(&odd.join("\n"), &format!("`{}` is ignored beside .xlsx cases", extra[0]));
    }
    assert_eq!(discover(&second).0, ["2: 2_7_init.xlsm 2_7_golden.xlsm"]);
}

#[test]
fn a_slip_in_both_names_of_a_case_never_drops_it() {
    for slip in ["2_7_#.xlsx.xlsx", "2_7_#..xlsx", "2_7_# (1).xlsx", "2_7-#.xlsx", "2_7#.xlsx"] {
        let [input, gold] = ["input", "answer"].map(|role| slip.replace('#', role));
        let (cases, odd, _) = discover(&["1_7_input.xlsx", "1_7_answer.xlsx", &input, &gold]);
        assert_eq!((&cases[1], odd.len()), (&format!("2: {input} {gold}"), 2));
    }
    let copies = ["1_7_init.xlsx", "1_6_golden.xlsx", "1_7_golden (1).xlsx", "13-1_init.xlsx"];
    assert_eq!(discover(&copies).0, ["1: 1_7_init.xlsx 1_6_golden.xlsx"]);
}

#[test]
fn an_incomplete_case_never_shrinks_the_task() {
    for (extra, cause) in [
        ("2_7_input.xlsx", "case 2 has an input but no gold"),
        ("2_7_answer.xlsx", "case 2 has a gold workbook but no input"),
        ("1_7_golden.xlsx", "case 1 has several"),
    ] {
        let (cases, _, defect) = discover(&["1_7_input.xlsx", "1_7_answer.xlsx", extra]);
        assert!(cases.is_empty());
        assert_holds(&defect.unwrap(), cause);
    }
}

#[test]
fn every_form_of_the_list_gives_the_same_tasks() {
    let bench = Bench::of(&["7"], 1);
    let fields = json!({
        "instruction": " Sum. ",
        "instruction_type": "SHEET-level",
        "answer_position": "\u{a0}'Data'!B1",
        "exclude": "flaky",
    });
    let mut record = fields.clone();
    record["id"] = 7.into();
    let mut elsewhere = record.clone();
    elsewhere["spreadsheet_path"] = json!(bench.file("7", ""));
    let mut windows = record.clone();
    windows["spreadsheet_path"] = "spreadsheet\\7".into();
    for text in [
        json!([record]).to_string(),
        format!("\u{feff}{:#}", json!({ "data": [record] })),
        json!({ "7": fields }).to_string(),
        format!("{record}\r\n\r\n"),
        json!([elsewhere]).to_string(),
        json!([windows]).to_string(),
    ] {
        fs::write(bench.path("data/dataset.json"), &text).unwrap();
        let dataset = load_dataset(bench.path("data")).unwrap();
        let (task, gold) = dataset.iter().next().unwrap();
        assert_eq!(
            (task.id().as_str(), task.category(), task.inputs().len()),
            ("7", "sheet_level", 1)
        );
        assert_eq!(task.instruction(), " Sum. ");
        assert_eq!(finding(&dataset, AuditKind::Excluded).unwrap(), "flaky");
        // The official scorer fails this position, so its blank space must survive.
        assert_eq!(gold.position().text(), "\u{a0}'Data'!B1", "{text}");
    }
}

#[test]
fn a_bad_list_is_refused_with_its_place_and_cause() {
    let bench = Bench::new(1);
    let refusal = |name| load_dataset(bench.path(name)).unwrap_err().to_string();
    assert_holds(&refusal("nowhere"), "nowhere");
    assert_holds(&refusal("data"), "holds no dataset.json");
    let record = &bench.records[0];
    for (text, cause) in [
        ("[{\"id\": 1,".to_owned(), "line 1"),
        (json!([record, record]).to_string(), "`t` is repeated"),
        (json!([{ "id": 1, "instruction": "Sum." }]).to_string(), "answer_position"),
        (json!([{ "id": 1, "answer_position": "A1" }]).to_string(), "instruction"),
    ] {
        fs::write(bench.path("data/dataset.json"), text).unwrap();
        assert_holds(&refusal("data"), "dataset.json");
        assert_holds(&refusal("data"), cause);
    }
    assert_holds(&refusal(""), "did you mean");
}

#[test]
fn digests_follow_content_and_not_place() {
    let bench = Bench::of(&["sound", "broken"], 2);
    fs::remove_dir_all(bench.file("broken", "")).unwrap();
    let digests = |name| -> Vec<_> {
        let dataset = load_dataset(bench.path(name)).unwrap();
        dataset.iter().map(|(task, gold)| (task.digest(), gold.digest())).collect()
    };
    for (task, _) in bench.dataset().iter() {
        assert!(!json!(task).to_string().contains("_answer"));
    }
    let before = digests("data");
    fs::write(bench.file("sound", "stray.xlsx"), "").unwrap();
    fs::rename(bench.path("data"), bench.path("moved")).unwrap();
    assert_eq!(digests("moved"), before);

    save_case(&bench.path("moved/spreadsheet/sound/2_sound_answer.xlsx"), 9, true);
    let after = digests("moved");
    assert!(after[0].0 == before[0].0 && after[0].1 != before[0].1);
}

#[tokio::test]
#[ignore = "needs ROLLOUT_TEST_DATA"]
async fn every_real_task_starts() {
    use rollout_core::{Context, Env, Evaluator};

    let env = env(env_spreadsheet::Mode::Single).await;
    let evaluator = env_spreadsheet::SpreadsheetEvaluator::default();
    for (name, tasks, cases) in [("verified", 400, 400), ("original-sample", 60, 177)] {
        let dataset =
            load_dataset(rollout_testkit::test_data().join("spreadsheet").join(name)).unwrap();
        assert_eq!(dataset.len(), tasks);
        assert_eq!(dataset.iter().map(|(task, _)| task.inputs().len()).sum::<usize>(), cases);
        for (task, gold) in dataset.iter() {
            let (checked, started) =
                tokio::join!(evaluator.check(gold), env.start(task, Context::new(1)));
            checked.unwrap();
            // One task of the original set has only a space for its instruction.
            if task.instruction().trim().is_empty() {
                assert!(started.is_err_and(|fault| fault.to_string().contains("is empty")));
                continue;
            }
            let prompt = started.unwrap().opening().user;
            assert!(
                prompt.contains(task.instruction()) && prompt.contains("\nSheet '"),
                "{prompt}"
            );
        }
    }
}
