//! The corpus index, and `glob`, `read` and `grep`.

use env_officeqa::{Mode, OfficeQa};
use rollout_core::{Context, Env};
use serde_json::json;

use crate::support::{Site, assert_has, call, call_for, open_question, opening, question};

#[tokio::test]
async fn glob_lists_fifty_sorted_paths() {
    let site = Site::small();
    (0..60).for_each(|number| drop(site.write(&format!("docs/old/{number:02}.txt"), "x")));
    let env = site.env(Mode::Tools);
    let glob = async |pattern: &str| call(&env, "glob", json!({"pattern": pattern})).await;
    assert_eq!(glob("?.TXT").await, "a.txt\nb.txt");
    assert_eq!(glob("07.txt").await, "old/07.txt");
    assert_eq!(glob("./old/5[89]*").await, "old/58.txt\nold/59.txt");
    assert_eq!(glob("*.pdf").await, "[no matches]");
    let all = glob("**/*").await;
    assert_eq!(all.lines().nth(49), Some("old/47.txt"));
    assert_has(all.lines().nth(50).unwrap(), "only the first 50");

    let prompt = opening(&env, &open_question()).await.user;
    assert_has(prompt, "- old/17.txt\n\nThere are 42 more.");
}

#[tokio::test]
async fn read_gives_the_lines_asked_for() {
    let site = Site::new();
    site.write(
        "docs/n.txt",
        (1..=100).map(|number| format!("line {number}\r\n")).collect::<String>(),
    );
    let env = site.env(Mode::Tools);
    assert_eq!(call(&env, "read", json!({"path": "n.txt"})).await.lines().last(), Some("line 80"));
    assert_eq!(
        call(&env, "read", json!({"path": "n.txt", "start": "7", "limit": 2.0})).await,
        "line 7\nline 8"
    );
    assert_eq!(
        call(&env, "read", json!({"path": "n.txt", "start": -3, "limit": " 1"})).await,
        "line 1"
    );
    assert_eq!(
        call(&env, "read", json!({"path": "n.txt", "start": 100, "limit": 1e30})).await,
        "line 100"
    );
    assert_has(call(&env, "read", json!({"path": "n.txt", "start": 101})).await, "has 100 lines");
}

#[tokio::test]
async fn grep_finds_a_literal_in_any_case() {
    let site = Site::small();
    site.write("docs/more/c.txt", "QUÉBEC (1.5)\nquébec (105)\n".to_owned() + &"row\n".repeat(30));
    let env = site.env(Mode::Tools);
    let grep = async |pattern: &str, path: &str| {
        call(&env, "grep", json!({"pattern": pattern, "path": path})).await
    };
    assert_eq!(grep("québec (1.5", "c.txt").await, "1: QUÉBEC (1.5)");
    assert_eq!(grep("(105", "more/").await, "more/c.txt:2: québec (105)");
    for path in [".", "", "*.txt"] {
        assert_eq!(
            grep("CUSTOMS", path).await,
            "a.txt:2: | Customs | 1,423 |\nb.txt:2: | Customs service | 37 |"
        );
    }
    assert_eq!(grep("row", "a.txt").await, "[no matches]");
    let many = grep("row", "more/c.txt").await;
    assert_eq!(many.lines().nth(19), Some("22: row"));
    assert_has(many.lines().nth(20).unwrap(), "only the first 20");
    assert_eq!(
        call(&env, "grep", json!({"pattern": 37, "path": "b.txt"})).await,
        "2: | Customs service | 37 |"
    );
}

#[tokio::test]
async fn a_wide_search_keeps_order_and_line_numbers() {
    let site = Site::new();
    let filler = format!("{}\n", ".".repeat(999)).repeat(5_000);
    (0..3).for_each(|number| {
        drop(site.write(&format!("docs/{number}.txt"), format!("{filler}needle {number}")))
    });
    let found =
        call(&site.env(Mode::Tools), "grep", json!({"pattern": "needle", "path": "."})).await;
    assert_eq!(
        found,
        (0..3)
            .map(|number| format!("{number}.txt:5001: needle {number}"))
            .collect::<Vec<_>>()
            .join("\n")
    );
}

#[tokio::test]
async fn grep_shows_the_match_in_a_huge_line() {
    let site = Site::new();
    site.write("docs/a.txt", format!("{0}needle{0}", "€".repeat(100_000)));
    let found =
        call(&site.env(Mode::Tools), "grep", json!({"pattern": "needle", "path": "a.txt"})).await;
    assert_has(&found, "€needle€");
    assert_has(&found, "€ [cut");
    assert!(found.chars().count() < 10_100);
}

#[tokio::test]
async fn documents_in_other_encodings_are_read() {
    let site = Site::new();
    site.write("docs/bom.txt", "\u{FEFF}total é");
    site.write(
        "docs/wide.txt",
        "\u{FEFF}total é".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    site.write("docs/torn.txt", b"total \xC3");
    let found = call(&site.env(Mode::Tools), "grep", json!({"pattern": "total"})).await;
    assert_eq!(found, "bom.txt:1: total é\ntorn.txt:1: total \u{FFFD}\nwide.txt:1: total é");
}

#[tokio::test]
async fn mistakes_go_back_to_the_model() {
    let site = Site::small();
    let env = site.env(Mode::Tools);
    for (tool, arguments, message) in [
        ("bash", "{}", "unknown tool"),
        ("read", "{\"path\": ", "JSON object"),
        ("read", "[]", "JSON object"),
        ("read", "", "`path` is missing"),
        ("read", r#"{"path": "a.txt", "start": "ten"}"#, "whole number"),
        ("read", r#"{"path": "b.txt"}"#, "not among the documents"),
        ("grep", r#"{"path": "b.txt", "pattern": "customs"}"#, "not among the documents"),
        ("grep", r#"{"path": "a.txt", "pattern": ""}"#, "`pattern` is missing"),
        ("grep", r#"{"path": "a.txt", "pattern": "a\nb"}"#, "one line"),
        ("glob", r#"{"pattern": "{a"}"#, "unclosed"),
    ] {
        let seen = call_for(&env, &question(), tool, arguments).await;
        assert!(seen.is_error, "{arguments}");
        assert_has(seen.text, message);
    }
}

#[tokio::test]
async fn the_whole_corpus_option_hides_the_hints_and_opens_every_file() {
    let site = Site::small();
    let (narrow, wide) =
        (site.env(Mode::Tools), site.builder(Mode::Tools).whole_corpus(true).build().unwrap());
    assert_eq!(call_for(&narrow, &question(), "glob", "{}").await.text, "a.txt");
    assert_eq!(call_for(&wide, &question(), "glob", "{}").await.text, "a.txt\nb.txt");
    assert_eq!(
        opening(&wide, &question()).await.user,
        "## Question\n\nWhat were customs receipts?"
    );
}

#[tokio::test]
async fn roots_are_joined_and_sources_found_by_name() {
    let site = Site::new();
    site.write("docs/transformed/1950/a.txt", "first");
    site.write("docs/raw/left-out.txt", "");
    site.write("other/1950/a.txt", "second");
    site.write("other/B.txt", "third");
    let builder =
        site.builder(Mode::Tools).docs(site.path("other")).docs(site.path("docs/transformed"));
    let env = builder.build().unwrap();
    assert_eq!(call(&env, "glob", "{}").await, "1950/a.txt\nB.txt\nroot2/1950/a.txt");
    assert_eq!(call(&env, "read", json!({"path": "root2/1950/a.txt"})).await, "second");
    assert_has(call(&env, "read", json!({"path": "a.txt"})).await, "several documents");
    let by_stem = open_question().with_source_files([r"C:\bulletins\b.pdf"]);
    assert_eq!(call_for(&env, &by_stem, "glob", "{}").await.text, "B.txt");
}

#[tokio::test]
async fn a_missing_corpus_is_named() {
    let site = Site::new();
    let refusal = || site.builder(Mode::Tools).build().unwrap_err();
    assert_has(OfficeQa::builder(Mode::Tools).build().unwrap_err(), "OFFICEQA_DOCS_DIR");
    assert_has(refusal(), "docs: the corpus folder cannot be opened");
    site.write("docs/questions.csv", "");
    assert_has(refusal(), "docs: the corpus holds no documents");

    let document = site.write("docs/a.txt", "");
    let env = site.env(Mode::Tools);
    std::fs::remove_file(document).unwrap();
    assert_has(env.start(&question(), Context::new(1)).await.err().unwrap(), "a.txt");
}
