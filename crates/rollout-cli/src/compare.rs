//! `rollout compare`.

use std::path::PathBuf;

use rollout_report::{Comparison, write_comparison_html};

use crate::console::Console;
use crate::report;
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The baseline's run folder
    run_a: PathBuf,
    /// The run folder to measure against it
    run_b: PathBuf,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
    /// Also write a page that shows the flipped tasks side by side
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Args {
    pub(crate) fn execute(self, console: &Console) -> anyhow::Result<Status> {
        let (a, b) = (report::open(self.run_a)?, report::open(self.run_b)?);
        let comparison = match &self.html {
            Some(path) => write_comparison_html(&a, &b, path)?,
            None => Comparison::of(&a, &b)?,
        };
        if self.json {
            console.print_json(&serde_json::to_string(&comparison)?)?;
        } else {
            console.print(comparison)?;
        }
        if let Some(path) = self.html {
            console.say(format_args!("Wrote {}", path.display()));
        }
        Ok(Status::Success)
    }
}
