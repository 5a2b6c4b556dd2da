//! `rollout score`.

use std::path::PathBuf;

use rollout_core::{Evaluator, Grading};

use crate::console::Console;
use crate::flags::{OfficeQaScoring, SpreadsheetScoring, TaskFlags};
use crate::status::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Workbooks for SpreadsheetBench
    Spreadsheet {
        /// The dataset's folder, which holds dataset.json
        #[arg(long, value_name = "DIR")]
        data: PathBuf,
        /// A folder of ID/CASE_pred.xlsx, or of CASE_ID_output.xlsx
        #[arg(long, value_name = "DIR")]
        predictions: PathBuf,
        /// The run folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        tasks: TaskFlags,
        #[command(flatten)]
        scoring: SpreadsheetScoring,
    },
    /// Answers to OfficeQA's questions
    Officeqa {
        /// The questions, as CSV, JSON or JSON Lines
        #[arg(long, value_name = "FILE")]
        data: PathBuf,
        /// JSON Lines or CSV with `id` and `predicted_answer`
        #[arg(long, value_name = "FILE")]
        predictions: PathBuf,
        /// The run folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        tasks: TaskFlags,
        #[command(flatten)]
        scoring: OfficeQaScoring,
    },
}

impl Args {
    pub(crate) async fn execute(self, console: &Console) -> anyhow::Result<Status> {
        match self {
            Self::Spreadsheet { data, predictions, out, tasks, scoring } => {
                let dataset = tasks.select(env_spreadsheet::load_dataset(data)?)?;
                let predictions = env_spreadsheet::Predictions::load(predictions, &dataset)?;
                let grading = grading(scoring.evaluator(), console);
                let finished = grading
                    .import("spreadsheet", dataset, move |task| predictions.output(task), &out)
                    .await?;
                console.finish(&out, &finished)
            }
            Self::Officeqa { data, predictions, out, tasks, scoring } => {
                let dataset = tasks.select(env_officeqa::load_dataset(data)?)?;
                let predictions = env_officeqa::Predictions::load(predictions, &dataset)?;
                let grading = grading(scoring.evaluator()?, console);
                let finished = grading
                    .import("officeqa", dataset, move |task| predictions.output(task), &out)
                    .await?;
                console.finish(&out, &finished)
            }
        }
    }
}

pub(crate) fn grading<V: Evaluator>(evaluator: V, console: &Console) -> Grading<V> {
    Grading::new(evaluator).cancel_on(console.cancel_token()).on_event(console.reporter())
}
