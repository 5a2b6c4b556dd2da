//! OpenEnv: a WebSocket is a session, and plays one episode after another.

mod messages;

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router, body::Bytes};
use futures::SinkExt;
use serde_json::{Value, json};
use tokio::time::timeout;

use self::messages::Player;
use crate::connections::FAREWELL;
use crate::guard::MAX_BODY_BYTES;
use crate::refusal::Refusal;
use crate::server::Shared;

/// How many messages a client may send ahead of their answers.
const MAX_WAITING: usize = 8;
/// The library's 128 KiB would be most of what an open session costs.
const READ_BUFFER_BYTES: usize = 8 << 10;

/// Why the server closes a socket, or `None` if the client has.
type Ending = Option<(u16, &'static str)>;

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let schema = ([(CONTENT_TYPE, "application/json")], include_str!("schema.json"));
    Router::new()
        .route("/ws", get(upgrade))
        .route("/schema", get(schema))
        .route("/metadata", get(metadata))
}

async fn metadata(State(shared): State<Arc<Shared>>) -> Json<Value> {
    let version = env!("CARGO_PKG_VERSION");
    Json(json!({"name": shared.name, "description": shared.about, "version": version}))
}

async fn upgrade(
    State(shared): State<Arc<Shared>>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Refusal> {
    let (slot, running) = (shared.slot()?, shared.running.token());
    let upgrade = upgrade
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(MAX_BODY_BYTES)
        .max_message_size(MAX_BODY_BYTES);
    Ok(upgrade.on_upgrade(async move |mut socket| {
        let ending = shared.stopping.run_until_cancelled(converse(&shared, &mut socket)).await;
        // A client that has seen the socket close can count on the room.
        drop(slot);
        let farewell = async {
            if let Some((code, reason)) =
                ending.unwrap_or(Some((close_code::AWAY, "the server is stopping")))
            {
                let frame = CloseFrame { code, reason: reason.into() };
                let _ = socket.send(Message::Close(Some(frame))).await;
            }
            socket.close().await
        };
        let _ = timeout(FAREWELL, farewell).await;
        drop(running);
    }))
}

/// Answers messages in order. The episode ends with this future.
async fn converse(shared: &Shared, socket: &mut WebSocket) -> Ending {
    const IDLE: Ending = Some((close_code::POLICY, "the session was idle for too long"));
    let patience = shared.options.idle_timeout;
    let (mut player, mut waiting) = (Player::new(shared), VecDeque::new());
    loop {
        let Some(message) = waiting.pop_front() else {
            match timeout(patience, receive(socket)).await {
                Ok(Ok(message)) => waiting.extend(message),
                Ok(Err(ending)) => return ending,
                Err(_) => return IDLE,
            }
            continue;
        };
        // Reading on during a step answers the client's pings, and shows at once if it has gone.
        let mut answer = pin!(player.answer(&message));
        let answer = loop {
            tokio::select! {
                biased;
                answer = &mut answer => break answer,
                received = receive(socket) => match received {
                    Ok(Some(_)) if waiting.len() == MAX_WAITING => {
                        return Some((close_code::POLICY, "too many messages await an answer"));
                    }
                    Ok(message) => waiting.extend(message),
                    Err(ending) => return ending,
                },
            }
        };
        let Some(answer) = answer else { return Some((close_code::NORMAL, "")) };
        match timeout(patience, socket.send(Message::text(answer.to_string()))).await {
            Ok(Ok(())) => {}
            Ok(Err(_)) => return None,
            Err(_) => return IDLE,
        }
    }
}

/// The next message's content, or `None` for a mere sign of life.
async fn receive(socket: &mut WebSocket) -> Result<Option<Bytes>, Ending> {
    match socket.recv().await {
        Some(Ok(Message::Ping(_) | Message::Pong(_))) => Ok(None),
        Some(Ok(Message::Close(_))) | None => Err(None),
        Some(Ok(message)) => Ok(Some(message.into_data())),
        Some(Err(_)) => Err(Some((close_code::POLICY, "a message is malformed, or above 4 MiB"))),
    }
}
