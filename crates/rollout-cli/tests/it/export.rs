//! `rollout export`, on every mode of both benchmarks.

use std::fs;

use rollout_testkit::{Reply, Request, Server, harbor};
use serde_json::json;

use crate::support::{
    Ran, TestDir, answer_reply, code_reply, json_lines, model, script, task_number,
};

/// Gold that no episode has reason to come upon.
const GOLD: u32 = 918_273_645;
const TASKS: usize = 2;

type Model = fn(&Request) -> Reply;

fn coder(request: &Request) -> Reply {
    code_reply(&script(task_number(request)))
}

fn stumbling_coder(request: &Request) -> Reply {
    if request.assistant_turns() == 0 { code_reply("1 / 0\n") } else { coder(request) }
}

fn shell_user(request: &Request) -> Reply {
    let solution = json!({"path": "solution.py", "content": script(task_number(request))});
    match request.assistant_turns() {
        0 => Reply::tool_call("write_file", solution).and_tool_call("bash", "{not json"),
        1 => Reply::tool_call("bash", json!({"cmd": "ls"})),
        _ => Reply::text("Done."),
    }
}

fn answerer(request: &Request) -> Reply {
    answer_reply(task_number(request))
}

fn reader(request: &Request) -> Reply {
    match request.assistant_turns() {
        0 => Reply::tool_call("grep", json!({"pattern": "item 1 ", "path": "prices.txt"})),
        _ => answerer(request),
    }
}

fn searcher(request: &Request) -> Reply {
    match request.assistant_turns() {
        0 => Reply::text(r#"<search_queries>["price of the item"]</search_queries>"#),
        _ => answerer(request),
    }
}

/// Runs each mode into a folder of its own name, and gives the names. The second task fails.
fn run_every_mode(dir: &TestDir) -> Vec<&'static str> {
    dir.spreadsheets(TASKS as u32);
    dir.workbook("data/spreadsheet/s1/1_s1_answer.xlsx", &[7.0, f64::from(GOLD)]);
    dir.questions(TASKS as u32);
    dir.write("questions.csv", dir.read("questions.csv").replace(",101,", &format!(",{GOLD},")));
    let search = Server::start(|_| {
        Reply::json(json!([{"title": "Prices", "url": "http://localhost/", "snippet": "cheap"}]))
    });
    let sheets = |flags| format!("spreadsheet --data data --recalc off --max-turns 3 {flags}");
    let office = |flags: &str| format!("officeqa --data questions.csv --docs docs {flags}");
    let modes: [(_, _, Model); 8] = [
        ("single", sheets("--mode single"), coder),
        ("multi", sheets("--mode multi"), stumbling_coder),
        ("feedback", sheets("--mode multi --gold-feedback"), coder),
        ("react", sheets("--mode react"), shell_user),
        ("tools", office("--mode tools"), reader),
        ("no-tools", office("--mode no-tools"), answerer),
        ("search", office(&format!("--mode search --search-url {}", search.url())), searcher),
        ("web", office("--mode web"), answerer),
    ];
    let run = |(name, flags, reply): (&'static str, String, Model)| {
        let server = Server::start(reply);
        let provider = if name == "web" { "openai-responses/" } else { "openai/" };
        let model = model(&server).replace("openai/", provider);
        let mut command = dir.command(&format!("run {flags} {model} --out {name}"));
        Ran::of(command.env("OFFICEQA_CUSTOM_SEARCH_AUTH", "token")).exits(0);
        assert_eq!(dir.column(name, "hard"), json!([1, 0]), "{name}");
        name
    };
    modes.map(run).into()
}

#[test]
fn no_mode_exports_gold_or_the_verification_entry() {
    let dir = TestDir::new();
    for mode in run_every_mode(&dir) {
        let export = |flags: &str| dir.rollout(&format!("export {mode} {flags}")).exits(0);
        let ran = export("--format sft --out sft.jsonl").says("2 episodes exported");
        assert_eq!(ran.stderr.contains("gold-assisted"), mode == "feedback");
        export(&format!("--format atif --out atif/{mode}"));
        let files = fs::read_dir(dir.path("atif").join(mode)).unwrap();
        let mut texts: Vec<_> =
            files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        assert_eq!(texts.len(), TASKS);
        export("--format hf --out hf.jsonl").says("2 episodes exported");
        texts.extend(["sft.jsonl", "hf.jsonl"].map(|name| dir.read(name)));
        assert!(dir.read(&format!("{mode}/results.jsonl")).contains(&GOLD.to_string()), "{mode}");
        for secret in [&GOLD.to_string(), "POST-EXECUTION"] {
            assert!(texts.iter().all(|text| !text.contains(secret)), "{mode} exports {secret}");
        }

        for (line, row) in json_lines(&dir.read("sft.jsonl")).iter().zip(dir.rows(mode)) {
            let messages = line["messages"].as_array().unwrap();
            let replies = messages.iter().filter(|message| message["role"] == "assistant");
            assert_eq!(row["n_turns"], replies.count(), "{mode}");
            assert_eq!(messages[1]["content"], row["target_user_prompt"], "{mode}");
        }
        export("--format sft --out sft.jsonl --passing-only").says("1 episode exported");
    }
    dir.rollout("export single --format csv --out x").exits(2).says("sft, hf, rl, atif");
}

#[test]
fn a_judged_release_is_reported_but_never_exported() {
    let (dir, server) = (TestDir::new(), Server::start(answerer));
    dir.questions(2);
    let create = "release create --env officeqa --data questions.csv --id demo";
    dir.rollout(&format!("{create} --out release --gold-out private")).exits(0);
    let run = "release run --benchmark release/runtime_input/cases.jsonl --output-dir out";
    dir.rollout(&format!("{run} --docs docs {}", model(&server))).exits(0);
    assert!(dir.rollout("report out").exits(0).stdout.contains("! training prohibited"));
    dir.rollout("compare out out").exits(1).says("yet to be judged");
    dir.rollout("export out --format sft --out export").exits(1).says("training_prohibited");
    dir.rollout("release judge out --gold private --out judged").exits(0);
    dir.rollout("rescore judged --out again").exits(0);
    dir.rollout("rescore judged --tolerance 0.05").exits(0);

    for folder in ["judged", "again"] {
        let summary = dir.rollout(&format!("report {folder}")).exits(0).stdout;
        assert!(summary.contains("! training prohibited"), "{summary}");
        for format in ["sft", "hf", "rl", "atif"] {
            let export = format!("export {folder} --format {format} --out export");
            dir.rollout(&export).exits(1).says("training_prohibited");
            assert!(!dir.path("export").exists());
        }
    }
    assert!(dir.rollout("compare again again").exits(0).stdout.contains("2 tasks scored in both"));
}

#[test]
#[ignore = "needs Harbor"]
fn heavy_harbor_accepts_the_export_of_every_mode() {
    let dir = TestDir::new();
    let modes = run_every_mode(&dir);
    for mode in &modes {
        dir.rollout(&format!("export {mode} --format atif --out atif/{mode}")).exits(0);
    }
    assert_eq!(harbor::validate(&dir.path("atif")), Ok(modes.len() * TASKS));
}
