//! Runs on other people's machines, whose kernels are imitated.

use rollout_testkit::Server;
use rollout_testkit::hosts::{self, lacks};
use serde_json::json;

use crate::support::{Ran, TestDir, code_reply, model, script, task_number};

fn on(host: &str, dir: &TestDir, arguments: &str) -> Ran {
    let mut command = dir.program("python3");
    command.args(hosts::arguments(host, env!("CARGO_BIN_EXE_rollout")));
    Ran::of(command.args(arguments.split_whitespace()))
}

#[test]
fn a_run_is_refused_where_nothing_confines_and_moves_between_the_hosts_that_do() {
    if lacks(&["landlock", "listener", "namespaces"]) {
        return;
    }
    let dir = TestDir::new();
    dir.spreadsheets(4);
    let gold = dir.path("data/spreadsheet/s1/1_s1_answer.xlsx");
    let server = Server::start(move |request| match task_number(request) {
        1 => code_reply(&format!("import shutil\nshutil.copy({gold:?}, OUTPUT_PATH)\n")),
        3 => code_reply("open('../beside.xlsx', 'w')\n"),
        n => code_reply(&script(n)),
    });
    let run = format!("run spreadsheet --data data --out run {}", model(&server));
    let recorded = || dir.json("run/run.json")["settings"]["notes"]["sandbox"].clone();

    on("old-container", &dir, &run).exits(1).says("no Landlock").says("--sandbox none");
    assert_eq!(server.count(), 0);
    dir.rollout(&format!("{run} --limit 1")).exits(0);
    assert_eq!(recorded(), "landlock");
    on("rhel8", &dir, &run).exits(0);
    assert_eq!(recorded(), "namespaces, no listener");
    assert_eq!((dir.column("run", "hard"), server.count()), (json!([1, 0, 1, 0]), 4));
    assert_eq!(dir.json("run/summary.json")["marks"], json!([]));
    let reasons = dir.column("run", "fail_reason");
    assert!(reasons[1].as_str().unwrap().contains("FileNotFoundError"), "{reasons}");
    assert!(reasons[3].as_str().unwrap().contains("only in the working folder"), "{reasons}");
}
