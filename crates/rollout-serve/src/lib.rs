//! Offers a benchmark to trainers on other machines.
//!
//! One port speaks two protocols that trainers' clients already know: the Open Reward Standard
//! (HTTP and server-sent events) and OpenEnv (a WebSocket). A client is shown what an agent would
//! be, and at the end the reward and the metrics. It is never shown gold.
//!
//! ```
//! use rollout_core::CancellationToken;
//! use rollout_harness::{Config, Registry};
//! use rollout_serve::{Server, ServerOptions};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let data = folder.path().join("questions.csv");
//! std::fs::write(&data, "uid,question,answer\nq1,What was spent?,2602\n")?;
//!
//! let registry = Registry::builtin();
//! let (config, options) = (Config::default().with("mode", "no-tools"), ServerOptions::new().port(0));
//! let server = Server::bind(registry.get("officeqa")?, &data, config, options).await?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//!
//! let stop = CancellationToken::new();
//! # stop.cancel();
//! server.run(stop).await;
//! # Ok(()) }
//! ```

mod connections;
mod guard;
mod openenv;
mod options;
mod ors;
mod play;
mod prohibited;
mod refusal;
mod server;
mod tasks;

pub use self::options::ServerOptions;
pub use self::server::Server;
