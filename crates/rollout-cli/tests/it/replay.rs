//! A real model's scripts on real workbooks, against the verdicts of the upstream scorers.

use std::collections::BTreeMap;
use std::fs;

use rollout_testkit::test_data;
use serde_json::Value;

use crate::support::{Desk, Ran, ReplayServer, json_lines};

#[track_caller]
fn assert_verdicts(desk: &Desk, run: &str, protocol: &str, passes: u64) {
    let by_id = |rows: Vec<Value>, key: &str| -> BTreeMap<_, _> {
        rows.iter().map(|row| (row["id"].to_string(), row[key].clone())).collect()
    };
    let expected =
        fs::read_to_string(test_data().join("spreadsheet/replay-verdicts.jsonl")).unwrap();
    let (expected, got) = (by_id(json_lines(&expected), protocol), by_id(desk.rows(run), "hard"));
    let differing: Vec<_> = expected.keys().filter(|&id| got.get(id) != expected.get(id)).collect();
    assert!(differing.is_empty() && got.len() == 194, "under {protocol}: {differing:?}");
    assert_eq!(desk.json(&format!("{run}/summary.json"))["passed"], passes);
}

#[test]
#[ignore = "needs real data"]
fn the_replay_run_gives_skillopts_verdicts() {
    let (desk, server) = (Desk::new(), ReplayServer::start());
    Ran::of(&mut server.run(&desk, "--protocol skillopt --out run")).exits(0);
    assert_verdicts(&desk, "run", "skillopt", 55);
}

#[test]
#[ignore = "needs real data and LibreOffice"]
fn one_replay_run_is_rescored_under_every_protocol() {
    let (desk, server) = (Desk::new(), ReplayServer::start());
    Ran::of(&mut server.run(&desk, "--out run")).exits(0);
    assert_verdicts(&desk, "run", "corrected", 81);

    // With no server, and no Python on the path, nothing can be asked or run again.
    drop(server);
    let soffice = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .map(|folder| folder.join("soffice"))
        .find(|path| path.exists());
    let rescore = |flags: &str| {
        let mut command = desk.command(&format!("rescore run {flags}"));
        Ran::of(command.env("PATH", "").envs(soffice.iter().map(|path| ("ROLLOUT_SOFFICE", path))))
            .exits(0)
    };
    rescore("--protocol official --out official");
    assert_verdicts(&desk, "official", "official", 81);
    rescore("--protocol skillopt");
    assert_verdicts(&desk, "run", "skillopt", 55);
    rescore("--protocol corrected");
    assert_verdicts(&desk, "run", "corrected", 81);
}
