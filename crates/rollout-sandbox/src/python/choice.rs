//! Chooses the interpreter and the sandbox for a benchmark's env.

use std::path::Path;

use rollout_core::Setup;

use crate::{Error, Python, Runner, Sandbox};

impl Runner {
    /// Starts a runner that is confined as `setup` asks, and cannot read its hidden paths.
    ///
    /// The interpreter is `python` if that is given. Otherwise it is the caller's own if that is
    /// suitable, or else one that is [found or set up](Python::find).
    pub async fn for_setup(setup: &Setup, python: Option<&Path>) -> Result<Self, Error> {
        if let (None, Some(host)) = (python, &setup.host_python) {
            match Self::start_hiding(setup, Some(host)).await {
                Ok(runner) => return Ok(runner),
                Err(error) => tracing::debug!("scripts will not use this interpreter: {error}"),
            }
        }
        Self::start_hiding(setup, python).await
    }

    async fn start_hiding(setup: &Setup, python: Option<&Path>) -> Result<Self, Error> {
        let sandbox = async {
            if setup.confined { Sandbox::confined().await } else { Sandbox::unconfined().await }
        };
        let (sandbox, python) = tokio::try_join!(sandbox, Python::find(python))?;
        let runner = Self::start(&sandbox, &python)?;
        setup.hidden.iter().try_for_each(|path| runner.check_hidden(path))?;
        Ok(runner)
    }
}
