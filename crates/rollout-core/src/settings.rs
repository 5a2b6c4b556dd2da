//! How the parts of a run describe themselves.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Digest;
use crate::benchmark::wording::Sources;

/// A skill folder's name is in the prompt, so it is part of the identity. A file's is only a note.
pub(crate) const SKILL_NAME: &str = "skill_name";

/// What a run records about its env and agent. Never put a key in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The settings that change answers. A resume with other values is refused.
    pub identity: BTreeMap<String, Value>,
    /// Facts that are recorded but may change between resumes, such as a base URL.
    pub notes: BTreeMap<String, Value>,
    /// What a reader must know before trusting the scores. A run keeps a mark once it has it.
    pub marks: BTreeSet<Mark>,
    /// For each piece of software that can change a result, every version that the run has used.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, BTreeSet<String>>,
    /// The texts behind the digest of the prompts. They travel here, so that they reach the run
    /// through any env that wraps another.
    #[serde(skip)]
    pub(crate) sources: Option<Arc<Sources>>,
}

impl Settings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a setting that changes answers. A null, such as `None`, is left out, so a new
    /// optional setting does not stop older runs from resuming.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        insert(&mut self.identity, name, value.into());
        self
    }

    /// Adds a long text that changes answers, by its digest.
    #[must_use]
    pub fn with_text(self, name: &str, text: &str) -> Self {
        self.with(name, format!("sha256:{}", Digest::of_bytes(text)))
    }

    /// Adds a fact that is no part of the identity.
    #[must_use]
    pub fn with_note(mut self, name: &str, value: impl Into<Value>) -> Self {
        insert(&mut self.notes, name, value.into());
        self
    }

    /// Notes the version of software that can change a result, such as an interpreter. A resume
    /// under another goes on, with a warning and [`Mark::MIXED_VERSIONS`].
    #[must_use]
    pub fn with_version(mut self, name: &str, version: impl Into<String>) -> Self {
        let version = version.into();
        self.versions.insert(name.to_owned(), BTreeSet::from([version.clone()]));
        self.with_note(name, version)
    }

    /// Adds a mark.
    #[must_use]
    pub fn with_mark(mut self, mark: Mark) -> Self {
        self.marks.insert(mark);
        self
    }

    /// Adds everything in `other`.
    #[must_use]
    pub fn merged(mut self, other: Self) -> Self {
        self.identity.extend(other.identity);
        self.notes.extend(other.notes);
        self.marks.extend(other.marks);
        self.versions.extend(other.versions);
        self.sources = other.sources.or(self.sources);
        self
    }

    /// One hash of the settings that change answers.
    pub fn digest(&self) -> Digest {
        Digest::of_all(self.identity.iter().flat_map(|(name, value)| {
            // Objects keep their insertion order if any crate in the build asks serde_json to.
            let mut value = value.clone();
            value.sort_all_objects();
            [Digest::of_bytes(name), Digest::of_bytes(value.to_string())]
        }))
    }

    /// One line for each part of the identity that `now` changes.
    pub(crate) fn differences(&self, now: &Self) -> Vec<String> {
        differences(&self.identity, &now.identity)
    }

    /// Merges the settings of the env, the agent and the options. Where two use one name for
    /// different values, the later keeps the name and the earlier is kept as `OWNER.NAME`.
    pub(crate) fn of_parts(parts: [Self; OWNERS.len()], limits: Self) -> Self {
        OWNERS.into_iter().zip(parts).rev().fold(limits, |later, (owner, mut part)| {
            for (own, other) in
                [(&mut part.identity, &later.identity), (&mut part.notes, &later.notes)]
            {
                let hidden = own
                    .iter()
                    .filter(|(name, value)| other.get(*name).is_some_and(|other| other != *value));
                let hidden = hidden.map(|(name, value)| (format!("{owner}.{name}"), value.clone()));
                own.extend(hidden.collect::<Vec<_>>());
            }
            part.merged(later)
        })
    }

    /// Drops the settings that [`of_parts`](Self::of_parts) has renamed and that `was` lacks.
    pub(crate) fn forget_hidden(&mut self, was: &Self) {
        self.identity.retain(|name, _| {
            let is_renamed = name.split_once('.').is_some_and(|(owner, own)| {
                OWNERS.contains(&owner) && was.identity.contains_key(own)
            });
            !is_renamed || was.identity.contains_key(name)
        });
    }

    /// Adds the versions that made the results of `earlier`, and marks a mixture.
    pub(crate) fn add_versions_of(&mut self, earlier: &Self) {
        for (name, versions) in &earlier.versions {
            self.versions.entry(name.clone()).or_default().extend(versions.iter().cloned());
        }
        for (name, versions) in &mut self.versions {
            // The first release recorded a version only as a note.
            versions.extend(earlier.notes.get(name).and_then(Value::as_str).map(str::to_owned));
            if versions.len() > 1 {
                self.marks.insert(Mark::MIXED_VERSIONS);
            }
        }
    }
}

/// The parts of a run that have settings, in the order that [`Settings::of_parts`] takes them.
const OWNERS: [&str; 3] = ["env", "agent", "options"];

/// One line for each name whose value differs.
pub(crate) fn differences(
    was: &BTreeMap<String, Value>,
    now: &BTreeMap<String, Value>,
) -> Vec<String> {
    let names: BTreeSet<_> = was.keys().chain(now.keys()).collect();
    let show = |value: Option<&Value>| match value {
        None => "not set".to_owned(),
        Some(Value::String(text)) if text.starts_with("sha256:") => format!("{text:.19}"),
        Some(value) => value.to_string(),
    };
    names
        .into_iter()
        .map(|name| (name, was.get(name), now.get(name)))
        .filter(|(_, was, now)| was != now)
        .map(|(name, was, now)| format!("{name} was {}, and is now {}", show(was), show(now)))
        .collect()
}

fn insert(map: &mut BTreeMap<String, Value>, name: &str, value: Value) {
    if !value.is_null() {
        map.insert(name.to_owned(), value);
    }
}

/// A caveat on a run's scores. A benchmark may define its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mark(Cow<'static, str>);

impl Mark {
    /// The agent was given feedback from the gold.
    pub const GOLD_ASSISTED: Self = Self::new("gold-assisted");
    /// Model-written code ran without confinement.
    pub const UNCONFINED: Self = Self::new("unconfined");
    /// The agent could reach the web.
    pub const WEB_ACCESS: Self = Self::new("web-access");
    /// Its episodes ran under different versions of some software; see [`Settings::versions`].
    pub const MIXED_VERSIONS: Self = Self::new("mixed-versions");
    /// Some of the agent's own failures were attempted again, as a test release does by default.
    pub const RETRIED_FAILURES: Self = Self::new("retried-failures");

    /// A mark with this name.
    pub const fn new(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
