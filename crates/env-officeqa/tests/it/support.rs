//! Corpora in temporary folders, and runs against a scripted model.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use env_officeqa::{Gold, Mode, OfficeQa, OfficeQaBuilder, Question, Scorer};
use llm_client::{ChatAgent, Client};
use rollout_core::{
    Context, Dataset, Env, Error, Finished, Observation, Opening, RetryPolicy, Run, RunOptions,
    Step, ToolCall, Turn,
};
use rollout_testkit::Server;
use serde_json::Value;
use tempfile::TempDir;

/// A folder with the corpus in `docs` and the run in `run`.
pub(crate) struct Site(TempDir);

impl Site {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `a.txt`, which holds the answer to [`question`], and `b.txt`.
    pub(crate) fn small() -> Self {
        let site = Self::new();
        site.write("docs/a.txt", "Receipts\n| Customs | 1,423 |\n");
        site.write("docs/b.txt", "Outlays\n| Customs service | 37 |\n");
        site
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn builder(&self, mode: Mode) -> OfficeQaBuilder {
        OfficeQa::builder(mode).docs(self.path("docs"))
    }

    pub(crate) fn env(&self, mode: Mode) -> OfficeQa {
        self.builder(mode).build().unwrap()
    }

    pub(crate) fn options(&self) -> RunOptions {
        let quick = RetryPolicy::default().with_first_wait(Duration::from_millis(1));
        RunOptions::new(self.path("run"))
            .retry(quick.with_request_tries(2).with_episode_attempts(2))
    }

    /// Runs [`question`], and gives its row.
    pub(crate) async fn run(&self, env: OfficeQa, model: &Server) -> Value {
        run(env, agent("openai/m", model), one(question()), self.options()).await.unwrap();
        self.row()
    }

    pub(crate) fn row(&self) -> Value {
        rows(&self.path("run")).remove(0)
    }
}

pub(crate) fn question() -> Question {
    Question::new("q1", "What were customs receipts?")
        .with_source_files(["a.txt"])
        .with_source_docs(["https://example.org/a?page=2"])
}

/// A question that names no source, so that the tools reach every document.
pub(crate) fn open_question() -> Question {
    Question::new("q1", "What were customs receipts?")
}

pub(crate) fn one(question: Question) -> Dataset<Question, Gold> {
    Dataset::new([(question, Gold::new("1423"))]).unwrap()
}

pub(crate) fn agent(name: &str, model: &Server) -> ChatAgent {
    ChatAgent::new(
        Client::builder(name).base_url(model.base_url()).api_key("unused").build().unwrap(),
    )
}

pub(crate) async fn run(
    env: OfficeQa,
    agent: ChatAgent,
    dataset: Dataset<Question, Gold>,
    options: RunOptions,
) -> Result<Finished, Error> {
    Run::new(env, agent, options).evaluate(dataset, Scorer::default()).await
}

pub(crate) fn rows(run: &Path) -> Vec<Value> {
    json_lines(&run.join("results.jsonl"))
}

pub(crate) fn json_lines(path: &Path) -> Vec<Value> {
    fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub(crate) async fn opening(env: &OfficeQa, question: &Question) -> Opening {
    env.start(question, Context::new(12)).await.unwrap().opening()
}

pub(crate) async fn call_for(
    env: &OfficeQa,
    question: &Question,
    tool: &str,
    arguments: impl ToString,
) -> Observation {
    let mut episode = env.start(question, Context::new(12)).await.unwrap();
    let turn = Turn::new("").with_tool_call(ToolCall::new("1", tool, arguments.to_string()));
    let Step::Continue(mut seen) = episode.step(&turn).await.unwrap() else {
        panic!("a call ended the episode")
    };
    seen.remove(0)
}

pub(crate) async fn call(env: &OfficeQa, tool: &str, arguments: impl ToString) -> String {
    call_for(env, &open_question(), tool, arguments).await.text
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
