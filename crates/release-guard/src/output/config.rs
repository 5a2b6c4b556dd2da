//! A rollout's settings, and which of them a resume must keep.

use std::path::Path;

use rollout_core::Digest;
use serde::{Deserialize, Serialize};

use super::{CONFIG, Counts, MANIFEST, MERGED, RESULTS, RolloutSummary, SCHEMA, Status};
use crate::release::STAGE;
use crate::{Error, Release, RolloutOptions, files};

/// `run-config.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Config {
    schema_version: String,
    benchmark: String,
    pub(super) release_id: String,
    release_stage: String,
    pub(super) training_prohibited: bool,
    profile: Option<String>,
    pub(crate) concurrency: usize,
    pub(crate) base_seed: u64,
    timeout: f64,
    pub(crate) maximum_attempts: u32,
    target_case_count: usize,
    pub(crate) infrastructure_only: bool,
    env: String,
    release_sha256: Digest,
    pub(crate) gold_sha256: Option<Digest>,
}

impl Config {
    pub(crate) fn new(release: &Release, options: &RolloutOptions, default_attempts: u32) -> Self {
        Self {
            schema_version: SCHEMA.to_owned(),
            benchmark: release.cases_file.to_string_lossy().into_owned(),
            release_id: release.id().to_owned(),
            release_stage: STAGE.to_owned(),
            training_prohibited: true,
            profile: options.profile.clone(),
            concurrency: options.concurrency,
            base_seed: options.base_seed,
            timeout: options.timeout.as_secs_f64(),
            maximum_attempts: options.maximum_attempts.unwrap_or(default_attempts),
            target_case_count: release.case_ids().len(),
            infrastructure_only: options.infrastructure_only,
            env: release.env().to_owned(),
            release_sha256: release.digest,
            gold_sha256: release.manifest.seal.as_ref().map(|seal| seal.gold_sha256),
        }
    }

    pub(crate) fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(CONFIG);
        let config: Self = files::read_json(&path)?;
        if config.schema_version != SCHEMA {
            return Err(Error::input(path, format!("schema_version is not {SCHEMA}")));
        }
        Ok(config)
    }

    /// One line for each thing that a resume may not change, and `now` does.
    pub(crate) fn differences(&self, now: &Self) -> Vec<String> {
        let identity = |config: &Self| {
            [
                ("release_id", config.release_id.clone()),
                ("the release's hash", format!("{:.12}", config.release_sha256)),
                (
                    "the gold's hash",
                    config.gold_sha256.map_or("not set".into(), |gold| format!("{gold:.12}")),
                ),
                ("base_seed", config.base_seed.to_string()),
                ("timeout", config.timeout.to_string()),
                ("infrastructure_only", config.infrastructure_only.to_string()),
            ]
        };
        let pairs = identity(self).into_iter().zip(identity(now)).filter(|(was, now)| was != now);
        pairs.map(|((name, was), (_, now))| format!("{name} was {was}, and is now {now}")).collect()
    }

    pub(super) fn summary(&self, folder: &Path, status: Status, counts: Counts) -> RolloutSummary {
        let path = |name| folder.join(name).to_string_lossy().into_owned();
        RolloutSummary {
            schema_version: SCHEMA.to_owned(),
            benchmark: self.benchmark.clone(),
            release_id: self.release_id.clone(),
            training_prohibited: true,
            status,
            counts,
            merged_dir: path(MERGED),
            merged_manifest: path(MANIFEST),
            agent_results: path(RESULTS),
            retry_manifest: path(MANIFEST),
        }
    }
}
