//! The episode of SpreadsheetBench 2, in which the agent edits the workbook from a shell.

use std::path::Path;

use async_trait::async_trait;
use rollout_core::{Episode, Fault, Observation, Opening, Step, Stop, Tool, Turn, Workspace};
use serde_json::json;

use super::finish::no_answer;
use super::folder::take_workbook;
use super::react::label;
use super::{EpisodeSetup, OUTPUT, React};
use crate::env::Rules;
use crate::output::Produced;
use crate::workbook::one_line;
use crate::{Spreadsheet2Output, view};

/// The shell and folder of `react`, with the workbook itself as the answer.
pub(crate) struct Editing {
    shell: React,
    /// The same folder, for a command-line agent. Its one turn calls none of the tools.
    workspace: Option<Workspace>,
}

impl Editing {
    pub(crate) const TEMPLATES: [(&str, &str); 2] = [
        ("system.md", include_str!("../../prompts2/system.md")),
        ("user.md", include_str!("../../prompts2/user.md")),
    ];

    pub(crate) fn tools(rules: Rules) -> Vec<Tool> {
        if rules.workspace {
            return Vec::new();
        }
        let submit = Tool::new(
            "submit",
            format!("Hands in {OUTPUT} as it is now, and ends your work."),
            json!({ "type": "object", "properties": {} }),
        );
        vec![React::bash_tool(rules), submit]
    }

    pub(crate) async fn new(setup: EpisodeSetup) -> Result<Self, Fault> {
        let shell = React::new(setup).await?;
        let workspace = match shell.setup.shared.rules.workspace {
            true => Some(shell.setup.workspace_in(&shell.folder).await?),
            false => None,
        };
        Ok(Self { shell, workspace })
    }
}

#[async_trait]
impl Episode for Editing {
    type Output = Spreadsheet2Output;

    fn opening(&self) -> Opening {
        self.shell.opening()
    }

    fn workspace(&self) -> Option<Workspace> {
        self.workspace.clone()
    }

    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        let mut observations = Vec::new();
        for call in &turn.tool_calls {
            observations.push(match call.name.as_str() {
                "submit" => return Ok(Step::Done),
                "bash" => self.shell.call_with_retry(call, false).await?,
                view::NAME => self.shell.view(call).await?,
                name => {
                    let name = one_line(name, 100);
                    let text =
                        format!("There is no tool `{name}`. Use `bash`, `view` or `submit`.");
                    Observation::error(call, text).with_label(label(call))
                }
            });
        }
        Ok(if observations.is_empty() { Step::Done } else { Step::Continue(observations) })
    }

    async fn replay(&mut self, turn: &Turn, _: &Step) -> Result<(), Fault> {
        let calls = turn.tool_calls.iter().take_while(|call| call.name != "submit");
        for call in calls.filter(|call| call.name == "bash").collect::<Vec<_>>() {
            self.shell.call_with_retry(call, false).await?;
        }
        Ok(())
    }

    async fn finish(&mut self, stop: Stop, folder: &Path) -> Result<Spreadsheet2Output, Fault> {
        let path = folder.join(OUTPUT);
        // An earlier try at this episode may have left one.
        match tokio::fs::remove_file(&path).await {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(Fault::io(&path, &error));
            }
            _ => {}
        }
        Ok(Spreadsheet2Output(match take_workbook(&self.shell.folder, &path).await? {
            Ok(()) => Produced::Workbook(path),
            Err(failure) => Produced::Failure(no_answer(failure.kind, &failure.cause, stop)),
        }))
    }
}
