//! The portable runner: starts a [`Command`] or a [`Script`] with no confinement.

use std::sync::{Arc, OnceLock, mpsc};

use rollout_core::unblock;
use rustix::process::Pid;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::oneshot;

use super::capture::{self, Capture};
use super::supervisor::{Supervisor, Verdict};
use super::watchdog::Watchdog;
use super::{files, start};
use crate::error::IoContext;
use crate::{Command, Error, Finished, Limit, Limits, Meter, Python, Script, scratch};

#[derive(Debug)]
pub(crate) struct Engine {
    watchdog: Arc<Watchdog>,
}

#[derive(Debug)]
pub(crate) struct Process {
    id: u32,
    child: Child,
    meter: Meter,
    stop: KillOnDrop,
    verdict: oneshot::Receiver<Verdict>,
    stderr: Capture,
    limits: Limits,
    /// Its helper files must outlive the child.
    _python: Option<Python>,
}

/// Asks the supervisor to kill the child, and keeps the limit that was the reason.
#[derive(Debug, Clone)]
struct Stop(mpsc::Sender<()>, Arc<OnceLock<Limit>>);

#[derive(Debug)]
struct KillOnDrop(Stop);

impl Stop {
    fn now(&self) {
        let _ = self.0.send(());
    }

    fn at_limit(self) -> impl FnOnce(Limit) + Send {
        move |limit| {
            let _ = self.1.set(limit);
            self.now();
        }
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.now();
    }
}

impl Engine {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self { watchdog: Arc::new(Watchdog::start()?) })
    }

    pub(crate) fn spawn(&self, mut command: Command) -> Result<Process, Error> {
        command.folder = files::real_folder(&command.folder)?;
        let (limits, meter) = (command.limits, Meter::default());
        let mut process = start::process_for(&command);
        start::limit_where_possible(&mut process, &limits);
        let mut child = process.spawn().map_err(|cause| start::failure(&command, cause))?;

        let id = child.id().unwrap_or_default();
        let gone = || Error::Interrupted("a child has no process id".into());
        let supervisor = Supervisor {
            leader: Pid::from_raw(id as i32).ok_or_else(gone)?,
            folder: command.folder,
            limits,
            meter: meter.clone(),
            episode: command.episode,
            watchdog: self.watchdog.clone(),
        };
        let (stop, stopped) = mpsc::channel();
        let verdict = supervisor.start(stopped).doing("supervise a child")?;
        let stop = Stop(stop, Arc::default());
        let stderr = Capture::start(child.stderr.take(), limits, stop.clone().at_limit());
        let stop = KillOnDrop(stop);
        Ok(Process { id, child, meter, stop, verdict, stderr, limits, _python: command.python })
    }

    pub(crate) async fn run(
        self: Arc<Self>,
        python: Python,
        script: Script,
    ) -> Result<Finished, Error> {
        script.check_globals()?;
        let start = move || {
            let Script { source, folder, globals, limits, episode, .. } = script;
            let folder = files::real_folder(&folder)?;
            scratch::write(&folder, Script::FILE_NAME.as_ref(), source.as_bytes())?;
            let mut command = Command::new(python.executable(), folder)
                .arg(python.helpers().join("_rollout_run.py"))
                .arg(Script::FILE_NAME)
                .python(&python)
                .limits(limits);
            command.episode = episode;
            self.spawn(globals.iter().fold(command, |all, (name, value)| all.global(name, value)))
        };
        unblock(start).await?.wait().await
    }
}

impl Process {
    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn meter(&self) -> Meter {
        self.meter.clone()
    }

    pub(crate) fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin.take()
    }

    pub(crate) fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    pub(crate) fn stopper(&self) -> impl Fn() + Send + use<> {
        let stop = self.stop.0.clone();
        move || stop.now()
    }

    pub(crate) async fn wait(mut self) -> Result<Finished, Error> {
        let stop = self.stop.0.clone();
        let stdout = Capture::start(self.take_stdout(), self.limits, stop.clone().at_limit());
        let status = self.child.wait().await.doing("wait for a child")?;
        stop.now();
        let lost = |_| Error::Interrupted("cannot supervise a child".into());
        let (limit, elapsed) = self.verdict.await.map_err(lost)?;
        let (stdout, stderr) = (stdout.finish().await?, self.stderr.finish().await?);
        let exit = capture::exit(status, limit.or(stop.1.get().copied()));
        let may_be_disturbed = capture::is_ending_signal(exit);
        Ok(Finished { exit, stdout, stderr, elapsed, may_be_disturbed })
    }
}
