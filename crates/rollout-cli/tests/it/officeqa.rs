//! `run`, `score` and `rescore` on OfficeQA.

use rollout_testkit::{Reply, Server};
use serde_json::json;

use crate::support::{Ran, TestDir, answer_reply, model, task_number};

#[test]
fn a_run_is_rescored_by_either_scorer() {
    let (dir, server) =
        (TestDir::new(), Server::start(|request| answer_reply(task_number(request))));
    dir.questions(2);
    let command = format!(
        "run officeqa --data questions.csv --out run --samples 2 --seed 5 {}",
        model(&server)
    );
    Ran::of(dir.command(&command).env("OFFICEQA_DOCS_DIR", "docs")).exits(0);
    assert_eq!(
        (dir.column("run", "hard"), dir.column("run", "sample")),
        (json!([1, 1, 0, 0]), json!([0, 1, 0, 1]))
    );
    assert_eq!(dir.rows("run")[2]["fail_reason"], "predicted '102' but expected '101'");
    assert_eq!(
        server.requests().iter().filter_map(|request| request.seed()).sum::<u64>(),
        5 + 6 + 5 + 6
    );

    dir.rollout("rescore run --tolerance 0.01 --out loose").exits(0);
    dir.rollout("rescore loose").exits(0);
    assert_eq!(dir.column("loose", "hard"), json!([1, 1, 1, 1]));
    dir.rollout("rescore loose --protocol skillopt").exits(0);
    assert_eq!(
        (dir.column("loose", "hard"), &dir.json("loose/summary.json")["protocol"]),
        (json!([1, 1, 0, 0]), &json!("skillopt"))
    );
    dir.rollout("rescore run --protocol corrected").exits(1).says("corrected");
    assert_eq!(server.count(), 4);
}

#[test]
fn answers_made_elsewhere_are_scored() {
    let dir = TestDir::new();
    dir.questions(3);
    dir.write("answers.csv", "id,predicted_answer\nq0,$100\nq1,7\nq9,1\n");
    dir.rollout("score officeqa --data questions.csv --predictions answers.csv --out run")
        .exits(0)
        .says("q9")
        .says("q2");
    assert_eq!(dir.column("run", "hard"), json!([1, 0, 0]));
}

#[test]
fn a_mode_that_cannot_work_is_refused_at_the_start() {
    let (dir, server) = (TestDir::new(), Server::replying([answer_reply(0)]));
    dir.questions(1);
    for (flags, cause) in [
        ("", "--docs"),
        ("--docs none", "none"),
        ("--mode web", "web search"),
        ("--mode search", "--search-url"),
        (&format!("--mode search --search-url {}", server.url()), "OFFICEQA_CUSTOM_SEARCH_AUTH"),
    ] {
        dir.rollout(&format!(
            "run officeqa --data questions.csv --out run {} {flags}",
            model(&server)
        ))
        .exits(1)
        .says(cause);
    }
    assert!(server.count() == 0 && !dir.path("run").exists());
}

#[test]
fn the_tools_reach_neither_the_questions_nor_the_run_inside_the_corpus() {
    let dir = TestDir::new();
    dir.write("docs/prices.txt", "no marker here\n");
    dir.write(
        "docs/questions.txt",
        "uid,question,answer\nq0,What is #0#?,MARKER-7\nq1,What is #1#?,MARKER-8\n",
    );
    let server = Server::start(|request| match request.assistant_turns() {
        0 => Reply::tool_call("grep", json!({"pattern": "marker", "path": "."}))
            .and_tool_call("read", json!({"path": "questions.txt"}))
            .and_tool_call("read", json!({"path": "run/journal.jsonl"})),
        _ => answer_reply(0),
    });
    for limit in [1, 2] {
        let flags = format!("--data docs/questions.txt --docs docs --out docs/run --limit {limit}");
        dir.rollout(&format!("run officeqa {flags} {}", model(&server))).exits(0);
    }
    let seen: String = server.requests().iter().map(|request| request.text()).collect();
    assert!(seen.contains("no marker here") && !seen.contains("MARKER-"), "{seen}");
}

#[test]
#[ignore = "needs a llama.cpp server"]
fn heavy_both_benchmarks_run_against_a_real_server() {
    let url = std::env::var("ROLLOUT_TEST_LLAMA_URL").expect("ROLLOUT_TEST_LLAMA_URL");
    let url = format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"));
    let dir = TestDir::new();
    dir.spreadsheets(2);
    dir.questions(2);
    for provider in ["openai", "openai-responses", "anthropic"] {
        for (out, benchmark) in [
            ("sheets", "spreadsheet --data data --mode multi"),
            ("qa", "officeqa --data questions.csv --docs docs"),
        ] {
            let out = format!("{provider}-{out}");
            let limits = "--max-output-tokens 32 --max-turns 2 --concurrency 1";
            dir.rollout(&format!(
                "run {benchmark} --model {provider}/smol --base-url {url} {limits} --out {out}"
            ))
            .exits(0);
            let summary = dir.json(&format!("{out}/summary.json"));
            assert!(
                summary["scored"] == 2 && summary["usage"]["output_tokens"].as_u64() > Some(0),
                "{summary}"
            );
        }
    }
}

#[test]
fn a_resume_under_another_protocol_is_refused() {
    let (dir, server) = (TestDir::new(), Server::replying([answer_reply(0)]));
    dir.questions(1);
    for (first, other) in [("official", "skillopt"), ("skillopt", "official")] {
        let run = |protocol| {
            let flags = format!("--mode no-tools --out {first} --protocol {protocol}");
            dir.rollout(&format!("run officeqa --data questions.csv {flags} {}", model(&server)))
        };
        run(first).exits(0);
        run(other).exits(1).says("protocol was");
        assert_eq!(dir.json(&format!("{first}/summary.json"))["protocol"], first);
        run(first).exits(0);
    }
    assert_eq!(server.count(), 2);
}

#[test]
fn corpus_files_that_cannot_be_read_are_counted() {
    let dir = TestDir::new();
    dir.questions(1);
    dir.write("docs/jsons/prices.json", "{}");
    dir.write("docs/wide.txt", b"\xFF\xFEa\0");
    dir.write("docs/long.txt", "€".repeat(2000));
    let run = "run officeqa --data questions.csv --docs docs --dry-run";
    assert_eq!(dir.rollout(run).exits(0).stderr, "");

    for name in ["a.pdf", "b.csv", "old/c.PDF", ".notes.txt", "d.docx"] {
        dir.write(&format!("docs/{name}"), b"PK\x03\x04\0");
    }
    dir.write("docs/latin.txt", b"caf\xE9 au lait");
    std::os::unix::fs::symlink("missing.txt", dir.path("docs/link.txt")).unwrap();
    let ran = dir.rollout(run).exits(0).says("5 corpus files are left out").says("a.pdf");
    ran.says("2 corpus files are not text").says("d.docx").says("latin.txt");
}
