//! Running one episode to its output, starting from whatever the journal holds of it.

use std::path::PathBuf;
use std::time::Duration;

use crate::folder::{load_output, store_output};
use crate::journal::{Event, Failure, History, StoredOutput};
use crate::scheduler::Work;
use crate::{
    Agent, Context, Env, EpisodeDriver, Fault, Output, Portable, Stage, Stop, Task, blocking,
};

/// An env and an agent under a run's limits.
pub(crate) struct EpisodeRunner<E> {
    pub(crate) env: E,
    pub(crate) agent: Box<dyn Agent>,
    pub(crate) max_turns: u32,
    pub(crate) working_time: Option<Duration>,
    pub(crate) seed: Option<u64>,
}

impl<E: Env> EpisodeRunner<E> {
    /// Gives the recorded output if its files are intact. Otherwise it replays the recorded turns,
    /// and lets the agent go on from there.
    pub(crate) async fn output(&self, task: &E::Task, work: &Work) -> Result<E::Output, Failure> {
        let at = |stage| move |fault| failure(task, stage, fault);
        let mut history = work.recorder.history().clone();
        if history.output.is_some() {
            match recorded_output(work).await {
                Ok(output) => return Ok(output),
                // Lost files may be made again by replaying the recorded turns. Asking the model
                // anew would give the episode a second chance, so without a replay it stays
                // unscored.
                Err(fault) if !self.agent.can_resume() || !history.is_unbroken() => {
                    return Err(at(Stage::Finish)(fault));
                }
                Err(_) => history.stop = history.output.as_ref().map(|output| output.stop),
            }
        }
        let restarts = history.earlier.len() as u64;
        if !self.agent.can_resume() {
            history = History::default();
        }

        let seed = self.seed.map(|seed| seed.wrapping_add(u64::from(work.sample()) + restarts));
        let mut context = Context::within(work.traffic(), self.max_turns, self.working_time, seed);
        context.wording = work.wording();
        let clock = context.clock.clone();
        let started = EpisodeDriver::start_within(&self.env, task, context, work.hang_limit());
        let mut episode = started.await.map_err(at(Stage::Setup))?;
        episode.resume(work.recorder.clone(), history).await.map_err(at(Stage::Agent))?;
        episode.run(&*self.agent).await.map_err(at(Stage::Agent))?;

        let folder = match restarts {
            0 => work.folder.clone(),
            _ => work.folder.join(format!("attempt-{:02}", restarts + 1)),
        };
        let output = match episode.writes_files() || !work.has_transcript() {
            true => episode.finish(&folder).await,
            false => episode.finish_in(&folder).await,
        };
        let output = output.map_err(at(Stage::Finish))?;
        let stop = episode.stop().unwrap_or(Stop::GaveUp);
        let recorded = record_output(output, stop, Some(clock.worked()), folder, work);
        recorded.await.map_err(at(Stage::Finish))
    }
}

pub(crate) fn failure(task: &impl Task, stage: Stage, fault: Fault) -> Failure {
    Failure { stage, fault, columns: task.fault_columns(stage) }
}

/// Journals an output whose files belong in `folder`.
pub(crate) async fn record_output<O: Output>(
    mut output: O,
    stop: Stop,
    worked: Option<Duration>,
    folder: PathBuf,
    work: &Work,
) -> Result<O, Fault> {
    let (run, has_files) = (work.run_folder(), !Portable::files(&mut output).is_empty());
    let store =
        move || store_output(&mut output, stop, &run, &folder).map(|stored| (output, stored));
    let (output, stored) = if has_files { blocking(store).await? } else { store()? };
    let worked_ms = worked.map(|time| time.as_millis() as u64);
    work.recorder.note(Event::Output(StoredOutput { worked_ms, ..stored }));
    Ok(output)
}

pub(crate) async fn recorded_output<O: Output>(work: &Work) -> Result<O, Fault> {
    let stored = work
        .recorder
        .history()
        .output
        .clone()
        .ok_or_else(|| Fault::task("no output is recorded"))?;
    let run = work.run_folder();
    blocking(move || load_output(&stored, &run)).await
}
