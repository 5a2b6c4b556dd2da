//! Choosing tasks, `split` and `--dry-run`.

use rollout_testkit::{Reply, Server};
use serde_json::{Value, json};

use crate::support::{TestDir, answer_reply, model, task_number};

const RUN: &str = "run officeqa --data questions.csv --docs docs";
const SCORE: &str = "score officeqa --data questions.csv --predictions answers.csv";

/// Ten questions, of which the odd ones are answered wrongly.
fn answered() -> TestDir {
    let dir = TestDir::new();
    dir.questions(10);
    let rows: String = (0..10).map(|n| format!("q{n},{}\n", 100 + n + n % 2)).collect();
    dir.write("answers.csv", format!("id,predicted_answer\n{rows}"));
    dir
}

fn chosen(dir: &TestDir, flags: &str) -> Value {
    let _ = std::fs::remove_dir_all(dir.path("chosen"));
    dir.rollout(&format!("{SCORE} --out chosen {flags}")).exits(0);
    dir.column("chosen", "id")
}

fn files(dir: &TestDir) -> Vec<(std::path::PathBuf, Option<Vec<u8>>)> {
    let entries = walkdir::WalkDir::new(dir.path("")).sort_by_file_name().into_iter().flatten();
    entries.map(|entry| (entry.path().to_owned(), std::fs::read(entry.path()).ok())).collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in: {text}");
    }
}

#[test]
fn the_choices_apply_in_one_order() {
    let dir = answered();
    dir.rollout(&format!("{SCORE} --out all")).exits(0);
    dir.write("some.txt", "q7\nq2\nq3\n");
    dir.write("not.txt", "q3\nelsewhere\n");
    for (flags, ids) in [
        ("--id q4 --id q1 --id q4", json!(["q1", "q4"])),
        ("--id q9 --ids some.txt", json!(["q2", "q3", "q7", "q9"])),
        ("--failed-in all", json!(["q1", "q3", "q5", "q7", "q9"])),
        ("--limit 2 --exclude not.txt --failed-in all", json!(["q1", "q5"])),
        ("--ids some.txt --exclude not.txt --failed-in all", json!(["q7"])),
        ("--shuffle 3 --limit 4", json!(["q2", "q3", "q7", "q8"])),
        ("--shuffle 3 --limit 4 --shard 1/2", json!(["q3", "q8"])),
    ] {
        assert_eq!(chosen(&dir, flags), ids, "{flags}");
    }
    dir.rollout(&format!("{SCORE} --out a --exclude not.txt")).exits(0).says("`elsewhere`");
    dir.rollout(&format!("{SCORE} --out b --shuffle 1")).exits(0).says("limit");

    dir.rollout(&format!("{SCORE} --out passed --id q0")).exits(0);
    dir.spreadsheets(1);
    for (flags, cause) in [
        ("--id q11", "--id: the dataset has no task with the id `q11`"),
        ("--id q3 --exclude not.txt", "--exclude: it leaves none"),
        ("--id q0 --failed-in all --shard 0/2", "--failed-in: it leaves none"),
        ("--failed-in passed", "passed: has no failed task"),
        ("--failed-in docs", "not a run folder"),
    ] {
        dir.rollout(&format!("{SCORE} --out none {flags}")).exits(1).says(cause);
        assert!(!dir.path("none").exists());
    }
    dir.rollout(&format!("{SCORE} --out ./all --failed-in all")).exits(1).says("new folder");
    dir.rollout("audit spreadsheet --data data --failed-in all").exits(1).says("run of officeqa");
}

#[test]
fn a_task_has_failed_if_any_sample_was_scored_wrong() {
    // q0 always passes, q1 fails once, q2 is unscored once, and q3 fails and is unscored.
    let server = Server::start(|request| match (task_number(request), request.seed()) {
        (2 | 3, Some(1)) => Reply::error(400, "something odd"),
        (1, Some(1)) | (3, _) => Reply::text("<answer>0</answer>"),
        (n, _) => Reply::text(format!("<answer>{}</answer>", 100 + n)),
    });
    let dir = TestDir::new();
    dir.questions(4);
    let run = format!("{RUN} {} --seed 0 --max-attempts 1", model(&server));
    dir.rollout(&format!("{run} --out first --samples 2")).exits(3);
    let again = format!("{run} --out again --failed-in first");
    dir.rollout(&again).exits(0).says("no failed one are left out: 1");
    assert_eq!(dir.column("again", "id"), json!(["q1", "q3"]));
    assert_eq!(dir.json("first/summary.json")["marks"], json!([]));
    assert_eq!(dir.json("again/summary.json")["marks"], json!(["chosen-for-failing"]));
    let compared = dir.rollout("compare first again").exits(0).stdout;
    assert!(compared.contains("chance alone makes it look better"), "{compared}");
}

#[test]
fn a_shuffled_run_is_extended_without_paying_twice_and_a_dry_run_says_so() {
    let (dir, server) = (answered(), Server::start(|request| answer_reply(task_number(request))));
    let run = format!("{RUN} {} --out run --shuffle 3", model(&server));
    dir.rollout(&format!("{run} --limit 3")).exits(0);

    let before = files(&dir);
    let shown = dir.rollout(&format!("{run} --limit 5 --dry-run")).exits(0).stdout;
    assert_holds(&shown, &["5 episodes", "3 scored already, 2 to go"]);
    let shown = dir.rollout(&format!("{run} --limit 3 --dry-run")).exits(0).stdout;
    assert_holds(&shown, &["about 0 in the opening prompts"]);
    dir.rollout(&format!("{run} --dry-run --skill-text new")).exits(1).says("a different run");
    assert_eq!((files(&dir), server.count()), (before, 3));

    dir.rollout(&format!("{run} --limit 5")).exits(0);
    assert_eq!((dir.rows("run").len(), server.count()), (5, 5));
}

#[test]
fn a_dry_run_shows_what_the_run_then_sends() {
    let (dir, server) = (answered(), Server::start(|request| answer_reply(task_number(request))));
    let profile = "[profiles.p]\nmodel = 'openai/m'\nprices = { input = 100.0, output = 1.0 }\n";
    dir.write("rollout.toml", profile);
    let run = format!("{RUN} --profile p --samples 2 --id q4 --id q6 --skill-text Careful!");
    let run = format!("{run} --base-url {} --out run", server.base_url());
    let before = files(&dir);
    let shown = dir.rollout(&format!("{run} --dry-run")).exits(0).stdout;
    assert_eq!((files(&dir), server.connections()), (before, 0));

    dir.rollout(&run).exits(0);
    let requests = server.requests();
    let first = requests.iter().find(|request| task_number(request) == 4).unwrap();
    assert_holds(&shown, &[first.system().trim(), first.user().trim(), "4 episodes (2 tasks"]);
    for tool in first.tool_names() {
        assert_holds(&shown, &[&format!("\n{tool}: ")]);
    }
    let after = |label| shown.split(label).nth(1).unwrap().split(' ').next().unwrap();
    let tokens: f64 = after("tokens    about ").parse().unwrap();
    let size = |it: &rollout_testkit::Request| {
        it.system().len() + it.user().len() + it.body["tools"].to_string().len()
    };
    let bytes = requests.iter().map(size).sum::<usize>() as f64;
    assert!((2.9..3.4).contains(&(bytes / tokens)), "{bytes} bytes, {tokens} tokens");
    assert_eq!(after("about $"), format!("{:.4}", tokens / 1e4));
}

#[test]
fn a_dry_run_needs_no_key_no_program_and_no_folder() {
    let (dir, search) = (answered(), Server::replying([]));
    dir.spreadsheets(3);
    std::fs::remove_file(dir.path("data/spreadsheet/s0/1_s0_input.xlsx")).unwrap();
    let before = files(&dir);
    let searching = format!("{RUN} --mode search --search-url {}", search.url());
    let absent = format!("{RUN} --agent codex --agent-program absent --model openai/m");
    let sheets = "run spreadsheet --data data --mode react";
    for (command, parts) in [
        (format!("{RUN} --model anthropic/m"), ["item #0#", "no profile gives the model's"]),
        (format!("{RUN} --model anthropic/m --mode web"), ["item #0#", "own web search"]),
        (searching, ["item #0#", "10 episodes"]),
        (absent, ["item #0#", "agent program's own prompts"]),
        (sheets.to_owned(), ["times #1#", "broken    task s0"]),
    ] {
        assert_holds(&dir.rollout(&format!("{command} --dry-run")).exits(0).stdout, &parts);
    }
    assert_eq!((files(&dir), search.connections()), (before, 0));
    dir.rollout(&format!("{RUN} --dry-run --model openai/m --mode web")).exits(1).says("search");
    dir.rollout(&format!("{RUN} --model openai/m")).exits(2).says("--out");
    dir.rollout(&format!("{RUN} --out run")).exits(2).says("--model");
}

#[test]
fn the_lists_of_a_split_choose_its_tasks() {
    let dir = answered();
    let split = "split officeqa --data questions.csv --ratio 2:1:7 --out lists";
    let shown = dir.rollout(&format!("{split} --seed 1")).exits(0).stdout;
    assert_holds(&shown, &["train.txt: 2 tasks", "val.txt: 1 task", "test.txt: 7 tasks"]);
    let train = dir.read("lists/train.txt");
    assert_eq!(chosen(&dir, "--ids lists/train.txt"), Value::from_iter(train.lines()));

    dir.rollout(&format!("{split} --seed 1")).exits(0);
    dir.rollout(&format!("{split} --seed 2")).exits(1).says("holds another list");
    assert_eq!(dir.read("lists/train.txt"), train);
    dir.rollout("split officeqa --data questions.csv --ratio 2-1 --out x").exits(2).says("2:1:7");
}
