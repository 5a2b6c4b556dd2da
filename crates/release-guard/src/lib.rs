//! Test sets that cannot leak into training: seal one, roll it out without its answers, and judge
//! it later.
//!
//! A [`NewRelease`] splits any benchmark's dataset into a [`Release`] and its private [`Gold`].
//! [`Release::roll_out`] collects one trace for each case, and scores nothing. Whoever holds the
//! gold judges what was [`Collected`]. The [`verdict`] task labels images.
//!
//! ```
//! use release_guard::verdict::{self, Labels, VerdictEnv, VerdictEvaluator};
//! use release_guard::{Collected, Gold, NewRelease, Release, RolloutOptions};
//! use rollout_core::{Agent, Fault, Grading, Session, Settings, Turn, async_trait};
//!
//! struct Sceptic;
//!
//! #[async_trait]
//! impl Agent for Sceptic {
//!     fn settings(&self) -> Settings { Settings::new().with("model", "sceptic") }
//!     async fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
//!         session.submit(Turn::new(r#"{"verdict": "fake", "confidence": 0.6}"#)).await
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let at = |name: &str| folder.path().join(name);
//! # std::fs::write(at("a.gif"), "GIF89a")?;
//! std::fs::write(at("data.csv"), "case_id,image_path,label\na,a.gif,fake\n")?;
//! let dataset = verdict::load_dataset(at("data.csv"), &Labels::default())?;
//! NewRelease::new("demo", verdict::NAME).create(&dataset, at("release"), at("private"))?;
//!
//! let release = Release::verify(at("release"))?;
//! let env = VerdictEnv::new(release.labels().clone(), Default::default())?;
//! release.roll_out(env, Sceptic, RolloutOptions::new(at("output"))).await?;
//!
//! let (output, gold) = (Collected::verify(at("output"))?, Gold::open(at("private"))?);
//! let judged = output.judge(gold, Grading::new(VerdictEvaluator), at("judged")).await?;
//! assert_eq!(judged.summary.totals.hard, Some(1.0));
//! assert!(judged.summary.training_prohibited);
//! # Ok(()) }
//! ```
//!
//! # The guards are types
//!
//! Cases can be reached only through a [`Release`], and only verifying gives one:
//!
//! ```
//! # use release_guard::{Error, Release, verdict::VerdictTask};
//! fn cases(folder: &str) -> Result<Vec<VerdictTask>, Error> {
//!     let release: Release = Release::verify(folder)?;
//!     release.tasks()
//! }
//! ```
//!
//! It cannot be read from its manifest, or be put together by hand:
//!
//! ```compile_fail,E0277
//! # use release_guard::{Error, Release, verdict::VerdictTask};
//! fn cases(manifest: &str) -> Result<Vec<VerdictTask>, Error> {
//!     let release: Release = serde_json::from_str(manifest).unwrap();
//!     release.tasks()
//! }
//! ```
//!
//! ```compile_fail,E0451
//! # use release_guard::{Error, Release, verdict::VerdictTask};
//! fn cases(folder: &str, verified: Release) -> Result<Vec<VerdictTask>, Error> {
//!     let release: Release = Release { inputs: folder.into(), ..verified };
//!     release.tasks()
//! }
//! ```
//!
//! Likewise, only an output that has been verified can be judged:
//!
//! ```compile_fail,E0451
//! # use release_guard::Collected;
//! fn swap(folder: &str, verified: Collected) -> Collected {
//!     Collected { folder: folder.into(), ..verified }
//! }
//! ```

mod error;
mod files;
mod gold;
mod judge;
mod options;
mod output;
mod release;
mod roll_out;
pub mod verdict;

pub use self::error::Error;
pub use self::gold::Gold;
pub use self::judge::rejudge;
pub use self::options::RolloutOptions;
pub use self::output::{Collected, Counts, RolloutSummary, Status};
pub use self::release::{NewRelease, Release};
pub use self::roll_out::RolledOut;
