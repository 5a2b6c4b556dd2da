//! From a call's arguments to the registry's terms.

use std::path::PathBuf;

use pyo3::prelude::*;
use rollout_core::{Error, Tool};
use rollout_harness::Operation::{Audit, Episodes, Node, Rescore, Run, Split};
use rollout_harness::{AnyBenchmark, Config, Registry};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::cluster::Ray;
use crate::custom::{Custom, Definition};
use crate::failure::Failure;
use crate::host::{Host, to_json};
use crate::model::Callable;
use crate::tools::Functions;

/// What the package sends to start a run, to open a benchmark or to set up a node.
#[derive(Deserialize)]
pub(crate) struct Call {
    /// Empty stands for any benchmark that is written in Python, where its definition is not needed.
    pub(crate) benchmark: String,
    /// The benchmark itself, if it is written in Python.
    definition: Option<Definition>,
    /// The keyword arguments that are the registry's options.
    options: Map<String, Value>,
    /// Stands for the model, if that is a Python callable.
    model_name: Option<String>,
    host_python: Option<PathBuf>,
    /// The run whose outputs are scored again, in place of running an agent.
    pub(crate) rescore: Option<PathBuf>,
    /// The Python functions that are added to a built-in benchmark's tools.
    functions: Option<Vec<Tool>>,
    #[serde(default)]
    cluster: bool,
    #[serde(skip)]
    dry_run: bool,
}

impl Call {
    pub(crate) fn read(json: &[u8]) -> Result<Self, Failure> {
        Ok(serde_json::from_slice(json).map_err(|error| Error::option("the arguments", error))?)
    }

    /// For an operation that asks no model, and so needs no key for a judge either.
    pub(crate) fn without_keys(mut self) -> Self {
        if let Some(judge) = self.definition.as_mut().and_then(Definition::judge_model) {
            judge.dry_run = true;
        }
        self
    }

    /// The built-in benchmarks, and the one in Python, if there is one.
    pub(crate) async fn registry(&mut self, host: &Host) -> Result<Registry, Error> {
        Ok(Registry::builtin()
            .with(Custom::new(self.definition.take().unwrap_or_default(), host).await?))
    }

    /// The callable's requests reach Python as events of this `topic`.
    pub(crate) fn callable(&self, topic: &'static str, host: &Host) -> Option<Callable> {
        Some(Callable::new(self.model_name.as_ref()?, &self.options, topic, host.clone()))
    }

    pub(crate) fn config(&self, topic: &'static str, host: &Host) -> Config {
        let options = self.options.clone().into_iter();
        let mut config =
            options.fold(Config::default(), |config, (name, value)| config.with(name, value));
        config = self.host_python.iter().fold(config, Config::with_host_python);
        config = self.callable(topic, host).into_iter().fold(config, Config::with_model);
        if let Some(tools) = self.functions.clone() {
            config = config.with_toolbox(Functions { tools, host: host.clone() });
        }
        config = if self.dry_run { config.for_dry_run() } else { config };
        if self.cluster { config.with_cluster(Ray(host.clone())) } else { config }
    }
}

/// For each benchmark and operation, the names of the options that it takes, as JSON.
#[pyfunction]
pub(crate) fn option_names() -> Vec<u8> {
    let operations = [
        ("run", Run),
        ("episodes", Episodes),
        ("node", Node),
        ("split", Split),
        ("audit", Audit),
        ("rescore", Rescore),
    ];
    let of_benchmark = |benchmark: &dyn AnyBenchmark| {
        let names = |operation| benchmark.flags(operation).into_iter().map(|flag| flag.name);
        let lists = operations.map(|(name, it)| (name.to_owned(), Value::from_iter(names(it))));
        (benchmark.name().to_owned(), Map::from_iter(lists).into())
    };
    to_json(&Map::from_iter(Registry::builtin().with(Custom::blank()).iter().map(of_benchmark)))
}
