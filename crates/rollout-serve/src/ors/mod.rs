//! The Open Reward Standard: tasks by split, and sessions in which each call of a tool is a turn.

mod events;
mod listing;
mod sessions;
mod tools;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use rollout_core::{Digest, Opening};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub(crate) use self::sessions::Sessions;
use self::sessions::Visit;
use crate::refusal::{Refusal, fields, parse};
use crate::server::Shared;
use crate::tasks::Choice;

type Answer = Result<Json<Value>, Refusal>;

const MAX_SESSION_ID_BYTES: usize = 128;
/// What TRL calls the environment of a server that it knows only by its URL.
const ANY_NAME: &str = "env";

pub(crate) fn routes(shared: &Arc<Shared>) -> Router<Arc<Shared>> {
    let of_environment = listing::routes()
        .route("/task_tools", get(async |visit: Visit| Json(tools::list(&visit.opening))))
        .route("/prompt", get(async |visit: Visit| Json(prompt(&visit.opening))))
        .route("/messages", get(async |visit: Visit| Json(messages(&visit.opening))))
        .route("/call", post(call));
    let names = async |State(shared): State<Arc<Shared>>| Json([shared.name.clone()]);
    let version = json!({"version": env!("CARGO_PKG_VERSION"), "build_sha": null});
    let by_name = middleware::from_fn_with_state(shared.clone(), by_name);
    Router::new()
        .route("/list_environments", get(names))
        .route("/version", get(Json(version)))
        .route("/create_session", post(create_session))
        .route("/create", post(create))
        .route("/ping", post(async |_: Visit| Json(json!({"status": "ok"}))))
        .route("/delete", post(delete))
        .route("/delete_session", post(delete))
        .nest("/{environment}", of_environment.clone().route_layer(by_name))
        .merge(of_environment)
}

async fn by_name(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    check_name(&shared, &name)?;
    Ok(next.run(request).await)
}

fn check_name(shared: &Shared, name: &str) -> Result<(), Refusal> {
    if name == ANY_NAME || name.eq_ignore_ascii_case(&shared.name) {
        return Ok(());
    }
    let problem = format!("there is no environment `{name:.100}`, only `{}`", shared.name);
    Err(Refusal::new(StatusCode::NOT_FOUND, problem))
}

struct SessionId(String);

impl<S: Sync> FromRequestParts<S> for SessionId {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let id = parts.headers.get("x-session-id").and_then(|id| id.to_str().ok());
        let id = id.filter(|id| (1..=MAX_SESSION_ID_BYTES).contains(&id.len()));
        id.map(|id| Self(id.to_owned())).ok_or_else(|| {
            Refusal::invalid("the header X-Session-ID must hold an id from /create_session")
        })
    }
}

impl FromRequestParts<Arc<Shared>> for Visit {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Refusal> {
        let SessionId(id) = SessionId::from_request_parts(parts, shared).await?;
        shared.sessions.visit(&id).ok_or_else(sessions::gone)
    }
}

/// Only gives out an id. Clients ask for one even to list tasks, so it takes no room.
async fn create_session() -> Result<Response, Refusal> {
    let mut random = [0; 32];
    getrandom::fill(&mut random)
        .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    let id = format!("{:.32}", Digest::of_bytes(random));
    Ok(events::respond(Some(&id), async { Ok("".into()) }).into_response())
}

async fn create(
    State(shared): State<Arc<Shared>>,
    SessionId(id): SessionId,
    body: Bytes,
) -> Answer {
    #[derive(Deserialize)]
    struct Create {
        env_name: Option<String>,
        task_spec: Option<Choice>,
        toolset_name: Option<String>,
        #[serde(flatten)]
        by_index: Choice,
    }

    let Create { env_name, task_spec, toolset_name, by_index } = fields(parse(&body)?)?;
    env_name.map_or(Ok(()), |name| check_name(&shared, &name))?;
    if toolset_name.is_some() {
        return Err(Refusal::invalid("a benchmark's tools cannot be replaced by a toolset"));
    }
    sessions::open(&shared, &id, shared.tasks.choose(task_spec.unwrap_or(by_index))?).await?;
    Ok(Json(json!({"sid": id})))
}

async fn delete(State(shared): State<Arc<Shared>>, SessionId(id): SessionId) -> Json<Value> {
    shared.sessions.close(&id);
    Json(json!({"sid": id}))
}

async fn call(
    State(shared): State<Arc<Shared>>,
    visit: Visit,
    body: Bytes,
) -> Result<Response, Refusal> {
    #[derive(Deserialize)]
    struct Request {
        name: String,
        #[serde(default)]
        input: Map<String, Value>,
        /// The id of an earlier call, whose result the client has missed.
        task_id: Option<String>,
    }

    let Request { name, input, task_id } = fields(parse(&body)?)?;
    let call = match task_id {
        Some(id) => visit.earlier_call(&id),
        None => Some(visit.call(&shared, name, input)?),
    };
    let id = call.as_ref().map(|call| call.id.clone());
    let result = async move {
        // The session is not idle while its client waits for a result.
        let _visit = visit;
        call.ok_or_else(|| Refusal::invalid("no recent call has this task_id"))?.deliver().await
    };
    Ok(events::respond(id.as_deref(), result).into_response())
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text, "detail": null})
}

fn user_blocks(opening: &Opening) -> impl Iterator<Item = Value> {
    let images = opening.images.iter().map(|image| {
        let data = BASE64_STANDARD.encode(image.bytes());
        json!({"type": "image", "data": data, "mimeType": image.media_type(), "detail": null})
    });
    [text_block(&opening.user)].into_iter().chain(images)
}

/// A prompt has no roles, so the system prompt is its first block.
fn prompt(opening: &Opening) -> Value {
    let system = (!opening.system.is_empty()).then(|| text_block(&opening.system));
    system.into_iter().chain(user_blocks(opening)).collect()
}

fn messages(opening: &Opening) -> Value {
    let system = (!opening.system.is_empty())
        .then(|| json!({"role": "system", "blocks": [text_block(&opening.system)]}));
    let user = json!({"role": "user", "blocks": user_blocks(opening).collect::<Value>()});
    system.into_iter().chain([user]).collect()
}
