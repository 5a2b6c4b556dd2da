//! Question files and predictions.

use env_officeqa::{Gold, Predictions, Question, Scorer, load_dataset};
use rollout_core::Grading;

use crate::support::{Site, assert_has, rows};

fn entries(content: impl AsRef<[u8]>) -> Vec<(Question, Gold)> {
    let site = Site::new();
    let dataset = load_dataset(site.write("questions", content)).unwrap();
    dataset.iter().map(|(question, gold)| (question.clone(), gold.clone())).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_questions() {
    let first = Question::new("7", "Québec’s share?").with_category("hard");
    let expected = [
        (
            first.with_source_files(["a.txt", "b.txt"]).with_source_docs(["u?page=1", "u?page=2"]),
            Gold::new("1.50"),
        ),
        (Question::new("8", "Two\nlines"), Gold::new("[1, 2.0]")),
    ];
    let excel = "My set;;\r\n\r\nUID;Question;Ground Truth;Category;Source Files;Source Docs\r\n\
        7;Québec’s share?;1.50;hard;\"a.txt\r\nb.txt\";\"u?page=1; u?page=2\"\r\n;;;;;\r\n8;\"Two\r\nlines\";[1, 2.0]\r\n";
    let windows_1252: Vec<u8> =
        excel.chars().map(|c| if c == '’' { 0x92 } else { c as u8 }).collect();
    let utf16: Vec<u8> =
        format!("\u{FEFF}{excel}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pandas = ",id,question,answer,difficulty,source_files,source_docs\n\
        0,7,Québec’s share?,1.50,hard,\"['a.txt', '/home/x/b.txt']\",\"[\"\"u?page=1\"\", \"\"u?page=2\"\"]\"\n\
        1,8,\"Two\nlines\",\"[1, 2.0]\",,[],\n";
    let json = r#"{"id": 7, "question": "Québec’s share?", "answer": 1.50, "difficulty": "hard",
        "source_files": ["a.txt", "b.txt"], "source_docs": "u?page=1\nu?page=2"}
        {"uid": "8", "question": "Two\nlines", "answer": [1, 2.0], "source_files": null}"#;
    for content in [excel.as_bytes(), &windows_1252, &utf16, pandas.as_bytes(), json.as_bytes()] {
        assert_eq!(entries(content), expected);
    }
}

#[test]
fn a_category_is_one_in_any_letter_case() {
    let entries = entries("id,question,answer,difficulty\n1,a,b,hard\n2,c,d,HARD");
    assert_eq!(entries[1].0.category, "hard");
}

#[test]
fn a_bad_question_file_is_named_with_its_place() {
    let site = Site::new();
    for (content, message) in [
        (
            "id,question,answer\n1,a,b\n1,c,d",
            "q.csv: line 3: the id `1` is repeated; it is first used on line 2",
        ),
        ("id,question,result\n1,a,b", "q.csv: line 1: no column `answer` or `ground_truth`"),
        ("id,question,answer\n1,,b", "q.csv: line 2 (id `1`): `question` is empty"),
    ] {
        assert_has(load_dataset(site.write("q.csv", content)).unwrap_err(), message);
    }
}

#[tokio::test]
async fn predictions_are_scored_and_a_missing_one_is_wrong() {
    let site = Site::new();
    let questions = site.write("q.csv", "id,question,answer\n1,a,1.5\n2,b,7\n3,c,8\n4,d,9");
    let dataset = load_dataset(&questions).unwrap();
    let read = |content: &str| Predictions::load(site.write("p", content), &dataset);
    assert_has(read("id,predicted_answer\n1,2\n1,3").unwrap_err(), "the id `1` is repeated");
    assert_has(read("id,predicted_answer\nUID1,2").unwrap_err(), "none of its ids, such as `UID1`");
    assert_has(
        Predictions::load(&questions, &dataset).unwrap_err(),
        "no column `predicted_answer`",
    );

    let predictions = read(
        r#"{"id": 9, "predicted_answer": "1"}
           {"id": 1, "predicted_answer": 1.50}
           {"id": "2", "predicted_answer": "6"}
           {"id": "3", "predicted_answer": null}"#,
    );
    let predictions = predictions.unwrap();
    let output_of = move |question: &Question| predictions.output(question);
    let finished = Grading::new(Scorer::default())
        .import("officeqa", dataset, output_of, &site.path("run"))
        .await;
    let totals = finished.unwrap().summary.totals;
    assert_eq!((totals.scored, totals.passed), (4, 1));
    let rows = rows(&site.path("run"));
    assert_eq!(rows[0]["predicted_answer"], "1.50");
    assert_eq!(rows[3]["fail_reason"], "no-answer: the predictions lack this id");
}

#[test]
fn a_semicolon_within_a_pro_v2_source_starts_no_new_source() {
    let a = "corpus_file=a.txt | note=cash; debt; tax | pdf_page_number=3";
    let b = "corpus_file=b.txt | pdf_page_number=4";
    for column in ["source_files", "source_docs"] {
        for cell in [format!("{a}; {b}"), format!("{a};\n{b};")] {
            let (question, _) =
                &entries(format!("id,question,answer,{column}\n1,q,7,\"{cell}\""))[0];
            assert_eq!(question.source_files, ["a.txt", "b.txt"], "{cell}");
            assert_eq!(question.source_docs, [a, b], "{cell}");
        }
    }
}
