//! Running code in a working folder, and telling its failures from the machine's.

use std::path::Path;

use rollout_core::Fault;
use rollout_sandbox::{Error, Exit, FileError, Finished, Limit, Limits, Scratch, Script};

use super::disturbance::{blames_a_quota, blames_the_disk, seems_disturbed};
use super::text::{shorten, stable};
use super::{EpisodeSetup, INPUT, OUTPUT};
use crate::CaseFile;
use crate::output::{Failure, FailureKind};

/// The workbook reader takes nothing larger.
const MAX_WORKBOOK_BYTES: u64 = 100 << 20;
const ERROR_CHARACTERS: usize = 3000;

/// What the agent is told after a denied write.
pub(super) const WHERE_TO_WRITE: &str = "you may write only in the working folder: save the \
    workbook at OUTPUT_PATH, and use relative paths or `tempfile` for other files";

/// How much a test write must fit to show that the disk is not full. The larger size is used after
/// a child has reported a full disk.
const PROBE_BYTES: usize = 64 << 10;
const LARGE_PROBE_BYTES: usize = 32 << 20;
/// The sandbox can see a full disk, but not a spent quota. When a child reports one, this many
/// files of [`LARGE_PROBE_BYTES`] are written, which adds up to the largest file that a child may write.
const QUOTA_PROBE_FILES: usize = 16;

impl EpisodeSetup {
    /// A folder that no child has seen.
    pub(crate) async fn empty_folder(&self) -> Result<Scratch, Fault> {
        self.shared.runner.sandbox().scratch().await.map_err(Fault::from)
    }

    /// A new folder with a copy of a case's input, and of the skill's files.
    pub(super) async fn folder_for(&self, input: &CaseFile) -> Result<Scratch, Fault> {
        let folder = self.empty_folder().await?;
        folder.copy_in(&input.path, INPUT).await.map_err(Error::from)?;
        folder.add_skill(&self.prompts).await?;
        Ok(folder)
    }

    /// Runs a script afresh on one case, and puts its workbook at `destination`.
    pub(super) async fn run_script(
        &self,
        code: &str,
        input: &CaseFile,
        destination: &Path,
    ) -> Result<Result<(), Failure>, Fault> {
        let before = self.context.time_left();
        let (mut folder, mut finished) = self.run_once(code, input).await?;
        // If the script saved a workbook and reported no full disk, the workbook is its answer.
        let has_answered = finished.exit.success() && folder.path().join(OUTPUT).exists();
        if blames_the_disk(&finished) || !has_answered && seems_disturbed(&finished) {
            self.context.set_time_left(before.unwrap_or_default());
            (folder, finished) = self.run_once(code, input).await?;
        }
        let printed = match finished.stderr.total() {
            0 => finished.stdout.to_string(),
            _ => finished.stderr.to_string(),
        };
        let printed = stable(printed.trim(), folder.path());
        let failure = match finished.exit {
            Exit::Code(0) => match take_workbook(&folder, destination).await? {
                Ok(()) => return Ok(Ok(())),
                Err(failure) => failure,
            },
            exit => Failure::new(FailureKind::ExecError, self.cause(exit, &finished, &printed)),
        };
        // A script may catch the error, and merely print it.
        let hint =
            if was_denied(&printed) { format!(" ({WHERE_TO_WRITE})") } else { String::new() };
        let failure = Failure { cause: failure.cause + &hint, ..failure };
        let log = shorten(&printed, ERROR_CHARACTERS - failure.cause.chars().count() - 1);
        Ok(Err(Failure { log, ..failure }))
    }

    async fn run_once(&self, code: &str, input: &CaseFile) -> Result<(Scratch, Finished), Fault> {
        let folder = self.context.wait(self.folder_for(input)).await?;
        let script = Script::new(code, folder.path())
            .global("INPUT_PATH", folder.path().join(INPUT))
            .global("OUTPUT_PATH", folder.path().join(OUTPUT))
            .limits(Limits::default().time(self.shared.rules.script_time));
        let slot = self.shared.runner.slot_for(&self.context).await;
        let finished = slot.run(script).await?;
        self.check_disk_space(&finished).await?;
        Ok((folder, finished))
    }

    fn cause(&self, exit: Exit, finished: &Finished, printed: &str) -> String {
        // An exception's message may run over many lines.
        let raised = printed.lines().rfind(|line| names_an_exception(line));
        match (exit, raised.or(printed.lines().last())) {
            (Exit::Code(_), Some(last)) if finished.stderr.total() > 0 => last.trim().to_owned(),
            (Exit::Limit(Limit::Time), _) => {
                format!("the script {exit} of {} s", self.shared.rules.script_time.as_secs_f64())
            }
            _ => format!("the script {exit}"),
        }
    }

    /// Fails if the disk is full. What a child prints can neither prove nor rule that out, so this
    /// tries a write.
    pub(super) async fn check_disk_space(&self, finished: &Finished) -> Result<(), Fault> {
        let room = if blames_the_disk(finished) { LARGE_PROBE_BYTES } else { PROBE_BYTES };
        let has_failed_on_quota = !finished.exit.success() && blames_a_quota(finished);
        let files = if has_failed_on_quota { QUOTA_PROBE_FILES } else { 1 };
        let trial = async {
            let folder = self.empty_folder().await?;
            let written = async {
                for n in 0..files {
                    folder.write(format!("room{n}"), vec![0; room]).await?;
                }
                Ok::<_, FileError>(())
            };
            let written = written.await;
            folder.remove().await;
            written.map_err(|error| Error::from(error).into())
        };
        self.context.wait(trial).await
    }
}

/// Whether this is what Landlock, or a mount namespace, says of a path that it does not allow.
pub(super) fn was_denied(printed: &str) -> bool {
    ["Permission denied", "Read-only file system"].iter().any(|sign| printed.contains(sign))
}

fn names_an_exception(line: &str) -> bool {
    let name = line.split(':').next().unwrap_or_default();
    !name.contains(' ') && (name.ends_with("Error") || name.ends_with("Exception"))
}

/// Copies the output workbook out of a folder in which a child has run.
pub(super) async fn take_workbook(
    folder: &Scratch,
    destination: &Path,
) -> Result<Result<(), Failure>, Fault> {
    let cause = match folder.copy_out(OUTPUT, destination, MAX_WORKBOOK_BYTES).await {
        Ok(_) => return Ok(Ok(())),
        Err(FileError::Missing(_)) => "nothing was saved at OUTPUT_PATH".to_owned(),
        Err(error) => refusal(error)?,
    };
    Ok(Err(Failure::new(FailureKind::OutputNotFound, cause)))
}

/// Describes the agent's mistake with a file, or returns a fault if the machine is to blame.
pub(super) fn refusal(error: FileError) -> Result<String, Fault> {
    match error {
        FileError::Io { path, cause } => Err(Fault::io(path, &cause)),
        error => Ok(error.to_string()),
    }
}
