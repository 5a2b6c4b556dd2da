//! The choice of what an episode's reward is.

use rollout_core::{Benchmark, Error, Score};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct RewardOptions {
    /// hard is 1 for a pass, else 0; soft is the soft score; dense gives a failure credit for its
    /// progress, where the benchmark measures that [default: hard]
    reward: Option<Reward>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Reward {
    Hard,
    Soft,
    Dense,
}

impl RewardOptions {
    pub(crate) fn function(&self, benchmark: &impl Benchmark) -> Result<fn(&Score) -> f64, Error> {
        self.function_of(benchmark.name(), benchmark.dense_reward())
    }

    /// For the benchmark `name`, whose dense reward is `dense`.
    pub(crate) fn function_of(
        &self,
        name: &str,
        dense: Option<fn(&Score) -> f64>,
    ) -> Result<fn(&Score) -> f64, Error> {
        match self.reward {
            None | Some(Reward::Hard) => Ok(|score| f64::from(score.hard)),
            Some(Reward::Soft) => Ok(|score| score.soft),
            Some(Reward::Dense) => dense.ok_or_else(|| {
                Error::option("reward", format!("{name} has no dense reward; choose hard or soft"))
            }),
        }
    }
}
