//! An episode that Python drives turn by turn, in OpenAI's chat form.

use std::path::PathBuf;
use std::sync::Arc;

use llm_client::Request;
use pyo3::prelude::*;
use rollout_core::{Conversation, Error, Evaluator, Fault, Score, Stop, async_trait, blocking};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::failure::Failure;
use crate::host::to_json;
use crate::job::Job;
use crate::options::invalid;
use crate::process::Owned;

/// Each job gives the whole state: `messages`, `tools`, `stop` and `score`.
#[pyclass(frozen, module = "rollout._native")]
pub(crate) struct Episode(Owned<Mutex<dyn Play>>);

impl Episode {
    pub(crate) fn new<V: Evaluator>(
        episode: Box<dyn rollout_core::Episode<Output = V::Output>>,
        evaluator: V,
        gold: V::Gold,
        max_turns: u32,
        folder: Option<PathBuf>,
    ) -> Self {
        let conversation = Conversation::new(episode.opening());
        let (episode, stop, score) = (Some(episode), None, None);
        let game = Game { episode, evaluator, gold, max_turns, folder, conversation, stop, score };
        Self(Owned::new(Arc::new(Mutex::new(game))))
    }
}

#[pymethods]
impl Episode {
    fn state(&self, py: Python<'_>) -> PyResult<Job> {
        let game = self.0.get()?;
        Job::start(py, |_| async move { Ok(game.lock().await.state()) })
    }

    fn step(&self, py: Python<'_>, completion: &[u8]) -> PyResult<Job> {
        let game = self.0.get()?;
        let completion = serde_json::from_slice(completion)
            .map_err(|error| Failure::from(invalid("reply", error)))?;
        Job::start(py, |_| async move {
            let mut game = game.lock().await;
            game.step(completion).await.map(|()| game.state())
        })
    }

    fn finish(&self, py: Python<'_>) -> PyResult<Job> {
        let game = self.0.get()?;
        Job::start(py, |_| async move {
            let mut game = game.lock().await;
            game.finish().await?;
            Ok(game.state())
        })
    }
}

#[async_trait]
trait Play: Send {
    fn state(&self) -> Vec<u8>;
    async fn step(&mut self, completion: Value) -> Result<(), Failure>;
    async fn finish(&mut self) -> Result<(), Fault>;
}

struct Game<V: Evaluator> {
    /// Dropped once it is scored, and its working folder with it.
    episode: Option<Box<dyn rollout_core::Episode<Output = V::Output>>>,
    evaluator: V,
    gold: V::Gold,
    max_turns: u32,
    folder: Option<PathBuf>,
    conversation: Conversation,
    stop: Option<Stop>,
    score: Option<Score>,
}

#[async_trait]
impl<V: Evaluator> Play for Game<V> {
    fn state(&self) -> Vec<u8> {
        let mut state = Request::new(&self.conversation).to_chat();
        state["stop"] = serde_json::json!(self.stop);
        state["score"] = serde_json::json!(self.score);
        to_json(&state)
    }

    async fn step(&mut self, completion: Value) -> Result<(), Failure> {
        let (Some(episode), None) = (&mut self.episode, self.stop) else {
            return Err(Error::Invalid("the episode is over; `reset` starts another".into()).into());
        };
        let turn = Request::new(&self.conversation).read_chat(completion).map_err(Fault::from)?;
        let step = episode.step(&turn).await?;
        let is_last = self.conversation.exchanges.len() + 1 >= self.max_turns as usize;
        self.stop = step.stop_after(&turn, is_last);
        self.conversation.push(turn, step.into_observations());
        Ok(())
    }

    async fn finish(&mut self) -> Result<(), Fault> {
        let Some(episode) = &mut self.episode else { return Ok(()) };
        let stop = *self.stop.get_or_insert(Stop::GaveUp);
        let kept = self.folder.clone();
        let (folder, _temporary) = blocking(move || match kept {
            Some(folder) => match std::fs::create_dir_all(&folder) {
                Ok(()) => Ok((folder, None)),
                Err(error) => Err(Fault::io(&folder, &error)),
            },
            None => temporary_folder().map(|made| (made.path().to_owned(), Some(made))),
        })
        .await?;
        let output = episode.finish(stop, &folder).await?;
        self.score = Some(self.evaluator.evaluate(&output, &self.gold).await?);
        self.episode = None;
        Ok(())
    }
}

/// Blocks.
pub(crate) fn temporary_folder() -> Result<tempfile::TempDir, Fault> {
    tempfile::TempDir::with_prefix("rollout-episode-")
        .map_err(|error| Fault::io(std::env::temp_dir(), &error))
}
