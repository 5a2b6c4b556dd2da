//! What every request must pass before any route sees it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use rollout_core::Digest;
use tokio::time::timeout;

use crate::ServerOptions;
use crate::refusal::Refusal;

/// The most bytes in a request's body, or in a WebSocket's message.
pub(crate) const MAX_BODY_BYTES: usize = 4 << 20;

pub(crate) struct Guard {
    options: ServerOptions,
    /// The names that stand for this machine.
    names: Vec<String>,
}

impl Guard {
    pub(crate) fn new(options: ServerOptions) -> Self {
        let mut names = vec!["localhost".to_owned()];
        names.extend(options.allowed_hosts.iter().filter_map(|name| host_of(name.trim())));
        if !options.host.is_loopback() {
            let own = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
            names.extend(host_of(own.trim()));
        }
        Self { options, names }
    }

    fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        // A web page can point a name of its own at this machine, but cannot hide that name.
        let host = text("host").unwrap_or_default();
        if !host_of(host).is_some_and(|host| self.is_own(&host)) {
            let problem = "the Host header does not name this server; --allow-host adds a name";
            return Err(Refusal::new(StatusCode::FORBIDDEN, problem));
        }
        // Some WebSocket clients give the server itself as their origin.
        let origin = text("origin").and_then(|origin| origin.split_once("://"));
        if headers.contains_key(header::ORIGIN)
            && !origin.is_some_and(|(_, origin)| origin.eq_ignore_ascii_case(host))
        {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "the request has a foreign Origin"));
        }
        let Some(token) = self.options.token else { return Ok(()) };
        let bearer = text("authorization")
            .and_then(|value| value.split_once(' '))
            .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then_some(token));
        let mut given = bearer.into_iter().chain(text("x-api-key"));
        if given.any(|given| Digest::of_bytes(given.trim()) == token) {
            return Ok(());
        }
        let problem = "give the server's token as `Authorization: Bearer` or in `X-API-Key`";
        Err(Refusal::new(StatusCode::UNAUTHORIZED, problem))
    }

    fn is_own(&self, host: &str) -> bool {
        // Behind a forwarded port, clients use an address that this machine does not know.
        let is_reachable =
            |address: IpAddr| address.is_loopback() || !self.options.host.is_loopback();
        self.names.iter().any(|name| name == host)
            || host.trim_matches(['[', ']']).parse().is_ok_and(is_reachable)
    }
}

/// Leaves the port out, since a tunnel changes it.
fn host_of(authority: &str) -> Option<String> {
    let authority: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Some(authority.host().trim_end_matches('.').to_ascii_lowercase())
}

/// Passes a request on with its whole body, or refuses it.
pub(crate) async fn admit(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let ((parts, body), patience) = (request.into_parts(), guard.options.request_timeout());
    let (announced, mut body) = (body.size_hint().lower(), body.into_data_stream());
    let read = async {
        guard.check(&parts.headers)?;
        if announced > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        read(&mut body).await
    };
    match timeout(patience, read).await {
        Ok(Ok(bytes)) => {
            let mut request = Request::from_parts(parts, Body::from(bytes));
            DefaultBodyLimit::disable().apply(&mut request);
            next.run(request).await
        }
        Ok(Err(refusal)) => {
            // Closing with data unread would reset the connection, and hide the reason from a
            // client that is still sending.
            let discard = async move { while let Some(Ok(_)) = body.next().await {} };
            tokio::spawn(timeout(patience, discard));
            refusal.into_response()
        }
        Err(_) => Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body is overdue").into_response(),
    }
}

async fn read(body: &mut BodyDataStream) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        let chunk = chunk.map_err(|_| Refusal::invalid("the body is cut short"))?;
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn too_large() -> Refusal {
    let problem = format!("a body may have at most {} MiB", MAX_BODY_BYTES >> 20);
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, problem)
}
