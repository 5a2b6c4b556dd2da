//! Calculates a workbook's formulas with LibreOffice, kept warm and confined.

mod copy;
mod engine;
mod error;
mod functions;
mod install;
mod merge;
mod profile;
mod progress;
mod values;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rollout_core::unblock;
use rollout_sandbox::Sandbox;
use tokio::sync::Semaphore;

pub use copy::Recalculated;
pub use error::RecalcError;
pub use install::LibreOffice;

use crate::{WorkbookError, cores};
use engine::{Engine, EngineInfo, Extra, Failure};
use functions::Unknown;
use merge::Original;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(120);
/// Each engine holds about 200 MB, and does several workbooks a second.
const DEFAULT_MAX_ENGINES: usize = 4;
/// How many engines may die or hang on one workbook before it is given up.
const MAX_LOSSES: u32 = 3;

/// Recalculates workbooks. Clones are cheap and share their engines.
///
/// An engine starts when a workbook finds none free, and stays warm until the last clone is
/// dropped. One that dies or hangs is replaced, and its workbook is tried again.
///
/// ```no_run
/// use env_spreadsheet::{AnswerKey, LibreOffice, Protocol, Recalculator};
/// use rollout_sandbox::Sandbox;
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let recalculator = Recalculator::new(&Sandbox::confined().await?, LibreOffice::find()?);
/// let key = AnswerKey::read("gold.xlsx", &"B2:B9".into(), Protocol::Corrected)?;
/// let mut verdict = key.score("output.xlsx")?;
/// if verdict.needs_recalculation() {
///     verdict = key.score(recalculator.recalculate("output.xlsx").await?.path())?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Recalculator {
    sandbox: Sandbox,
    office: Arc<LibreOffice>,
    time_limit: Duration,
    pool: Arc<Pool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// The first benchmark's scorer calculates nothing in a workbook that is in manual mode.
    HeedManualMode,
    IgnoreManualMode,
    /// As the last, with circular references iterated.
    Iterate,
    /// The second benchmark's scorer iterates, and reads the very file that LibreOffice saves.
    IterateAndSave,
}

#[derive(Debug)]
struct Pool {
    /// A permit is needed to take an idle engine or start a new one.
    permits: Semaphore,
    idle: Mutex<Vec<Engine>>,
    version: OnceLock<String>,
}

impl Pool {
    fn new(engines: usize) -> Arc<Self> {
        let permits = Semaphore::new(engines.clamp(1, Semaphore::MAX_PERMITS));
        Arc::new(Self { permits, idle: Mutex::default(), version: OnceLock::new() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Engine>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Recalculator {
    /// Will run `office` in `sandbox`. Nothing starts yet.
    pub fn new(sandbox: &Sandbox, office: LibreOffice) -> Self {
        Self {
            sandbox: sandbox.clone(),
            office: Arc::new(office),
            time_limit: DEFAULT_TIME_LIMIT,
            pool: Pool::new(cores::count().min(DEFAULT_MAX_ENGINES)),
        }
    }

    /// The processor time that one workbook may take; 120 s by default.
    #[must_use]
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The most engines at once; by default one for each core, up to 4. The result shares no
    /// engine with earlier clones.
    #[must_use]
    pub fn with_max_engines(self, engines: usize) -> Self {
        Self { pool: Pool::new(engines), ..self }
    }

    /// The engine's name and version, such as `LibreOffice 7.4.7.2`. If no engine has run yet,
    /// this starts one and leaves it warm.
    ///
    /// # Errors
    ///
    /// If no engine will start.
    pub async fn version(&self) -> Result<String, RecalcError> {
        if let Some(version) = self.pool.version.get() {
            return Ok(version.clone());
        }
        let _permit = self.pool.permits.acquire().await;
        self.with_engine(|engine| async { Ok((engine.about.version.clone(), engine)) }).await
    }

    /// Calculates every formula of `workbook`, which is left as it is. Dropping the future kills
    /// the engine that is working on it.
    ///
    /// # Errors
    ///
    /// See [`RecalcError::fault`] for what each error means for the case.
    pub async fn recalculate(
        &self,
        workbook: impl AsRef<Path>,
    ) -> Result<Recalculated, RecalcError> {
        self.run(workbook.as_ref(), Method::HeedManualMode).await
    }

    /// As [`Self::recalculate`], but a workbook in manual calculation mode is calculated too.
    pub(crate) async fn recalculate_in_any_mode(
        &self,
        workbook: &Path,
    ) -> Result<Recalculated, RecalcError> {
        self.run(workbook, Method::IgnoreManualMode).await
    }

    /// As [`Self::recalculate_in_any_mode`], with circular references iterated.
    pub(crate) async fn iterate(&self, workbook: &Path) -> Result<Recalculated, RecalcError> {
        self.run(workbook, Method::Iterate).await
    }

    /// Calculates with iteration. The result is LibreOffice's own file, with formulas and styles.
    pub(crate) async fn iterate_and_save(
        &self,
        workbook: &Path,
    ) -> Result<Recalculated, RecalcError> {
        self.run(workbook, Method::IterateAndSave).await
    }

    async fn run(&self, workbook: &Path, method: Method) -> Result<Recalculated, RecalcError> {
        // Wait for a permit before reading, so that queued workbooks hold no memory.
        let _permit = self.pool.permits.acquire().await;
        let path = workbook.to_owned();
        let original = unblock(move || Original::read(&path).map_err(RecalcError::reading)).await?;
        let original = Arc::new(original);
        // The engine cannot see this folder.
        let folder = self.sandbox.scratch().await.map_err(RecalcError::sandbox)?;
        let (copy, path) = (folder.path().join("engine.xlsx"), folder.path().join("values.xlsx"));

        let attempt = |engine: Engine| {
            let (original, copy, path) = (original.clone(), copy.clone(), path.clone());
            async move {
                if method == Method::IterateAndSave {
                    let iterate = Some(Extra::Iterate);
                    let (engine, _) =
                        engine.recalculate(workbook, &path, iterate, self.time_limit).await?;
                    return Ok(((engine.about.version.clone(), Unknown::default(), false), engine));
                }
                let extra = match method {
                    Method::Iterate => Some(Extra::Iterate),
                    _ => original.has_long_tail().then_some(Extra::Trim),
                };
                let (engine, is_manual) =
                    engine.recalculate(workbook, &copy, extra, self.time_limit).await?;
                let is_held = is_manual && method == Method::HeedManualMode;
                let about = engine.about.clone();
                let saved =
                    unblock(move || save(&original, (!is_held).then_some(&*copy), &about, &path));
                let unknown = saved.await?;
                Ok(((engine.about.version.clone(), unknown, is_held), engine))
            }
        };
        let result = self.with_engine(attempt).await;
        if matches!(result, Err(RecalcError::Rejected(_))) {
            self.check_engine(original.clone(), &path, &copy).await?;
        }
        let (version, unknown, is_held) = result?;
        Ok(Recalculated { path, version, unknown, is_held, _folder: folder })
    }

    /// Checks that a rejection was the workbook's fault, by giving an engine only its values. That
    /// copy is written here, so it is known to be valid, and it needs about the same resources.
    async fn check_engine(
        &self,
        original: Arc<Original>,
        path: &Path,
        copy: &Path,
    ) -> Result<(), RecalcError> {
        let sound = path.to_owned();
        let write = move || values::write(&sound, &original.uncalculated());
        unblock(move || write().map_err(RecalcError::Machine)).await?;
        let attempt = |engine: Engine| async move {
            Ok(((), engine.recalculate(path, copy, None, self.time_limit).await?.0))
        };
        self.with_engine(attempt).await.map_err(|error| match error {
            RecalcError::Rejected(cause) => RecalcError::Interrupted(format!(
                "even given a sound workbook, LibreOffice {cause}; the machine may be short of \
                 threads, memory or open files"
            )),
            error => error,
        })
    }

    /// Runs `attempt` on a warm engine, and after each failure on a new one. The caller must hold a
    /// permit.
    async fn with_engine<T, F>(&self, attempt: impl Fn(Engine) -> F) -> Result<T, RecalcError>
    where
        F: Future<Output = Result<(T, Engine), Failure>>,
    {
        let mut warm = self.pool.idle().pop();
        let (mut losses, mut rejected) = (0, false);
        loop {
            let engine = match warm.take() {
                Some(engine) => Ok(engine),
                None => Engine::start(&self.sandbox, &self.office).await,
            };
            let failure = match async { attempt(engine?).await }.await {
                Ok((value, engine)) => {
                    self.pool.version.get_or_init(|| engine.about.version.clone());
                    if !engine.needs_restart() {
                        self.pool.idle().push(engine);
                    }
                    return Ok(value);
                }
                Err(failure) => failure,
            };
            match failure {
                Failure::Final(error) => return Err(error),
                Failure::Rejected(cause) if rejected => return Err(RecalcError::Rejected(cause)),
                // The engine itself may be at fault, so one rejection is not enough to blame the
                // workbook.
                Failure::Rejected(_) => rejected = true,
                Failure::Lost(cause) => {
                    losses += 1;
                    if losses == MAX_LOSSES {
                        return Err(RecalcError::Interrupted(format!("LibreOffice {cause}")));
                    }
                    tracing::warn!("LibreOffice {cause}; starting it again");
                }
            }
        }
    }
}

/// Writes the values of `original`, with the results in the engine's `copy` if given, to `path`.
fn save(
    original: &Original,
    copy: Option<&Path>,
    about: &EngineInfo,
    path: &Path,
) -> Result<Unknown, Failure> {
    let merged = match copy {
        Some(copy) => original.merge(copy, &about.functions),
        None => Ok(Some((original.uncalculated(), Unknown::default()))),
    };
    let (sheets, unknown) = match merged {
        Ok(Some(merged)) => merged,
        Ok(None) => return Err(Failure::Rejected("cannot open all of its sheets".to_owned())),
        Err(error @ (WorkbookError::TooLarge(_) | WorkbookError::UnpacksTooLarge { .. })) => {
            return Err(Failure::Final(RecalcError::Unreadable(error)));
        }
        Err(error) => return Err(Failure::Lost(format!("wrote a bad result: {error}"))),
    };
    values::write(path, &sheets).map_err(|error| Failure::Final(RecalcError::Machine(error)))?;
    Ok(unknown)
}
