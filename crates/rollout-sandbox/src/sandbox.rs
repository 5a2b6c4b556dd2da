use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use rollout_core::{Mark, Settings, unblock};

use crate::linux::{self, Method};
use crate::platform::{Engine, Root};
use crate::{Child, Command, Error, Finished, Scratch, readable};

/// Starts children, confined or not. Clones are cheap and share their state.
#[derive(Debug, Clone)]
pub struct Sandbox {
    pub(crate) engine: Arc<Engine>,
    root: Arc<Root>,
    /// How children are confined, if they are.
    method: Option<Method>,
}

impl Sandbox {
    /// A sandbox that has just shown, with a canary file, that it holds on this machine.
    pub async fn confined() -> Result<Self, Error> {
        Self::confined_with_landlock_abi(u8::MAX).await
    }

    /// As [`confined`](Self::confined) on an older kernel. For this crate's tests.
    #[doc(hidden)]
    pub async fn confined_with_landlock_abi(newest: u8) -> Result<Self, Error> {
        let (methods, mut causes) =
            unblock(move || Ok::<_, Error>(Method::candidates(newest))).await?;
        for method in methods {
            let start = move || {
                let engine = Engine::Linux(Arc::new(linux::Engine::with(method)?));
                Self::new(engine, Some(method))
            };
            let sandbox = unblock(start).await?;
            match sandbox.prove().await {
                Err(Error::Unenforceable(cause)) if causes.contains(&cause) => {}
                Err(Error::Unenforceable(cause)) => causes.push(cause),
                proof => return proof.map(|()| sandbox),
            }
        }
        Err(if cfg!(unix) { Error::Unenforceable(causes.join("; ")) } else { Error::Unsupported })
    }

    /// No sandbox: children can reach the user's files and the network. They still get a scrubbed
    /// environment, their limits and clean-up.
    pub async fn unconfined() -> Result<Self, Error> {
        unblock(|| Self::new(Engine::unconfined()?, None)).await
    }

    /// As [`unconfined`](Self::unconfined) on a Unix other than Linux. For this crate's tests.
    #[doc(hidden)]
    pub async fn portable() -> Result<Self, Error> {
        unblock(|| Self::new(Engine::portable()?, None)).await
    }

    fn new(engine: Engine, method: Option<Method>) -> Result<Self, Error> {
        let root = Arc::new(Root::new()?);
        root.sweep();
        let sandbox = Self { engine: Arc::new(engine), root, method };
        sandbox.check_hidden(sandbox.root.path())?;
        Ok(sandbox)
    }

    /// Whether children are confined.
    pub fn is_confined(&self) -> bool {
        self.method.is_some()
    }

    /// What a run should record: the note `sandbox`, which names how children are confined, and
    /// [`Mark::UNCONFINED`] if they are not. Neither is part of a run's identity.
    pub fn settings(&self) -> Settings {
        let settings =
            Settings::new().with_note("sandbox", self.method.map_or("none", Method::name));
        if self.is_confined() { settings } else { settings.with_mark(Mark::UNCONFINED) }
    }

    /// Fails if `protected`, which need not exist yet, is beneath a system folder that confined
    /// children may read. [`Runner::check_hidden`](crate::Runner::check_hidden) covers Python's
    /// folders too.
    pub fn check_hidden(&self, protected: &Path) -> Result<(), Error> {
        readable::check_hidden(protected, readable::system().filter(|_| self.is_confined()))
    }

    /// A new, empty folder for a child, under the system's temporary folder.
    pub async fn scratch(&self) -> Result<Scratch, Error> {
        let root = self.root.clone();
        unblock(|| Scratch::new(root)).await
    }

    /// Runs a command to its end. Dropping the future kills it.
    pub async fn run(&self, command: Command) -> Result<Finished, Error> {
        self.spawn(command).await?.wait().await
    }

    /// Starts a command, whose time runs from now.
    pub async fn spawn(&self, command: Command) -> Result<Child, Error> {
        let engine = self.engine.clone();
        unblock(move || engine.spawn(command)).await.map(Child)
    }

    /// A shell must be able to use its own folder. It must neither read nor change the canary, nor
    /// change a file that it may read.
    async fn prove(&self) -> Result<(), Error> {
        const TRIAL: &str = r#"echo ok > own && read -r word < own && echo "$word"
            (read -r word < "$1") && echo read
            for file; do (echo x >> "$file") && echo write; done"#;
        let (own, other) = (self.scratch().await?, self.scratch().await?);
        other.write("canary", "canary\n").await?;
        other.write("readable", "").await?;
        let trial = Command::new("/bin/sh", own.path())
            .args(["-c", TRIAL, "sh"])
            .args(["canary", "readable"].map(|name| other.path().join(name)))
            .readable(other.path().join("readable"));
        let finished = self.run(trial).await.map_err(|error| match error {
            Error::Unenforceable(_) => error,
            Error::Io { ref cause, .. } if cause.kind() == ErrorKind::StorageFull => error,
            _ if error.is_transient() => error,
            _ => Error::Unenforceable(error.to_string()),
        })?;
        match finished.stdout.to_string().as_str() {
            "ok\n" => Ok(()),
            seen if seen.starts_with("ok\n") => {
                Err(Error::Unenforceable("a confined shell reached the canary file".into()))
            }
            _ => Err(Error::Unenforceable(format!(
                "a confined shell {}: {}",
                finished.exit, finished.stderr
            ))),
        }
    }
}
