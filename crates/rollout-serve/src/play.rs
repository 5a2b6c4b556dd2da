//! An episode as a client plays it. Only what this file passes on can reach the client.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use rollout_core::{Conversation, Fault, FaultKind, Observation, Score, Stop, TaskId, Turn};
use rollout_harness::{Episode, Episodes};
use serde::Serialize;

use crate::refusal::Refusal;
use crate::server::Shared;

/// The waits before starting or scoring is tried again after a transient fault. A step is never
/// tried again, since half of it may have run.
const WAITS: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(1)];

pub(crate) struct Play {
    pub(crate) task: TaskId,
    pub(crate) turns: usize,
    state: State,
}

/// An episode that has ended is dropped at once, and its folder with it.
enum State {
    Open(Box<dyn Episode>),
    Scored,
    Faulted(Refusal),
}

/// The answer to a turn.
pub(crate) struct Stepped {
    pub(crate) observations: Vec<Observation>,
    /// Only the last turn has one.
    pub(crate) verdict: Option<Verdict>,
}

/// The numbers of a score. All else in one may show gold.
#[derive(Serialize)]
pub(crate) struct Verdict {
    #[serde(skip)]
    pub(crate) reward: f64,
    hard: u8,
    soft: f64,
    metrics: BTreeMap<String, f64>,
    stop: Stop,
}

impl Play {
    /// Also gives the conversation as it begins.
    pub(crate) async fn start(
        Shared { episodes, options, .. }: &Shared,
        task: TaskId,
    ) -> Result<(Self, Conversation), Refusal> {
        let limit = options.task_timeout.or_else(|| episodes.default_working_time());
        let limit = limit.filter(|limit| !limit.is_zero());
        let start = async {
            let mut waits = WAITS.into_iter();
            loop {
                match episodes.start_within(&task, limit).await {
                    Ok(episode) => return episode.ok_or_else(|| Fault::task("it is unknown")),
                    Err(fault) => back_off(fault, waits.next()).await?,
                }
            }
        };
        let episode = guarded(&task, start).await?;
        let conversation = episode.state().0.clone();
        Ok((Self { task, turns: 0, state: State::Open(episode) }, conversation))
    }

    pub(crate) fn is_over(&self) -> bool {
        !matches!(self.state, State::Open(_))
    }

    /// Answers the turn that `read` makes, and scores the episode if that ends it. Gives `None`
    /// if it has been scored already. A fault ends the episode, and is given again for any later
    /// turn.
    pub(crate) async fn step(
        &mut self,
        episodes: &dyn Episodes,
        read: impl FnOnce(&Conversation) -> Result<Turn, Refusal>,
    ) -> Result<Option<Stepped>, Refusal> {
        let episode = match &mut self.state {
            State::Open(episode) => &mut **episode,
            State::Scored => return Ok(None),
            State::Faulted(refusal) => return Err(refusal.clone()),
        };
        let turn = read(episode.state().0)?;
        self.turns += 1;
        let stepped = guarded(&self.task, step(episodes, episode, turn)).await;
        match &stepped {
            Ok(Stepped { verdict: None, .. }) => {}
            Ok(_) => self.state = State::Scored,
            Err(refusal) => self.state = State::Faulted(refusal.clone()),
        }
        stepped.map(Some)
    }
}

async fn step(
    episodes: &dyn Episodes,
    episode: &mut dyn Episode,
    turn: Turn,
) -> Result<Stepped, Fault> {
    episode.submit(turn).await?;
    let (conversation, stop) = episode.state();
    let last = conversation.exchanges.last();
    let observations = last.map(|last| last.observations.clone()).unwrap_or_default();
    let Some(stop) = stop else { return Ok(Stepped { observations, verdict: None }) };

    let mut waits = WAITS.into_iter();
    let score = loop {
        match episode.finish(None).await {
            Ok(score) => break score,
            Err(fault) => back_off(fault, waits.next()).await?,
        }
    };
    let reward = episodes.reward(&score);
    let Score { hard, soft, metrics, .. } = score;
    // JSON would turn a number that is not finite into a null, which trainers read as 0.
    if !(0.0..=1.0).contains(&soft) || !metrics.values().chain([&reward]).all(|it| it.is_finite()) {
        return Err(Fault::task("its soft score is outside 0 to 1, or a metric is no number"));
    }
    let verdict = Verdict { reward, hard: hard.into(), soft, metrics, stop };
    Ok(Stepped { observations, verdict: Some(verdict) })
}

/// Waits before another try, or gives the fault back if there is to be none.
async fn back_off(fault: Fault, wait: Option<Duration>) -> Result<(), Fault> {
    let wait = wait.filter(|_| fault.kind() == FaultKind::Transient).ok_or(fault)?;
    tokio::time::sleep(wait).await;
    Ok(())
}

/// A benchmark's panic is a fault like any other.
async fn guarded<T>(
    task: &TaskId,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Refusal> {
    let done = AssertUnwindSafe(work).catch_unwind().await;
    done.unwrap_or_else(|_| Err(Fault::task("the benchmark panicked")))
        .map_err(|fault| Refusal::fault(task, &fault))
}
