use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use rollout_core::{Context, Workspace};
use tokio::process::{ChildStdin, ChildStdout};

use crate::{Error, Finished, Limits, Meter, Python, platform};

const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A program to run in a [`Sandbox`](crate::Sandbox).
///
/// It inherits no environment. `PATH` holds the system's folders, the locale is `C.UTF-8`, and
/// `HOME` and `TMPDIR` are its own folder.
#[derive(Clone)]
pub struct Command {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) folder: PathBuf,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) limits: Limits,
    pub(crate) merge_output: bool,
    pub(crate) network: bool,
    pub(crate) python: Option<Python>,
    /// The episode that is charged its working time.
    pub(crate) episode: Option<Context>,
    env: BTreeMap<OsString, OsString>,
    globals: Vec<String>,
}

impl Command {
    /// Runs `program` in `folder`, the only place where it may write. A program outside the
    /// system's folders must be made [`readable`](Self::readable).
    pub fn new(program: impl AsRef<OsStr>, folder: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            folder: folder.as_ref().into(),
            readable: Vec::new(),
            limits: Limits::default(),
            merge_output: false,
            network: false,
            python: None,
            episode: None,
            env: BTreeMap::new(),
            globals: Vec::new(),
        }
    }

    /// Runs `line` with `bash -c`, with its errors in [`Finished::stdout`] as on a terminal.
    pub fn bash(line: impl AsRef<OsStr>, folder: impl AsRef<Path>) -> Self {
        let bash = Self::new("bash", folder).args(["--norc", "-c", "--"]).arg(line);
        Self { merge_output: true, ..bash }
    }

    /// Adds an argument.
    #[must_use]
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets an environment variable.
    #[must_use]
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    /// Lets it read and execute this file or folder, if that exists.
    #[must_use]
    pub fn readable(mut self, path: impl AsRef<Path>) -> Self {
        self.readable.push(path.as_ref().into());
        self
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Lets it use IP networks, loopback included. Unix-socket servers stay out of reach.
    #[must_use]
    pub fn allow_network(self) -> Self {
        Self { network: true, ..self }
    }

    /// Makes `python` and `python3` on its `PATH` this interpreter.
    #[must_use]
    pub fn python(self, python: &Python) -> Self {
        Self { python: Some(python.clone()), ..self }
    }

    /// Sets an environment variable that the [`python`](Self::python) of this command also treats
    /// as [`Script::global`](crate::Script::global) does.
    #[must_use]
    pub fn global(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.globals.push(name.into());
        self.env(name, value)
    }

    /// Where a command-line agent has the folder, readable paths and environment that this
    /// command would have.
    pub(crate) fn into_workspace(self) -> Workspace {
        let mut workspace = Workspace::new(&self.folder);
        workspace.readable = self.readable_paths().map(Path::to_owned).collect();
        workspace.variables = self.environment().into_iter().collect();
        workspace
    }

    pub(crate) fn readable_paths(&self) -> impl Iterator<Item = &Path> {
        let own = self.readable.iter().map(PathBuf::as_path);
        own.chain(self.python.iter().flat_map(Python::readable))
            .chain(crate::readable::network().filter(|_| self.network))
    }

    pub(crate) fn environment(&self) -> BTreeMap<OsString, OsString> {
        let mut all = BTreeMap::<OsString, OsString>::from([
            ("PATH".into(), SEARCH_PATH.into()),
            ("LANG".into(), "C.UTF-8".into()),
            ("HOME".into(), self.folder.clone().into()),
            ("TMPDIR".into(), self.folder.clone().into()),
        ]);
        if let Some(python) = &self.python {
            all.extend(python.environment(SEARCH_PATH));
            all.insert("ROLLOUT_GLOBALS".into(), self.globals.join(" ").into());
        }
        all.extend(self.env.clone());
        all
    }
}

/// Leaves out the environment, which may hold a key.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command")
            .field("program", &self.program)
            .field("folder", &self.folder)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}

/// A running [`Command`]. Dropping it kills the command and everything that it started.
#[derive(Debug)]
pub struct Child(pub(crate) platform::Process);

impl Child {
    /// Its process id, which is also the session id of all that it starts.
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// What it has used so far. The meter can still be read while [`wait`](Self::wait) holds the
    /// child.
    pub fn meter(&self) -> Meter {
        self.0.meter()
    }

    /// The pipe to its standard input, the first time that this is called.
    pub(crate) fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.0.take_stdin()
    }

    /// The pipe from its standard output, the first time that this is called.
    pub(crate) fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.0.take_stdout()
    }

    /// Waits for its end. Standard input is closed, and its output captured.
    pub async fn wait(self) -> Result<Finished, Error> {
        self.0.wait().await
    }
}
