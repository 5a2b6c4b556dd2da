//! What the tools must not show.

use std::fs;

use env_officeqa::{Mode, OfficeQa};
use serde_json::json;

use crate::support::{Site, assert_has, call, call_for, open_question};

const GOLD: &str = "id,question,answer\nq1,How much?,secret-41\n";

async fn assert_unreachable(env: &OfficeQa, paths: &[&str]) {
    assert_eq!(call(env, "glob", json!({"pattern": "*"})).await, "a.txt\nb.txt");
    assert_eq!(call(env, "grep", json!({"pattern": "secret", "path": "."})).await, "[no matches]");
    for path in paths {
        for tool in ["read", "grep"] {
            let seen =
                call_for(env, &open_question(), tool, json!({"path": path, "pattern": "secret"}))
                    .await;
            assert!(seen.is_error && !seen.text.contains("secret"), "{tool} {path}: {seen:?}");
        }
    }
}

#[tokio::test]
async fn no_path_leads_out_of_the_corpus() {
    let site = Site::small();
    let outside = site.write("outside.txt", GOLD);
    site.write("docs-2/near.txt", GOLD);
    site.write("docs/.git/config", GOLD);
    let paths = [
        "../outside.txt",
        r"..\outside.txt",
        "x/../../outside.txt",
        "../docs-2/near.txt",
        "..",
        "../*",
        ".git/config",
        "outside.txt\0",
        outside.to_str().unwrap(),
    ];
    let env = site.env(Mode::Tools);
    assert_unreachable(&env, &paths).await;
    assert_has(call(&env, "glob", json!({"pattern": "../*"})).await, "not allowed");
}

#[tokio::test]
async fn the_question_file_and_the_run_folder_are_hidden() {
    let site = Site::small();
    let questions = site.write("docs/questions.txt", GOLD);
    fs::hard_link(&questions, site.path("docs/hard.txt")).unwrap();
    site.write("docs/copy.txt", GOLD);
    site.write("docs/other-questions.CSV", "secret-42");
    site.write("docs/run/predictions/q1/target_user_prompt.txt", "secret-43");
    let env = site
        .builder(Mode::Tools)
        .hide(questions)
        .hide(site.path("docs/run"))
        .hide(site.path("absent"));
    let paths = [
        "questions.txt",
        "./questions.txt",
        "hard.txt",
        "copy.txt",
        "other-questions.CSV",
        "run",
        "q*",
    ];
    assert_unreachable(&env.build().unwrap(), &paths).await;
}

#[tokio::test]
async fn a_run_folder_above_the_corpus_hides_none_of_it() {
    let site = Site::small();
    assert_unreachable(&site.builder(Mode::Tools).hide(site.path("")).build().unwrap(), &[]).await;
}

#[cfg(unix)]
#[tokio::test]
async fn links_are_followed_only_to_documents() {
    let site = Site::small();
    let link = |name: &str, target: &str| {
        std::os::unix::fs::symlink(site.path(target), site.path(name)).unwrap()
    };
    let parsed = json!({"document": {"elements": [{"content": "secret-44"}]}});
    site.write("elsewhere/outside.txt", "secret-42");
    site.write("elsewhere/parsed.json", parsed.to_string());
    site.write("docs/questions.txt", GOLD);
    site.write("docs/others.csv", "secret-43");
    fs::create_dir(site.path("docs/jsons")).unwrap();
    link("docs/file.txt", "elsewhere/outside.txt");
    link("docs/folder", "elsewhere");
    link("docs/alias.txt", "docs/questions.txt");
    link("docs/table.txt", "docs/others.csv");
    link("docs/loop.txt", "docs/loop.txt");
    link("docs/jsons/parsed.json", "elsewhere/parsed.json");
    link("jsons", "elsewhere");
    link("given.csv", "docs/questions.txt");
    let build = || site.builder(Mode::Tools).hide(site.path("given.csv")).build().unwrap();
    let paths = [
        "file.txt",
        "folder",
        "folder/outside.txt",
        "alias.txt",
        "questions.txt",
        "table.txt",
        "parsed.txt",
    ];
    assert_unreachable(&build(), &paths).await;

    link("docs/latest.txt", "docs/a.txt");
    assert_has(call(&build(), "read", json!({"path": "latest.txt"})).await, "1,423");
}

#[tokio::test]
async fn the_folders_of_other_runs_are_no_documents() {
    let site = Site::small();
    for run in ["docs/earlier", "docs/runs/1950"] {
        site.write(&format!("{run}/journal.jsonl"), "");
        site.write(&format!("{run}/predictions/q1/target_user_prompt.txt"), "secret-43");
    }
    assert_unreachable(&site.env(Mode::Tools), &["earlier", "target_user_prompt.txt"]).await;
}
