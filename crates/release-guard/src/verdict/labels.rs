//! The verdicts that may be given.

use std::fmt;
use std::str::FromStr;

use rollout_core::{Error, RunInfo};
use serde::{Deserialize, Serialize};

pub(super) const SETTING: &str = "labels";

/// The verdicts that may be given, in lower case: by default `real` and `fake`.
///
/// As text they are separated by commas.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Labels(Vec<String>);

impl Labels {
    /// Two or more labels. Case and outer blank space do not count.
    pub fn new(labels: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let labels: Vec<_> = labels.into_iter().map(|label| normal(label.as_ref())).collect();
        let distinct: std::collections::HashSet<_> = labels.iter().collect();
        if labels.len() < 2 || distinct.len() < labels.len() || distinct.contains(&String::new()) {
            let problem = "the labels must be two or more different words, such as real,fake";
            return Err(Error::Invalid(problem.into()));
        }
        Ok(Self(labels))
    }

    /// Those that a run of the verdict task offered.
    pub fn of_run(run: &RunInfo) -> Option<Self> {
        Self::deserialize(run.settings.identity.get(SETTING)?).ok()
    }

    /// Each label, in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(super) fn find(&self, text: &str) -> Option<String> {
        Some(normal(text)).filter(|label| self.0.contains(label))
    }
}

pub(super) fn normal(label: &str) -> String {
    label.trim().to_lowercase()
}

impl Default for Labels {
    fn default() -> Self {
        Self(vec!["real".into(), "fake".into()])
    }
}

impl TryFrom<Vec<String>> for Labels {
    type Error = Error;

    fn try_from(labels: Vec<String>) -> Result<Self, Error> {
        Self::new(labels)
    }
}

impl FromStr for Labels {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::new(text.split(','))
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.join(","))
    }
}
