//! A whole benchmark: guess a word from its letters. `cargo run --example new_benchmark`

use std::path::Path;

use rollout_core::*;
use rollout_examples::{Args, Bundled, print_totals, printing_options};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Puzzle {
    id: TaskId,
    letters: String,
}

impl Portable for Puzzle {}

impl Task for Puzzle {
    fn id(&self) -> &TaskId {
        &self.id
    }
    fn description(&self) -> &str {
        &self.letters
    }
}

struct Anagrams;

#[async_trait]
impl Env for Anagrams {
    type Task = Puzzle;
    type Output = String;
    fn name(&self) -> &str {
        "anagrams"
    }
    async fn start(&self, task: &Puzzle, _: Context) -> Result<Box<AnyRound>, Fault> {
        Ok(Box::new(Round { letters: task.letters.clone(), guess: String::new() }))
    }
}

type AnyRound = dyn Episode<Output = String>;

/// An episode never sees the gold, but it can tell a guess of the wrong length.
struct Round {
    letters: String,
    guess: String,
}

#[async_trait]
impl Episode for Round {
    type Output = String;
    fn opening(&self) -> Opening {
        Opening::new("Reply with only the English word that these letters spell.", &self.letters)
    }
    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        self.guess = turn.visible_text().trim().to_lowercase();
        if self.guess.len() == self.letters.len() {
            return Ok(Step::Done);
        }
        Ok(Step::Continue(vec![Observation::message("Use each letter once.")]))
    }
    async fn finish(&mut self, _: Stop, _: &Path) -> Result<String, Fault> {
        Ok(self.guess.clone())
    }
}

#[async_trait]
impl Evaluator for Anagrams {
    type Output = String;
    type Gold = String;
    fn scoring(&self) -> Scoring {
        Scoring::new("exact", 1)
    }
    async fn evaluate(&self, guess: &String, word: &String) -> Result<Score, Fault> {
        Ok(if guess == word { Score::pass() } else { Score::fail(format!("wrong: {guess}")) })
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let puzzles =
        [("p1", "rdeleg", "ledger"), ("p2", "tgdube", "budget")].map(|(id, letters, word)| {
            (Puzzle { id: id.into(), letters: letters.into() }, word.into())
        });
    let replies = Bundled::default()
        .with("rdeleg", [Turn::new("ledge"), Turn::new("ledger")])
        .with("tgdube", [Turn::new("bugged")]);
    let args = Args::from_command_line();
    let (agent, out) = (args.agent(replies)?, args.folder()?);
    let run = Run::new(Anagrams, agent, printing_options(&out).max_turns(3));
    print_totals(&run.evaluate(Dataset::new(puzzles)?, Anagrams).await?, &out);
    Ok(())
}
