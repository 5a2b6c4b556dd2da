//! The environment.

use std::time::Duration;

use async_trait::async_trait;
use rollout_core::{Capability, Context, Defaults, Digest, Env, Episode, Fault, Settings};

use super::{NAME, Spreadsheet2Output, Spreadsheet2Task};
use crate::episode::{Editing, EpisodeSetup};
use crate::{AnswerPosition, CaseFile, SpreadsheetEnv, SpreadsheetTask};

/// The episodes of [`SpreadsheetBench2`](crate::SpreadsheetBench2), which builds it. Clones are
/// cheap.
#[derive(Clone, Debug)]
pub struct Spreadsheet2Env(pub(super) SpreadsheetEnv);

#[async_trait]
impl Env for Spreadsheet2Env {
    type Task = Spreadsheet2Task;
    type Output = Spreadsheet2Output;

    fn name(&self) -> &str {
        NAME
    }

    fn settings(&self) -> Settings {
        self.0.settings()
    }

    fn defaults(&self) -> Defaults {
        self.0.defaults().with_max_turns(50).with_working_time(Duration::from_secs(3600))
    }

    fn requires(&self) -> Vec<Capability> {
        self.0.requires()
    }

    fn fingerprint(&self, task: &Spreadsheet2Task) -> Option<Digest> {
        self.0.0.prompts.fingerprint(&task.id)
    }

    async fn start(
        &self,
        task: &Spreadsheet2Task,
        context: Context,
    ) -> Result<Box<dyn Episode<Output = Spreadsheet2Output>>, Fault> {
        // The agent is not told which cells are scored, since that could show where an error is.
        let task = SpreadsheetTask {
            id: task.id.clone(),
            instruction: task.instruction.clone(),
            instruction_type: String::new(),
            position: AnswerPosition::new(""),
            inputs: vec![CaseFile { case: 1, path: task.input.clone() }],
            defect: None,
        };
        let setup = EpisodeSetup::new(self.0.0.clone(), &task, context).await?;
        Ok(Box::new(Editing::new(setup).await?))
    }
}
