//! Sessions, which outlive connections, and calls, which run once however often they are sent.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;
use rollout_core::{CancellationToken, Digest, Opening, TaskId};
use rollout_harness::Episodes;
use serde_json::{Map, Value, json};
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::timeout;

use super::tools;
use crate::play::Play;
use crate::refusal::Refusal;
use crate::server::Shared;

/// How many calls of a session may wait to run, or are kept to be sent again.
const MAX_CALLS: usize = 64;

#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, (Arc<Session>, OwnedSemaphorePermit)>>);

pub(super) struct Session {
    task: TaskId,
    pub(super) opening: Opening,
    play: tokio::sync::Mutex<Play>,
    calls: Mutex<Calls>,
    /// How many requests for it are being answered.
    visits: watch::Sender<usize>,
    ended: CancellationToken,
}

#[derive(Default)]
struct Calls {
    count: u64,
    recent: VecDeque<Arc<Call>>,
}

pub(super) struct Call {
    pub(super) id: String,
    /// Of the tool's name and input.
    digest: Digest,
    outcome: watch::Receiver<Option<Result<Arc<str>, Refusal>>>,
    is_delivered: AtomicBool,
    is_final: AtomicBool,
}

/// A request's hold on a session, which keeps it from being idle.
pub(super) struct Visit(Arc<Session>);

pub(super) fn gone() -> Refusal {
    let problem = "the session is not open: it was deleted, was idle too long, or had no /create";
    Refusal::new(StatusCode::GONE, problem)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts the episode of a session. A client that has missed the answer may ask again.
pub(super) async fn open(shared: &Arc<Shared>, id: &str, task: TaskId) -> Result<(), Refusal> {
    let is_repeat = |earlier: &Session| match earlier.task == task {
        true => Ok(()),
        false => Err(Refusal::invalid("the session already has another task")),
    };
    if let Some(earlier) = shared.sessions.visit(id) {
        return is_repeat(&earlier);
    }
    let slot = shared.slot()?;
    let (play, conversation) = Play::start(shared, task.clone()).await?;
    let session = Arc::new(Session {
        task: task.clone(),
        opening: conversation.opening,
        play: play.into(),
        calls: Mutex::default(),
        visits: watch::Sender::new(0),
        ended: shared.stopping.child_token(),
    });
    match lock(&shared.sessions.0).entry(id.to_owned()) {
        Entry::Occupied(earlier) => return is_repeat(&earlier.get().0),
        Entry::Vacant(place) => place.insert((session.clone(), slot)),
    };
    shared.running.spawn(expire(shared.clone(), id.to_owned(), session));
    Ok(())
}

/// Removes a session once it is idle, or the server is stopping.
async fn expire(shared: Arc<Shared>, id: String, session: Arc<Session>) {
    let mut visits = session.visits.subscribe();
    let idle = async {
        while timeout(shared.options.idle_timeout, visits.changed()).await.is_ok()
            || *visits.borrow() > 0
        {}
    };
    session.ended.run_until_cancelled(idle).await;
    session.ended.cancel();
    // After a deletion, the id may have been given to another session.
    if let Entry::Occupied(entry) = lock(&shared.sessions.0).entry(id)
        && Arc::ptr_eq(&entry.get().0, &session)
    {
        drop(entry.remove());
    }
}

impl Sessions {
    pub(super) fn visit(&self, id: &str) -> Option<Visit> {
        let session = lock(&self.0).get(id)?.0.clone();
        session.visits.send_modify(|count| *count += 1);
        Some(Visit(session))
    }

    /// Also stops a call that is running.
    pub(super) fn close(&self, id: &str) {
        let removed = lock(&self.0).remove(id);
        removed.inspect(|(session, _)| session.ended.cancel());
    }
}

impl Visit {
    pub(super) fn earlier_call(&self, id: &str) -> Option<Arc<Call>> {
        lock(&self.calls).recent.iter().find(|call| call.id == id).cloned()
    }

    /// Starts a call, which goes on even if its connection breaks.
    ///
    /// A client whose connection broke before it learnt the call's id sends the same request
    /// again. So that is taken for the earlier call if its result is not yet delivered, or was
    /// the episode's last.
    pub(super) fn call(
        &self,
        shared: &Arc<Shared>,
        name: String,
        input: Map<String, Value>,
    ) -> Result<Arc<Call>, Refusal> {
        let digest = Digest::of_bytes(json!([name, input]).to_string());
        let mut calls = lock(&self.calls);
        if let Some(earlier) = calls.recent.iter().find(|call| {
            call.digest == digest
                && (!call.is_delivered.load(Relaxed) || call.is_final.load(Relaxed))
        }) {
            return Ok(earlier.clone());
        }
        // A client that has gone on to another call is not waiting for a result that it missed.
        for call in calls.recent.iter().filter(|call| call.is_done()) {
            call.is_delivered.store(true, Relaxed);
        }
        if calls.recent.len() == MAX_CALLS
            && calls.recent.pop_front_if(|oldest| oldest.is_done()).is_none()
        {
            let problem = format!("{MAX_CALLS} calls of this session are waiting");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, problem));
        }

        let (sender, outcome) = watch::channel(None);
        let id = format!("call_{}", calls.count);
        let (is_delivered, is_final) = Default::default();
        let call = Arc::new(Call { id, digest, outcome, is_delivered, is_final });
        calls.count += 1;
        calls.recent.push_back(call.clone());

        let (server, session, running) = (shared.clone(), self.0.clone(), call.clone());
        shared.running.spawn(async move {
            let answer = session.answer(&*server.episodes, &running, &name, input);
            if let Some(outcome) = session.ended.run_until_cancelled(answer).await {
                sender.send_replace(Some(outcome.map(|result| result.to_string().into())));
            }
        });
        Ok(call)
    }
}

impl Session {
    async fn answer(
        &self,
        episodes: &dyn Episodes,
        call: &Call,
        name: &str,
        input: Map<String, Value>,
    ) -> Result<Value, Refusal> {
        let turn = match tools::turn(&self.opening, &call.id, name, input) {
            Ok(turn) => turn,
            Err(rejection) => return Ok(rejection),
        };
        let Some(stepped) = self.play.lock().await.step(episodes, |_| Ok(turn)).await? else {
            return Ok(tools::rejection("episode_finished", "The episode is over."));
        };
        call.is_final.store(stepped.verdict.is_some(), Relaxed);
        Ok(tools::result(&stepped))
    }
}

impl Call {
    fn is_done(&self) -> bool {
        self.outcome.borrow().is_some()
    }

    /// Waits for the result, on behalf of a connection that will send it.
    pub(super) async fn deliver(&self) -> Result<Arc<str>, Refusal> {
        let mut outcome = self.outcome.clone();
        let outcome = outcome.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        self.is_delivered.store(true, Relaxed);
        outcome.unwrap_or_else(|| Err(gone()))
    }
}

impl Deref for Visit {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.visits.send_modify(|count| *count -= 1);
    }
}
