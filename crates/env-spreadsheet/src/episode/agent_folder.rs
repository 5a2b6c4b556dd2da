//! The folder in which a command-line agent works.

use rollout_core::{Fault, Workspace};
use rollout_sandbox::{Error, Scratch};

use super::finish::{MAX_SOLUTION_BYTES, SOLUTION};
use super::folder::refusal;
use super::{EpisodeSetup, INPUT, OUTPUT};

const TRIAL_SCRIPT: (&str, &str) =
    ("run_solution.py", include_str!("../../helpers/run_solution.py"));

pub(super) struct AgentFolder {
    folder: Scratch,
    pub(super) workspace: Workspace,
}

impl EpisodeSetup {
    /// Writes the task and the skill into `folder`, and makes it a command-line agent's workspace.
    pub(super) async fn workspace_in(&self, folder: &Scratch) -> Result<Workspace, Fault> {
        for (name, text) in Workspace::briefing(&self.opening.user, self.prompts.skill()) {
            folder.write(name, text).await.map_err(Error::from)?;
        }
        let (input, output) = (folder.path().join(INPUT), folder.path().join(OUTPUT));
        let globals = [("INPUT_PATH", &*input), ("OUTPUT_PATH", &*output)];
        Ok(self.shared.runner.workspace(folder.path(), &globals))
    }
}

impl AgentFolder {
    pub(super) async fn new(setup: &EpisodeSetup) -> Result<Self, Fault> {
        let folder = setup.folder_for(&setup.first).await?;
        folder.write(TRIAL_SCRIPT.0, TRIAL_SCRIPT.1).await.map_err(Error::from)?;
        Ok(Self { workspace: setup.workspace_in(&folder).await?, folder })
    }

    /// What the agent has left in `solution.py`, unless that is blank or no plain file.
    pub(super) async fn solution(&self) -> Result<Option<String>, Fault> {
        match self.folder.read(SOLUTION, MAX_SOLUTION_BYTES).await {
            Ok(bytes) if bytes.trim_ascii().is_empty() => Ok(None),
            Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
            Err(error) => refusal(error).map(|_| None),
        }
    }
}
