//! Finds an interpreter that has openpyxl and pandas.

mod choice;
mod probe;
mod venv;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Error;
use crate::error::IoContext;
use crate::platform::{self, Root};
use probe::{Depth, Probe};
use rollout_core::unblock;

const HELPERS: [(&str, &str); 10] = [
    ("_rollout_pin.py", include_str!("../../helpers/_rollout_pin.py")),
    ("_rollout_run.py", include_str!("../../helpers/_rollout_run.py")),
    ("_rollout_warm.py", include_str!("../../helpers/_rollout_warm.py")),
    ("_rollout_shell.py", include_str!("../../helpers/_rollout_shell.py")),
    ("_rollout_worker.py", include_str!("../../helpers/_rollout_worker.py")),
    ("_rollout_namespaces.py", include_str!("../../helpers/_rollout_namespaces.py")),
    ("_rollout_preload.py", include_str!("../../helpers/_rollout_preload.py")),
    ("_rollout_heap.py", include_str!("../../helpers/_rollout_heap.py")),
    ("_rollout_locks.py", include_str!("../../helpers/_rollout_locks.py")),
    ("sitecustomize.py", include_str!("../../helpers/sitecustomize.py")),
];

/// `helpers/client.c` as a program, or nothing where the build script could not compile it.
const CLIENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/client"));

const FIXED_ENVIRONMENT: [(&str, &str); 7] = [
    ("PYTHONHASHSEED", "0"),
    ("PYTHONUTF8", "1"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("MKL_NUM_THREADS", "1"),
    ("NUMEXPR_NUM_THREADS", "1"),
];

/// A Python 3.9 or later with openpyxl and pandas. Clones are cheap.
#[derive(Debug, Clone)]
pub struct Python(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    probe: Probe,
    /// Holds the helper modules, and the `python` and `python3` that commands see.
    helpers: Root,
}

impl Python {
    /// Uses `explicit`, an executable or a virtual environment, if given. Otherwise uses the
    /// `python3` on `PATH` if it is suitable, or else a pinned virtual environment in the user's
    /// cache, which is built on first use.
    pub async fn find(explicit: Option<&Path>) -> Result<Self, Error> {
        let explicit = explicit.map(Path::to_owned);
        unblock(move || Self::find_blocking(explicit.as_deref())).await
    }

    /// As [`find`](Self::find), outside a runtime.
    pub fn find_blocking(explicit: Option<&Path>) -> Result<Self, Error> {
        let helpers = Root::new()?;
        let probe = match explicit {
            Some(folder) if folder.is_dir() => named(&folder.join("bin/python"))?,
            Some(executable) => named(executable)?,
            None => search()?,
        };
        install_helpers(helpers.path(), &probe.executable)
            .doing(format_args!("write to {}", helpers.path().display()))?;
        Ok(Self(Arc::new(Inner { probe, helpers })))
    }

    /// The absolute path of the interpreter itself, never of a shim.
    pub fn executable(&self) -> &Path {
        &self.0.probe.executable
    }

    /// For a run's record, such as `Python 3.11.7, numpy 2.4.6, openpyxl 3.1.5, pandas 3.1.2`.
    pub fn versions(&self) -> String {
        let Probe { version: [major, minor, patch], packages, .. } = &self.0.probe;
        let packages = packages.iter().map(|(name, version)| format!(", {name} {version}"));
        format!("Python {major}.{minor}.{patch}{}", packages.collect::<String>())
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn helpers(&self) -> &Path {
        self.0.helpers.path()
    }

    pub(crate) fn readable(&self) -> impl Iterator<Item = &Path> {
        self.0.probe.readable.iter().map(PathBuf::as_path).chain([self.helpers()])
    }

    pub(crate) fn environment(&self, system_path: &str) -> Vec<(OsString, OsString)> {
        // The interpreter's own folder serves where the temporary folder is mounted `noexec`.
        let mut path = OsString::new();
        for folder in [self.helpers()].into_iter().chain(self.executable().parent()) {
            path.extend([folder.as_os_str(), ":".as_ref()]);
        }
        path.push(system_path);
        let mut all = vec![("PATH".into(), path), ("PYTHONPATH".into(), self.helpers().into())];
        all.extend(FIXED_ENVIRONMENT.map(|(name, value)| (name.into(), value.into())));
        all.extend(self.0.probe.environment.iter().map(|(k, v)| (k.into(), v.into())));
        all
    }
}

fn named(executable: &Path) -> Result<Probe, Error> {
    let shown = executable.display();
    let probe = Probe::run(executable, Depth::Locate)
        .map_err(|cause| Error::Python(format!("cannot use {shown} as Python: {cause}")))?;
    match &probe.problem {
        None => Ok(probe),
        Some(problem) => Err(Error::Python(format!(
            "cannot use {shown}: {problem}. Scripts need Python 3.9 or later with `{shown} -m pip \
             install 'openpyxl>=3.1' pandas`; or name no Python, and one will be set up"
        ))),
    }
}

fn search() -> Result<Probe, Error> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .filter_map(|folder| Probe::run(&folder.join("python3"), Depth::Import).ok());
    // The first Python that is new enough is the one that the user chose, so a later one is not
    // used even if it has the packages.
    match candidates.find(|probe| probe.version >= [3, 9, 0]) {
        Some(probe) if probe.problem.is_none() => Ok(probe),
        Some(base) => venv::find_or_build(&base),
        None => Err(Error::Python(
            "there is no `python3` of version 3.9 or later on PATH. Install one, or name one with \
             `--python`"
                .into(),
        )),
    }
}

fn install_helpers(folder: &Path, executable: &Path) -> std::io::Result<()> {
    for (name, source) in HELPERS {
        fs::write(folder.join(name), source)?;
    }
    let quote = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
    let (python, launcher) = (quote(executable), quote(&folder.join("_rollout_run.py")));
    let client = folder.join("_rollout_client");
    platform::write_program(&client, CLIENT)?;
    let client = quote(&client);
    let wrapper = format!(
        "#!/bin/sh\npython={python}\nlauncher={launcher}\nclient={client}\n{}",
        include_str!("../../helpers/python.sh")
    );
    ["python", "python3"]
        .iter()
        .try_for_each(|name| platform::write_program(&folder.join(name), &wrapper))
}
