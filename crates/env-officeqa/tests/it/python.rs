//! The tool `python`: what it can read, and what it cannot.

use std::net::TcpListener;

use env_officeqa::{Mode, OfficeQa, OfficeQaBench};
use rollout_core::{Benchmark, Env, Error, Mark, Observation, Setup};
use rollout_testkit::{Reply, Server};
use serde_json::{Value, json};

use crate::support::{Site, assert_has, call_for, open_question, question};

/// The env as the command builds it.
async fn build(site: &Site, mut options: Value, setup: Setup) -> Result<OfficeQa, Error> {
    options["docs"] = json!([site.path("docs")]);
    options["tools"] = json!(["python"]);
    OfficeQaBench.env(&serde_json::from_value(options).unwrap(), setup).await
}

fn hiding(site: &Site) -> Setup {
    let mut setup = Setup::default();
    setup.hidden = vec![site.path("docs/questions.txt"), site.path("run")];
    setup
}

async fn python(env: &OfficeQa, code: &str) -> Observation {
    call_for(env, &question(), "python", json!({ "code": code })).await
}

const LIST: &str = "import os; print(sorted(os.listdir('docs')))";

#[tokio::test]
async fn it_reads_the_documents_that_the_other_tools_can_and_changes_none() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let site = Site::small();
    site.write("docs/questions.txt", "secret");
    let env = build(&site, json!({}), hiding(&site)).await.unwrap();
    assert_eq!(python(&env, LIST).await.text, "['a.txt']");
    let open = call_for(&env, &open_question(), "python", json!({ "code": LIST })).await;
    assert_eq!(open.text, "['a.txt', 'b.txt']");
    for change in ["open('docs/a.txt', 'w')", "import os; os.link('docs/a.txt', 'mine')"] {
        assert!(python(&env, change).await.is_error, "{change}");
    }
    let unknown = call_for(&env, &question(), "bash", "{}").await;
    assert_has(unknown.text, "the tools are glob, read, grep and python");
    let read = python(&env, "print(open('docs/a.txt').read())").await;
    assert_eq!(read.text, "Receipts\n| Customs | 1,423 |");
}

#[tokio::test]
async fn it_reaches_neither_the_questions_nor_the_run_nor_other_documents_nor_the_network() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let site = Site::small();
    let files = [
        site.write("docs/questions.txt", "secret"),
        site.write("run/journal.jsonl", "secret"),
        site.path("docs/b.txt"),
    ];
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = format!("import socket; socket.create_connection(('127.0.0.1', {port}))");
    let reads = files.iter().map(|file| format!("open({}).read()", json!(file)));
    let attempts: Vec<_> = reads.chain([connect]).collect();

    // Each attempt succeeds without the sandbox, so it is the sandbox that refuses it.
    for confined in [true, false] {
        let mut setup = hiding(&site);
        setup.confined = confined;
        let env = build(&site, json!({}), setup).await.unwrap();
        assert_eq!(env.settings().marks.contains(&Mark::UNCONFINED), !confined);
        for code in &attempts {
            let seen = python(&env, code).await;
            assert_eq!(seen.is_error, confined, "{code}: {}", seen.text);
            let is_refused =
                ["PermissionError", "FileNotFound"].iter().any(|e| seen.text.contains(e));
            assert_eq!(is_refused, confined, "{code}: {}", seen.text);
        }
    }
}

#[tokio::test]
async fn a_run_calculates_with_it_and_is_told_of_its_mistakes() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let site = Site::small();
    let code = |code: &str| json!({ "code": code });
    let calls = Reply::tool_call("python", code("import numpy; print(numpy.sum([1400, 23]))"))
        .and_tool_call("grep", json!({"pattern": "customs", "path": "a.txt"}))
        .and_tool_call("python", code("print('x' * 99999); 1 / 0"))
        .and_tool_call("python", code("pass"))
        .and_tool_call("python", json!({}));
    let model = Server::start(move |request| match request.tool_results().first() {
        Some(sum) => Reply::text(format!("<answer>{sum}</answer>")),
        None => calls.clone(),
    });
    let env = build(&site, json!({}), Setup::default()).await.unwrap();
    assert_eq!(env.settings().identity["tools"], json!(["python"]));
    assert!(!site.env(Mode::Tools).settings().identity.contains_key("tools"));
    assert_eq!(site.run(env, &model).await["hard"], 1);

    assert_eq!(model.requests()[0].tool_names(), ["glob", "read", "grep", "python"]);
    let seen = model.requests()[1].tool_results();
    assert_has(&seen[1], "2: | Customs");
    assert!(seen[2].len() < 4200);
    assert_has(&seen[2], "ZeroDivisionError: division by zero\n[the script exited with status 1]");
    assert_has(&seen[3], "no output");
    assert_has(&seen[4], "missing field `code`");
}

#[tokio::test]
async fn it_is_refused_in_other_modes_and_where_it_could_read_what_is_hidden() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    let site = Site::small();
    let other_mode = build(&site, json!({"mode": "no-tools"}), Setup::default()).await;
    assert_has(other_mode.unwrap_err(), "python needs the mode tools");
    let mut setup = Setup::default();
    setup.hidden = vec!["/usr/share/rollout-run".into()];
    assert_has(build(&site, json!({}), setup).await.unwrap_err(), "could read");
}
