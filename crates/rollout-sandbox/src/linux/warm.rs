//! This side of the warm interpreters; `_rollout_warm.py` is the other.
//!
//! A request is one byte and some descriptors, so the interpreter itself learns nothing about a
//! script. Its forked child reads the job from the first descriptor. The interpreter keeps that
//! socket to send the exit status, and the child closes it before the script starts: a script can
//! neither forge a status nor withhold one.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rollout_core::unblock;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;

use super::job::Job;
use super::mounts::Plan;
use super::supervisor::Supervisor;
use super::{Engine, collect, enter, filter, listener};
use crate::error::IoContext;
use crate::preload::Preload;
use crate::unix::capture::Capture;
use crate::{Command, Error, Finished, Python, Script};

/// Generous, for a first import from a network file system.
const LOAD_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub(crate) struct Warm {
    engine: Arc<Engine>,
    python: Python,
    /// One for each [`Preload`].
    interpreters: [Mutex<Option<Interpreter>>; 2],
}

#[derive(Debug)]
struct Interpreter {
    process: Child,
    control: UnixStream,
    output: io::PipeReader,
    is_loaded: bool,
}

struct Submitted {
    interpreter: u32,
    job: Vec<u8>,
    socket: UnixStream,
    supervisor: Supervisor,
    pipes: [io::PipeReader; 2],
}

impl Warm {
    pub(crate) fn start(engine: Arc<Engine>, python: Python) -> Result<Self, Error> {
        let warm = Self { engine, python, interpreters: Default::default() };
        for preload in Preload::ALL {
            *warm.interpreter(preload) =
                Some(Interpreter::start(&warm.engine, &warm.python, preload)?);
        }
        Ok(warm)
    }

    pub(crate) fn ready(&self, preload: Preload) -> Result<(), Error> {
        self.with_interpreter(preload, |_| Ok(()))
    }

    pub(crate) async fn run(self: Arc<Self>, script: Script) -> Result<Finished, Error> {
        self.run_job(move |warm| Job::script(script, &warm.engine, &warm.python)).await
    }

    /// Whether a fork of this interpreter can start `command`, and serve its `python`s.
    pub(crate) fn can_serve(&self, command: &Command) -> bool {
        let is_ours = command.python.as_ref().is_some_and(|python| python.is(&self.python));
        is_ours && Job::can_hold(command)
    }

    pub(crate) async fn run_shell(self: Arc<Self>, command: Command) -> Result<Finished, Error> {
        self.run_job(move |warm| Job::shell(command, &warm.engine)).await
    }

    async fn run_job(
        self: Arc<Self>,
        job: impl FnOnce(&Self) -> Result<Job, Error> + Send + 'static,
    ) -> Result<Finished, Error> {
        let warm = self.clone();
        let Submitted { interpreter, job, socket, supervisor, pipes } =
            unblock(move || warm.submit(job(&warm)?)).await?;

        let limits = supervisor.limits;
        let action = "talk to the warm Python";
        socket.set_nonblocking(true).doing(action)?;
        let mut socket = tokio::net::UnixStream::from_std(socket).doing(action)?;
        let [stdout, stderr] = pipes.map(|pipe| {
            let pipe = Receiver::from_owned_fd(pipe.into()).doing(action)?;
            Ok::<_, Error>(Capture::start(Some(pipe), limits, supervisor.stop().at_limit()))
        });
        let mut answered = false;
        let status = async {
            let exchange = async {
                socket.write_all(&job).await?;
                socket.shutdown().await?;
                socket.read_i32_le().await
            };
            let status = exchange.await.map(ExitStatus::from_raw);
            answered = status.is_ok();
            status.map_err(|_| Error::Interrupted("the warm Python died".into()))
        };
        let finished = collect::finish(supervisor, status, [stdout?, stderr?]).await;
        if !answered {
            let _ = tokio::task::spawn_blocking(move || self.discard(interpreter)).await;
        }
        finished
    }

    fn submit(&self, job: Job) -> Result<Submitted, Error> {
        let Job { preload, message: job, ruleset, supervised } = job;
        let action = "start a script";
        let (socket, their_socket) = UnixStream::pair().doing(action)?;
        let (stdout, their_stdout) = io::pipe().doing(action)?;
        let (stderr, their_stderr) = io::pipe().doing(action)?;
        self.with_interpreter(preload, |interpreter| {
            let (supervisor, report) = Supervisor::start(&self.engine, supervised)?;
            let mut fds = vec![
                their_socket.as_fd(),
                report.as_fd(),
                their_stdout.as_fd(),
                their_stderr.as_fd(),
            ];
            fds.extend(ruleset.as_ref().map(AsFd::as_fd));
            enter::send(interpreter.control.as_fd(), b"!", &fds)
                .map_err(|error| Error::Interrupted(format!("the warm Python is gone: {error}")))?;
            let interpreter = interpreter.process.id();
            Ok(Submitted { interpreter, job, socket, supervisor, pipes: [stdout, stderr] })
        })
    }

    /// Calls `work` with a loaded interpreter, which is a new one if the last has died.
    fn with_interpreter<T>(
        &self,
        preload: Preload,
        work: impl FnOnce(&Interpreter) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut current = self.interpreter(preload);
        current.take_if(|it| it.is_loaded && !matches!(it.process.try_wait(), Ok(None)));
        let mut interpreter = match current.take() {
            Some(interpreter) => interpreter,
            None => Interpreter::start(&self.engine, &self.python, preload)?,
        };
        interpreter.load(&self.python)?;
        work(current.insert(interpreter))
    }

    fn discard(&self, id: u32) {
        for preload in Preload::ALL {
            self.interpreter(preload).take_if(|interpreter| interpreter.process.id() == id);
        }
    }

    fn interpreter(&self, preload: Preload) -> MutexGuard<'_, Option<Interpreter>> {
        self.interpreters[preload as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Interpreter {
    fn start(engine: &Engine, python: &Python, preload: Preload) -> Result<Self, Error> {
        let action = format!("start {}", python.executable().display());
        let (mut control, theirs) = UnixStream::pair().doing(&action)?;
        let (output, their_output) = io::pipe().doing(&action)?;
        control.set_read_timeout(Some(LOAD_TIMEOUT)).doing(&action)?;
        rustix::io::ioctl_fionbio(&output, true).doing(&action)?;

        let mut command = std::process::Command::new(python.executable());
        command.arg(python.helpers().join("_rollout_warm.py")).current_dir(python.helpers());
        command.env_clear().envs(Command::new("", python.helpers()).python(python).environment());
        command.stdin(OwnedFd::from(theirs));
        command.stdout(their_output.try_clone().doing(&action)?).stderr(their_output);
        let method = engine.method;
        let plan = method.namespaces.then(|| Plan::for_interpreter(python.executable()));
        let plan = plan.transpose()?.map(Arc::new);
        enter::prepare_interpreter(&mut command, method, plan.clone());
        let process = command.spawn().map_err(|cause| {
            enter::failure(&cause, plan.as_deref()).unwrap_or(Error::Io { action, cause })
        })?;

        let filter = filter::build(method, false, process.id());
        let setup = json!({
            "pandas": preload == Preload::Pandas,
            "confined": method.is_confined(),
            "filter": Vec::from_iter(filter.iter().map(|i| (i.code, i.jt, i.jf, i.k))),
            "seccomp_call": libc::SYS_seccomp,
            "seccomp_flags": listener::flags(method.listener),
            "landlock_call": libc::SYS_landlock_restrict_self,
        });
        // If it has died already, loading says why.
        let _ = control.write_all(format!("{setup}\n").as_bytes());
        Ok(Self { process, control, output, is_loaded: false })
    }

    fn load(&mut self, python: &Python) -> Result<(), Error> {
        self.is_loaded = self.is_loaded || self.control.read_exact(&mut [0]).is_ok();
        if self.is_loaded {
            return Ok(());
        }
        // A Python that failed by itself has printed its traceback before closing the socket.
        let mut said = Vec::new();
        let _ = self.output.read_to_end(&mut said);
        let said = String::from_utf8_lossy(&said);
        Err(if said.contains("Traceback") || said.contains("error") {
            let python = python.executable().display();
            Error::Python(format!("{python} cannot load openpyxl and pandas:\n{}", said.trim()))
        } else {
            Error::Interrupted("the warm Python died or stalled while loading".into())
        })
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
