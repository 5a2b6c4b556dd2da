//! `python`, which runs the model's code where it can read the question's documents and no others.

use std::sync::Arc;
use std::time::Duration;

use rollout_core::{Context, Fault, Observation, Prompts, Settings, Tool, ToolCall};
use rollout_sandbox::{Command, Error, Exit, Limits, Runner, Scratch};
use serde::Deserialize;
use serde_json::json;

use crate::agent_folder::DocumentCache;
use crate::corpus::DocumentId;

pub(crate) const NAME: &str = "python";
const TIME_LIMIT: Duration = Duration::from_secs(60);
const OUTPUT_BYTES: usize = 4000;

pub(crate) fn definition() -> Tool {
    let seconds = TIME_LIMIT.as_secs();
    Tool::new(
        NAME,
        format!(
            "Run a Python script for up to {seconds} s, and show up to {OUTPUT_BYTES} bytes of what \
             it prints. It has numpy and pandas, and no network. The documents that glob lists are \
             read-only text files under docs/. No variable or file is kept for the next call."
        ),
        json!({
            "type": "object",
            "properties": {"code": {"type": "string", "description": "The whole script"}},
            "required": ["code"],
        }),
    )
}

/// Each call gets a new folder, so a resume has nothing to rebuild.
pub(crate) struct PythonTool {
    pub(crate) runner: Runner,
    pub(crate) documents: Arc<DocumentCache>,
}

#[derive(Deserialize)]
struct Arguments {
    code: String,
}

impl PythonTool {
    pub(crate) fn settings(&self) -> Settings {
        (self.runner.sandbox().settings())
            .with("tools", vec![NAME])
            .with("python_time_limit", TIME_LIMIT.as_secs_f64())
            .with_version("python", self.runner.python().versions())
    }

    /// Answers a call that may read the documents `only`, or all if there are none. `docs` keeps
    /// the folder with those documents from an episode's first call to its later ones.
    pub(crate) async fn call(
        &self,
        call: &ToolCall,
        only: &[DocumentId],
        docs: &mut Option<Scratch>,
        prompts: &Prompts,
        context: &Context,
    ) -> Result<Observation, Fault> {
        let code = match serde_json::from_str(&call.arguments) {
            Ok(Arguments { code }) => code,
            Err(error) => {
                let cause = error.to_string();
                let mistake = format!("[error: the arguments are not valid: {cause:.300}]");
                return Ok(Observation::error(call, mistake));
            }
        };
        let docs = match docs {
            Some(docs) => docs,
            None => docs.insert(context.wait(self.documents.folder_of(only.to_vec())).await?),
        };
        let prepare = async {
            let folder = self.runner.sandbox().scratch().await?;
            folder.link("docs", docs.path()).await?;
            folder.add_skill(prompts).await?;
            folder.write("main.py", code.as_str()).await?;
            Ok::<_, Error>(folder)
        };
        let folder = context.wait(prepare).await?;
        // Without a buffer, output and errors stay in order, and a stopped script loses none.
        let command = Command::bash("python -u main.py", folder.path())
            .readable(docs.path())
            .limits(Limits::default().time(TIME_LIMIT).output_kept(OUTPUT_BYTES));
        let finished = self.runner.slot_for(context).await.run_command(command).await?;

        // The folders' names are random, and a conversation should not depend on where it ran.
        let printed = (finished.stdout.to_string().trim_end())
            .replace(&*docs.path().to_string_lossy(), "docs")
            .replace(&*folder.path().to_string_lossy(), ".")
            .replace('\0', "\u{fffd}");
        let observation = match finished.exit {
            Exit::Code(0) if printed.is_empty() => {
                Observation::result(call, "[no output; print what you want to see]")
            }
            Exit::Code(0) => Observation::result(call, printed),
            exit => {
                Observation::error(call, format!("{printed}\n[the script {exit}]").trim_start())
            }
        };
        Ok(observation.with_label(format!("{NAME}(code={code:?})")))
    }
}
