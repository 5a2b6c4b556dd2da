//! The routes that need no session. OpenEnv's servers have the same ones for tasks.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, tools};
use crate::refusal::{Refusal, fields, parse};
use crate::server::Shared;

#[derive(Deserialize)]
struct Query {
    split: Option<String>,
    index: Option<i64>,
    start: Option<i64>,
    stop: Option<i64>,
}

pub(super) fn routes() -> Router<Arc<Shared>> {
    let tools = async |State(shared): State<Arc<Shared>>| Json(tools::list(&shared.sample));
    Router::new()
        .route("/tools", get(tools))
        .route("/splits", get(splits))
        .route("/num_tasks", post(count))
        .route("/task", post(task))
        .route("/tasks", post(range))
        .route("/task_range", post(range))
}

async fn splits(State(shared): State<Arc<Shared>>) -> Json<Value> {
    let split = |name| {
        let kind = if matches!(name, "train" | "test") { name } else { "validation" };
        json!({"name": name, "type": kind})
    };
    Json(shared.tasks.split_names().map(split).collect())
}

async fn count(State(shared): State<Arc<Shared>>, body: Bytes) -> Answer {
    let Query { split, .. } = fields(parse(&body)?)?;
    Ok(Json(json!({"num_tasks": shared.tasks.split(split.as_deref())?.len()})))
}

async fn task(State(shared): State<Arc<Shared>>, body: Bytes) -> Answer {
    let Query { split, index, .. } = fields(parse(&body)?)?;
    let index = index.ok_or_else(|| Refusal::invalid("`index` is missing"))?;
    Ok(Json(json!({"task": shared.tasks.at(split.as_deref(), index)?, "env_name": shared.name})))
}

/// The bounds are those of a slice in Python.
async fn range(State(shared): State<Arc<Shared>>, body: Bytes) -> Answer {
    let Query { split, start, stop, .. } = fields(parse(&body)?)?;
    let tasks = shared.tasks.split(split.as_deref())?;
    let count = tasks.len() as i64;
    let bound = |at: i64| (if at < 0 { at + count } else { at }).clamp(0, count) as usize;
    let tasks = tasks.get(bound(start.unwrap_or(0))..bound(stop.unwrap_or(count)));
    Ok(Json(json!({"tasks": tasks.unwrap_or_default(), "env_name": shared.name})))
}
