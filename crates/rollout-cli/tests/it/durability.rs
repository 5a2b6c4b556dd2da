//! Damaged journals, full disks, and folders that hold another run.

use std::fs;

use rollout_testkit::Server;
use serde_json::json;

use crate::scenes::Scene;
use crate::support::{Ran, TestDir, code_reply, model, script, task_number};

fn tools_run(tasks: u32) -> (TestDir, Server, String) {
    let (dir, server) = (TestDir::new(), Server::start(|request| Scene::Tools.reply(request)));
    let command = Scene::Tools.set(&dir, tasks, &server.url());
    (dir, server, command)
}

#[test]
fn a_flipped_byte_is_named_and_repaired() {
    let (dir, server, command) = tools_run(4);
    let command = format!("{command} --out run");
    dir.rollout(&command).exits(0);
    let mut journal = dir.read("run/journal.jsonl").into_bytes();
    let at = journal.len() / 2;
    let line = 1 + journal[..at].iter().filter(|&&byte| byte == b'\n').count();
    journal[at] ^= 1;
    dir.write("run/journal.jsonl", &journal);

    dir.rollout(&command)
        .exits(1)
        .says(&format!("journal.jsonl: line {line} is damaged"))
        .says("rollout repair");
    assert!(dir.rollout("repair run").exits(0).stdout.contains(&format!("Damaged lines: {line}.")));
    assert_eq!(fs::read(dir.path("run/journal.damaged-1.jsonl")).unwrap(), journal);
    dir.rollout(&command).exits(0);
    assert_eq!((dir.column("run", "hard"), server.count()), (json!([1, 0, 1, 0]), 16));
}

/// `script` runs the command, given as its arguments, until the room runs out, and again with more.
fn run_out_of_room(shell: &[&str], script: &str, cause: &str) {
    let (dir, server, command) = tools_run(40);
    dir.rollout(&format!("{command} --out calm")).exits(0);
    let mut shell_command = dir.program(shell[0]);
    shell_command.args(&shell[1..]).args(["-c", script, "sh", env!("CARGO_BIN_EXE_rollout")]);
    shell_command.args(command.split(' ')).args(["--concurrency", "2"]);
    let ran = Ran::of(&mut shell_command).exits(0).says(cause).says("can be resumed");
    assert!(ran.stdout.starts_with("stopped with 1\n"), "{}", ran.stdout);
    assert_eq!(dir.substance("run"), dir.substance("calm"));
    assert!(server.count() <= 2 * 160 + 2, "{} requests", server.count());
}

#[test]
fn a_file_size_limit_stops_the_run_cleanly() {
    run_out_of_room(
        &["sh"],
        r#"(ulimit -f 128; "$@" --out run); echo stopped with $?; "$@" --out run"#,
        "File too large",
    );
}

#[test]
#[ignore = "needs root or user namespaces, to mount a small disk"]
fn a_full_disk_stops_the_run_cleanly() {
    let script = r#"mkdir disk; mount -t tmpfs -o size=300k none disk; "$@" --out disk/run; echo stopped with $?
        mount -o remount,size=50m disk; "$@" --out disk/run && cp -r disk/run run"#;
    run_out_of_room(&["unshare", "--map-root-user", "--mount", "sh"], script, "No space left");
}

#[test]
fn another_experiment_is_refused_by_name_but_another_setting_of_the_machinery_is_not() {
    let dir = TestDir::new();
    dir.spreadsheets(3);
    dir.write("skill.md", "Be careful.");
    dir.write("prompts/system.md", "Write Python.");
    let start = || Server::start(|request| code_reply(&script(task_number(request))));
    let (server, other) = (start(), start());
    let run = |flags: &str| dir.rollout(&format!("run spreadsheet --data data --out run {flags}"));
    let same = format!("{} --limit 2", model(&server));
    run(&same).exits(0);

    run(&same.replace("scripted", "other"))
        .exits(1)
        .says(r#"model was "openai/scripted", and is now "openai/other""#);
    for (flag, name) in [
        ("--skill skill.md", "skill was not set"),
        ("--prompts prompts", "prompts was"),
        ("--mode multi", r#"mode was "single""#),
        ("--protocol official", r#"protocol was "corrected""#),
        ("--temperature 0.5", "temperature was not set"),
    ] {
        run(&format!("{same} {flag}")).exits(1).says(name);
    }
    let input = "data/spreadsheet/s1/1_s1_input.xlsx";
    let original = fs::read(dir.path(input)).unwrap();
    dir.workbook(input, &[8.0]);
    run(&same).exits(1).says("task s1: its content or its input files have changed");
    dir.write(input, original);

    run(&format!("{} --concurrency 1 --max-attempts 9", model(&other))).exits(0);
    assert_eq!(
        (server.count(), other.count(), dir.column("run", "hard")),
        (2, 1, json!([1, 0, 1]))
    );
}

#[test]
fn three_shards_merge_into_the_run_of_one_machine() {
    let (dir, _server, command) = tools_run(7);
    dir.rollout(&format!("{command} --out whole")).exits(0);
    for index in 0..3 {
        dir.rollout(&format!("{command} --shard {index}/3 --out s{index}")).exits(0);
    }
    dir.rollout("merge s2 s0 s1 --out merged").exits(0);
    assert_eq!(dir.untimed_rows("merged"), dir.untimed_rows("whole"));
    assert_eq!(dir.json("merged/summary.json"), dir.json("whole/summary.json"));
    assert_eq!(dir.substance("merged"), dir.substance("whole"));

    dir.rollout("merge s0 s2 --out gap").exits(1).says("shard 1/3");
    dir.rollout(&format!("{command} --shard 1/3 --seed 4 --out other")).exits(0);
    dir.rollout("merge s0 other s2 --out mixed").exits(1).says("seed was not set");
    dir.rollout(&format!("{command} --shard 3/3 --out none")).exits(2).says("count from 0");
}
