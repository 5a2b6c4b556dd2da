//! HTTP/1.1 by hand, since tests need to break it in ways that a real server will not.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::render::render;
use crate::reply::{Body, Ending};
use crate::{Reply, Request};

type Connection = BufReader<TcpStream>;

/// A loopback port that refuses connections, and that nothing else can take meanwhile.
#[derive(Debug)]
pub struct ClosedPort {
    socket: TcpSocket,
    address: SocketAddr,
}

impl ClosedPort {
    /// Reserves a free port.
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().expect("a socket");
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).expect("a free loopback port");
        Self { address: socket.local_addr().expect("the socket's address"), socket }
    }

    /// `http://127.0.0.1:PORT/v1`.
    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Starts a server on it.
    pub fn serve(self, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
        let listener = {
            let _inside = runtime.enter();
            self.socket.listen(4096).expect("a listening socket")
        };
        let shared = Arc::new(Shared::default());
        let (state, handler) = (Arc::clone(&shared), Arc::new(handler));
        runtime.spawn(async move {
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    tokio::task::yield_now().await;
                    continue;
                };
                state.connections.fetch_add(1, SeqCst);
                let (state, handler) = (Arc::clone(&state), Arc::clone(&handler));
                tokio::spawn(async move { converse(stream, &state, &*handler).await });
            }
        });
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || drop(runtime.block_on(stopped)));
        Server { address: self.address, shared, running: Some((stop, thread)) }
    }
}

/// A scripted server on a free loopback port. It stops when dropped.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

#[derive(Debug, Default)]
struct Shared {
    requests: Mutex<Vec<Request>>,
    forget: AtomicBool,
    count: AtomicUsize,
    connections: AtomicUsize,
}

impl Server {
    /// Starts it. The handler runs on the server's one thread, so wait with [`Reply::after`].
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        ClosedPort::reserve().serve(handler)
    }

    /// Gives these replies in order, and the last one ever after.
    pub fn replying(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<_> = replies.into_iter().collect();
        Self::start(move |request| replies[request.number.min(replies.len() - 1)].clone())
    }

    /// Counts requests but keeps none, for benchmarks.
    #[must_use]
    pub fn without_log(self) -> Self {
        self.shared.forget.store(true, SeqCst);
        self
    }

    /// Its address.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// `http://127.0.0.1:PORT/v1`.
    pub fn base_url(&self) -> String {
        self.url() + "/v1"
    }

    /// The requests so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().expect("the log").clone()
    }

    /// How many requests have arrived.
    pub fn count(&self) -> usize {
        self.shared.count.load(SeqCst)
    }

    /// How many connections it has accepted.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn converse(
    stream: TcpStream,
    shared: &Shared,
    handler: &impl Fn(&Request) -> Reply,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut connection = BufReader::new(stream);
    loop {
        let mut request = receive(&mut connection).await?;
        request.number = shared.count.fetch_add(1, SeqCst);
        if !shared.forget.load(SeqCst) {
            shared.requests.lock().expect("the log").push(request.clone());
        }
        let mut reply = handler(&request);
        if let Body::Said(said) = &reply.body {
            reply.body = render(said, &request);
        }
        send(&mut connection, &reply).await?;
        match reply.ending {
            Ending::Whole if request.header("connection") != Some("close") => {}
            Ending::Stall => return connection.read_to_end(&mut Vec::new()).await.map(drop),
            _ => return Ok(()),
        }
    }
}

async fn receive(connection: &mut Connection) -> io::Result<Request> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if connection.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut lines = head.lines();
    let mut start = lines.next().unwrap_or_default().split(' ');
    let (method, target) = (start.next().unwrap_or_default(), start.next().unwrap_or_default());
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = lines.filter_map(|line| line.split_once(':'));
    let mut request = Request {
        number: 0,
        method: method.to_owned(),
        path: path.to_owned(),
        query: query.to_owned(),
        headers: headers
            .map(|(name, value)| (name.to_ascii_lowercase(), value.trim().to_owned()))
            .collect(),
        body: Value::Null,
    };
    let mut body =
        vec![
            0;
            request.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)
        ];
    if connection.read_exact(&mut body).await? > 0 {
        request.body =
            serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
    }
    Ok(request)
}

async fn send(connection: &mut Connection, reply: &Reply) -> io::Result<()> {
    if !reply.delay.is_zero() {
        sleep(reply.delay).await;
    }
    let share = |all: usize| if reply.ending == Ending::Whole { all } else { all / 2 };
    let out = match &reply.body {
        Body::Nothing | Body::Said(_) => Vec::new(),
        Body::Plain(body) => {
            let mut out =
                head(reply, "application/json", &format!("content-length: {}", body.len()));
            out.extend(&body[..share(body.len())]);
            out
        }
        Body::Events(events) => {
            let mut out = head(reply, "text/event-stream", "transfer-encoding: chunked");
            for event in &events[..share(events.len())] {
                out.extend(format!("{:x}\r\n", event.len()).bytes());
                out.extend(event);
                out.extend(b"\r\n");
                if !reply.pace.is_zero() {
                    connection.write_all(&std::mem::take(&mut out)).await?;
                    sleep(reply.pace).await;
                }
            }
            if reply.ending == Ending::Whole {
                out.extend(b"0\r\n\r\n");
            }
            out
        }
    };
    connection.write_all(&out).await
}

fn head(reply: &Reply, content_type: &str, framing: &str) -> Vec<u8> {
    let mut head = format!("HTTP/1.1 {} Scripted\r\n{framing}\r\n", reply.status);
    if reply.headers.iter().all(|(name, _)| name != "content-type") {
        head += &format!("content-type: {content_type}\r\n");
    }
    for (name, value) in &reply.headers {
        head += &format!("{name}: {value}\r\n");
    }
    (head + "\r\n").into_bytes()
}
