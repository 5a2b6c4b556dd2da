//! Reports, comparisons, tables, exports and audits. Each job's value is JSON, with the text for
//! people where there is one.

use std::path::PathBuf;

use pyo3::prelude::*;
use release_guard::Collected;
use rollout_core::{RunFolder, unblock};
use rollout_harness::Registry;
use rollout_report::{Comparison, Error, Export, Report, Table, write_comparison_html};
use serde_json::json;

use crate::failure::Failure;
use crate::host::to_json;
use crate::job::Job;
use crate::options::Call;

#[pyfunction]
pub(crate) fn report(
    py: Python<'_>,
    run: PathBuf,
    html: Option<PathBuf>,
    xlsx: Option<PathBuf>,
) -> PyResult<Job> {
    blocking_job(py, move || {
        let report = Report::with_files(&open(run)?, html.as_deref(), xlsx.as_deref())?;
        Ok((to_json(&report), report.to_string()))
    })
}

#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    a: PathBuf,
    b: PathBuf,
    html: Option<PathBuf>,
) -> PyResult<Job> {
    blocking_job(py, move || {
        let (a, b) = (open(a)?, open(b)?);
        let comparison = match html {
            Some(path) => write_comparison_html(&a, &b, path)?,
            None => Comparison::of(&a, &b)?,
        };
        Ok((to_json(&comparison), comparison.to_string()))
    })
}

#[pyfunction]
pub(crate) fn table(
    py: Python<'_>,
    runs: Vec<PathBuf>,
    format: String,
    baseline: Option<PathBuf>,
    html: Option<PathBuf>,
) -> PyResult<Job> {
    blocking_job(py, move || {
        let format = format.parse()?;
        let runs = runs.into_iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let table = Table::of(&runs, baseline.map(open).transpose()?.as_ref())?;
        html.into_iter().try_for_each(|path| table.write_html(path))?;
        Ok((to_json(&table), table.render(format)))
    })
}

#[pyfunction]
pub(crate) fn export(
    py: Python<'_>,
    run: PathBuf,
    format: String,
    out: PathBuf,
    passing_only: bool,
    reward: Option<String>,
) -> PyResult<Job> {
    blocking_job(py, move || {
        let (mut export, run) =
            (Export::new(format.parse()?).passing_only(passing_only), open(run)?);
        if let Some(name) = reward {
            export = export.reward(Registry::builtin().reward(&run.info().benchmark, &name)?);
        }
        let exported = export.write(&run, out)?;
        Ok((to_json(&exported), exported.to_string()))
    })
}

/// Its value has an entry for each finding.
#[pyfunction]
pub(crate) fn audit(py: Python<'_>, call: &[u8], data: PathBuf) -> PyResult<Job> {
    let mut call = Call::read(call)?;
    Job::start(py, |host| async move {
        let (registry, config) = (call.registry(&host).await?, call.config("model", &host));
        let tasks = registry.get(&call.benchmark)?.audit(&data, config).await?;
        let findings = tasks.iter().flat_map(|task| {
            task.findings.iter().map(|it| json!([task.id, it.kind, it.detail, it.is_damage]))
        });
        Ok(to_json(&findings.collect::<Vec<_>>()))
    })
}

fn open(folder: PathBuf) -> Result<RunFolder, Error> {
    Ok(RunFolder::open(Collected::run_folder(folder))?)
}

fn blocking_job(
    py: Python<'_>,
    work: impl FnOnce() -> Result<(Vec<u8>, String), Failure> + Send + 'static,
) -> PyResult<Job> {
    Job::start(py, |_| unblock(work))
}
