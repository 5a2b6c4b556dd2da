//! The libraries' errors as Python exceptions.

use pyo3::prelude::*;
use rollout_core::{Error, Fault, FaultKind};
use serde_json::{Value, json};

/// The name of a class in `rollout._errors`, with its message and attributes.
pub(crate) struct Failure {
    class: &'static str,
    message: String,
    attributes: Value,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (class, attributes) = match &error {
            Error::Io { path, .. } | Error::Input { path, .. } => {
                ("InputError", json!({"path": path.to_string_lossy()}))
            }
            Error::Invalid(_) | Error::Option { .. } => ("UsageError", json!({})),
            Error::DifferentRun { differences, .. } => {
                ("DifferentRunError", json!({"differences": differences}))
            }
            Error::Locked { .. } => ("FolderLockedError", json!({})),
            Error::Damaged { line, .. } => ("DamagedJournalError", json!({"line": line})),
            Error::Stopped(fault) => ("RunStoppedError", json!({"reason": fault.reason()})),
            _ => ("RolloutError", json!({})),
        };
        let hint = match error {
            Error::Damaged { .. } => "; the command `rollout repair` keeps the good records",
            _ => "",
        };
        Self { class, message: format!("{error}{hint}"), attributes }
    }
}

impl From<rollout_harness::Error> for Failure {
    fn from(error: rollout_harness::Error) -> Self {
        match error {
            rollout_harness::Error::Core(error) => error.into(),
            other => Error::Invalid(other.to_string()).into(),
        }
    }
}

impl From<rollout_report::Error> for Failure {
    fn from(error: rollout_report::Error) -> Self {
        let class = match error {
            rollout_report::Error::Core(error) => return error.into(),
            rollout_report::Error::TrainingProhibited { .. } => "TrainingProhibitedError",
            _ => "UsageError",
        };
        Self { class, message: error.to_string(), attributes: json!({}) }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let transient = fault.kind() == FaultKind::Transient;
        let attributes = json!({"reason": fault.reason(), "transient": transient});
        Self { class: "FaultError", message: fault.to_string(), attributes }
    }
}

impl From<Failure> for PyErr {
    fn from(Failure { class, message, attributes }: Failure) -> Self {
        Python::attach(|py| {
            let made = py.import("rollout._errors").and_then(|errors| {
                errors.call_method1("make_error", (class, message, attributes.to_string()))
            });
            made.map_or_else(|error| error, Self::from_value)
        })
    }
}
