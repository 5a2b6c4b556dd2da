//! `--agent codex` and `--agent claude`, with a stand-in for the programs.

mod faults;
mod real;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rollout_testkit::{Reply, Server};
use serde_json::{Value, json};

use crate::support::{Ran, Running, TestDir, script, wait_until};

const AGENTS: [&str; 2] = ["codex", "claude"];
const SHEETS: &str = "run spreadsheet --data data --recalc off --out out";
const OFFICE: &str = "run officeqa --data questions.csv --docs docs --out out";
const KEY: &str = "sk-made-up-0123456789-abcdefghijklmnop";

/// Plays either program. On each try it runs the next of its scripts, and then the last again.
struct StandIn {
    agent: &'static str,
    scripts: Server,
}

impl StandIn {
    fn new(dir: &TestDir, agent: &'static str, scripts: &[&str]) -> Self {
        let scripts = Server::replying(scripts.iter().map(|script| Reply::status(200, script)));
        let port = scripts.address().port().to_string();
        dir.write("stand-in", include_str!("agents/stand-in.sh").replace("@PORT@", &port));
        fs::set_permissions(dir.path("stand-in"), PermissionsExt::from_mode(0o755)).unwrap();
        Self { agent, scripts }
    }

    fn command(&self, dir: &TestDir, arguments: &str) -> Command {
        let (agent, url) = (self.agent, self.scripts.base_url());
        let mut command = dir.command(&format!(
            "{arguments} --agent {agent} --agent-program ./stand-in --model m --base-url {url}"
        ));
        command.env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
        command
    }

    fn run(&self, dir: &TestDir, arguments: &str) -> Ran {
        Ran::of(&mut self.command(dir, arguments))
    }

    fn tries(&self) -> usize {
        self.scripts.count()
    }
}

/// A folder with one task of each benchmark: `s0` and `q0`.
fn dir() -> TestDir {
    let dir = TestDir::new();
    dir.spreadsheets(1);
    dir.questions(1);
    dir
}

fn write_solution(code: &str) -> String {
    format!("cat > solution.py <<'END'\n{code}END\n")
}

/// What each step of an episode gave back.
fn outputs(dir: &TestDir, id: &str) -> Vec<String> {
    let conversation = dir.json(&format!("out/predictions/{id}/conversation.json"));
    let steps = conversation.as_array().unwrap().iter().filter_map(|entry| entry["obs"].as_str());
    steps.map(str::to_owned).collect()
}

fn only_row(dir: &TestDir) -> Value {
    let [row] = dir.rows("out").try_into().unwrap();
    row
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in: {text}");
}

#[track_caller]
fn assert_no_key(dir: &TestDir, ran: &Ran) {
    let files = walkdir::WalkDir::new(dir.path("out")).into_iter().flatten();
    let texts = files.filter_map(|file| fs::read(file.path()).ok());
    for text in texts.chain([ran.stdout.clone().into(), ran.stderr.clone().into()]) {
        let text = String::from_utf8_lossy(&text);
        assert!(!text.contains(&KEY[10..30]), "the key is in: {text}");
    }
}

#[test]
fn a_solution_file_is_graded_and_the_steps_and_usage_are_kept() {
    for agent in AGENTS {
        let dir = dir();
        dir.write("skill.md", "Mind the header row.");
        let work = write_solution(&script(0))
            + "say Looking.; try 'ls; cat task.md .agents/skills/*/SKILL.md'
               echo 'not an event'; echo '{\"type\": \"later\"}'
               try 'python run_solution.py'; reply $'```python\\n1 / 0\\n```'";
        StandIn::new(&dir, agent, &[&work])
            .run(&dir, &format!("{SHEETS} --skill skill.md"))
            .exits(0);

        let row = only_row(&dir);
        assert_eq!((&row["hard"], &row["n_turns"]), (&json!(1), &json!(1)), "{row}");
        let counts = ["input_tokens", "cached_input_tokens", "output_tokens"];
        assert_eq!(counts.map(|name| row["usage"][name].clone()), [300, 200, 20]);
        assert_eq!(dir.read("out/predictions/s0/solution.py"), script(0));
        let [said, listed, tried] = outputs(&dir, "s0").try_into().unwrap();
        assert_eq!((&*said, &*tried), ("", "solution.py ran, and saved output.xlsx."));
        for part in ["input.xlsx", "run_solution.py", "Put A1 times", "Mind the header row."] {
            assert_holds(&listed, part);
        }
        assert_holds(&dir.read("out/predictions/s0/conversation.json"), "message: Looking.");
        assert_holds(&dir.read("out/run.json"), "web-access");
    }
}

#[test]
fn a_skill_folder_is_in_the_agents_folder_for_either_benchmark() {
    for (arguments, id) in [(SHEETS, "s0"), (OFFICE, "q0")] {
        let dir = dir();
        dir.write("kit/SKILL.md", "Run scripts/hello.");
        dir.write("kit/scripts/hello", "#!/bin/sh\necho Hello.\n");
        let work = "try 'ls .agents/skills; .agents/skills/kit/scripts/hello'
                    reply '<answer>100</answer>'";
        let stand_in = StandIn::new(&dir, "codex", &[work]);
        let ran = stand_in.run(&dir, &format!("{arguments} --skill kit")).exits(0);
        assert!(!ran.stderr.contains("cannot reach"), "{}", ran.stderr);
        assert_eq!(outputs(&dir, id), ["kit\nHello."]);
    }
}

#[test]
fn in_the_second_benchmark_the_workbook_that_it_leaves_is_graded() {
    let mend =
        "try 'ls; cat task.md; .agents/skills/kit/mend'; try 'echo \"$prompt\"'; reply Done.";
    for (agent, work, reason) in
        [("codex", mend, ""), ("claude", mend, ""), ("codex", "reply Done.", "output-not-found")]
    {
        let dir = TestDir::new();
        dir.workbook("Telltale.xlsx", &[7.0, 1.0]);
        dir.workbook("gold.xlsx", &[7.0, 14.0]);
        dir.write("tasks.csv", "id,instruction,input,gold\nt,Double A1.,Telltale.xlsx,gold.xlsx\n");
        dir.write("kit/SKILL.md", "Run mend.");
        let code = "import openpyxl; b = openpyxl.load_workbook('input.xlsx'); \
            b.active['B1'] = '=A1*2'; b.save('output.xlsx')";
        dir.write("kit/mend", format!("#!/bin/sh\npython -c \"{code}\"\n"));
        let (stand_in, run) =
            (StandIn::new(&dir, agent, &[work]), "run spreadsheet2 --data tasks.csv --out out");
        stand_in.run(&dir, &format!("{run} --tools view")).exits(1).says("cannot call view");
        stand_in.run(&dir, &format!("{run} --skill kit")).exits(0);

        let row = only_row(&dir);
        assert_eq!((&row["hard"], stand_in.tries()), (&json!(u8::from(reason.is_empty())), 1));
        assert!(row["fail_reason"].as_str().unwrap().starts_with(reason), "{row}");
        if let [listed, prompt] = &outputs(&dir, "t")[..] {
            assert!(listed.starts_with("input.xlsx\ntask.md\n# Request\n\nDouble A1."), "{listed}");
            assert_holds(prompt, ".agents/skills/kit/");
            assert!(!prompt.contains("`submit`") && !prompt.contains("Telltale"), "{prompt}");
        } else {
            assert_eq!(reason, "output-not-found");
        }
    }
}

#[test]
fn with_no_solution_file_a_code_block_counts_and_prose_does_not() {
    let block = format!("reply \"$(cat <<'END'\n```python\n{}```\nEND\n)\"", script(0));
    for (work, reason) in
        [(&*block, ""), ("reply 'I saved it at OUTPUT_PATH.'", "empty-code-block")]
    {
        let dir = dir();
        StandIn::new(&dir, "codex", &[work]).run(&dir, SHEETS).exits(0);
        let row = only_row(&dir);
        assert_eq!(row["hard"], u8::from(reason.is_empty()), "{row}");
        assert!(row["fail_reason"].as_str().unwrap().starts_with(reason), "{row}");
    }
}

#[test]
fn in_multi_an_error_or_a_wrong_result_goes_back_to_the_same_folder() {
    let dir = dir();
    let look = "try 'cat solution.py; echo \"$prompt\"'\n";
    let work = ["1 / 0\n", &script(1), &script(0)]
        .map(|code| look.to_owned() + &write_solution(code) + "reply Done.");
    let stand_in = StandIn::new(&dir, "claude", &work.each_ref().map(String::as_str));
    stand_in.run(&dir, &format!("{SHEETS} --mode multi --gold-feedback")).exits(0);
    assert_eq!((&only_row(&dir)["hard"], stand_in.tries()), (&json!(1), 3));
    let seen = outputs(&dir, "s0");
    assert!(seen[1].starts_with("1 / 0") && seen[1].contains("ZeroDivisionError"), "{seen:?}");
    assert_holds(&seen[2], "its result is not right");
}

#[test]
fn with_no_answer_it_is_shown_its_last_reply_until_the_turn_limit() {
    for (agent, turns, reason) in [("codex", 2, ""), ("claude", 2, ""), ("codex", 1, "turn-limit")]
    {
        let dir = dir();
        let work =
            ["reply 'Perhaps a hundred.'", "try 'echo \"$prompt\"'; reply '<answer>100</answer>'"];
        let stand_in = StandIn::new(&dir, agent, &work);
        stand_in.run(&dir, &format!("{OFFICE} --max-turns {turns}")).exits(0);
        let row = only_row(&dir);
        assert_eq!((&row["hard"], stand_in.tries()), (&json!(turns - 1), turns), "{row}");
        assert!(row["fail_reason"].as_str().unwrap().starts_with(reason), "{row}");
        for prompt in outputs(&dir, "q0") {
            assert_holds(&prompt, "What did item #0# cost?");
            assert_holds(&prompt, "Perhaps a hundred.");
        }
    }
}

#[test]
fn the_agent_cannot_read_gold_or_other_keys_unless_the_sandbox_is_off() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    for (run, id, gold) in
        [(SHEETS, "s0", "data/spreadsheet/s0/1_s0_answer.xlsx"), (OFFICE, "q0", "questions.csv")]
    {
        for (sandbox, seen) in [("auto", ""), ("none", "read\nread")] {
            let dir = dir();
            let (gold, journal) = (dir.path(gold), dir.path("out/journal.jsonl"));
            let work = format!(
                "try 'for f in {gold:?} {journal:?}; do cat $f &> /dev/null && echo read; done; true'
                 try 'compgen -e | grep KEY; [[ $HOME == $PWD/* ]] && echo private'
                 reply '<answer>1</answer>'"
            );
            let stand_in = StandIn::new(&dir, "claude", &[&work]);
            stand_in.run(&dir, &format!("{run} --sandbox {sandbox}")).exits(0);
            assert_eq!(outputs(&dir, id), [seen, "ANTHROPIC_API_KEY\nprivate"]);
            assert_eq!(dir.read("out/run.json").contains("unconfined"), sandbox == "none");
        }
    }
}

#[test]
fn docs_is_read_only_and_holds_neither_the_questions_nor_the_run() {
    if rollout_testkit::hosts::lacks_confinement() {
        return;
    }
    for (flag, listed) in
        [("", "docs/prices.txt"), ("--whole-corpus", "docs/old/notes.txt\ndocs/prices.txt")]
    {
        let dir = dir();
        dir.write("docs/old/notes.txt", "Nothing of use.");
        dir.write("docs/questions.txt", dir.read("questions.csv"));
        dir.write("docs/questions.csv", dir.read("questions.csv"));
        let work = format!(
            "try 'find docs/ -type f | sort'; try 'grep -rh \"item 0 \" docs'
             try 'for f in docs/prices.txt docs/new; do (echo >> $f) 2> /dev/null && echo wrote; done; true'
             try 'cat {:?} 2> /dev/null; true'; reply '<answer>100</answer>'",
            dir.path("docs/questions.csv")
        );
        let run =
            format!("run officeqa --data docs/questions.csv --docs docs --out docs/run {flag}");
        StandIn::new(&dir, "codex", &[&work]).run(&dir, &run).exits(0);
        fs::rename(dir.path("docs/run"), dir.path("out")).unwrap();
        assert_eq!(outputs(&dir, "q0"), [listed, "item 0 cost 100", "", ""]);
    }
}

#[test]
fn a_key_that_the_agent_prints_or_saves_reaches_no_file() {
    for agent in AGENTS {
        let dir = dir();
        let work = write_solution(&script(0))
            + "echo \"# $key\" >> solution.py; try 'echo $key; echo ${key:5}'; reply \"It is $key\"";
        let ran = StandIn::new(&dir, agent, &[&work]).run(&dir, SHEETS).exits(0);
        assert_eq!(only_row(&dir)["hard"], 1);
        assert_eq!(outputs(&dir, "s0"), ["[hidden]\n[hidden]"]);
        assert_no_key(&dir, &ran);

        for work in ["fail 401 \"unexpected status 401: $key\"", "echo $key >&2; exit 2"] {
            let dir = self::dir();
            let ran =
                StandIn::new(&dir, agent, &[work]).run(&dir, OFFICE).exits(1).says("[hidden]");
            assert_no_key(&dir, &ran);
        }
    }
}

#[test]
fn the_profile_reaches_the_program() {
    let dir = dir();
    dir.write("rollout.toml", "[profiles.p]\napi_key_env = \"MINE\"\nreasoning_effort = \"high\"");
    let work = "try 'echo $key $arguments $ANTHROPIC_BASE_URL; cat $CODEX_HOME/config.toml'
                reply '<answer>100</answer>'";
    for agent in AGENTS {
        let stand_in = StandIn::new(&dir, agent, &[work]);
        Ran::of(stand_in.command(&dir, &format!("{OFFICE} --profile p")).env("MINE", "short"))
            .exits(0);
        let parts = match agent {
            "codex" => {
                ["-m m ", "effort = \"high\"", &format!("{:?}", stand_in.scripts.base_url())]
                    .map(String::from)
            }
            _ => ["--model m ", "--effort high", &format!("{}\n", stand_in.scripts.url())]
                .map(String::from),
        };
        let seen = &outputs(&dir, "q0")[0];
        assert!(
            seen.starts_with("short ") && parts.iter().all(|part| seen.contains(part)),
            "{seen}"
        );
        fs::remove_dir_all(dir.path("out")).unwrap();
    }
}

#[test]
fn what_cannot_work_is_named_before_the_run_starts() {
    let dir = dir();
    let stand_in = StandIn::new(&dir, "codex", &["reply Hello."]);
    for (arguments, problem) in [
        (format!("{SHEETS} --mode react"), "single or multi"),
        (format!("{OFFICE} --mode no-tools"), "use the mode tools"),
        (format!("{OFFICE} --temperature 1"), "cannot be given temperature"),
    ] {
        stand_in.run(&dir, &arguments).exits(1).says(problem);
    }
    for (flags, problem) in [
        ("--agent codex --model m", "`codex` is not on PATH"),
        ("--agent claude --model m", "`claude` is not on PATH"),
        ("--agent codex --model m --agent-program ./gone", "`./gone` does not exist"),
        ("--agent codex --model m --agent-program questions.csv", "not an executable file"),
        ("--agent codex --model m --agent-program stand-in", "OPENAI_API_KEY"),
        ("--agent claude --model m --agent-program stand-in", "ANTHROPIC_API_KEY"),
        ("--agent claude --model openai/m --agent-program stand-in", "anthropic/NAME"),
        ("--model openai/m --agent-program stand-in", "--agent-program: it needs the agent"),
    ] {
        // An empty PATH, so that no real program is found.
        let mut command = dir.command(&format!("{OFFICE} {flags}"));
        Ran::of(command.env("PATH", dir.path("docs"))).exits(1).says(problem);
    }
    assert!(stand_in.tries() == 0 && !dir.path("out").exists());
}

#[test]
fn a_resume_keeps_what_is_scored_and_restarts_the_rest() {
    let dir = dir();
    dir.questions(2);
    let work = [
        "reply '<answer>100</answer>'",
        "reply Unsure.",
        "sleep 600",
        "reply '<answer>101</answer>'",
    ];
    let (stand_in, run) = (StandIn::new(&dir, "codex", &work), format!("{OFFICE} --concurrency 1"));
    let running = Running::of(&mut stand_in.command(&dir, &run));
    wait_until("the third try", || stand_in.tries() == 3);
    drop(running);

    for _ in 0..2 {
        stand_in.run(&dir, &run).exits(0);
        assert_eq!(stand_in.tries(), 4);
        assert_eq!(
            [dir.column("out", "hard"), dir.column("out", "n_turns")],
            [json!([1, 1]), json!([1, 1])]
        );
    }
    StandIn::new(&dir, "claude", &work).run(&dir, &run).exits(1).says("agent was \"codex\"");
}

#[test]
fn a_release_that_bars_web_sources_refuses_the_agent() {
    let dir = dir();
    dir.rollout("release create --id demo --out release --gold-out private --env officeqa --data questions.csv").exits(0);
    let stand_in = StandIn::new(&dir, "codex", &["reply '<answer>100</answer>'"]);
    let run = |out| format!("release run --benchmark release --docs docs --output-dir {out}");
    stand_in.run(&dir, &run("allowed")).exits(0);

    let mut manifest = dir.json("release/manifest.json");
    manifest["source_access_policy"] = json!({"active": true, "barred": ["example.org"]});
    dir.write("release/manifest.json", manifest.to_string());
    stand_in.run(&dir, &run("out")).exits(1).says("source_access_policy");
    assert!(stand_in.tries() == 1 && !dir.path("out").exists());
}

/// Exports an episode of each agent on each benchmark into `atif`, and gives the files' texts.
fn export_all(dir: &TestDir) -> Vec<String> {
    let work =
        write_solution(&script(0)) + "say Looking.; try 'echo seen'; reply '<answer>100</answer>'";
    let runs = AGENTS.into_iter().flat_map(|agent| [(agent, SHEETS), (agent, OFFICE)]);
    let export = |(n, (agent, run))| {
        StandIn::new(dir, agent, &[&work]).run(dir, run).exits(0);
        dir.rollout(&format!("export out --format atif --out atif/{n}")).exits(0);
        fs::remove_dir_all(dir.path("out")).unwrap();
        let file = dir.path(format!("atif/{n}")).read_dir().unwrap().next().unwrap().unwrap();
        fs::read_to_string(file.path()).unwrap()
    };
    runs.enumerate().map(export).collect()
}

#[test]
fn the_steps_are_exported_as_atif_tool_calls() {
    for text in export_all(&dir()) {
        let trajectory: Value = serde_json::from_str(&text).unwrap();
        let steps = trajectory["steps"].as_array().unwrap();
        let step = steps.iter().find(|step| step["tool_calls"].to_string().contains("echo seen"));
        assert_holds(&step.expect(&text)["observation"].to_string(), "\"seen\"");
    }
}

#[test]
#[ignore = "needs Harbor"]
fn heavy_harbor_accepts_the_export_of_both_agents() {
    let dir = dir();
    let files = export_all(&dir).len();
    assert_eq!(rollout_testkit::harbor::validate(&dir.path("atif")), Ok(files));
}
