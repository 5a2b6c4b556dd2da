//! `rollout table`.

use std::path::PathBuf;

use rollout_report::{Table, TableFormat};

use crate::console::Console;
use crate::report;
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run folders, finished or not
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// text, md, csv, latex or json
    #[arg(long, default_value = "text")]
    format: TableFormat,
    /// Add each run's difference from this one, paired by task
    #[arg(long, value_name = "RUN")]
    baseline: Option<PathBuf>,
    /// Also write a page with the table and a plot of score against cost
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Args {
    pub(crate) fn execute(self, console: &Console) -> anyhow::Result<Status> {
        let runs = self.runs.into_iter().map(report::open).collect::<Result<Vec<_>, _>>()?;
        let table = Table::of(&runs, self.baseline.map(report::open).transpose()?.as_ref())?;
        if let Some(path) = &self.html {
            table.write_html(path)?;
            console.say(format_args!("Wrote {}", path.display()));
        }
        console.print(table.render(self.format))?;
        // These two go to another program, whose user may never see a note.
        if matches!(self.format, TableFormat::Csv | TableFormat::Json) {
            table.notes().iter().for_each(|note| console.say(format_args!("warning: {note}")));
        }
        Ok(Status::Success)
    }
}
