//! Where the server listens, whom it admits, and how much it holds.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use rollout_core::Digest;

/// The options of a [`Server`](crate::Server).
#[derive(Clone)]
#[must_use]
pub struct ServerOptions {
    pub(crate) host: IpAddr,
    pub(crate) port: u16,
    /// Comparing digests tells nobody by its timing how much of a guess was right.
    pub(crate) token: Option<Digest>,
    pub(crate) allowed_hosts: Vec<String>,
    pub(crate) splits: Vec<(String, PathBuf)>,
    pub(crate) max_sessions: usize,
    pub(crate) idle_timeout: Duration,
    pub(crate) task_timeout: Option<Duration>,
}

impl ServerOptions {
    /// Port 8080 on loopback, no token, and every task in the split `train`.
    pub fn new() -> Self {
        Self {
            host: Ipv4Addr::LOCALHOST.into(),
            port: 8080,
            token: None,
            allowed_hosts: Vec::new(),
            splits: Vec::new(),
            max_sessions: 2048,
            idle_timeout: Duration::from_secs(300),
            task_timeout: None,
        }
    }

    /// The address to listen on. Any but loopback needs a [token](Self::token).
    pub fn host(self, host: IpAddr) -> Self {
        Self { host, ..self }
    }

    /// The port to listen on; 0 picks a free one.
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// The secret that every request must then hold, as a bearer token or in `X-API-Key`. A blank
    /// one counts as none.
    pub fn token(self, token: &str) -> Self {
        let token = Some(token.trim()).filter(|token| !token.is_empty());
        Self { token: token.map(Digest::of_bytes), ..self }
    }

    /// Adds a name by which clients may address this machine.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.allowed_hosts.push(name.into());
        self
    }

    /// Adds a split, of the tasks in a [list of ids](rollout_core::input::read_ids). A task that
    /// is then in no split is not served.
    pub fn split(mut self, name: impl Into<String>, ids: impl Into<PathBuf>) -> Self {
        self.splits.push((name.into(), ids.into()));
        self
    }

    /// The most sessions that may be open at once, over both protocols; 2,048 by default.
    pub fn max_sessions(self, count: NonZeroUsize) -> Self {
        Self { max_sessions: count.get().min(1 << 24), ..self }
    }

    /// How long a session lasts once nothing, not even a ping, comes from its client; 300 s by
    /// default. Anything above a week counts as a week.
    pub fn idle_timeout(self, time: Duration) -> Self {
        Self { idle_timeout: time.min(Duration::from_secs(7 * 24 * 3600)), ..self }
    }

    /// An episode's most working time, which leaves out the client's own; zero means no limit. By
    /// default it is that of a run.
    pub fn task_timeout(self, time: Duration) -> Self {
        Self { task_timeout: Some(time), ..self }
    }

    /// How long a client may take over a request's head, and again over its body.
    pub(crate) fn request_timeout(&self) -> Duration {
        self.idle_timeout.min(Duration::from_secs(30))
    }
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// Leaves out the token's digest, against which guesses could be tried.
impl fmt::Debug for ServerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerOptions")
            .field("host", &self.host)
            .field("port", &self.port)
            .finish_non_exhaustive()
    }
}
