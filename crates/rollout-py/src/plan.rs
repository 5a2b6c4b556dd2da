//! What comes before a run: a dry run, and a split.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::failure::Failure;
use crate::host::to_json;
use crate::job::Job;
use crate::options::Call;

/// Its value is what the run would do.
#[pyfunction]
pub(crate) fn dry_run(
    py: Python<'_>,
    call: &[u8],
    data: PathBuf,
    out: Option<PathBuf>,
) -> PyResult<Job> {
    let mut call = Call::read(call)?.without_keys();
    Job::start(py, |host| async move {
        let (registry, config) = (call.registry(&host).await?, call.config("model", &host));
        let found = registry.get(&call.benchmark)?.dry_run(&data, out.as_deref(), config).await?;
        Ok::<_, Failure>(to_json(&found))
    })
}

/// Its value is the lists that were written to `out`.
#[pyfunction]
pub(crate) fn split(py: Python<'_>, call: &[u8], data: PathBuf, out: PathBuf) -> PyResult<Job> {
    let mut call = Call::read(call)?.without_keys();
    Job::start(py, |host| async move {
        let (registry, config) = (call.registry(&host).await?, call.config("model", &host));
        let split = registry.get(&call.benchmark)?.split(&data, &out, config).await?;
        Ok::<_, Failure>(to_json(&split.parts))
    })
}
