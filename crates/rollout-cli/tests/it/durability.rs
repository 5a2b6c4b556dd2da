//! Damaged journals, full disks, and folders that hold another run.

use std::fs;

use rollout_testkit::Server;
use serde_json::json;

use crate::scenes::Scene;
use crate::support::{Desk, Ran, code_reply, model, script, task_number};

fn tools_run(tasks: u32) -> (Desk, Server, String) {
    let (desk, server) = (Desk::new(), Server::start(|request| Scene::Tools.reply(request)));
    let command = Scene::Tools.set(&desk, tasks, &server.url());
    (desk, server, command)
}

#[test]
fn a_flipped_byte_is_named_and_repaired() {
    let (desk, server, command) = tools_run(4);
    let command = format!("{command} --out run");
    desk.rollout(&command).exits(0);
    let mut journal = desk.read("run/journal.jsonl").into_bytes();
    let at = journal.len() / 2;
    let line = 1 + journal[..at].iter().filter(|&&byte| byte == b'\n').count();
    journal[at] ^= 1;
    desk.write("run/journal.jsonl", &journal);

    desk.rollout(&command)
        .exits(1)
        .says(&format!("journal.jsonl: line {line} is damaged"))
        .says("rollout repair");
    assert!(
        desk.rollout("repair run").exits(0).stdout.contains(&format!("Damaged lines: {line}."))
    );
    assert_eq!(fs::read(desk.path("run/journal.damaged-1.jsonl")).unwrap(), journal);
    desk.rollout(&command).exits(0);
    assert_eq!((desk.column("run", "hard"), server.count()), (json!([1, 0, 1, 0]), 16));
}

/// `script` runs the command, given as its arguments, until the room runs out, and again with more.
fn run_out_of_room(shell: &[&str], script: &str, cause: &str) {
    let (desk, server, command) = tools_run(40);
    desk.rollout(&format!("{command} --out calm")).exits(0);
    let mut shell_command = desk.program(shell[0]);
    shell_command.args(&shell[1..]).args(["-c", script, "sh", env!("CARGO_BIN_EXE_rollout")]);
    shell_command.args(command.split(' ')).args(["--concurrency", "2"]);
    let ran = Ran::of(&mut shell_command).exits(0).says(cause).says("can be resumed");
    assert!(ran.stdout.starts_with("stopped with 1\n"), "{}", ran.stdout);
    assert_eq!(desk.substance("run"), desk.substance("calm"));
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
    let desk = Desk::new();
    desk.spreadsheets(3);
    desk.write("skill.md", "Be careful.");
    desk.write("prompts/system.md", "Write Python.");
    let start = || Server::start(|request| code_reply(&script(task_number(request))));
    let (server, other) = (start(), start());
    let run = |flags: &str| desk.rollout(&format!("run spreadsheet --data data --out run {flags}"));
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
    let original = fs::read(desk.path(input)).unwrap();
    desk.workbook(input, &[8.0]);
    run(&same).exits(1).says("task s1: its content or its input files have changed");
    desk.write(input, original);

    run(&format!("{} --concurrency 1 --max-attempts 9", model(&other))).exits(0);
    assert_eq!(
        (server.count(), other.count(), desk.column("run", "hard")),
        (2, 1, json!([1, 0, 1]))
    );
}

#[test]
fn three_shards_merge_into_the_run_of_one_machine() {
    let (desk, _server, command) = tools_run(7);
    desk.rollout(&format!("{command} --out whole")).exits(0);
    for index in 0..3 {
        desk.rollout(&format!("{command} --shard {index}/3 --out s{index}")).exits(0);
    }
    desk.rollout("merge s2 s0 s1 --out merged").exits(0);
    assert_eq!(desk.read("merged/results.jsonl"), desk.read("whole/results.jsonl"));
    assert_eq!(desk.json("merged/summary.json"), desk.json("whole/summary.json"));
    assert_eq!(desk.substance("merged"), desk.substance("whole"));

    desk.rollout("merge s0 s2 --out gap").exits(1).says("shard 1/3");
    desk.rollout(&format!("{command} --shard 1/3 --seed 4 --out other")).exits(0);
    desk.rollout("merge s0 other s2 --out mixed").exits(1).says("seed was not set");
    desk.rollout(&format!("{command} --shard 3/3 --out none")).exits(2).says("count from 0");
}
