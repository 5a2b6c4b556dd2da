//! `rollout release create`.

use std::path::PathBuf;

use anyhow::ensure;
use release_guard::verdict::{self, Labels};
use release_guard::{Error, NewRelease, Release};
use rollout_core::{Dataset, Portable, Task};

use crate::console::Console;
use crate::flags::TaskFlags;
use crate::status::Status;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum EnvName {
    Spreadsheet,
    Officeqa,
    Verdict,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The benchmark
    #[arg(long, value_enum)]
    env: EnvName,
    /// Its dataset; for verdict, JSON Lines or CSV with case_id, image_path and label
    #[arg(long, value_name = "PATH")]
    data: PathBuf,
    /// The release's name
    #[arg(long, value_name = "NAME")]
    id: String,
    /// A new folder for the release
    #[arg(long, value_name = "RELEASE")]
    out: PathBuf,
    /// A new folder for the gold, which only the judge is to hold
    #[arg(long, value_name = "PRIVATE")]
    gold_out: PathBuf,
    /// For verdict: the labels, separated by commas [default: real,fake]
    #[arg(long, value_name = "A,B")]
    labels: Option<Labels>,
    #[command(flatten)]
    tasks: TaskFlags,
}

impl Args {
    pub(crate) fn execute(self, console: &Console) -> anyhow::Result<Status> {
        ensure!(self.labels.is_none() || self.env == EnvName::Verdict, "--labels is for verdict");
        let (new, data) = (|env| NewRelease::new(&self.id, env), &self.data);
        let release = match self.env {
            EnvName::Spreadsheet => {
                self.create(new("spreadsheet"), env_spreadsheet::load_dataset(data)?)?
            }
            EnvName::Officeqa => self.create(new("officeqa"), env_officeqa::load_dataset(data)?)?,
            EnvName::Verdict => {
                let labels = self.labels.clone().unwrap_or_default();
                let dataset = verdict::load_dataset(data, &labels)?;
                self.create(new(verdict::NAME).labels(labels), dataset)?
            }
        };
        console.print(format_args!(
            "Sealed {} cases as `{}`.\nRelease: {}\nPrivate gold: {}",
            release.case_ids().len(),
            release.id(),
            self.out.display(),
            self.gold_out.display()
        ))?;
        Ok(Status::Success)
    }

    fn create<T: Task, G: Portable>(
        &self,
        release: NewRelease,
        dataset: Dataset<T, G>,
    ) -> Result<Release, Error> {
        release.create(&self.tasks.select(dataset)?, &self.out, &self.gold_out)
    }
}
