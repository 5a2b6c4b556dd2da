//! The options of an operation: their values, and the groups that every benchmark shares.

mod agent;
mod flag;
mod limits;
mod operation;
mod reward;
mod setup;
mod stand_in;
mod tasks;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use llm_client::Model;
use rollout_core::{Error, Toolbox};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub(crate) use self::agent::AgentOptions;
pub use self::flag::{Flag, ValueKind};
pub(crate) use self::limits::{Label, ReleaseOptions, ScheduleOptions, TurnLimit};
pub use self::operation::Operation;
pub(crate) use self::operation::flags_of;
pub(crate) use self::reward::RewardOptions;
pub(crate) use self::setup::GoldFeedback;
pub(crate) use self::tasks::{SplitOptions, TaskOptions};
use crate::cluster::Transport;

/// Options by name, and the parts of a run that cannot be written as options.
///
/// An option has the name of its flag with underscores, such as `max_turns`. By default none is set.
#[derive(Clone, Default)]
#[must_use]
pub struct Config {
    values: BTreeMap<String, Given>,
    pub(crate) model: Option<Arc<dyn Model>>,
    pub(crate) cluster: Option<Arc<dyn Transport>>,
    pub(crate) toolbox: Option<Arc<dyn Toolbox>>,
    pub(crate) host_python: Option<PathBuf>,
    dry_run: bool,
}

#[derive(Clone)]
enum Given {
    Value(Value),
    /// Its type is not known until a benchmark is, since two may use one name differently.
    Text(Vec<OsString>),
}

impl Config {
    /// Sets an option. A null value leaves it unset.
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => self.values.remove(&name.into()),
            value => self.values.insert(name.into(), Given::Value(value)),
        };
        self
    }

    /// Sets an option from the words that follow its flag on a command line. A switch has none.
    pub fn with_text(mut self, name: impl Into<String>, words: Vec<OsString>) -> Self {
        self.values.insert(name.into(), Given::Text(words));
        self
    }

    /// Has this model answer, in place of the one that the option `model` would name.
    pub fn with_model(self, model: impl Model) -> Self {
        Self { model: Some(Arc::new(model)), ..self }
    }

    /// Has the nodes of a [cluster](crate::cluster) serve the run.
    pub fn with_cluster(self, transport: impl Transport) -> Self {
        Self { cluster: Some(Arc::new(transport)), ..self }
    }

    /// Adds tools to the benchmark's own, for a run or for episodes. They are called in this
    /// process, even if a cluster serves the run.
    pub fn with_toolbox(self, toolbox: impl Toolbox) -> Self {
        Self { toolbox: Some(Arc::new(toolbox)), ..self }
    }

    /// Names the Python interpreter that has called the library, which scripts may use too.
    pub fn with_host_python(self, executable: impl Into<PathBuf>) -> Self {
        Self { host_python: Some(executable.into()), ..self }
    }

    /// Has its [model](Self::model) and its env built without keys, for a dry run. They must then
    /// be sent no request.
    pub fn for_dry_run(self) -> Self {
        Self { dry_run: true, ..self }
    }

    /// The model that the options name, such as a judge's.
    pub async fn model(&self) -> Result<Arc<dyn Model>, Error> {
        let options = self.read::<AgentOptions>()?;
        options.model(options.profile().await?, self)
    }

    /// Reads the options that are fields of `T`. An error names the option.
    pub fn read<T: DeserializeOwned + JsonSchema>(&self) -> Result<T, Error> {
        flag::deserialize(self.values_of(&Flag::of::<T>()))
    }

    /// The values of those of `flags` that are set.
    pub(crate) fn values_of(&self, flags: &[Flag]) -> Map<String, Value> {
        let value_of = |flag: &Flag| {
            let value = match self.values.get(&flag.name)? {
                Given::Text(words) => flag.value_of(words),
                Given::Value(Value::String(word)) if flag.is_list => flag.value_of(&[word]),
                Given::Value(value) => value.clone(),
            };
            Some((flag.name.clone(), value))
        };
        flags.iter().filter_map(value_of).collect()
    }

    /// The options that are set, but are not among `flags`.
    pub(crate) fn others(&self, flags: &[Flag]) -> Vec<&str> {
        let names = self.values.keys().map(String::as_str);
        names.filter(|name| flags.iter().all(|flag| flag.name != *name)).collect()
    }

    /// Sets each of `defaults` that is not set already.
    pub(crate) fn or(mut self, defaults: impl IntoIterator<Item = (String, Value)>) -> Self {
        for (name, value) in defaults {
            self.values.entry(name).or_insert(Given::Value(value));
        }
        self
    }
}

/// Leaves the values out, since an address may hold a key.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("options", &self.values.keys()).finish_non_exhaustive()
    }
}
