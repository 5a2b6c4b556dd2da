//! A scripted HTTP server on loopback, and other fixtures for Rollout's own tests.
//!
//! The server has its own thread, so it serves sync and async tests alike. A [`Reply::text`] or
//! [`Reply::tool_call`] takes the form that the request asks for: Chat Completions, Responses or
//! Messages by its path, and streamed or plain by its `stream` field.
//!
//! ```
//! use rollout_testkit::{Reply, Server};
//! use serde_json::json;
//!
//! let server = Server::start(|request| match request.assistant_turns() {
//!     _ if request.number == 0 => Reply::error(503, "busy"),
//!     0 => Reply::tool_call("add", json!({"a": 1, "b": 2})),
//!     _ => Reply::text(format!("<answer>{}</answer>", request.tool_results()[0])),
//! });
//! assert!(server.base_url().ends_with("/v1"));
//! ```

#[cfg(target_os = "linux")]
pub mod chromium;
pub mod financial_model;
#[cfg(target_os = "linux")]
pub mod harbor;
pub mod hosts;
pub mod quiz;
mod render;
mod reply;
mod request;
mod server;
mod token_ids;
pub mod trainer;

use std::path::PathBuf;

pub use self::reply::Reply;
pub use self::request::Request;
pub use self::server::{ClosedPort, Server};
pub use self::token_ids::{Engine, TokenIds};

/// The folder of real test data, from `ROLLOUT_TEST_DATA`.
///
/// # Panics
/// If the variable names no folder. Tests that call this are `#[ignore]`d.
pub fn test_data() -> PathBuf {
    let folder =
        std::env::var_os("ROLLOUT_TEST_DATA").map(PathBuf::from).filter(|path| path.is_dir());
    folder.expect("ROLLOUT_TEST_DATA must name the folder of test data")
}
