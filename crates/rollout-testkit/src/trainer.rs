//! Blocking clients of `rollout serve`, which can also misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{HandshakeError, Message, WebSocket};

fn connect(url: &str) -> TcpStream {
    let stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    stream.set_nodelay(true).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(300))).unwrap();
    stream
}

/// An HTTP response.
#[derive(Debug)]
pub struct Response {
    /// Its status.
    pub status: u16,
    /// Its headers, with their names in lower case.
    pub headers: HashMap<String, String>,
    /// Its body.
    pub body: String,
}

impl Response {
    /// The body as JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }

    /// The data of the server-sent events of these kinds, trimmed and joined as clients do it.
    pub fn events(&self, kinds: &[&str]) -> String {
        let data = self.body.split("\n\n").filter_map(|event| {
            let (kind, data) = event.strip_prefix("event: ")?.split_once("\ndata:")?;
            kinds.contains(&kind).then_some(data.trim_start())
        });
        data.collect()
    }

    /// The result of a call, or the message of its error event.
    pub fn result(&self) -> Result<Value, String> {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.events(&["chunk", "end"])).map_err(|_| self.events(&["error"]))
    }
}

/// One connection, which speaks HTTP and the Open Reward Standard.
#[derive(Debug)]
pub struct Http {
    /// The connection itself.
    pub stream: BufReader<TcpStream>,
    /// Sent with every request.
    pub headers: HashMap<&'static str, String>,
}

impl Http {
    /// Connects to a URL such as `http://127.0.0.1:8080`.
    pub fn new(url: &str) -> Self {
        let host = url.trim_start_matches("http://").to_owned();
        Self { stream: BufReader::new(connect(url)), headers: [("host", host)].into() }
    }

    /// Sets a header, whose name is in lower case.
    #[must_use]
    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.to_owned());
        self
    }

    /// Sends a request such as `GET /health`, and does not wait for the response.
    pub fn send(&mut self, request: &str, body: &str) {
        let mut headers = self.headers.clone();
        if !headers.contains_key("transfer-encoding") {
            headers.entry("content-length").or_insert(body.len().to_string());
        }
        let head: String = headers.iter().map(|(name, it)| format!("{name}: {it}\r\n")).collect();
        let text = format!("{request} HTTP/1.1\r\n{head}\r\n{body}");
        self.stream.get_mut().write_all(text.as_bytes()).unwrap();
    }

    /// The next line, without its ending. It is empty once the connection is closed.
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.stream.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    /// Reads a whole response.
    pub fn response(&mut self) -> Response {
        let status = self.line().split(' ').nth(1).expect("no response").parse().unwrap();
        let header = |line: String| line.split_once(": ").map(|(a, b)| (a.into(), b.into()));
        let headers: HashMap<String, String> = std::iter::from_fn(|| header(self.line())).collect();
        let mut body = Vec::new();
        let mut read = |this: &mut Self, length| {
            (&mut this.stream).take(length).read_to_end(&mut body).unwrap()
        };
        match headers.get("content-length") {
            Some(length) => drop(read(self, length.parse().unwrap())),
            None => loop {
                let length = u64::from_str_radix(&self.line(), 16).unwrap();
                read(self, length);
                self.line();
                if length == 0 {
                    break;
                }
            },
        }
        Response { status, headers, body: String::from_utf8(body).unwrap() }
    }

    /// A `GET`.
    pub fn get(&mut self, path: &str) -> Response {
        self.send(&format!("GET {path}"), "");
        self.response()
    }

    /// A `POST`.
    pub fn post(&mut self, path: &str, body: Value) -> Response {
        self.send(&format!("POST {path}"), &body.to_string());
        self.response()
    }

    /// Starts a session of a task. Later requests belong to it.
    pub fn create(&mut self, task: &str) -> Response {
        let id = self.post("/create_session", json!({})).events(&["task_id"]);
        self.headers.insert("x-session-id", id);
        self.post("/create", json!({"task_spec": {"id": task}}))
    }

    /// Calls a tool.
    pub fn call(&mut self, name: &str, input: Value) -> Result<Value, String> {
        self.post("/call", json!({"name": name, "input": input})).result()
    }

    /// Gives a reply, and returns the output of that call.
    pub fn submit(&mut self, answer: &str) -> Result<Value, String> {
        self.call("submit", json!({"answer": answer})).map(|mut result| result["output"].take())
    }
}

/// A session of OpenEnv.
#[derive(Debug)]
pub struct Socket(pub WebSocket<TcpStream>);

impl Socket {
    /// Connects with these headers, or gives the response that refuses it.
    pub fn with(url: &str, headers: &[(&'static str, &str)]) -> Result<Self, Response> {
        let mut request =
            format!("{}/ws", url.replace("http:", "ws:")).into_client_request().unwrap();
        for &(name, value) in headers {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        let config = tungstenite::protocol::WebSocketConfig::default().read_buffer_size(8 << 10);
        match tungstenite::client::client_with_config(request, connect(url), Some(config)) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => Err(Response {
                status: refusal.status().into(),
                headers: (refusal.headers().iter())
                    .map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()))
                    .collect(),
                body: String::new(),
            }),
            Err(error) => panic!("{error}"),
        }
    }

    /// Connects.
    pub fn new(url: &str) -> Self {
        Self::with(url, &[]).unwrap()
    }

    /// Sends any text, and does not wait for an answer.
    pub fn send(&mut self, text: impl ToString) {
        // A server that has closed the socket shows in the next answer.
        let _ = self.0.send(Message::text(text.to_string()));
    }

    /// Sends a ping, and waits for its answer.
    pub fn ping(&mut self) {
        self.0.send(Message::Ping(Default::default())).unwrap();
        assert!(self.0.read().unwrap().is_pong());
    }

    /// The next answer's data. An error is `CODE: message`, or `closed: reason`.
    pub fn answer(&mut self) -> Result<Value, String> {
        let mut answer: Value = match self.0.read() {
            Ok(Message::Text(text)) => serde_json::from_str(&text).unwrap(),
            Ok(Message::Close(Some(frame))) => return Err(format!("closed: {}", frame.reason)),
            other => return Err(format!("closed: {other:?}")),
        };
        let data = answer["data"].take();
        let text = |key| data[key].as_str().unwrap();
        if answer["type"] == "error" {
            return Err(format!("{}: {}", text("code"), text("message")));
        }
        Ok(data)
    }

    /// Sends a message of this type, and waits for its answer.
    pub fn ask(&mut self, kind: &str, data: Value) -> Result<Value, String> {
        self.send(json!({"type": kind, "data": data}));
        self.answer()
    }

    /// Starts an episode of a task.
    pub fn reset(&mut self, task: &str) -> Result<Value, String> {
        self.ask("reset", json!({"task_id": task}))
    }

    /// Gives a reply that calls no tool.
    pub fn say(&mut self, text: &str) -> Result<Value, String> {
        self.ask("step", json!({"content": text}))
    }

    /// Gives a reply that calls a tool, and does not wait for the answer.
    pub fn send_call(&mut self, name: &str, arguments: Value) {
        let call =
            json!({"id": "c", "function": {"name": name, "arguments": arguments.to_string()}});
        self.send(json!({"type": "step", "data": {"content": null, "tool_calls": [call]}}));
    }
}
