//! A result as server-sent events: the call's id at once, and then the result in chunks.

use std::convert::Infallible;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::{FutureExt, StreamExt, stream};

use crate::refusal::Refusal;

/// The client cannot read a line of more than 128 KiB.
const CHUNK_BYTES: usize = 4096;
/// The client gives up after 30 s of silence.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// `result` gives compact JSON, or nothing.
pub(super) fn respond<F>(id: Option<&str>, result: F) -> impl IntoResponse + use<F>
where
    F: Future<Output = Result<Arc<str>, Refusal>> + Send + 'static,
{
    let id = id.map(|id| event("task_id", id));
    let rest = result.map(|result| {
        stream::iter(match result {
            Ok(json) => chunks(&json),
            Err(refusal) => vec![event("error", &refusal.message.replace(char::is_control, " "))],
        })
    });
    let events = stream::iter(id).chain(rest.flatten_stream()).map(Ok::<_, Infallible>);
    Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE))
}

fn event(name: &str, data: &str) -> Event {
    Event::default().event(name).data(data)
}

fn chunks(json: &str) -> Vec<Event> {
    let (mut events, mut chunk) = (Vec::new(), String::new());
    for character in json.chars() {
        if chunk.len() >= CHUNK_BYTES {
            events.push(event("chunk", &std::mem::take(&mut chunk)));
        }
        // Clients strip white space from the start of a chunk, and some end a line at its rarer
        // kinds. In compact JSON it stands only in strings, where an escape means the same.
        if character.is_whitespace() && (chunk.is_empty() || character != ' ') {
            let _ = write!(chunk, "\\u{:04x}", u32::from(character));
        } else {
            chunk.push(character);
        }
    }
    events.push(event("end", &chunk));
    events
}
