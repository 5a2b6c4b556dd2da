//! The readable files under `predictions/`, in the shape that SkillOpt's optimiser takes.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::files::replace_with;
use crate::{Conversation, Exchange, layout};

pub(super) const CONVERSATION_FILE: &str = "conversation.json";

pub(crate) fn episode_folder(run: &Path, task_folder: &str, sample: u32) -> PathBuf {
    let folder = run.join(layout::PREDICTIONS).join(task_folder);
    if sample == 0 { folder } else { folder.join(format!("sample-{sample}")) }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    Message { role: &'static str, content: Cow<'a, str> },
    Call { r#type: &'static str, cmd: Cow<'a, str>, obs: &'a str },
}

impl<'a> Entry<'a> {
    fn message(role: &'static str, content: impl Into<Cow<'a, str>>) -> Self {
        Self::Message { role, content: content.into() }
    }

    fn call(cmd: impl Into<Cow<'a, str>>, obs: &'a str) -> Self {
        Self::Call { r#type: "tool_call", cmd: cmd.into(), obs }
    }
}

/// Writes the prompts and `conversation.json` into `folder`, which is created if need be.
pub(crate) fn write_transcript(
    folder: &Path,
    conversation: &Conversation,
    verification: Option<&str>,
) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let opening = &conversation.opening;
    for (name, text) in
        [("target_system_prompt.txt", &opening.system), ("target_user_prompt.txt", &opening.user)]
    {
        // Imported outputs have empty prompts. An empty file cannot be seen half written, so it is
        // created directly, which is faster.
        if !text.is_empty() || File::create_new(folder.join(name)).is_err() {
            replace_with(&folder.join(name), text.as_bytes())?;
        }
    }
    let mut entries = Vec::new();
    conversation.exchanges.iter().for_each(|exchange| push_exchange(&mut entries, exchange));
    entries.extend(
        verification.map(|text| {
            Entry::message("system", format!("[POST-EXECUTION VERIFICATION]\n\n{text}"))
        }),
    );
    // This file is written last, since its presence is taken to mean that all three exist.
    replace_with(&folder.join(CONVERSATION_FILE), &serde_json::to_vec_pretty(&entries)?)
}

fn push_exchange<'a>(entries: &mut Vec<Entry<'a>>, Exchange { turn, observations }: &'a Exchange) {
    for action in &turn.actions {
        entries.push(Entry::call(format!("{}: {}", action.name, action.input), &action.output));
    }
    if !turn.text.is_empty() || turn.tool_calls.is_empty() {
        entries.push(Entry::message("assistant", &turn.text));
    }
    let mut unanswered: Vec<_> = turn.tool_calls.iter().collect();
    let describe = |call: &crate::ToolCall| format!("{}({})", call.name, call.arguments);
    for seen in observations {
        let call = unanswered.iter().position(|call| Some(&call.id) == seen.call_id.as_ref());
        entries.push(match (&seen.label, call.map(|at| unanswered.remove(at))) {
            (Some(label), _) => Entry::call(label, &seen.text),
            (None, Some(call)) => Entry::call(describe(call), &seen.text),
            (None, None) => Entry::message("user", &seen.text),
        });
    }
    entries.extend(unanswered.into_iter().map(|call| Entry::call(describe(call), "")));
}
