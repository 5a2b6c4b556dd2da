//! SpreadsheetBench 2 as a whole, with its options.

use std::path::Path;

use async_trait::async_trait;
use rollout_core::{
    Affects, AnyPath, AuditedTask, Benchmark, Error, Help, Parsed, Predictor, RunInfo, Score, Setup,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{NAME, Spreadsheet2Env, Spreadsheet2Evaluator, Tasks, audit, dataset, predictions};
use crate::benchmark::ExtraTool;
use crate::evaluator::metrics::dense_reward;
use crate::{Protocol, Recalc, SpreadsheetBench, SpreadsheetEnv, SpreadsheetOptions};

/// SpreadsheetBench 2, for a registry of benchmarks. Its name is `spreadsheet2`.
///
/// The methods of [`Benchmark`] load its tasks, and build its env and evaluator.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpreadsheetBench2;

/// The options of [`SpreadsheetBench2`].
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Spreadsheet2Options {
    /// The interpreter in the agent's shell; by default a suitable one is found or set up
    #[schemars(title = "EXE", extend("affects" = [Affects::Episodes]))]
    python: Option<AnyPath>,
    /// view, which a model has in any case
    #[schemars(title = "NAMES", extend("separator" = ",", "affects" = [Affects::Episodes]))]
    tools: Vec<ExtraTool>,
    /// corrected or official [default: corrected]
    #[schemars(extend("affects" = [Affects::Episodes, Affects::Scores]))]
    protocol: Option<Parsed<Protocol>>,
    /// Whether formulas are calculated before scoring: auto or off [default: auto]
    #[schemars(extend("affects" = [Affects::Episodes, Affects::Scores]))]
    recalc: Option<Parsed<Recalc>>,
}

impl Spreadsheet2Options {
    fn protocol(&self) -> Result<Protocol, Error> {
        match self.protocol.unwrap_or_default().0 {
            Protocol::Skillopt => Err(Error::option("protocol", "use corrected or official")),
            protocol => Ok(protocol),
        }
    }

    fn recalc(&self) -> Recalc {
        self.recalc.unwrap_or_default().0
    }
}

#[async_trait]
impl Benchmark for SpreadsheetBench2 {
    type Options = Spreadsheet2Options;
    type Env = Spreadsheet2Env;
    type Evaluator = Spreadsheet2Evaluator;

    fn name(&self) -> &str {
        NAME
    }

    fn help(&self) -> Help {
        Help::new("SpreadsheetBench 2, or your own workbooks: the agent edits a whole workbook")
            .data(
                "A category's folder, their parent, or a table of id, instruction, input and gold",
            )
            .predictions("A folder of CATEGORY/ID_output.xlsx, or of ID_output.xlsx")
    }

    fn load(&self, data: &Path, _: &Self::Options) -> Result<Tasks, Error> {
        dataset::load(data)
    }

    async fn env(&self, options: &Self::Options, setup: Setup) -> Result<Self::Env, Error> {
        let builder = SpreadsheetEnv::builder()
            .editing()
            .view_tool(!setup.workspace || options.tools.contains(&ExtraTool::View))
            .setup(setup, options.python.as_ref())
            .protocol(options.protocol()?)
            .recalc(options.recalc());
        builder.build().await.map(Spreadsheet2Env)
    }

    fn evaluator(&self, options: &Self::Options, setup: &Setup) -> Result<Self::Evaluator, Error> {
        Ok(Spreadsheet2Evaluator::new(options.protocol()?, options.recalc(), setup.confined))
    }

    fn predictions(&self, path: &Path, tasks: &Tasks) -> Result<Predictor<Self>, Error> {
        predictions::load(path, tasks)
    }

    async fn audit(
        &self,
        tasks: Tasks,
        options: &Self::Options,
        setup: &Setup,
    ) -> Result<Vec<AuditedTask>, Error> {
        Ok(audit::audit(&tasks, &self.evaluator(options, setup)?).await)
    }

    fn inherit(&self, options: &mut Self::Options, run: &RunInfo) {
        // Both benchmarks record these two choices alike.
        let mut first = SpreadsheetOptions::default();
        (first.protocol, first.recalc) = (options.protocol, options.recalc);
        SpreadsheetBench.inherit(&mut first, run);
        (options.protocol, options.recalc) = (first.protocol, first.recalc);
    }

    fn dense_reward(&self) -> Option<fn(&Score) -> f64> {
        Some(dense_reward)
    }

    fn runs_remotely(&self) -> bool {
        true
    }
}
