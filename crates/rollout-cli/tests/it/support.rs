//! Running the real command, and small datasets built in code.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rollout_testkit::{Reply, Request, Server, hosts, test_data};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A scratch folder in which the command runs, so that its paths can be relative.
pub(crate) struct TestDir(TempDir);

/// What a command did.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in: {}", self.stderr);
        self
    }
}

impl TestDir {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The command with these arguments, split at spaces. It gets none of the machine's keys.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_rollout"));
        command.args(arguments.split_whitespace()).args(sandbox_flags(arguments));
        command
    }

    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let needed = |name: &str| {
            ["PATH", "HOME", "TMPDIR", "SSL_CERT_FILE"].contains(&name)
                || ["XDG_", "PYENV_", "PIP_", "ROLLOUT_"]
                    .iter()
                    .any(|start| name.starts_with(start))
        };
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null()).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(needed)));
        command
    }

    pub(crate) fn rollout(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub(crate) fn spawn(&self, arguments: &str) -> Running {
        Running::of(&mut self.command(arguments))
    }

    pub(crate) fn rows(&self, run: &str) -> Vec<Value> {
        json_lines(&self.read(&format!("{run}/results.jsonl")))
    }

    /// The rows without their durations, in which no two runs agree.
    pub(crate) fn untimed_rows(&self, run: &str) -> Vec<Value> {
        let mut rows = self.rows(run);
        rows.iter_mut().for_each(|row| row["duration_seconds"] = Value::Null);
        rows
    }

    /// One key of every row.
    pub(crate) fn column(&self, run: &str, key: &str) -> Value {
        self.rows(run).iter().map(|row| row[key].clone()).collect()
    }

    /// Each episode's verdict and conversation: what no disturbance may change.
    pub(crate) fn substance(&self, run: &str) -> BTreeMap<String, (Value, Value)> {
        let substance = |row: Value| {
            let id = row["id"].as_str().unwrap().to_owned();
            let verdict = ["hard", "soft", "fail_reason", "n_turns", "target_user_prompt"]
                .map(|key| row[key].clone());
            let conversation = self.json(&format!("{run}/predictions/{id}/conversation.json"));
            (id, (json!(verdict), conversation))
        };
        self.rows(run).into_iter().map(substance).collect()
    }

    /// Writes the spreadsheet dataset `data`. Task `sN` asks for A1 times N in B1.
    pub(crate) fn spreadsheets(&self, count: u32) {
        let task = |n: u32| {
            self.workbook(&format!("data/spreadsheet/s{n}/1_s{n}_input.xlsx"), &[7.0]);
            self.workbook(
                &format!("data/spreadsheet/s{n}/1_s{n}_answer.xlsx"),
                &[7.0, f64::from(7 * n)],
            );
            json!({
                "id": format!("s{n}"),
                "instruction": format!("Put A1 times #{n}# in B1."),
                "instruction_type": "Cell-Level Manipulation",
                "answer_position": "B1",
            })
        };
        self.write("data/dataset.json", (0..count).map(task).collect::<Value>().to_string());
    }

    pub(crate) fn workbook(&self, name: &str, first_row: &[f64]) {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        workbook.add_worksheet().write_row(0, 0, first_row.iter().copied()).unwrap();
        self.write(name, workbook.save_to_buffer().unwrap());
    }

    /// Writes `questions.csv` and the corpus `docs`. The answer to `qN` is 100 + N.
    pub(crate) fn questions(&self, count: u32) {
        let rows =
            (0..count).map(|n| format!("q{n},What did item #{n}# cost?,{},prices.txt\n", 100 + n));
        self.write(
            "questions.csv",
            format!("uid,question,answer,source_files\n{}", rows.collect::<String>()),
        );
        let lines = (0..count.max(100)).map(|n| format!("item {n} cost {}\n", 100 + n));
        self.write("docs/prices.txt", lines.collect::<String>());
    }
}

/// Where nothing can confine, the tests' own scripts and stand-in agents run unconfined.
pub(crate) fn sandbox_flags(arguments: &str) -> &'static [&'static str] {
    let runs_code = ["spreadsheet", "--agent", "python"].iter().any(|it| arguments.contains(it));
    let is_run = arguments.starts_with("run ") || arguments.starts_with("release run ");
    let is_left_open = is_run && runs_code && !arguments.contains("--sandbox");
    if is_left_open && !hosts::can_confine() { &["--sandbox", "none"] } else { &[] }
}

/// A process that is killed if the test ends first.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    pub(crate) fn of(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The flags that name this server as the model.
pub(crate) fn model(server: &Server) -> String {
    format!("--model openai/scripted --base-url {}", server.base_url())
}

/// The N of the task that a request is about.
pub(crate) fn task_number(request: &Request) -> u32 {
    request.user().split('#').find_map(|part| part.parse().ok()).expect("no task number")
}

/// Solves spreadsheet task N, wrongly if N is odd.
pub(crate) fn script(n: u32) -> String {
    format!(
        "import openpyxl\nbook = openpyxl.load_workbook(INPUT_PATH)\nsheet = book.active\n\
         sheet['B1'] = sheet['A1'].value * {n} + {}\nbook.save(OUTPUT_PATH)\n",
        n % 2
    )
}

pub(crate) fn code_reply(code: &str) -> Reply {
    Reply::text(format!("```python\n{code}```"))
}

/// Answers question N, wrongly if N is odd.
pub(crate) fn answer_reply(n: u32) -> Reply {
    Reply::text(format!("<answer>{}</answer>", 100 + n + n % 2))
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The replay server that comes with the test data, playing a real model's scripts.
pub(crate) struct ReplayServer {
    pub(crate) base_url: String,
    /// The list of the tasks that it has replies for.
    ids: PathBuf,
    _process: Running,
}

impl ReplayServer {
    /// The final scripts for 194 tasks.
    pub(crate) fn start() -> Self {
        Self::playing("replay-replies.jsonl", "replay-ids.txt")
    }

    /// A frontier model's shell commands on 391 tasks.
    pub(crate) fn frontier() -> Self {
        Self::playing("frontier/replies.jsonl", "frontier/ids.txt")
    }

    fn playing(replies: &str, ids: &str) -> Self {
        let [replies, ids] = [replies, ids].map(|name| test_data().join("spreadsheet").join(name));
        let mut command = Command::new("python3");
        command.arg(test_data().join("../tools/replay-server"));
        command.arg(replies);
        let mut process = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let first = BufReader::new(process.0.stdout.take().unwrap()).lines().next();
        Self { base_url: first.unwrap().unwrap(), ids, _process: process }
    }

    /// The command that runs the replayed tasks.
    pub(crate) fn run(&self, dir: &TestDir, flags: &str) -> Command {
        let mut command = dir.command(&format!(
            "run spreadsheet --model openai/replay --base-url {} {flags}",
            self.base_url
        ));
        command.arg("--data").arg(test_data().join("spreadsheet/verified"));
        command.arg("--ids").arg(&self.ids);
        command
    }
}
