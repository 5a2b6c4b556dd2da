//! Chooses between the two ways to run children: `linux`, which can confine them, and `unix`, which
//! needs nothing but POSIX. `unsupported` stands in for whichever this system lacks.

use std::sync::Arc;

use tokio::process::{ChildStdin, ChildStdout};

use crate::preload::Preload;
pub(crate) use crate::unix::{
    Root, create_file, max_children, open_file, symlink, unlock_folder, write_program,
};
use crate::{Command, Error, Finished, Meter, Python, Sandbox, Script, linux, unix};

#[derive(Debug)]
pub(crate) enum Engine {
    Linux(Arc<linux::Engine>),
    Portable(Arc<unix::Engine>),
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "one variant is empty where the system lacks it")]
pub(crate) enum Process {
    Linux(linux::Process),
    Portable(unix::Process),
}

#[derive(Debug)]
pub(crate) enum Warm {
    Linux(Arc<linux::Warm>),
    /// Each script gets a new interpreter, since on macOS one that has loaded numpy cannot safely
    /// fork.
    Portable(Arc<unix::Engine>, Python),
}

impl Engine {
    pub(crate) fn unconfined() -> Result<Self, Error> {
        match linux::Engine::with(linux::Method::unconfined()) {
            Err(Error::Unsupported) => Self::portable(),
            engine => Ok(Self::Linux(Arc::new(engine?))),
        }
    }

    pub(crate) fn portable() -> Result<Self, Error> {
        Ok(Self::Portable(Arc::new(unix::Engine::new()?)))
    }

    pub(crate) fn spawn(&self, command: Command) -> Result<Process, Error> {
        match self {
            Self::Linux(engine) => engine.spawn(command).map(Process::Linux),
            Self::Portable(engine) => engine.spawn(command).map(Process::Portable),
        }
    }
}

/// Evaluates `$call` on the process, of whichever kind it is.
macro_rules! either {
    ($process:expr, $inner:ident => $call:expr) => {
        match $process {
            Process::Linux($inner) => $call,
            Process::Portable($inner) => $call,
        }
    };
}

impl Process {
    pub(crate) fn id(&self) -> u32 {
        either!(self, process => process.id())
    }

    pub(crate) fn meter(&self) -> Meter {
        either!(self, process => process.meter())
    }

    pub(crate) fn take_stdin(&mut self) -> Option<ChildStdin> {
        either!(self, process => process.take_stdin())
    }

    pub(crate) fn take_stdout(&mut self) -> Option<ChildStdout> {
        either!(self, process => process.take_stdout())
    }

    /// A call that kills it, even while it is being waited for.
    pub(crate) fn stopper(&self) -> Box<dyn Fn() + Send> {
        either!(self, process => Box::new(process.stopper()))
    }

    pub(crate) async fn wait(self) -> Result<Finished, Error> {
        either!(self, process => process.wait().await)
    }
}

impl Warm {
    pub(crate) fn start(engine: Arc<Engine>, python: Python) -> Result<Self, Error> {
        Ok(match &*engine {
            Engine::Linux(engine) => {
                Self::Linux(Arc::new(linux::Warm::start(engine.clone(), python)?))
            }
            Engine::Portable(engine) => Self::Portable(engine.clone(), python),
        })
    }

    pub(crate) fn ready(&self, preload: Preload) -> Result<(), Error> {
        match self {
            Self::Linux(warm) => warm.ready(preload),
            Self::Portable(..) => Ok(()),
        }
    }

    pub(crate) async fn run(self: Arc<Self>, script: Script) -> Result<Finished, Error> {
        match &*self {
            Self::Linux(warm) => warm.clone().run(script).await,
            Self::Portable(engine, python) => engine.clone().run(python.clone(), script).await,
        }
    }

    /// Runs a command, from a fork of the interpreter if that can serve its `python`s.
    pub(crate) async fn run_command(
        &self,
        command: Command,
        sandbox: &Sandbox,
    ) -> Result<Finished, Error> {
        match self {
            Self::Linux(warm) if warm.can_serve(&command) => warm.clone().run_shell(command).await,
            _ => sandbox.run(command).await,
        }
    }
}
