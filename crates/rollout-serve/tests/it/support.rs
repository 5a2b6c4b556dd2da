//! A third party's benchmark, and a server for it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rollout_core::*;
use rollout_harness::{Config, Registry};
use rollout_serve::{Server, ServerOptions};
use rollout_testkit::quiz::{GOLD, QUIZ, Question, question};
use rollout_testkit::trainer::Http;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

/// The task `broken` has bad gold, `picture` an image, and `own` a tool named `submit`.
#[derive(Clone)]
pub(crate) struct Toy(Arc<Counts>);

pub(crate) struct Counts {
    pub(crate) open: AtomicUsize,
    pub(crate) steps: AtomicUsize,
    pub(crate) scores: AtomicUsize,
    /// A call with the text `wait` takes a permit.
    pub(crate) gate: Semaphore,
}

struct Round(Toy, Question, String);

#[async_trait]
impl Benchmark for Toy {
    type Options = ();
    type Env = Self;
    type Evaluator = Self;

    fn name(&self) -> &str {
        "toy"
    }

    fn load(&self, _: &Path, _: &()) -> Result<DatasetOf<Self>, Error> {
        let gold = |id| if id == "broken" { format!("bad {GOLD}") } else { GOLD.to_owned() };
        Dataset::new(["broken", "a", "7", "picture", "own"].map(|id| (question(id), gold(id))))
    }

    async fn env(&self, _: &(), _: Setup) -> Result<Self, Error> {
        Ok(self.clone())
    }

    fn evaluator(&self, _: &(), _: &Setup) -> Result<Self, Error> {
        Ok(self.clone())
    }
}

#[async_trait]
impl Env for Toy {
    type Task = Question;
    type Output = String;

    fn name(&self) -> &str {
        "toy"
    }

    async fn start(
        &self,
        task: &Question,
        _: Context,
    ) -> Result<Box<dyn Episode<Output = String>>, Fault> {
        self.0.open.fetch_add(1, SeqCst);
        Ok(Box::new(Round(self.clone(), task.clone(), String::new())))
    }
}

#[async_trait]
impl Episode for Round {
    type Output = String;

    fn opening(&self) -> Opening {
        let properties = json!({"text": {"type": "string"}, "times": {"type": "integer"}});
        let schema = json!({"type": "object", "properties": properties, "required": ["text"]});
        let opening =
            Opening::new("Be brief.", &self.1.text).with_tool(Tool::new("echo", "", schema));
        match self.1.id.as_str() {
            "picture" => opening.with_image(Image::from_bytes(*b"GIF89a").unwrap()),
            "own" => opening.with_tool(Tool::new("submit", "Ends it.", json!({"type": "object"}))),
            _ => opening,
        }
    }

    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        self.0.0.steps.fetch_add(1, SeqCst);
        self.2.clone_from(&turn.text);
        let mut seen = Vec::from_iter((turn.text == "hmm").then(|| Observation::message("Go on.")));
        for call in turn.tool_calls.iter().filter(|call| call.name != "submit") {
            let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
            let text = arguments["text"].as_str().unwrap_or_default();
            match text {
                "wait" => self.0.0.gate.acquire().await.unwrap().forget(),
                "fault" => return Err(Fault::transient(format!("cannot read /{GOLD}"))),
                "panic" => panic!("as asked"),
                _ => {}
            }
            let times = arguments.get("times").map_or(1, |times| times.as_u64().unwrap());
            seen.push(Observation::result(call, text.repeat(times as usize)).with_label(GOLD));
        }
        Ok(if seen.is_empty() { Step::Done } else { Step::Continue(seen) })
    }

    async fn finish(&mut self, _: Stop, _: &Path) -> Result<String, Fault> {
        Ok(self.2.clone())
    }
}

impl Drop for Round {
    fn drop(&mut self) {
        self.0.0.open.fetch_sub(1, SeqCst);
    }
}

#[async_trait]
impl Evaluator for Toy {
    type Output = String;
    type Gold = String;

    fn scoring(&self) -> Scoring {
        QUIZ.scoring()
    }

    async fn check(&self, gold: &String) -> Result<(), Fault> {
        if gold == GOLD { Ok(()) } else { Err(Fault::task(format!("cannot read `{gold}`"))) }
    }

    async fn evaluate(&self, answer: &String, gold: &String) -> Result<Score, Fault> {
        match (answer.as_str(), self.0.scores.fetch_add(1, SeqCst)) {
            ("unscorable", _) => Err(Fault::task(format!("cannot compare with {gold}"))),
            ("nan", _) => Ok(Score::pass().with_metric("ratio", f64::NAN)),
            ("flaky", 0) => Err(Fault::transient("the judge is down")),
            ("flaky", _) => Ok(Score::pass()),
            _ => QUIZ.evaluate(answer, gold).await,
        }
    }
}

pub(crate) struct Served {
    pub(crate) url: String,
    pub(crate) counts: Arc<Counts>,
    stop: CancellationToken,
    running: tokio::task::JoinHandle<()>,
    runtime: Runtime,
}

impl Served {
    pub(crate) fn new() -> Self {
        Self::with(ServerOptions::new())
    }

    pub(crate) fn with(options: ServerOptions) -> Self {
        Self::start("toy", Path::new(""), Config::default().with("max_turns", 4), options).unwrap()
    }

    pub(crate) fn start(
        name: &str,
        data: &Path,
        config: Config,
        options: ServerOptions,
    ) -> Result<Self, String> {
        let (open, steps, scores) = Default::default();
        let counts = Arc::new(Counts { open, steps, scores, gate: Semaphore::new(0) });
        let registry = Registry::builtin().with(Toy(counts.clone()));
        let runtime = Runtime::new().unwrap();
        let bind = Server::bind(registry.get(name).unwrap(), data, config, options.port(0));
        let server = runtime.block_on(bind).map_err(|error| error.to_string())?;
        let (url, stop) = (server.url(), CancellationToken::new());
        Ok(Self { url, counts, running: runtime.spawn(server.run(stop.clone())), stop, runtime })
    }

    pub(crate) fn http(&self) -> Http {
        Http::new(&self.url)
    }

    pub(crate) fn session(&self, task: &str) -> Http {
        let mut http = self.http();
        assert_eq!(http.create(task).status, 200);
        http
    }

    /// Another connection to the same session.
    pub(crate) fn rejoin(&self, session: &Http) -> Http {
        self.http().with("x-session-id", &session.headers["x-session-id"])
    }

    pub(crate) fn stop(&mut self) {
        self.stop.cancel();
        self.runtime.block_on(&mut self.running).unwrap();
    }
}

#[track_caller]
pub(crate) fn reaches(count: &AtomicUsize, value: usize) {
    let started = Instant::now();
    while count.load(SeqCst) != value {
        assert!(started.elapsed() < Duration::from_secs(60), "{count:?} never became {value}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Starts a call of `echo` that waits at the gate, and gives its id.
pub(crate) fn start_waiting(session: &mut Http) -> String {
    session.send("POST /call", &json!({"name": "echo", "input": {"text": "wait"}}).to_string());
    std::iter::repeat_with(|| session.line())
        .take(20)
        .find_map(|line| line.strip_prefix("data: ").map(str::to_owned))
        .unwrap()
}
