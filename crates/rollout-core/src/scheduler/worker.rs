//! Running one attempt at one episode.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use futures::FutureExt;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::dispatcher::Ticket;
use super::judging::JudgeJournal;
use super::{HangLimit, Job};
use crate::journal::{Effect, Event, Failure, History, Record};
use crate::retry::Traffic;
use crate::{
    Columns, Context, EpisodeId, Fault, FaultKind, Outcome, RunInfo, Score, Stage, TaskInfo,
    Wording, folder,
};

/// What workers tell the dispatcher.
pub(super) enum Message {
    Event {
        event: SentEvent,
        written: Option<oneshot::Sender<()>>,
    },
    Ended {
        ticket: Ticket,
        outcome: Outcome,
        /// It travels with the end, so that the dispatcher wakes once for both.
        last_event: Option<SentEvent>,
    },
    /// The run is stopping.
    Wake,
}

/// An event that a worker has serialised for the journal.
pub(super) struct SentEvent {
    pub(super) episode: EpisodeId,
    pub(super) json: Vec<u8>,
    pub(super) effect: Effect,
}

/// Sends an episode's events to the journal, and keeps its history in step.
pub(crate) struct Recorder {
    episode: EpisodeId,
    history: Mutex<History>,
    dispatcher: mpsc::Sender<Message>,
}

impl Recorder {
    pub(super) fn new(
        episode: EpisodeId,
        history: History,
        dispatcher: mpsc::Sender<Message>,
    ) -> Self {
        Self { episode, history: Mutex::new(history), dispatcher }
    }

    /// Records an event without waiting. Events reach the journal in order.
    pub(crate) fn note(&self, event: Event) {
        self.send(event, None);
    }

    /// Records an event, and waits until a kill could no longer lose it.
    pub(crate) async fn write(&self, event: Event) -> Result<(), Fault> {
        let (written, wait) = oneshot::channel();
        self.send(event, Some(written));
        wait.await.map_err(|_| Fault::interrupted())
    }

    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&self, event: Event, written: Option<oneshot::Sender<()>>) {
        let _ = self.dispatcher.send(Message::Event { event: self.serialise(&event), written });
        self.history().apply(event);
    }

    fn serialise(&self, event: &Event) -> SentEvent {
        let episode = self.episode.clone();
        let record = Record::Episode { task: episode.task.clone(), sample: episode.sample, event };
        SentEvent { episode, json: record.to_json(), effect: event.effect() }
    }
}

/// What all workers of a run share.
pub(super) struct Shared {
    pub(super) job: Arc<dyn Job>,
    pub(super) run: Arc<Path>,
    pub(super) info: RunInfo,
    /// That of `info`, which every episode's context shares.
    pub(super) wording: Option<Arc<Wording>>,
    pub(super) traffic: Arc<Traffic>,
    pub(super) abort: CancellationToken,
    pub(super) hang_limit: HangLimit,
}

/// One attempt at one episode.
pub(crate) struct Work {
    pub(super) shared: Arc<Shared>,
    pub(super) ticket: Ticket,
    /// The episode's folder under `predictions/`, which may not exist yet.
    pub(crate) folder: PathBuf,
    pub(crate) task_info: TaskInfo,
    pub(crate) recorder: Arc<Recorder>,
}

impl Work {
    /// The task's index in the plan.
    pub(crate) fn task(&self) -> usize {
        self.ticket.task
    }

    pub(crate) fn sample(&self) -> u32 {
        self.ticket.sample
    }

    pub(crate) fn run_folder(&self) -> Arc<Path> {
        self.shared.run.clone()
    }

    pub(crate) fn wording(&self) -> Option<Arc<Wording>> {
        self.shared.wording.clone()
    }

    /// A run that only collects writes none.
    pub(crate) fn has_transcript(&self) -> bool {
        self.shared.info.scoring.is_some()
    }

    pub(crate) fn hang_limit(&self) -> HangLimit {
        self.shared.hang_limit
    }

    pub(crate) fn traffic(&self) -> Arc<Traffic> {
        self.shared.traffic.clone()
    }

    /// The context for the evaluator, through which a judge's replies reach the journal.
    pub(crate) fn scoring_context(&self) -> Context {
        let mut context = Context::within(self.traffic(), 1, None, None);
        context.judge_journal = Some(Arc::new(JudgeJournal::new(self.recorder.clone())));
        context
    }

    pub(super) fn perform(self) -> impl Future<Output = ()> {
        let ended = Ended {
            dispatcher: self.recorder.dispatcher.clone(),
            ticket: self.ticket,
            outcome: Outcome::Unscored(Fault::interrupted()),
            last_event: None,
        };
        async move {
            let EpisodeId { task, sample } = &self.recorder.episode;
            let span = tracing::debug_span!("episode", %task, sample);
            let Some(result) = self.attempt().instrument(span).await else { return };
            if self.has_transcript() {
                // The dispatcher hears from that thread, so this task need not be woken again.
                tokio::task::spawn_blocking(move || ended.send(self.conclude(result)));
            } else {
                ended.send(self.conclude(result));
            }
        }
    }

    /// Gives `None` if the attempt was interrupted. Records any other failure.
    async fn attempt(&self) -> Option<Result<Option<Score>, Fault>> {
        let job = AssertUnwindSafe(self.shared.job.run(self)).catch_unwind();
        let result = self.shared.abort.run_until_cancelled(job).await?;
        let result = result.unwrap_or_else(|it| Err(Failure::new(Stage::Agent, panicked(&*it))));
        match result.as_ref().err().map(|failure| failure.fault.kind()) {
            Some(FaultKind::Interrupted) => return None,
            Some(FaultKind::Fatal) => self.shared.traffic.draining.cancel(),
            _ => {}
        }
        Some(result.map_err(|failure| {
            let fault = failure.fault.clone();
            self.recorder.note(Event::Failed(failure));
            fault
        }))
    }

    /// The attempt's outcome, and its last event if that is still to be sent. Blocks only in a run
    /// that writes transcripts.
    fn conclude(self, result: Result<Option<Score>, Fault>) -> (Outcome, Option<SentEvent>) {
        match result.map(|score| score.zip(self.shared.info.scoring.clone())) {
            Ok(None) => (Outcome::Pending, None),
            // The transcript is written first, so that a scored episode always has one.
            Ok(Some((score, scoring))) => {
                let (outcome, event) = match self.write_transcript(score.verification.as_deref()) {
                    Ok(()) => (Outcome::Scored(score.clone()), Event::Scored { scoring, score }),
                    Err(fault) => (
                        Outcome::Unscored(fault.clone()),
                        Event::Failed(Failure::new(Stage::Evaluate, fault)),
                    ),
                };
                (outcome, Some(self.recorder.serialise(&event)))
            }
            Err(fault) => (self.failed(fault), None),
        }
    }

    fn failed(&self, fault: Fault) -> Outcome {
        let worth_showing = {
            let history = self.recorder.history();
            history.score.is_none() && (history.opening.is_some() || history.output.is_some())
        };
        if worth_showing && self.has_transcript() {
            // A failure to write it is ignored, since the journal holds the same conversation.
            let _ = self.write_transcript(None);
        }
        Outcome::Unscored(fault)
    }

    fn write_transcript(&self, verification: Option<&str>) -> Result<(), Fault> {
        let verification = verification.filter(|_| !self.shared.info.training_prohibited);
        let conversation = self.recorder.history().take_conversation();
        folder::write_transcript(&self.folder, &conversation, verification)
            .map_err(|error| Fault::io(&self.folder, &error))
    }
}

/// Reports the attempt's end on drop, so that the dispatcher hears of it whatever happens.
struct Ended {
    dispatcher: mpsc::Sender<Message>,
    ticket: Ticket,
    outcome: Outcome,
    last_event: Option<SentEvent>,
}

impl Ended {
    fn send(mut self, conclusion: (Outcome, Option<SentEvent>)) {
        (self.outcome, self.last_event) = conclusion;
    }
}

impl Drop for Ended {
    fn drop(&mut self) {
        let outcome = std::mem::replace(&mut self.outcome, Outcome::Pending);
        let (ticket, last_event) = (self.ticket, self.last_event.take());
        let _ = self.dispatcher.send(Message::Ended { ticket, outcome, last_event });
    }
}

impl Failure {
    pub(crate) fn new(stage: Stage, fault: Fault) -> Self {
        Self { stage, fault, columns: Columns::default() }
    }
}

fn panicked(panic: &(dyn Any + Send)) -> Fault {
    let message = panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str));
    Fault::task(format!(
        "the env, agent or evaluator panicked: {}",
        message.unwrap_or("no message")
    ))
}
