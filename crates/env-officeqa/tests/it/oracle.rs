//! Parsed documents: as oracle pages, and in place of text files.

use env_officeqa::{Mode, OfficeQa, Question, load_dataset};
use rollout_core::{Context, Env, FaultKind};
use rollout_testkit::{Reply, Server};
use serde_json::{Value, json};

use crate::support::{Site, assert_has, call, call_for, open_question, opening, question};

fn parsed(elements: &[(u32, &str)]) -> String {
    let element =
        |(page, content): &(u32, &str)| json!({"content": content, "bbox": [{"page_id": page}]});
    let odd = [json!({"content": null, "bbox": [{"page_id": 2}]}), json!({"bbox": null})];
    let elements: Vec<Value> = elements.iter().map(element).chain(odd).collect();
    json!({"document": {"elements": elements}}).to_string()
}

fn oracle(site: &Site) -> OfficeQa {
    site.builder(Mode::NoTools).oracle_pages(true).build().unwrap()
}

fn citing(pages: impl IntoIterator<Item = u32>) -> Question {
    question().with_source_docs(
        pages.into_iter().map(|page| format!("https://example.org/a?x=1&pagenum={page}")),
    )
}

#[tokio::test]
async fn cited_pages_are_opt_in_and_mark_the_run() {
    let site = Site::small();
    site.write("jsons/a.json", parsed(&[(2, "R&amp;D < 5"), (3, "elsewhere"), (2, "second")]));
    let model = Server::replying([Reply::text("<answer>1423</answer>")]);
    let row = site.run(oracle(&site), &model).await;
    let pages = "### a.txt, page 2\n\nR&D < 5\n\nsecond";
    assert_has(model.requests()[0].user(), &format!("{pages}\n\n## Candidate"));
    assert_eq!(row["oracle_parsed_pages_included"], true);
    assert_eq!(row["oracle_parsed_pages_chars"], pages.len());
    assert!(oracle(&site).settings().marks.contains(&OfficeQa::ORACLE_PAGES));

    let plain = site.env(Mode::NoTools);
    assert!(!opening(&plain, &question()).await.user.contains("second"));
    assert_ne!(plain.settings().digest(), oracle(&site).settings().digest());

    let before = oracle(&site).fingerprint(&question());
    site.write("jsons/a.json", parsed(&[(2, "changed")]));
    assert_ne!(oracle(&site).fingerprint(&question()), before);
}

#[tokio::test]
async fn spans_keep_cells_in_their_columns() {
    let site = Site::small();
    let table = "Above<TABLE><caption>Debt</caption>
        <tr><th rowspan=2>Year<th colspan='2'>Held<br>by<th rowspan=2>Total</tr>
        <tr><th>Banks<th>A|B</tr>
        <tr><td>1950<td rowspan=2>1<sup>2</sup><td>3<td>4</tr>
        <tr><td>1951<td>5<td>6</tr></TABLE>Below";
    site.write(
        "docs/jsons/a.json",
        parsed(&[(2, table), (3, "<table><tr><td colspan=99999999999 rowspan=0>x<tr><td>y")]),
    );
    let markdown = "Above\n\nDebt\n\n| Year | Held by |  | Total |\n| --- | --- | --- | --- |\n\
        |  | Banks | A\\|B |  |\n| 1950 | 1 2 | 3 | 4 |\n| 1951 |  | 5 | 6 |\n\nBelow";
    let prompt = opening(&oracle(&site), &citing([2, 3])).await.user;
    assert_has(&prompt, markdown);
    assert_has(&prompt, "| y |");
}

#[tokio::test]
async fn long_pages_are_cut_between_characters() {
    let site = Site::small();
    let page = "€".repeat(30_000);
    site.write("jsons/a.json", parsed(&[(1, &page), (2, &page), (3, &page), (4, &page)]));
    let one = opening(&oracle(&site), &citing([1, 1])).await.user;
    assert_eq!(one.matches('€').count(), 24_000);
    assert_has(one, "€\n\n[cut: 6000 more characters of this page");
    let all = opening(&oracle(&site), &citing(1..=4)).await.user;
    assert!((79_500..80_000).contains(&all.matches('€').count()));
    assert_has(all, "more characters of the cited pages");
}

#[tokio::test]
async fn a_page_that_cannot_be_shown_is_a_task_fault() {
    let site = Site::small();
    assert_has(site.builder(Mode::Tools).oracle_pages(true).build().unwrap_err(), "`jsons` folder");
    site.write("jsons/b.json", "{\"document\": ");
    for (file, cause) in
        [("a.txt", "parsed form of `a.txt`"), ("b.txt", "b.json: not a parsed document")]
    {
        let fault = oracle(&site)
            .start(&question().with_source_files([file]), Context::new(1))
            .await
            .err()
            .unwrap();
        assert_eq!(fault.kind(), FaultKind::Task);
        assert_has(fault, cause);
    }
    assert!(!opening(&oracle(&site), &open_question()).await.user.contains("Cited"));
}

#[tokio::test]
async fn pro_v2_has_only_parsed_documents() {
    let site = Site::new();
    site.write(
        "docs/jsons/x.json",
        parsed(&[(1, "Title"), (7, "<table><tr><td>Customs<td>9</table>")]),
    );
    site.write("docs/jsons/y.json", parsed(&[(4, "Other customs")]));
    let sources = "corpus_file=x.txt | pdf_page_number=7 | year=1950; corpus_file=y.txt | pdf_page_number=4 | year=1951";
    let env = site.builder(Mode::Tools).oracle_pages(true).build().unwrap();
    for column in ["source_docs", "source_files"] {
        let dataset = load_dataset(
            site.write("q.csv", format!("uid,question,answer,{column}\n1,Q?,9,{sources}")),
        )
        .unwrap();
        let (question, _) = dataset.iter().next().unwrap();
        assert_eq!(question.source_files, ["x.txt", "y.txt"]);
        let prompt = opening(&env, question).await.user;
        assert_has(
            prompt,
            "### x.txt, page 7\n\n| Customs | 9 |\n| --- | --- |\n\n### y.txt, page 4\n\nOther customs",
        );
        let found =
            call_for(&env, question, "grep", json!({"pattern": "customs", "path": "."})).await.text;
        assert_eq!(found, "x.txt:3: | Customs | 9 |\ny.txt:1: Other customs");
    }
    assert_eq!(call(&env, "read", json!({"path": "x.txt", "limit": 1})).await, "Title");
}

#[tokio::test]
async fn parsed_documents_lie_in_or_beside_a_root_with_a_transformed_folder() {
    let parsed =
        json!({"document": {"elements": [{"content": "Cited", "bbox": [{"page_id": 2}]}]}});
    for folder in ["docs/transformed/jsons", "docs/jsons", "jsons"] {
        let site = Site::new();
        site.write("docs/transformed/a.txt", "Receipts");
        site.write(&format!("{folder}/a.json"), parsed.to_string());
        let env = site.builder(Mode::NoTools).oracle_pages(true).build().unwrap();
        assert_has(opening(&env, &crate::support::question()).await.user, "page 2\n\nCited");
    }
}
