//! Keyword arguments, whose names the package has checked.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rollout_core::Error;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::failure::Failure;

/// Each error names the argument at fault. One that is `None` counts as not given.
#[derive(Clone)]
pub(crate) struct Options(Arc<Map<String, Value>>);

impl Options {
    pub(crate) fn new(json: &[u8]) -> Result<Self, Failure> {
        Ok(Self(serde_json::from_slice(json).map_err(|error| invalid("the arguments", error))?))
    }

    pub(crate) fn raw(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        serde::Deserialize::deserialize(self.raw(name)).map_err(|error| invalid(name, error))
    }

    pub(crate) fn require<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        self.get(name)?.ok_or_else(|| invalid(name, "it must be given"))
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool, Error> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    /// Text, read as the command reads the flag of this name.
    pub(crate) fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Error> {
        let text = self.get::<String>(name)?;
        text.map(|text| text.parse().map_err(|error| invalid(name, error))).transpose()
    }

    pub(crate) fn seconds(&self, name: &str) -> Result<Option<Duration>, Error> {
        const YEAR: f64 = 365.0 * 24.0 * 3600.0;
        let read = |seconds: f64| Duration::try_from_secs_f64(seconds.min(YEAR));
        let seconds = self.get(name)?.map(read).transpose();
        seconds.map_err(|_| invalid(name, "expected a number of seconds, 0 or more"))
    }
}

pub(crate) fn invalid(name: &str, problem: impl Display) -> Error {
    Error::Invalid(format!("{name}: {problem}"))
}

/// Applies a builder's method if there is a value for it.
pub(crate) trait Maybe: Sized {
    fn maybe<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<B> Maybe for B {}

/// Runs a library call that blocks, off the async threads.
pub(crate) async fn unblock<T: Send + 'static>(
    options: &Options,
    work: impl FnOnce(&Options) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let options = options.clone();
    rollout_core::blocking(move || Ok(work(&options))).await.map_err(Error::Stopped)?
}
