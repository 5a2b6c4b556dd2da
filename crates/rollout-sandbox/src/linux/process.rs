//! Starts a [`Command`].

use std::sync::Arc;

use tokio::process::{Child, ChildStdin, ChildStdout};

use super::enter::{self, Entry};
use super::supervisor::{Supervised, Supervisor};
use super::{Engine, collect, filter};
use crate::error::IoContext;
use crate::unix::capture::Capture;
use crate::unix::start;
use crate::{Command, Error, Finished, Limits, Meter, Python};

#[derive(Debug)]
pub(crate) struct Process {
    id: u32,
    child: Child,
    supervisor: Supervisor,
    stderr: Capture,
    limits: Limits,
    /// Its helper files must outlive the child.
    _python: Option<Python>,
}

impl Engine {
    pub(crate) fn spawn(&self, mut command: Command) -> Result<Process, Error> {
        command.folder = super::files::real_folder(&command.folder)?;
        let Command { folder, limits, network, .. } = &command;
        let ruleset = self.ruleset(folder, command.readable_paths())?;
        let plan = self.namespaces(folder, command.readable_paths(), *network)?.map(Arc::new);
        let (supervisor, socket) = Supervisor::start(self, Supervised::of(&command))?;

        let mut process = start::process_for(&command);
        let entry = Entry {
            method: self.method,
            plan: plan.clone(),
            ruleset,
            filter: filter::build(self.method, *network, std::process::id()),
            rlimits: start::rlimits(limits),
            supervisor: socket,
        };
        entry.attach(process.as_std_mut());

        let mut child = process.spawn().map_err(|cause| {
            enter::failure(&cause, plan.as_deref())
                .unwrap_or_else(|| start::failure(&command, cause))
        })?;
        Ok(Process {
            id: supervisor.leader(),
            stderr: Capture::start(child.stderr.take(), *limits, supervisor.stop().at_limit()),
            child,
            supervisor,
            limits: *limits,
            _python: command.python,
        })
    }
}

impl Process {
    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn meter(&self) -> Meter {
        self.supervisor.meter.clone()
    }

    pub(crate) fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin.take()
    }

    pub(crate) fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    /// A call that kills it, even while it is being waited for.
    pub(crate) fn stopper(&self) -> impl Fn() + Send + use<> {
        let stop = self.supervisor.stop().clone();
        move || stop.now()
    }

    pub(crate) async fn wait(mut self) -> Result<Finished, Error> {
        let stdout =
            Capture::start(self.take_stdout(), self.limits, self.supervisor.stop().at_limit());
        let status = async { self.child.wait().await.doing("wait for a child") };
        collect::finish(self.supervisor, status, [stdout, self.stderr]).await
    }
}
