//! What the server is to do with a request.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{Engine, TokenIds};

/// What the server is to do with a request.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Body,
    pub(crate) ending: Ending,
    pub(crate) delay: Duration,
    pub(crate) pace: Duration,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Nothing,
    Said(Said),
    Plain(Vec<u8>),
    Events(Vec<Vec<u8>>),
}

/// A model's reply, in no API's form yet.
#[derive(Clone, Debug, Default)]
pub(crate) struct Said {
    pub(crate) text: String,
    /// Each call's name and arguments.
    pub(crate) calls: Vec<(String, String)>,
    pub(crate) usage: Option<(u64, u64)>,
    pub(crate) truncated: bool,
    pub(crate) plain: bool,
    pub(crate) ids: Option<(Engine, TokenIds)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Whole,
    Cut,
    Stall,
}

impl Reply {
    fn new(status: u16, body: Body) -> Self {
        let (delay, pace) = (Duration::ZERO, Duration::ZERO);
        Self { status, headers: Vec::new(), body, ending: Ending::Whole, delay, pace }
    }

    /// A model's reply with this text. Its usage is 100 tokens in and 10 out.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(
            200,
            Body::Said(Said { text: text.into(), usage: Some((100, 10)), ..Said::default() }),
        )
    }

    /// A model's reply with one tool call. The arguments may be a JSON value or any text.
    pub fn tool_call(name: &str, arguments: impl ToString) -> Self {
        Self::text("").and_tool_call(name, arguments)
    }

    /// Any status and body. The content type is JSON unless a header says otherwise.
    pub fn status(status: u16, body: impl ToString) -> Self {
        Self::bytes(status, body.to_string())
    }

    /// Like [`Reply::status`], for a body that need not be text.
    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::new(status, Body::Plain(body.into()))
    }

    /// Status 200 with this JSON.
    pub fn json(body: Value) -> Self {
        Self::status(200, body)
    }

    /// An error in OpenAI's envelope.
    pub fn error(status: u16, message: &str) -> Self {
        Self::status(status, json!({"error": {"message": message, "type": null, "code": null}}))
    }

    /// An event stream of exactly this text.
    pub fn sse(raw: impl AsRef<str>) -> Self {
        Self::new(200, Body::Events(raw.as_ref().split_inclusive("\n\n").map(Vec::from).collect()))
    }

    /// An event stream with one `data:` line for each item.
    pub fn events(data: impl IntoIterator<Item = impl ToString>) -> Self {
        let events =
            data.into_iter().map(|data| format!("data: {}\n\n", data.to_string()).into_bytes());
        Self::new(200, Body::Events(events.collect()))
    }

    /// Closes the connection without a word.
    pub fn drop_connection() -> Self {
        Self::new(200, Body::Nothing).cut()
    }

    /// Keeps the connection open and never answers.
    pub fn stall() -> Self {
        Self::new(200, Body::Nothing).stalled()
    }

    /// Adds a tool call to a model's reply. Its id depends only on its place in the conversation.
    pub fn and_tool_call(self, name: &str, arguments: impl ToString) -> Self {
        self.said(|said| said.calls.push((name.to_owned(), arguments.to_string())))
    }

    /// Sets the tokens that a model's reply reports.
    pub fn with_usage(self, input: u64, output: u64) -> Self {
        self.said(|said| said.usage = Some((input, output)))
    }

    /// Makes a model's reply report no usage.
    pub fn without_usage(self) -> Self {
        self.said(|said| said.usage = None)
    }

    /// Makes a model's reply say that it hit the output limit.
    pub fn truncated(self) -> Self {
        self.said(|said| said.truncated = true)
    }

    /// Sends a model's reply as plain JSON even if a stream was asked for.
    pub fn plain(self) -> Self {
        self.said(|said| said.plain = true)
    }

    /// Adds a header.
    pub fn with_header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.to_string()));
        self
    }

    /// Waits before the first byte.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Waits between the events of a stream.
    pub fn paced(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }

    /// Sends the first half of the body, then closes the connection.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Sends the first half of the body, then stays silent.
    pub fn stalled(self) -> Self {
        Self { ending: Ending::Stall, ..self }
    }

    pub(crate) fn said(mut self, change: impl FnOnce(&mut Said)) -> Self {
        let Body::Said(said) = &mut self.body else {
            panic!("only for `Reply::text` and `Reply::tool_call`")
        };
        change(said);
        self
    }
}
