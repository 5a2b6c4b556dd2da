//! A small benchmark and a scripted agent. The agent calls `count` a few times, then answers.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rollout_core::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Puzzle {
    pub(crate) id: TaskId,
    pub(crate) input: Option<PathBuf>,
}

impl Portable for Puzzle {
    fn files(&mut self) -> Vec<&mut PathBuf> {
        self.input.iter_mut().collect()
    }
}

impl Task for Puzzle {
    fn id(&self) -> &TaskId {
        &self.id
    }

    fn description(&self) -> &str {
        self.id.as_str()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(crate) file: PathBuf,
    pub(crate) given: bool,
}

impl Portable for Answer {
    fn files(&mut self) -> Vec<&mut PathBuf> {
        vec![&mut self.file]
    }
}

impl Output for Answer {
    fn is_well_formed(&self) -> bool {
        self.given
    }
}

#[derive(Clone, Default)]
pub(crate) struct Game {
    pub(crate) skill: Option<&'static str>,
    pub(crate) step_time: Duration,
    pub(crate) queue_time: Duration,
    pub(crate) finish_time: Duration,
}

struct Round {
    game: Game,
    context: Context,
    prompt: String,
    count: u32,
    answer: String,
}

#[async_trait]
impl Env for Game {
    type Task = Puzzle;
    type Output = Answer;

    fn name(&self) -> &str {
        "game"
    }

    fn settings(&self) -> Settings {
        Settings::new().with("skill", self.skill)
    }

    async fn start(
        &self,
        task: &Puzzle,
        context: Context,
    ) -> Result<Box<dyn Episode<Output = Answer>>, Fault> {
        if let Some(input) = &task.input {
            fs::read(input).map_err(|error| Fault::io(input, &error))?;
        }
        Ok(Box::new(Round {
            game: self.clone(),
            context,
            prompt: task.id.to_string(),
            count: 0,
            answer: String::new(),
        }))
    }
}

async fn pass(time: Duration) {
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

#[async_trait]
impl Episode for Round {
    type Output = Answer;

    fn opening(&self) -> Opening {
        Opening::new("Count.", &self.prompt).with_tool(Tool::new("count", "Adds one.", json!({})))
    }

    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        self.context.wait(pass(self.game.queue_time)).await;
        pass(self.game.step_time).await;
        let Some(call) = turn.tool_calls.first() else {
            // The count shows whether a resumed episode was brought past its earlier turns.
            self.answer = turn.text.replace("COUNT", &self.count.to_string());
            return Ok(Step::Done);
        };
        self.count += 1;
        Ok(Step::Continue(vec![Observation::result(call, self.count.to_string())]))
    }

    async fn finish(&mut self, stop: Stop, folder: &Path) -> Result<Answer, Fault> {
        if stop == Stop::TimeLimit {
            self.answer.clear();
        } else {
            pass(self.game.finish_time).await;
        }
        let file = folder.join("answer.txt");
        fs::write(&file, &self.answer).map_err(|error| Fault::io(&file, &error))?;
        Ok(Answer { file, given: !self.answer.is_empty() })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    Exact,
    Lenient,
}

#[async_trait]
impl Evaluator for Rule {
    type Output = Answer;
    type Gold = String;

    fn scoring(&self) -> Scoring {
        Scoring::new(if matches!(self, Self::Exact) { "exact" } else { "lenient" }, 1)
    }

    async fn check(&self, gold: &String) -> Result<(), Fault> {
        if gold.is_empty() {
            Err(Fault::task("the gold is empty").with_reason("no-gold"))
        } else {
            Ok(())
        }
    }

    async fn evaluate(&self, output: &Answer, gold: &String) -> Result<Score, Fault> {
        let answer = fs::read_to_string(&output.file).unwrap_or_default();
        let right = answer == *gold || matches!(self, Self::Lenient) && output.given;
        let score = if right { Score::pass() } else { Score::fail("wrong") };
        Ok(score.with_verification(format!("expected {gold}")))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Asked {
    pub(crate) task: String,
    pub(crate) turn: usize,
    pub(crate) seed: Option<u64>,
    /// How often this turn of this task was asked for before.
    pub(crate) repeats: usize,
}

type Script = dyn Fn(&Asked) -> Result<Turn, Fault> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Player {
    script: Arc<Script>,
    latency: Duration,
    log: Arc<Mutex<Vec<Asked>>>,
}

/// Counts twice, then answers with the count.
pub(crate) fn play(asked: &Asked) -> Result<Turn, Fault> {
    let turn = match asked.turn {
        0 | 1 => Turn::new("").with_tool_call(ToolCall::new(
            format!("call-{}", asked.turn),
            "count",
            "{}",
        )),
        _ => Turn::new("COUNT"),
    };
    Ok(turn.with_usage(Usage::new(90, 10)))
}

impl Player {
    pub(crate) fn new(
        script: impl Fn(&Asked) -> Result<Turn, Fault> + Send + Sync + 'static,
    ) -> Self {
        Self { script: Arc::new(script), latency: Duration::ZERO, log: Arc::default() }
    }

    pub(crate) fn with_latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    pub(crate) fn asked(&self) -> Vec<Asked> {
        self.log.lock().unwrap().clone()
    }

    async fn ask(&self, conversation: &Conversation, seed: Option<u64>) -> Result<Turn, Fault> {
        let (task, turn) = (conversation.opening.user.clone(), conversation.exchanges.len());
        let asked = {
            let mut log = self.log.lock().unwrap();
            let repeats = log.iter().filter(|was| was.task == task && was.turn == turn).count();
            log.push(Asked { task, turn, seed, repeats });
            log[log.len() - 1].clone()
        };
        pass(self.latency).await;
        (self.script)(&asked)
    }
}

#[async_trait]
impl Agent for Player {
    fn settings(&self) -> Settings {
        Settings::new().with("model", "scripted")
    }

    async fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        while session.is_open() {
            let (context, conversation) = (session.context(), session.conversation());
            let turn = context.request(|| self.ask(conversation, context.seed())).await?;
            session.submit(turn).await?;
        }
        Ok(())
    }
}

pub(crate) fn puzzle(id: &str) -> Puzzle {
    Puzzle { id: id.into(), input: None }
}

/// Tasks `t0`, `t1`, ...; [`play`] gets the even ones right.
pub(crate) fn puzzles(count: usize) -> Dataset<Puzzle, String> {
    Dataset::new((0..count).map(|n| (puzzle(&format!("t{n}")), (2 + n % 2).to_string()))).unwrap()
}

pub(crate) fn quick() -> RetryPolicy {
    RetryPolicy::default().with_first_wait(Duration::from_micros(100))
}

pub(crate) fn options(folder: &Path) -> RunOptions {
    RunOptions::new(folder).retry(quick())
}

pub(crate) async fn run(
    player: &Player,
    options: RunOptions,
    tasks: usize,
) -> Result<Finished, Error> {
    Run::new(Game::default(), player.clone(), options).evaluate(puzzles(tasks), Rule::Exact).await
}

pub(crate) fn rows(folder: &Path) -> Vec<Value> {
    let text = fs::read_to_string(folder.join("results.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(crate) fn column(folder: &Path, key: &str) -> Value {
    rows(folder).iter().map(|row| row[key].clone()).collect()
}

/// What must be the same however a run was disturbed.
pub(crate) fn substance(folder: &Path) -> HashMap<EpisodeId, (Option<Score>, Conversation)> {
    let run = RunFolder::open(folder).unwrap();
    let episodes = run.episodes().map(Result::unwrap);
    episodes
        .map(|episode| (episode.id, (episode.outcome.score().cloned(), episode.conversation)))
        .collect()
}
