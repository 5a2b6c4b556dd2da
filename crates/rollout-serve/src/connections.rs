//! Accepting connections, and bounding what each may hold.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::server::Shared;

/// A trainer opens a whole batch of sessions at once.
const BACKLOG: u32 = 4096;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a client has to learn that the server is stopping.
pub(crate) const FAREWELL: Duration = Duration::from_secs(1);

pub(crate) fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let another program take the port over.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let address = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, address))
}

/// Never returns. Each connection is served until the server is stopping.
pub(crate) async fn accept(listener: TcpListener, router: Router, shared: &Shared) {
    let options = &shared.options;
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(options.request_timeout())
        .max_header_size(MAX_HEAD_BYTES);
    // A session's calls and its pings come on separate connections. Any more wait in the backlog.
    let room = Arc::new(Semaphore::new(4 * options.max_sessions + 256));
    let mut is_failing = false;
    while let Ok(permit) = room.clone().acquire_owned().await {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                if !std::mem::replace(&mut is_failing, true) {
                    tracing::warn!("cannot accept a connection: {error}");
                }
                sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        is_failing = false;
        let _ = stream.set_nodelay(true);
        // Closes the connection of a client that does not read what it has asked for.
        #[cfg(target_os = "linux")]
        let _ = rustix::net::sockopt::set_tcp_user_timeout(
            &stream,
            options.idle_timeout.as_millis() as u32,
        );
        let service = TowerToHyperService::new(router.clone());
        let connection = http.serve_connection(TokioIo::new(stream), service).with_upgrades();
        let stopping = shared.stopping.clone();
        shared.running.spawn(async move {
            let mut connection = pin!(connection);
            if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(FAREWELL, connection).await;
            }
            drop(permit);
        });
    }
}
