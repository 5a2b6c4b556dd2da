//! What a dry run does with an env that is not one of ours.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rollout_core::*;

use crate::game::{Answer, Game, Puzzle, puzzles};

/// The opening of `t0` asks a service, and that of `t1` panics.
#[derive(Clone, Default)]
struct Asking {
    started: Arc<AtomicUsize>,
    sent: Arc<AtomicUsize>,
}

#[async_trait]
impl Env for Asking {
    type Task = Puzzle;
    type Output = Answer;

    fn name(&self) -> &str {
        "asking"
    }

    async fn start(
        &self,
        task: &Puzzle,
        context: Context,
    ) -> Result<Box<dyn Episode<Output = Answer>>, Fault> {
        self.started.fetch_add(1, Relaxed);
        if task.id.as_str() == "t0" {
            context.retry(|| async { Ok(self.sent.fetch_add(1, Relaxed)) }).await?;
        }
        assert_ne!(task.id.as_str(), "t1");
        Game::default().start(task, context).await
    }
}

#[async_trait]
impl Agent for Asking {
    fn settings(&self) -> Settings {
        Settings::new()
    }

    async fn run(&self, _: &mut Session<'_>) -> Result<(), Fault> {
        self.sent.fetch_add(1, Relaxed);
        Ok(())
    }
}

#[async_trait]
impl Evaluator for Asking {
    type Output = Answer;
    type Gold = String;

    fn scoring(&self) -> Scoring {
        Scoring::new("none", 1)
    }

    async fn evaluate(&self, _: &Answer, _: &String) -> Result<Score, Fault> {
        Err(Fault::fatal("nothing is to be scored"))
    }
}

async fn dry_run(env: &Asking, tasks: Dataset<Puzzle, String>) -> Result<DryRun, Error> {
    Run::new(env.clone(), env.clone(), RunOptions::new("")).dry_run(tasks, env).await
}

#[tokio::test]
async fn an_opening_that_asks_a_service_is_not_sent() {
    let env = Asking::default();
    let found = dry_run(&env, puzzles(4)).await.unwrap();
    assert_eq!((found.task.as_str(), found.episodes, found.broken.len()), ("t2", 4, 2));
    assert!(found.broken[0].1.contains("a dry run makes none"), "{:?}", found.broken);
    let error = dry_run(&env, puzzles(1)).await.unwrap_err().to_string();
    assert!(error.starts_with("no task can be started; task `t0`"), "{error}");
    assert_eq!(env.sent.load(Relaxed), 0);
}

#[tokio::test]
async fn the_estimate_for_many_tasks_is_scaled_up_from_some() {
    let env = Asking::default();
    let alike = puzzles(3500).filter(|task, _| task.id.as_str().len() == 5);
    let one = dry_run(&env, alike.clone().limit(1)).await.unwrap().opening_tokens;
    assert!(one > 0);
    assert_eq!(dry_run(&env, alike).await.unwrap().opening_tokens, one * 2500);
    assert_eq!(env.started.load(Relaxed), 1 + 1000);
}
