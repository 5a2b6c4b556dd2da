use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rollout_core::{Context, Workspace, unblock};
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

use crate::platform::{self, Warm};
use crate::preload::Preload;
use crate::{Command, Error, Finished, Limits, Python, Sandbox, readable};

/// After this long, a child gives its slot to the next, and runs on beside it.
const PATIENCE: Duration = Duration::from_millis(500);
/// So many children may do so at once, or one for each core if that is more.
const MIN_SLOW_CHILDREN: usize = 4;

/// Python source that runs as `python solution.py` would in its folder.
#[derive(Debug, Clone)]
pub struct Script {
    pub(crate) source: String,
    pub(crate) folder: PathBuf,
    pub(crate) globals: BTreeMap<String, String>,
    pub(crate) limits: Limits,
    /// The episode that is charged its working time.
    pub(crate) episode: Option<Context>,
    pub(crate) give_way: Option<GiveWay>,
}

impl Script {
    /// The name under which the source is saved in the folder.
    pub(crate) const FILE_NAME: &str = "solution.py";

    /// Runs `source` in `folder`, the only place where it may write.
    pub fn new(source: impl Into<String>, folder: impl AsRef<Path>) -> Self {
        Self {
            source: source.into(),
            folder: folder.as_ref().into(),
            globals: BTreeMap::new(),
            limits: Limits::default(),
            episode: None,
            give_way: None,
        }
    }

    /// Gives the script a global string, which is also in its environment. The script's own
    /// assignments to that name have no effect on it.
    #[must_use]
    pub fn global(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.globals.insert(name.into(), value.as_ref().to_string_lossy().into());
        self
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    pub(crate) fn check_globals(&self) -> Result<(), Error> {
        for (name, value) in &self.globals {
            let is_word = name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric());
            if !is_word || name.is_empty() || value.contains('\0') {
                return Err(Error::Invalid(format!("{name:?} cannot be given as a global")));
            }
        }
        Ok(())
    }
}

/// Warm Python interpreters that fork one child for each script. Clones share them and the slots.
#[derive(Debug, Clone)]
pub struct Runner {
    sandbox: Sandbox,
    python: Python,
    warm: Arc<Warm>,
    /// For each [`Preload`], set once its interpreter has first loaded or failed to. The cells hold
    /// nothing that a panic could spoil, and programs may rely on a runner being unwind safe.
    loaded: Arc<AssertUnwindSafe<[OnceCell<()>; 2]>>,
    slots: Arc<Semaphore>,
    /// When a child last took the only free slot.
    filled: Arc<Mutex<Option<Instant>>>,
    /// Places for children that have given up their slots.
    slow: Arc<Semaphore>,
}

impl Runner {
    /// Starts the interpreters, with one slot for each core, as far as the limit on open files
    /// allows. Returns at once, while they load.
    ///
    /// So that a script that never ends holds up no others, a child gives up its slot after half a
    /// second. Four children may run without a slot, or one for each core if that is more.
    pub fn start(sandbox: &Sandbox, python: &Python) -> Result<Self, Error> {
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let most = platform::max_children();
        let slots = cores.min(most);
        let runner = Self::start_with_slots(sandbox, python, slots)?;
        runner.slow.add_permits(cores.get().max(MIN_SLOW_CHILDREN).min(most.get() - slots.get()));
        Ok(runner)
    }

    /// As [`start`](Self::start), for no more than this many children at once.
    pub fn start_with_slots(
        sandbox: &Sandbox,
        python: &Python,
        slots: NonZeroUsize,
    ) -> Result<Self, Error> {
        Ok(Self {
            sandbox: sandbox.clone(),
            python: python.clone(),
            warm: Arc::new(Warm::start(sandbox.engine.clone(), python.clone())?),
            loaded: Arc::default(),
            slots: Arc::new(Semaphore::new(slots.get().min(Semaphore::MAX_PERMITS))),
            filled: Arc::default(),
            slow: Arc::new(Semaphore::new(0)),
        })
    }

    /// Waits until the interpreters have loaded, to learn early whether they can.
    pub async fn ready(&self) -> Result<(), Error> {
        let warm = self.warm.clone();
        unblock(move || Preload::ALL.into_iter().try_for_each(|it| warm.ready(it))).await?;
        // A cell that refuses is set already, or is about to be.
        self.loaded.iter().for_each(|loaded| drop(loaded.set(())));
        Ok(())
    }

    /// Waits, first come first served, until a child could start at once.
    pub async fn slot(&self) -> Slot {
        let permit = self.permit().await;
        // Loading counts as queueing. If it fails, the slot's run says so.
        let _ = self.ready().await;
        Slot { runner: self.clone(), episode: None, give_way: None, permit }
    }

    async fn permit(&self) -> Option<OwnedSemaphorePermit> {
        // The semaphore is never closed.
        let permit = self.slots.clone().acquire_owned().await.ok();
        if self.slots.available_permits() == 0 {
            *self.filled.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        }
        permit
    }

    /// While the interpreter that a child needs is still loading, its slot is lent to children that
    /// need only the other one.
    async fn await_loading(&self, preload: Preload, permit: &mut Option<OwnedSemaphorePermit>) {
        let (loaded, warm) = (&self.loaded[preload as usize], self.warm.clone());
        if !loaded.initialized() {
            *permit = None;
            // If loading fails, starting the child says so.
            loaded.get_or_init(|| async { drop(unblock(move || warm.ready(preload)).await) }).await;
            *permit = self.permit().await;
        }
    }

    /// As [`slot`](Self::slot), for a step of an episode. The episode is charged the child's
    /// working time, but no wait for the slot, for the interpreter to load or for a core.
    ///
    /// If the episode [gives way](Context::gives_way), then on Linux a script that has worked for
    /// a second is paused while newer children keep filling the slots, for at most 30 s in all.
    /// Commands, and scripts that seem to set deadlines of their own, are never paused.
    pub async fn slot_for(&self, episode: &Context) -> Slot {
        let give_way = episode
            .gives_way()
            .then(|| GiveWay { has_stepped_aside: Arc::default(), filled: self.filled.clone() });
        let permit = episode.wait(self.permit()).await;
        Slot { runner: self.clone(), episode: Some(episode.clone()), give_way, permit }
    }

    /// A workspace in `folder` whose `python` is this interpreter, with these
    /// [`global`](Command::global)s. The runner must outlive its use.
    pub fn workspace(&self, folder: &Path, globals: &[(&str, &Path)]) -> Workspace {
        let shell = Command::new("bash", folder).python(&self.python);
        globals.iter().fold(shell, |shell, (name, path)| shell.global(name, path)).into_workspace()
    }

    /// The sandbox that children run in.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// The interpreter.
    pub fn python(&self) -> &Python {
        &self.python
    }

    /// Fails if `protected`, which need not exist yet, is beneath anything that a confined script
    /// may read. Call it for the dataset and the run folder.
    pub fn check_hidden(&self, protected: &Path) -> Result<(), Error> {
        self.sandbox.check_hidden(protected)?;
        let confined = self.sandbox.is_confined();
        readable::check_hidden(protected, self.python.readable().filter(|_| confined))
    }
}

/// Tells a script's supervisor when the script should leave the cores to others.
#[derive(Debug, Clone)]
pub(crate) struct GiveWay {
    has_stepped_aside: Arc<AtomicBool>,
    filled: Arc<Mutex<Option<Instant>>>,
}

impl GiveWay {
    /// Whether the script has given up its slot, and a child that is not yet slow took the last.
    #[allow(dead_code, reason = "only Linux's supervisor asks")]
    pub(crate) fn is_due(&self) -> bool {
        let filled = *self.filled.lock().unwrap_or_else(PoisonError::into_inner);
        self.has_stepped_aside.load(Relaxed) && filled.is_some_and(|at| at.elapsed() < PATIENCE)
    }
}

/// The right to keep one core busy, until dropped.
#[derive(Debug)]
pub struct Slot {
    runner: Runner,
    episode: Option<Context>,
    give_way: Option<GiveWay>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Slot {
    /// Runs a script to its end. Dropping the future kills it.
    ///
    /// If the warm interpreter dies meanwhile, this gives [`Error::Interrupted`] and the next
    /// call starts another.
    pub async fn run(self, script: Script) -> Result<Finished, Error> {
        let (episode, give_way) = (self.episode.clone(), self.give_way.clone());
        let script = Script { episode, give_way, ..script };
        let warm = self.runner.warm.clone();
        self.await_child(Preload::for_script(&script.source), warm.run(script)).await
    }

    /// Runs a command to its end, with the runner's interpreter as its
    /// [`python`](Command::python) unless it has one. Dropping the future kills it.
    ///
    /// In a [`Command::bash`], most calls of `python` are served by forks of the warm interpreter.
    pub async fn run_command(self, mut command: Command) -> Result<Finished, Error> {
        command.python.get_or_insert_with(|| self.runner.python.clone());
        command.episode.clone_from(&self.episode);
        let Runner { warm, sandbox, .. } = self.runner.clone();
        self.await_child(Preload::FOR_SHELL, warm.run_command(command, &sandbox)).await
    }

    /// Awaits a child with the episode's clock stopped. The supervisor charges its working time
    /// instead.
    async fn await_child<T>(self, preload: Preload, child: impl Future<Output = T>) -> T {
        let Self { runner, episode, give_way, mut permit } = self;
        let child = async {
            runner.await_loading(preload, &mut permit).await;
            let mut child = pin!(child);
            let step_aside = async {
                tokio::time::sleep(PATIENCE).await;
                runner.slow.acquire().await
            };
            let _place = tokio::select! {
                finished = &mut child => return finished,
                place = step_aside => place,
            };
            drop(permit);
            if let Some(give_way) = give_way {
                give_way.has_stepped_aside.store(true, Relaxed);
            }
            child.await
        };
        match &episode {
            Some(episode) => episode.wait(child).await,
            None => child.await,
        }
    }
}
