//! A tiny benchmark with one tool, and shorthands for calling a scripted server.

use std::path::Path;
use std::time::Duration;

use llm_client::{ChatAgent, Client, ClientBuilder, Model, ModelError, Request};
use rollout_core::*;
use rollout_testkit::{Reply, Server};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const KEY: &str = "sk-test-0123456789abcdefghijklmnopqrstuvwxyz";
/// One provider for each wire format.
pub(crate) const APIS: [&str; 3] = ["openai", "openai-responses", "anthropic"];

pub(crate) fn builder(provider: &str, server: &Server) -> ClientBuilder {
    Client::builder(format!("{provider}/org/model")).base_url(server.base_url()).api_key(KEY)
}

pub(crate) fn client(provider: &str, server: &Server) -> Client {
    builder(provider, server).build().unwrap()
}

pub(crate) async fn ask(client: &Client) -> Result<Turn, ModelError> {
    client.reply(Request::new(&Conversation::new(Opening::new("Be brief.", "Hello")))).await
}

/// What the client makes of one reply.
pub(crate) async fn read(provider: &str, reply: Reply) -> Result<Turn, ModelError> {
    ask(&client(provider, &Server::replying([reply]))).await
}

/// The body that the client sends for an opening.
pub(crate) async fn sent(make: impl FnOnce(&Server) -> ClientBuilder, opening: Opening) -> Value {
    let server = Server::replying([Reply::text("ok")]);
    let conversation = Conversation::new(opening);
    let mut request = Request::new(&conversation);
    request.seed = Some(7);
    make(&server).build().unwrap().reply(request).await.unwrap();
    server.requests().remove(0).body
}

pub(crate) fn weather_tool() -> Tool {
    let schema =
        json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    Tool::new("get_weather", "Weather for a city", schema)
}

/// An opening with a tool, and an image whose Base64 is `R0lGODlh`.
pub(crate) fn full_opening() -> Opening {
    Opening::new("Be brief.", "Hello")
        .with_tool(weather_tool())
        .with_image(Image::from_bytes(*b"GIF89a").unwrap())
}

pub(crate) fn calls(turn: &Turn) -> Vec<[&str; 3]> {
    turn.tool_calls
        .iter()
        .map(|call| [&call.id, &call.name, &call.arguments].map(String::as_str))
        .collect()
}

/// Input, cache read, cache write, output and reasoning.
pub(crate) fn counts(usage: Usage) -> [u64; 5] {
    [
        usage.input_tokens,
        usage.cached_input_tokens,
        usage.cache_write_tokens,
        usage.output_tokens,
        usage.reasoning_tokens,
    ]
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Question(TaskId);

impl Portable for Question {}

impl Task for Question {
    fn id(&self) -> &TaskId {
        &self.0
    }

    fn description(&self) -> &str {
        "the weather"
    }
}

/// Answers every call with `sunny`. The episode passes if its last words hold that too.
#[derive(Clone)]
pub(crate) struct Weather {
    opening: Opening,
    said: String,
}

#[async_trait]
impl Env for Weather {
    type Task = Question;
    type Output = String;

    fn name(&self) -> &str {
        "weather"
    }

    fn requires(&self) -> Vec<Capability> {
        self.opening.web_search.then_some(Capability::WebSearch).into_iter().collect()
    }

    async fn start(
        &self,
        _: &Question,
        _: Context,
    ) -> Result<Box<dyn Episode<Output = String>>, Fault> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Episode for Weather {
    type Output = String;

    fn opening(&self) -> Opening {
        self.opening.clone()
    }

    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        self.said.clone_from(&turn.text);
        let results: Vec<_> =
            turn.tool_calls.iter().map(|call| Observation::result(call, "sunny")).collect();
        Ok(if results.is_empty() { Step::Done } else { Step::Continue(results) })
    }

    async fn finish(&mut self, _: Stop, _: &Path) -> Result<String, Fault> {
        Ok(self.said.clone())
    }
}

struct Mentions;

#[async_trait]
impl Evaluator for Mentions {
    type Output = String;
    type Gold = String;

    fn scoring(&self) -> Scoring {
        Scoring::new("mentions", 1)
    }

    async fn evaluate(&self, said: &String, gold: &String) -> Result<Score, Fault> {
        Ok(if said.contains(gold) { Score::pass() } else { Score::fail("wrong") })
    }
}

/// A run folder for one [`Weather`] task. Running it again resumes it.
pub(crate) struct Trial {
    pub(crate) folder: TempDir,
    pub(crate) opening: Opening,
    pub(crate) max_turns: u32,
    pub(crate) working_time: Option<Duration>,
}

impl Trial {
    pub(crate) fn new() -> Self {
        let opening = Opening::new("Be brief.", "Weather in Paris?").with_tool(weather_tool());
        Self { folder: TempDir::new().unwrap(), opening, max_turns: 5, working_time: None }
    }

    pub(crate) async fn run(&self, model: impl Model) -> Result<EpisodeRecord, Error> {
        let options = RunOptions::new(self.folder.path())
            .max_turns(self.max_turns)
            .working_time(self.working_time)
            .retry(RetryPolicy::default().with_first_wait(Duration::from_millis(1)));
        let env = Weather { opening: self.opening.clone(), said: String::new() };
        let dataset = Dataset::new([(Question("paris".into()), "sunny".to_owned())])?;
        Run::new(env, ChatAgent::new(model), options).evaluate(dataset, Mentions).await?;
        RunFolder::open(self.folder.path())?.episode(&"paris".into(), 0)
    }
}

pub(crate) fn passed(record: &EpisodeRecord) -> Option<bool> {
    record.outcome.score().map(|score| score.fail_reason.is_empty())
}

/// Plays `first`, a turn with tool calls, then breaks the run and resumes it. Returns that turn
/// and the messages of the request after it, which must be the same once read from the journal.
pub(crate) async fn round_trip(provider: &str, first: Reply) -> (Turn, Vec<Value>) {
    let server =
        Server::replying([first, Reply::error(401, "expired"), Reply::text("It is sunny.")]);
    let trial = Trial::new();
    assert!(matches!(trial.run(client(provider, &server)).await, Err(Error::Stopped(_))));
    let mut record = trial.run(client(provider, &server)).await.unwrap();
    assert_eq!(passed(&record), Some(true));
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert_eq!(requests[1].body, requests[2].body);
    (record.conversation.exchanges.remove(0).turn, requests[2].messages().to_vec())
}

/// Runs the calling test again in a process that has only these variables. True in that process.
pub(crate) fn with_environment(variables: &[(&str, &str)]) -> bool {
    const MARK: &str = "LLM_CLIENT_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_clear()
        .envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)))
        .envs(variables.iter().copied())
        .env(MARK, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    false
}
