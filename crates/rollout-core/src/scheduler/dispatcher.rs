//! The one owner of a run's state: it starts workers, writes the journal and reports events.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::rules::Need;
use super::worker::{Message, Recorder, SentEvent, Shared, Work};
use super::{Caps, Controls, Goal, Prepared, Reporter};
use crate::journal::{Effect, Event, Journal};
use crate::retry::Traffic;
use crate::{
    Ending, EpisodeId, EpisodeRow, Error, Fault, FaultKind, Finished, Outcome, Progress, RunEvent,
    TaskId, folder,
};

/// This many episodes in a row lost to transient faults mean an outage.
const OUTAGE_STREAK: u32 = 20;

/// An episode that is waiting for a worker, or has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    pub(super) task: usize,
    pub(super) sample: u32,
    /// Its attempts that have failed in this invocation.
    failures: u32,
}

pub(super) struct Dispatcher {
    shared: Arc<Shared>,
    runtime: Handle,
    journal: Journal,
    tasks: Vec<TaskId>,
    samples: u32,
    goal: Goal,
    concurrency: usize,
    caps: Caps,
    reporter: Reporter,
    sender: mpsc::Sender<Message>,
    messages: mpsc::Receiver<Message>,

    fresh: VecDeque<Ticket>,
    retries: BinaryHeap<Reverse<(Instant, Ticket)>>,
    running: usize,
    progress: Progress,
    lost_in_a_row: u32,
    /// The latest episode, in plan order, that has ended without a fault. Only losses after it
    /// count towards an outage: tasks that always fail use up their attempts last, so they end in a
    /// row even when the server is well.
    last_without_fault: Option<Ticket>,
    warned_of_estimates: bool,
    warned_of_set_up: bool,
    /// Why no new request may start.
    stopping: Option<Result<Ending, Fault>>,
}

impl Dispatcher {
    pub(super) fn new(
        prepared: Prepared,
        controls: Controls,
        runtime: Handle,
    ) -> Result<Self, Error> {
        let Prepared { folder, journal, tasks, samples, goal, job } = prepared;
        let info = journal
            .contents
            .index
            .info
            .clone()
            .ok_or_else(|| Error::input(&folder, "holds no run yet"))?;
        let concurrency = controls.concurrency.unwrap_or(1).max(1);
        let traffic = Arc::new(Traffic::new(controls.retry, concurrency));
        let (sender, messages) = mpsc::channel();
        Ok(Self {
            shared: Arc::new(Shared {
                job,
                run: folder.into(),
                wording: info.wording.clone().map(Arc::new),
                info,
                traffic,
                abort: controls.cancel,
                hang_limit: controls.hang_limit,
            }),
            runtime,
            journal,
            tasks,
            samples,
            goal,
            concurrency,
            caps: controls.caps,
            reporter: controls.reporter.unwrap_or_else(|| Box::new(|_| {})),
            sender,
            messages,
            fresh: VecDeque::new(),
            retries: BinaryHeap::new(),
            running: 0,
            progress: Progress::default(),
            lost_in_a_row: 0,
            last_without_fault: None,
            warned_of_estimates: false,
            warned_of_set_up: false,
            stopping: None,
        })
    }

    pub(super) fn run(mut self) -> Result<Finished, Error> {
        let (abort, sender) = (self.shared.abort.clone(), self.sender.clone());
        self.runtime.spawn(async move {
            abort.cancelled().await;
            let _ = sender.send(Message::Wake);
        });
        self.plan();
        if let Err(error) = self.dispatch() {
            self.abandon();
            return Err(Error::Stopped(Fault::fatal(&error).with_source(error)));
        }
        self.journal.sync()?;
        let summary = folder::derive_files(&self.shared.run, &self.journal.contents);
        let ending = match self.stopping.take() {
            Some(Err(fault)) => return Err(Error::Stopped(fault)),
            _ if self.progress.done == self.progress.planned => Ending::Complete,
            Some(Ok(cap)) if !self.shared.abort.is_cancelled() => cap,
            _ => Ending::Interrupted,
        };
        Ok(Finished { summary: summary?, ending })
    }

    fn plan(&mut self) {
        for task in 0..self.tasks.len() {
            for sample in 0..self.samples {
                let ticket = Ticket { task, sample, failures: 0 };
                self.progress.planned += 1;
                match self.need(ticket) {
                    Need::Nothing(verdict) => self.count(verdict),
                    Need::Work | Need::Restart => self.fresh.push_back(ticket),
                }
            }
        }
        (self.reporter)(RunEvent::Started { progress: self.progress });
        self.check_caps();
    }

    fn dispatch(&mut self) -> Result<(), Error> {
        let (mut waiting, mut ended) = (Vec::new(), Vec::new());
        loop {
            while self.has_room()
                && let Some(ticket) = self.next_ticket()
            {
                self.launch(ticket)?;
            }
            let next_retry =
                self.retries.peek().filter(|_| self.has_room()).map(|Reverse((due, _))| *due);
            let mut message = match next_retry {
                Some(due) => {
                    self.messages.recv_timeout(due.saturating_duration_since(Instant::now())).ok()
                }
                None if self.running == 0 => return Ok(()),
                None => self.messages.recv().ok(),
            };
            // One write serves every event that has come in meanwhile.
            while let Some(received) = message {
                self.receive(received, &mut waiting, &mut ended);
                message = self.messages.try_recv().ok();
            }
            self.journal.flush()?;
            // Only now can a reporter read these episodes' rows from the journal.
            for (ticket, outcome) in ended.drain(..) {
                self.ended(ticket, &outcome);
                self.warn_of_set_up();
            }
            for written in waiting.drain(..) {
                let _ = written.send(());
            }
        }
    }

    /// Cancels the workers and waits for them. The journal has failed, so their work could not be
    /// saved.
    fn abandon(&mut self) {
        self.shared.abort.cancel();
        while self.running > 0
            && let Ok(message) = self.messages.recv()
        {
            self.running -= usize::from(matches!(message, Message::Ended { .. }));
        }
    }

    fn has_room(&self) -> bool {
        self.running < self.concurrency
            && !self.shared.abort.is_cancelled()
            && !self.shared.traffic.draining.is_cancelled()
    }

    /// Retries go first, so that an outage shows before every task has met it.
    fn next_ticket(&mut self) -> Option<Ticket> {
        match self.retries.peek() {
            Some(Reverse((due, _))) if *due <= Instant::now() => {
                self.retries.pop().map(|Reverse((_, ticket))| ticket)
            }
            // A collecting run's attempts are limited across resumes. So no new task starts while
            // many wait for a retry, or an outage would cost every task an attempt.
            _ if matches!(self.goal, Goal::Collect { .. })
                && self.retries.len() >= self.concurrency.max(OUTAGE_STREAK as usize) =>
            {
                None
            }
            _ => self.fresh.pop_front(),
        }
    }

    fn launch(&mut self, ticket: Ticket) -> Result<(), Error> {
        let (episode, contents) = (self.episode(ticket), &self.journal.contents);
        let history = contents.history(&episode.task, episode.sample)?;
        let folder = folder::episode_folder(
            &self.shared.run,
            &contents.task_folder(&episode.task),
            episode.sample,
        );
        let task_info = contents.task_info(&episode.task)?;
        let recorder = Arc::new(Recorder::new(episode, history, self.sender.clone()));
        if self.need(ticket) == Need::Restart {
            recorder.note(Event::Restarted);
        }
        self.running += 1;
        let work = Work { shared: self.shared.clone(), ticket, folder, task_info, recorder };
        self.runtime.spawn(work.perform());
        Ok(())
    }

    fn receive(
        &mut self,
        message: Message,
        waiting: &mut Vec<oneshot::Sender<()>>,
        ended: &mut Vec<(Ticket, Outcome)>,
    ) {
        match message {
            Message::Event { event, written } => {
                self.append(event);
                waiting.extend(written);
            }
            Message::Ended { ticket, outcome, last_event } => {
                if let Some(event) = last_event {
                    self.append(event);
                }
                self.running -= 1;
                ended.push((ticket, outcome));
            }
            Message::Wake => {}
        }
    }

    fn append(&mut self, SentEvent { episode, json, effect }: SentEvent) {
        if matches!(effect, Effect::Turn { estimated: true, .. }) {
            self.warn_of_estimates();
        }
        self.journal.append_event(&episode, &json, effect);
        self.check_caps();
    }

    fn ended(&mut self, ticket: Ticket, outcome: &Outcome) {
        let episode = self.episode(ticket);
        let fault = match outcome {
            Outcome::Unscored(fault) if fault.kind() == FaultKind::Interrupted => return,
            Outcome::Unscored(fault) => Some(fault),
            Outcome::Scored(_) | Outcome::Pending => None,
        };
        if let Some(wait) = self.retry_wait(ticket, fault) {
            let again = Ticket { failures: ticket.failures + 1, ..ticket };
            self.retries.push(Reverse((Instant::now() + wait, again)));
            if let Some(fault) = fault {
                (self.reporter)(RunEvent::Retrying { episode: &episode, fault, wait });
            }
            return;
        }
        self.count(match (self.goal, self.need(ticket)) {
            (Goal::Collect { .. }, Need::Nothing(well_formed)) => well_formed,
            _ => outcome.score().map(|score| score.hard),
        });
        let row = EpisodeRow::new(&self.shared.run, &self.journal.contents, &episode);
        let progress = self.progress;
        (self.reporter)(RunEvent::Settled { episode: &episode, outcome, row, progress });
        match fault {
            None => {
                self.lost_in_a_row = 0;
                self.last_without_fault = self.last_without_fault.max(Some(ticket));
            }
            Some(fault) if fault.kind() == FaultKind::Fatal => self.stop(Err(fault.clone())),
            Some(fault) if fault.kind() == FaultKind::Transient => {
                self.lost_in_a_row += u32::from(Some(ticket) > self.last_without_fault);
                if self.lost_in_a_row >= OUTAGE_STREAK {
                    let message = format!(
                        "{OUTAGE_STREAK} episodes in a row were lost to transient faults; the last: {fault}"
                    );
                    self.stop(Err(Fault::fatal(message)));
                }
            }
            Some(_) => {}
        }
    }

    /// How long an episode waits for its next attempt, if it gets one. No score is looked at.
    fn retry_wait(&self, ticket: Ticket, fault: Option<&Fault>) -> Option<Duration> {
        let Traffic { policy, budget, .. } = &*self.shared.traffic;
        let wait = fault.and_then(|fault| policy.episode_wait(fault, ticket.failures + 1, budget));
        match self.goal {
            Goal::Collect { .. } => {
                (self.need(ticket) == Need::Restart).then(|| wait.unwrap_or_default())
            }
            Goal::Score | Goal::Rescore | Goal::Import => wait,
        }
    }

    fn need(&self, ticket: Ticket) -> Need {
        let index = &self.journal.contents.index;
        self.goal.need(index, index.slot(&self.tasks[ticket.task], ticket.sample))
    }

    fn episode(&self, ticket: Ticket) -> EpisodeId {
        EpisodeId { task: self.tasks[ticket.task].clone(), sample: ticket.sample }
    }

    fn count(&mut self, verdict: Option<bool>) {
        self.progress.done += 1;
        self.progress.passed += u64::from(verdict == Some(true));
        self.progress.unscored += u64::from(verdict.is_none());
    }

    fn check_caps(&mut self) {
        if let Some(cap) = self.caps.reached(&self.journal.contents.index.spent) {
            self.stop(Ok(cap));
        }
    }

    /// Lets requests in flight end, and starts no more. The reason that is reported is the first
    /// fault, or the cap if there was no fault.
    fn stop(&mut self, why: Result<Ending, Fault>) {
        self.shared.traffic.draining.cancel();
        if self.stopping.as_ref().is_none_or(|known| known.is_ok() && why.is_err()) {
            self.stopping = Some(why);
        }
    }

    fn warn_of_set_up(&mut self) {
        let index = &self.journal.contents.index;
        if !self.warned_of_set_up
            && let Some(warning) = index.plan.as_ref().and_then(|plan| index.set_up_warning(plan))
        {
            self.warned_of_set_up = true;
            tracing::warn!("{warning}");
        }
    }

    fn warn_of_estimates(&mut self) {
        if !std::mem::replace(&mut self.warned_of_estimates, true) {
            tracing::warn!(
                "a reply came with no token usage: totals leave it out, and caps count an estimate"
            );
        }
    }
}
