//! What a client is told when it gets no answer, and reading what it sends.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use rollout_core::input::parse_json_lossy;
use rollout_core::{Fault, FaultKind, TaskId};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// Logs a fault, and keeps its words from the client: they may quote gold or its path.
    pub(crate) fn fault(task: &TaskId, fault: &Fault) -> Self {
        tracing::warn!("task `{task}` gave no reward: {}: {fault}", fault.reason());
        let cause = match fault.kind() {
            FaultKind::Transient => "a fault that may pass, so a new episode may succeed",
            FaultKind::Task => "a fault of the task",
            _ => "a fault of the server",
        };
        let message =
            format!("task `{task}` gives no reward, because of {cause}; see the server's log");
        // Clients repeat a request after some other statuses of this class, but not after this one.
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                Some([(header::RETRY_AFTER, "2")])
            }
            _ => None,
        };
        (self.status, advice, Json(json!({"detail": self.message}))).into_response()
    }
}

/// A model's text may hold half a surrogate pair, which must not cost it its score.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, Refusal> {
    parse_json_lossy(bytes).ok_or_else(|| Refusal::invalid("expected JSON of at most 127 levels"))
}

/// Reads an object. An error names the field.
pub(crate) fn fields<T: DeserializeOwned>(value: Value) -> Result<T, Refusal> {
    if !value.is_object() {
        return Err(Refusal::invalid("expected a JSON object"));
    }
    serde_path_to_error::deserialize(value)
        .map_err(|error| Refusal::invalid(format!("{:.300}", error.to_string())))
}
