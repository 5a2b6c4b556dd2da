//! Episodes that Python drives turn by turn, in OpenAI's chat form.

use std::path::PathBuf;
use std::sync::Arc;

use llm_client::{ModelError, Request};
use pyo3::prelude::*;
use rollout_core::{Conversation, Error, Fault, Score, TaskId};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::failure::Failure;
use crate::host::to_json;
use crate::job::Job;
use crate::options::Call;
use crate::process::Owned;

#[pyclass(frozen, module = "rollout._native")]
pub(crate) struct Episodes(Owned<dyn rollout_harness::Episodes>);

#[pyfunction]
pub(crate) fn open_episodes(py: Python<'_>, call: &[u8], data: PathBuf) -> PyResult<Job> {
    let mut call = Call::read(call)?;
    Job::start(py, |host| async move {
        let (registry, config) = (call.registry(&host).await?, call.config("model", &host));
        let episodes = registry.get(&call.benchmark)?.episodes(&data, config).await?;
        Ok(Episodes(Owned::new(episodes.into())))
    })
}

#[pymethods]
impl Episodes {
    /// The id, description and category of each task.
    fn tasks(&self) -> PyResult<Vec<(String, String, String)>> {
        let tasks = self.0.get()?.tasks().into_iter();
        Ok(tasks.map(|task| (task.id.to_string(), task.description, task.category)).collect())
    }

    /// Its value is the episode, and its first state.
    fn reset(&self, py: Python<'_>, task: String, folder: Option<PathBuf>) -> PyResult<Job> {
        let (episodes, id) = (self.0.get()?, task.into());
        let reward = episodes.reward_function(None).map_err(Failure::from)?;
        Job::start(py, |_| async move {
            let unknown = || Error::option("task", format!("none has the id `{id}`"));
            let episode = episodes.start(&id).await?.ok_or_else(unknown)?;
            let opening = state(&*episode, None);
            let open = Owned::new(Arc::new(Mutex::new(Some(episode))));
            Ok((Episode { open, folder, reward }, opening))
        })
    }

    /// `batch` has pairs of a task's id and its chat completions. The job's value has a reward for
    /// each pair, or `None` after a fault.
    fn rewards(&self, py: Python<'_>, batch: Vec<u8>, reward: Option<&str>) -> PyResult<Job> {
        let episodes = self.0.get()?;
        let reward = episodes.reward_function(reward).map_err(Failure::from)?;
        Job::start(py, |_| async move {
            let batch: Vec<(TaskId, Vec<Value>)> = serde_json::from_slice(&batch)
                .map_err(|error| Error::option("completions", error))?;
            let (mut plays, mut faults) = (Vec::new(), Vec::new());
            for (id, completions) in &batch {
                // Only the ids that are made up for tool calls depend on the conversation.
                let read =
                    |it: &Value| Request::new(&Conversation::default()).read_chat(it.clone());
                let turns: Result<_, _> = completions.iter().map(read).collect();
                faults.push(turns.map(|turns| plays.push((id.clone(), turns))).err());
            }
            let mut scores = episodes.play(plays).await?.into_iter();
            let earned = |((id, _), fault): (&(TaskId, _), Option<ModelError>)| match fault
                .map(|error| Err(Fault::from(error)))
                .or_else(|| scores.next())?
            {
                Ok(score) => Some(reward(&score)),
                Err(fault) => {
                    tracing::warn!("{id} gets no reward: {}: {fault}", fault.reason());
                    None
                }
            };
            Ok(batch.iter().zip(faults).map(earned).collect::<Vec<_>>())
        })
    }
}

/// Each job gives the whole state: `messages`, `tools`, `stop`, `score` and `reward`.
#[pyclass(frozen, module = "rollout._native")]
pub(crate) struct Episode {
    /// Dropped once it is scored, and its working folder with it.
    open: Owned<Mutex<Option<Box<dyn rollout_harness::Episode>>>>,
    folder: Option<PathBuf>,
    reward: fn(&Score) -> f64,
}

#[pymethods]
impl Episode {
    fn step(&self, py: Python<'_>, completion: &[u8]) -> PyResult<Job> {
        let open = self.open.get()?;
        let completion = serde_json::from_slice(completion)
            .map_err(|error| Failure::from(Error::option("reply", error)))?;
        Job::start(py, |_| async move {
            let mut open = open.lock().await;
            let episode =
                open.as_deref_mut().filter(|open| open.state().1.is_none()).ok_or_else(over)?;
            let turn = Request::new(episode.state().0).read_chat(completion);
            episode.submit(turn.map_err(Fault::from)?).await?;
            Ok(state(episode, None))
        })
    }

    fn finish(&self, py: Python<'_>) -> PyResult<Job> {
        let (open, folder, reward) = (self.open.get()?, self.folder.clone(), self.reward);
        Job::start(py, |_| async move {
            let mut open = open.lock().await;
            let episode = open.as_deref_mut().ok_or_else(over)?;
            let score = episode.finish(folder.as_deref()).await?;
            let state = state(episode, Some((reward(&score), score)));
            *open = None;
            Ok(state)
        })
    }

    /// Ends the episode without a score.
    fn abandon(&self, py: Python<'_>) -> PyResult<Job> {
        let open = self.open.get()?;
        Job::start(py, |_| async move {
            *open.lock().await = None;
            Ok(())
        })
    }
}

fn over() -> Error {
    Error::Invalid("the episode is over; `reset` starts another".into())
}

fn state(episode: &dyn rollout_harness::Episode, scored: Option<(f64, Score)>) -> Vec<u8> {
    let (conversation, stop) = episode.state();
    let mut state = Request::new(conversation).to_chat();
    let (reward, score) = scored.unzip();
    (state["stop"], state["score"], state["reward"]) = (json!(stop), json!(score), json!(reward));
    to_json(&state)
}
