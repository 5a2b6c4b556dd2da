//! The README's walk-through, as its reader would type it.

use std::path::Path;

use rollout_testkit::Server;
use serde_json::json;

use crate::support::{Ran, TestDir, code_reply, script, task_number};

const README: &str = include_str!("../../../../README.md");

/// The code blocks of this language in the walk-through.
fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    let section = README.split("\n## ").find(|it| it.starts_with("Real models on the real data"));
    section.unwrap().split("```").skip(1).step_by(2).filter_map(move |it| it.strip_prefix(language))
}

/// A model that solves the tasks below `skilled`, and with the second skill one more.
fn model(skilled: u32) -> Server {
    Server::start(move |request| {
        let n = task_number(request);
        let solves = n < skilled + u32::from(request.system().contains("Check the result."));
        // The script for an odd task is off by one.
        code_reply(&format!(
            "{}sheet['B1'] = {}\nbook.save(OUTPUT_PATH)\n",
            script(n),
            7 * n + u32::from(!solves)
        ))
    })
}

#[test]
fn the_walk_through_previews_runs_tabulates_shows_a_failure_and_runs_the_failures_again() {
    let (dir, servers) = (TestDir::new(), [0, 1, 2].map(model));
    dir.spreadsheets(3);
    // The README reads a task of the real data.
    dir.write(
        "data/dataset.json",
        dir.read("data/dataset.json")
            .replace(r#""id":"s2""#, r#""id":"13-1","spreadsheet_path":"spreadsheet/s2""#),
    );
    std::fs::rename(dir.path("data"), dir.path("verified")).unwrap();
    dir.write("brief.md", "Be brief.");
    dir.write("careful.md", "Check the result.");
    let mut profiles = blocks("toml").collect::<String>();
    for (port, server) in (8001..).zip(&servers) {
        profiles = profiles.replace(&format!("http://localhost:{port}/v1"), &server.base_url());
    }
    assert_eq!(
        profiles.matches("base_url = \"http://127.0.0.1:").count(),
        profiles.matches("[profiles.").count()
    );
    dir.write("rollout.toml", profiles);

    // The program under test stands in for the installed one.
    let commands: Vec<_> = blocks("sh").filter(|block| !block.contains("cargo install")).collect();
    let [preview, run, table, show, again] = commands[..] else { panic!("{commands:?}") };
    let programs = Path::new(env!("CARGO_BIN_EXE_rollout")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let sh =
        |block| Ran::of(dir.program("sh").args(["-ec", block]).env("PATH", &path)).exits(0).stdout;
    let requests = || servers.each_ref().map(Server::count);

    let text = sh(preview);
    assert!(text.contains("Put A1 times #0# in B1.") && text.contains("Be brief."), "{text}");
    assert!(requests() == [0; 3] && !dir.path("runs").exists());

    sh(run);
    assert_eq!(requests(), [6; 3]);

    let latex = sh(table);
    assert_eq!(latex.matches(r"\begin{tabular}").count(), 1, "{latex}");
    for row in [
        r"small, brief & openai/SMALL & brief & 3 & 0.0\%",
        r"small, careful & openai/SMALL & careful & 3 & 33.3\%",
        r"medium, brief & openai/MEDIUM & brief & 3 & 33.3\%",
        r"medium, careful & openai/MEDIUM & careful & 3 & 66.7\%",
        r"large, brief & openai/LARGE & brief & 3 & 66.7\%",
        r"large, careful & openai/LARGE & careful & 3 & 100.0\%",
        "& baseline &",
        "& +100.0 &",
    ] {
        assert!(latex.contains(row), "no {row} in {latex}");
    }
    assert_eq!(dir.read("table.html").matches("<circle").count(), 6);

    let text = sh(show).split_whitespace().collect::<Vec<_>>().join(" ");
    for wanted in
        ["s0 0 passed", "13-1 0 failed", "== Script: code.py", "sheet['B1'] = 15", "B1 15 14 value"]
    {
        assert!(text.contains(wanted), "no {wanted} in {text}");
    }

    sh(again);
    assert_eq!(requests(), [6, 6, 8]);
    assert_eq!(dir.column("again", "id"), json!(["s1", "13-1"]));
}
