//! Scoring an output against its gold.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Columns, Context, Fault, Grid, Output, Portable, TaskInfo};

/// Scores outputs. It needs no agent, so a finished run can be scored again.
#[async_trait]
pub trait Evaluator: Send + Sync + 'static {
    /// What it scores.
    type Output: Output;
    /// A task's right answer.
    type Gold: Portable;

    /// The rules that it scores by.
    fn scoring(&self) -> Scoring;

    /// Checks a task's gold before any model call is spent on the task.
    async fn check(&self, gold: &Self::Gold) -> Result<(), Fault> {
        let _ = gold;
        Ok(())
    }

    /// Scores an output. A bad output is a wrong answer; only bad gold or an outage is a fault.
    ///
    /// Do slow work in [`unblock`](crate::unblock), or it holds up the other episodes.
    async fn evaluate(&self, output: &Self::Output, gold: &Self::Gold) -> Result<Score, Fault>;

    /// Scores an output of `task`. Runs and [`Grading`](crate::Grading) call this method, which by
    /// default calls [`evaluate`](Self::evaluate). An evaluator that wraps another must forward it.
    ///
    /// Override it to see the question, or to ask a model through [`Context::ask_judge`].
    async fn evaluate_with(
        &self,
        task: &TaskInfo,
        output: &Self::Output,
        gold: &Self::Gold,
        context: &Context,
    ) -> Result<Score, Fault> {
        let _ = (task, context);
        self.evaluate(output, gold).await
    }
}

/// The rules behind a score. A run never mixes scores made under different rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scoring {
    /// The protocol's name.
    pub protocol: String,
    /// Raised whenever the evaluator's verdicts may change.
    pub version: u32,
    /// Further settings that change verdicts, such as a tolerance.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, Value>,
}

impl Scoring {
    /// A protocol in one version of its evaluator.
    pub fn new(protocol: impl Into<String>, version: u32) -> Self {
        Self { protocol: protocol.into(), version, options: BTreeMap::new() }
    }

    /// Adds a setting that changes verdicts.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.options.insert(name.to_owned(), value.into());
        self
    }
}

/// The verdict on one episode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Score {
    /// Whether the answer is right.
    pub hard: bool,
    /// Partial credit, from 0 to 1.
    pub soft: f64,
    /// Why it is wrong, starting with a stable word; empty if it is right.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub fail_reason: String,
    /// Further numbers, whose means the summary reports.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    /// The benchmark's own keys for the row. They replace the task's and the output's.
    /// The summary counts failures by their `near_miss`, if they have that key.
    #[serde(skip_serializing_if = "Columns::is_empty")]
    pub columns: Columns,
    /// An account of the verdict, which ends `conversation.json`. It may show gold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<String>,
    /// Compared values, which reports draw as grids. They may show gold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grids: Vec<Grid>,
}

impl Score {
    /// A right answer.
    pub fn pass() -> Self {
        Self { hard: true, soft: 1.0, ..Self::default() }
    }

    /// A wrong answer.
    pub fn fail(reason: impl Into<String>) -> Self {
        Self { fail_reason: reason.into(), ..Self::default() }
    }

    /// Sets the partial credit.
    #[must_use]
    pub fn with_soft(self, soft: f64) -> Self {
        Self { soft, ..self }
    }

    /// Adds a number to be averaged in the summary.
    #[must_use]
    pub fn with_metric(mut self, name: impl Into<String>, value: f64) -> Self {
        self.metrics.insert(name.into(), value);
        self
    }

    /// Sets the benchmark's own keys from the fields of a struct.
    #[must_use]
    pub fn with_columns(self, fields: &impl Serialize) -> Self {
        Self { columns: Columns::of(fields), ..self }
    }

    /// Sets the account of the verdict.
    #[must_use]
    pub fn with_verification(self, text: impl Into<String>) -> Self {
        Self { verification: Some(text.into()), ..self }
    }

    /// Adds a grid.
    #[must_use]
    pub fn with_grid(mut self, grid: Grid) -> Self {
        self.grids.push(grid);
        self
    }

    pub(crate) fn validated(self) -> Result<Self, Fault> {
        if (0.0..=1.0).contains(&self.soft) && self.metrics.values().all(|value| value.is_finite())
        {
            return Ok(self);
        }
        Err(Fault::task(
            "the evaluator gave a soft score outside 0 to 1, or a metric that is no number",
        ))
    }
}
