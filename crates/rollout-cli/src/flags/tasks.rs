//! Which tasks of a dataset to take.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use rollout_core::input::read_ids;
use rollout_core::{Dataset, Error, Task};

#[derive(clap::Args)]
#[command(next_help_heading = "Tasks")]
pub(crate) struct TaskFlags {
    /// Only these tasks: one id a line, or a table or JSON with an `id` field
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    /// Only the first N tasks
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
}

impl TaskFlags {
    pub(crate) fn select<T: Task, G>(
        &self,
        mut dataset: Dataset<T, G>,
    ) -> Result<Dataset<T, G>, Error> {
        if let Some(path) = &self.ids {
            dataset =
                dataset.select(&read_ids(path)?).map_err(|error| Error::input(path, error))?;
        }
        Ok(dataset.limit(self.limit.map_or(usize::MAX, usize::from)))
    }
}
