//! Runs model-written code on the user's machine, with no root or container.
//!
//! A child of a [`Sandbox`] can read system libraries and use its own folder. It has no keys, no
//! network and no sight of other files; its [`Limits`] are enforced; and nothing that it starts
//! outlives it or this process. A [`Runner`] keeps one [`Python`] warm, with openpyxl and pandas
//! loaded, and forks such a child for each [`Script`]. A [`CommandAgent`] has Codex or Claude Code
//! drive episodes as such a child, with the network and its own key.
//!
//! Whatever a child does, crashes and spent limits included, is an `Ok(`[`Finished`]`)`. An
//! [`Error`] means that the child got no fair run.
//!
//! ```
//! use rollout_sandbox::{Python, Runner, Sandbox, Script};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # if let Err(error) = Sandbox::confined().await { return Ok(eprintln!("skipped: {error}")); }
//! let sandbox = Sandbox::confined().await?;
//! let runner = Runner::start(&sandbox, &Python::find(None).await?)?;
//!
//! let folder = sandbox.scratch().await?;
//! let script = Script::new("open(OUTPUT_PATH, 'w').write('42')", folder.path())
//!     .global("OUTPUT_PATH", folder.path().join("answer.txt"));
//! let finished = runner.slot().await.run(script).await?;
//!
//! assert!(finished.exit.success());
//! assert_eq!(folder.read("answer.txt", 1024).await?, b"42");
//! # Ok(())
//! # }
//! ```

#![cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    allow(dead_code, unreachable_code, unused_variables, reason = "no child can be confined")
)]

mod agent;
mod command;
mod error;
mod finished;
mod limits;
mod memory;
mod meter;
mod preload;
mod python;
mod readable;
mod runner;
mod sandbox;
mod scratch;

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linux;
mod platform;
#[cfg(unix)]
mod unix;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod unsupported;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
use unsupported as linux;
#[cfg(not(unix))]
use unsupported as unix;

pub use agent::{CommandAgent, CommandAgentBuilder, Program};
pub use command::{Child, Command};
pub use error::{Error, FileError};
pub use finished::{Captured, Exit, Finished};
pub use limits::{Limit, Limits};
pub use memory::return_free_memory;
pub use meter::Meter;
pub use python::Python;
pub use runner::{Runner, Script, Slot};
pub use sandbox::Sandbox;
pub use scratch::Scratch;
