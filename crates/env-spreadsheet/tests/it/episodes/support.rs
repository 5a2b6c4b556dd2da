//! A small dataset on disk, and runs over it against a scripted model.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use env_spreadsheet::{
    Mode, SpreadsheetDataset, SpreadsheetEnv, SpreadsheetEnvBuilder, SpreadsheetEvaluator,
    SpreadsheetOutput, SpreadsheetTask, load_dataset,
};
use llm_client::{ChatAgent, Client};
use rollout_core::{Env, Run, RunOptions};
use rollout_testkit::{Reply, Server, hosts};
use rust_xlsxwriter::{Workbook, Worksheet};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Solves every task of a [`Bench`].
pub(super) const DOUBLE: &str = "import openpyxl
book = openpyxl.load_workbook(INPUT_PATH)
sheet = book['Data']
for row in (1, 2):
    sheet.cell(row, 2).value = sheet.cell(row, 1).value * 2
book.save(OUTPUT_PATH)
";

/// [`DOUBLE`], with another expression for the value of each row.
pub(super) fn writing(expression: &str) -> String {
    DOUBLE.replace("sheet.cell(row, 1).value * 2", expression)
}

pub(super) fn fenced(code: &str) -> String {
    format!("Here it is.\n```python\n{code}\n```")
}

pub(super) fn script(code: &str) -> Reply {
    Reply::text(fenced(code))
}

/// Gives each conversation these replies in order, and the last one ever after.
pub(super) fn model<const N: usize>(replies: [Reply; N]) -> Server {
    Server::start(move |request| replies[request.assistant_turns().min(N - 1)].clone())
}

/// Starting Python takes longer than most tests, so they share one.
pub(super) fn builder(mode: Mode) -> SpreadsheetEnvBuilder {
    static FIRST: LazyLock<SpreadsheetEnv> = LazyLock::new(|| {
        let start = || {
            let runtime = tokio::runtime::Runtime::new().unwrap();
            runtime
                .block_on(SpreadsheetEnv::builder().confined(hosts::can_confine()).build())
                .unwrap()
        };
        std::thread::spawn(start).join().unwrap()
    });
    SpreadsheetEnv::builder().mode(mode).share_python_with(&FIRST)
}

pub(super) async fn env(mode: Mode) -> SpreadsheetEnv {
    builder(mode).build().await.unwrap()
}

/// Saves a workbook with one sheet, `Data`.
pub(super) fn save(path: &Path, fill: impl FnOnce(&mut Worksheet)) {
    let mut book = Workbook::new();
    fill(book.add_worksheet().set_name("Data").unwrap());
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    book.save(path).unwrap();
}

/// Saves a case's input, or with `solved` its gold.
pub(super) fn save_case(path: &Path, case: u32, solved: bool) {
    save(path, |sheet| {
        for (row, value) in [(0, case), (1, case + 10)] {
            sheet.write(row, 0, value).unwrap();
            if solved {
                sheet.write(row, 1, value * 2).unwrap();
            }
        }
    });
}

/// Tasks that ask for column A doubled into column B, and a place for runs.
pub(super) struct Bench {
    root: TempDir,
    pub(super) records: Vec<Value>,
}

impl Bench {
    /// Tasks with these ids, each with this many cases.
    pub(super) fn of(ids: &[&str], cases: u32) -> Self {
        let record = |id| {
            json!({
                "id": id,
                "instruction": format!("Task {id}: double column A into column B."),
                "instruction_type": "Cell-Level Manipulation",
                "answer_position": "B1:B2",
                "answer_sheet": "Data",
            })
        };
        let bench =
            Self { root: TempDir::new().unwrap(), records: ids.iter().map(record).collect() };
        for (id, case) in ids.iter().flat_map(|id| (1..=cases).map(move |case| (id, case))) {
            save_case(&bench.file(id, &format!("{case}_{id}_input.xlsx")), case, false);
            save_case(&bench.file(id, &format!("{case}_{id}_answer.xlsx")), case, true);
        }
        bench
    }

    /// One task, `t`.
    pub(super) fn new(cases: u32) -> Self {
        Self::of(&["t"], cases)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(super) fn file(&self, id: &str, name: &str) -> PathBuf {
        self.path("data/spreadsheet").join(id).join(name)
    }

    pub(super) fn dataset(&self) -> SpreadsheetDataset {
        fs::create_dir_all(self.path("data")).unwrap();
        fs::write(self.path("data/dataset.json"), json!(self.records).to_string()).unwrap();
        load_dataset(self.path("data")).unwrap()
    }

    pub(super) fn options(&self) -> RunOptions {
        RunOptions::new(self.path("run"))
    }

    /// Runs with the default options, and gives the first row.
    pub(super) async fn run(&self, env: impl SheetEnv, model: &Server) -> Value {
        self.run_with(env, model, self.options()).await.remove(0)
    }

    pub(super) async fn run_with(
        &self,
        env: impl SheetEnv,
        model: &Server,
        options: RunOptions,
    ) -> Vec<Value> {
        let protocol = env.settings().identity["protocol"].as_str().unwrap().parse().unwrap();
        let run = Run::new(env, agent(model), options);
        run.evaluate(self.dataset(), SpreadsheetEvaluator::new(protocol)).await.unwrap();
        self.rows()
    }

    pub(super) fn rows(&self) -> Vec<Value> {
        self.text("run/results.jsonl")
            .lines()
            .map(|row| serde_json::from_str(row).unwrap())
            .collect()
    }

    pub(super) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

pub(super) trait SheetEnv: Env<Task = SpreadsheetTask, Output = SpreadsheetOutput> {}
impl<E: Env<Task = SpreadsheetTask, Output = SpreadsheetOutput>> SheetEnv for E {}

pub(super) fn agent(model: &Server) -> impl rollout_core::Agent {
    let client = Client::builder("openai/scripted").base_url(model.base_url()).api_key("unused");
    ChatAgent::new(client.build().unwrap())
}

#[track_caller]
pub(super) fn assert_fields(row: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&row[key], value, "`{key}` of {row:#}");
    }
}

#[track_caller]
pub(super) fn assert_reason(row: &Value, word: &str, part: &str) {
    let reason = row["fail_reason"].as_str().unwrap();
    assert!(reason.starts_with(&format!("{word}:")) && reason.contains(part), "{reason}");
}

#[track_caller]
pub(super) fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
