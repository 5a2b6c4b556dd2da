//! Where each episode stands and where its records lie. It holds no conversation.

use std::collections::HashMap;

use super::dead_end::DeadEnd;
use super::line::Span;
use super::{Effect, Plan, Record};
use crate::{Digest, FaultKind, RunInfo, Scoring, TaskId, Timestamp, Usage};

pub(crate) const MAX_SAMPLES: u32 = 10_000;

#[derive(Debug, Default)]
pub(crate) struct Index {
    pub(crate) info: Option<RunInfo>,
    pub(crate) plan: Option<Plan>,
    /// The usage of every reply, with estimates where the server reported nothing.
    pub(crate) spent: Usage,
    /// The scoring rules at the time of the last reply. Rescoring does not change them.
    pub(crate) original_scoring: Option<Scoring>,
    pub(crate) has_judge_replies: bool,
    /// The time of the latest output. `info` is kept up to date with it.
    ended_at: Option<Timestamp>,
    tasks: Vec<TaskEntry>,
    by_id: HashMap<TaskId, usize>,
    scorings: Vec<Scoring>,
}

#[derive(Debug)]
pub(crate) struct TaskEntry {
    pub(crate) id: TaskId,
    /// `None` if its record was lost to damage.
    pub(crate) known: Option<KnownTask>,
    slots: Vec<EpisodeState>,
}

#[derive(Debug)]
pub(crate) struct KnownTask {
    pub(super) span: Span,
    /// Whether its folder is named by [`TaskId::caseless_file_name`].
    caseless: bool,
    pub(crate) content: Digest,
    pub(crate) fingerprint: Option<Digest>,
    pub(crate) gold: Option<Digest>,
}

/// The state of one episode, and where its records lie.
#[derive(Debug, Default)]
pub(crate) struct EpisodeState {
    pub(super) spans: Vec<Span>,
    /// Whether any attempt has had a reply.
    replied: bool,
    /// Whether its output, if it has one, is well formed.
    pub(crate) output: Option<bool>,
    /// The rules that it was last scored by, as an index of `scorings`, and whether it passed.
    scored: Option<(u32, bool)>,
    pub(crate) failed: Option<FaultKind>,
    pub(crate) restarts: u32,
    /// How it has failed to answer, judged by its last turn and, once it has ended, by its stop.
    pub(super) dead_end: Option<DeadEnd>,
}

impl EpisodeState {
    pub(crate) fn has_results(&self) -> bool {
        self.replied || self.output.is_some() || self.scored.is_some()
    }
}

impl TaskEntry {
    /// The name of its folder under `predictions/`.
    pub(crate) fn folder(&self) -> String {
        let caseless = self.known.as_ref().is_some_and(|known| known.caseless);
        if caseless { self.id.caseless_file_name() } else { self.id.file_name() }
    }

    /// How many of its samples have records.
    pub(crate) fn samples(&self) -> u32 {
        self.slots.len() as u32
    }

    pub(crate) fn has_reply(&self) -> bool {
        self.slots.iter().any(|slot| slot.replied)
    }

    pub(crate) fn has_results(&self) -> bool {
        self.slots.iter().any(EpisodeState::has_results)
    }
}

impl Index {
    pub(crate) fn tasks(&self) -> &[TaskEntry] {
        &self.tasks
    }

    pub(crate) fn task(&self, id: &TaskId) -> Option<&TaskEntry> {
        self.by_id.get(id).map(|&at| &self.tasks[at])
    }

    /// The task and sample of every episode that may have records, planned or not.
    pub(crate) fn episodes(&self) -> impl Iterator<Item = (&TaskId, u32)> {
        self.tasks.iter().flat_map(|task| (0..task.samples()).map(|sample| (&task.id, sample)))
    }

    pub(crate) fn slot(&self, id: &TaskId, sample: u32) -> &EpisodeState {
        static UNTOUCHED: EpisodeState = EpisodeState {
            spans: Vec::new(),
            replied: false,
            output: None,
            scored: None,
            failed: None,
            restarts: 0,
            dead_end: None,
        };
        self.task(id).and_then(|task| task.slots.get(sample as usize)).unwrap_or(&UNTOUCHED)
    }

    /// Whether the episode passed, if it was scored by the run's present rules against the present
    /// gold.
    pub(crate) fn verdict(&self, slot: &EpisodeState) -> Option<bool> {
        let (scoring, hard) = slot.scored?;
        (self.scorings.get(scoring as usize) == self.info.as_ref()?.scoring.as_ref())
            .then_some(hard)
    }

    /// Warns if a later evaluator is about to replace the scores that the run has.
    pub(crate) fn warn_of_new_rules(&self, now: &RunInfo) {
        let was = self.info.as_ref().and_then(|info| info.scoring.as_ref());
        let is_scored = |task: &TaskEntry| task.slots.iter().any(|slot| slot.scored.is_some());
        if let Some((was, now)) = was.zip(now.scoring.as_ref())
            && was.version != now.version
            && self.tasks.iter().any(is_scored)
        {
            tracing::warn!(
                "the run was scored by version {} of the evaluator, so its saved outputs are \
                 scored again by version {}; verdicts may change",
                was.version,
                now.version
            );
        }
    }

    /// Stands in for a plan that was never written, or was lost to damage.
    pub(crate) fn plan_of_all_recorded(&self) -> Plan {
        let samples = self.tasks.iter().map(TaskEntry::samples).max().unwrap_or(1);
        Plan {
            tasks: self.tasks.iter().map(|task| task.id.clone()).collect(),
            samples: samples.max(1),
        }
    }

    pub(super) fn apply(&mut self, record: Record, span: Span) {
        match record {
            Record::Run(info) => {
                // Only a run with no results may change its identity. The faults that it met under
                // the old settings then no longer count.
                if self.info.as_ref().is_some_and(|was| was.identity != info.identity) {
                    let idle = self.tasks.iter_mut().filter(|task| !task.has_results());
                    idle.for_each(|task| task.slots.clear());
                }
                let ended_at = info.ended_at.clone();
                self.info = Some(*info);
                self.note_end(ended_at);
            }
            Record::Plan(plan) => self.plan = Some(plan),
            Record::Task(info) => {
                let entry = self.entry(&info.id);
                if let Some(was) = &entry.known {
                    if (was.content, was.fingerprint) != (info.content, info.fingerprint) {
                        entry.slots.clear();
                    } else if was.gold != info.gold {
                        entry.slots.iter_mut().for_each(|slot| slot.scored = None);
                    }
                }
                let caseless = info.folder.contains('~');
                let (content, fingerprint, gold) = (info.content, info.fingerprint, info.gold);
                entry.known = Some(KnownTask { span, caseless, content, fingerprint, gold });
            }
            Record::Episode { task, sample, event } => {
                self.apply_effect(&task, sample, event.effect(), span)
            }
        }
    }

    pub(super) fn apply_effect(&mut self, task: &TaskId, sample: u32, effect: Effect, span: Span) {
        self.has_judge_replies |= matches!(effect, Effect::Judged);
        let scored = match &effect {
            Effect::Turn { spent, .. } => {
                self.spent += *spent;
                let scoring = self.info.as_ref().and_then(|info| info.scoring.as_ref());
                if self.original_scoring.as_ref() != scoring {
                    self.original_scoring = scoring.cloned();
                }
                None
            }
            Effect::Output { at, .. } => {
                self.note_end(at.clone());
                None
            }
            Effect::Scored { scoring, hard } => Some((self.intern(scoring), *hard)),
            _ => None,
        };
        let (slots, sample) = (&mut self.entry(task).slots, sample as usize);
        if slots.len() <= sample {
            slots.reserve_exact(sample + 1 - slots.len());
            slots.resize_with(sample + 1, EpisodeState::default);
        }
        let slot = &mut slots[sample];
        slot.spans.push(span);
        slot.failed = None;
        match effect {
            Effect::Progress | Effect::Judged => {}
            Effect::Turn { dead_end, .. } => (slot.replied, slot.dead_end) = (true, dead_end),
            Effect::Output { well_formed, stop, .. } => {
                slot.dead_end = DeadEnd::at(stop, slot.dead_end);
                (slot.output, slot.scored) = (Some(well_formed), None)
            }
            Effect::Scored { .. } => {
                slot.scored = scored;
                slot.spans.shrink_to_fit();
            }
            // A score that could not be made again is no longer known to be right.
            Effect::Failed(kind) => (slot.failed, slot.scored) = (Some(kind), None),
            Effect::Restarted => {
                (slot.output, slot.scored, slot.restarts) = (None, None, slot.restarts + 1)
            }
        }
    }

    fn note_end(&mut self, at: Option<Timestamp>) {
        self.ended_at = self.ended_at.take().max(at);
        if let Some(info) = &mut self.info {
            info.ended_at.clone_from(&self.ended_at);
        }
    }

    fn intern(&mut self, scoring: &Scoring) -> u32 {
        self.scorings.iter().position(|known| known == scoring).unwrap_or_else(|| {
            self.scorings.push(scoring.clone());
            self.scorings.len() - 1
        }) as u32
    }

    fn entry(&mut self, id: &TaskId) -> &mut TaskEntry {
        let at = *self.by_id.entry(id.clone()).or_insert_with(|| {
            self.tasks.push(TaskEntry { id: id.clone(), known: None, slots: Vec::new() });
            self.tasks.len() - 1
        });
        &mut self.tasks[at]
    }
}
