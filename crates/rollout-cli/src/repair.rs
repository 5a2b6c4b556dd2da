//! `rollout repair`.

use std::path::PathBuf;

use crate::console::Console;
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run folder
    run: PathBuf,
}

impl Args {
    pub(crate) fn execute(self, console: &Console) -> anyhow::Result<Status> {
        let repaired = rollout_core::repair(&self.run)?;
        let kept = repaired.kept;
        let Some(original) = repaired.original else {
            console.print(format_args!(
                "The journal's {kept} records are sound; nothing was changed."
            ))?;
            return Ok(Status::Success);
        };
        let lines = &repaired.damaged_lines;
        let first: Vec<_> = lines.iter().take(20).map(u64::to_string).collect();
        let more = if lines.len() > first.len() {
            format!(", ... ({} in all)", lines.len())
        } else {
            String::new()
        };
        console.print(format_args!(
            "Kept {kept} records. Damaged lines: {}{more}.\nThe original is {}.\nThe run's own command redoes what was lost.",
            first.join(", "),
            original.display()
        ))?;
        Ok(Status::Success)
    }
}
