//! SpreadsheetBench as a whole, with its options.

use std::path::Path;

use async_trait::async_trait;
use rollout_core::{
    AddGoldFeedback, Affects, AnyPath, AuditEntry, AuditedTask, Benchmark, Error, Help, Parsed,
    Predictor, RunInfo, Score, Seconds, Setup, unblock,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::evaluator::metrics::dense_reward;
use crate::{
    AuditFinding, Engine, GoldFeedback, Mode, Predictions, Protocol, Recalc, SpreadsheetDataset,
    SpreadsheetEnv, SpreadsheetEvaluator, TaskAudit,
};

/// SpreadsheetBench, for a registry of benchmarks. Its name is `spreadsheet`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpreadsheetBench;

/// The options of [`SpreadsheetBench`].
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SpreadsheetOptions {
    /// single (one reply), multi (errors go back) or react (a shell)
    #[schemars(extend("affects" = [Affects::Episodes]))]
    mode: Parsed<Mode>,
    /// Further tools for the mode react: view (shows a workbook, freshly calculated)
    #[schemars(title = "NAMES", extend("separator" = ",", "affects" = [Affects::Episodes]))]
    tools: Vec<ExtraTool>,
    /// The interpreter for scripts; by default a suitable one is found or set up
    #[schemars(title = "EXE", extend("affects" = [Affects::Episodes]))]
    python: Option<AnyPath>,
    /// The most time for one run of a script [default: 120]
    #[schemars(extend("affects" = [Affects::Episodes]))]
    script_timeout: Option<Seconds>,
    // The prompts tell the agent how formulas are calculated, so the rest affect episodes too.
    /// corrected, official or skillopt [default: corrected]
    #[schemars(extend("affects" = [Affects::Episodes, Affects::Scores]))]
    pub(crate) protocol: Option<Parsed<Protocol>>,
    /// Whether formulas are calculated before scoring: auto or off [default: auto]
    #[schemars(extend("affects" = [Affects::Episodes, Affects::Scores]))]
    pub(crate) recalc: Option<Parsed<Recalc>>,
    /// What calculates formulas: builtin or libreoffice [default: libreoffice for official, else builtin]
    #[schemars(extend("affects" = [Affects::Episodes, Affects::Scores]))]
    engine: Option<Parsed<Engine>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ExtraTool {
    View,
}

impl SpreadsheetOptions {
    fn protocol(&self) -> Protocol {
        self.protocol.unwrap_or_default().0
    }

    fn recalc(&self) -> Recalc {
        self.recalc.unwrap_or_default().0
    }

    fn engine(&self) -> Engine {
        self.engine.map_or(self.protocol().engine(), |engine| engine.0)
    }
}

#[async_trait]
impl Benchmark for SpreadsheetBench {
    type Options = SpreadsheetOptions;
    type Env = SpreadsheetEnv;
    type Evaluator = SpreadsheetEvaluator;

    fn name(&self) -> &str {
        "spreadsheet"
    }

    fn help(&self) -> Help {
        Help::new("SpreadsheetBench: the agent writes a script that edits a workbook")
            .data("The dataset's folder, which holds dataset.json")
            .predictions("A folder of ID/CASE_pred.xlsx, or of CASE_ID_output.xlsx")
    }

    fn load(&self, data: &Path, _: &Self::Options) -> Result<SpreadsheetDataset, Error> {
        crate::load_dataset(data)
    }

    async fn env(&self, options: &Self::Options, setup: Setup) -> Result<SpreadsheetEnv, Error> {
        let mut builder = SpreadsheetEnv::builder()
            .mode(options.mode.0)
            .setup(setup, options.python.as_ref())
            .view_tool(options.tools.contains(&ExtraTool::View))
            .protocol(options.protocol())
            .recalc(options.recalc())
            .engine(options.engine());
        if let Some(Seconds(limit)) = options.script_timeout {
            builder = builder.script_time_limit(limit);
        }
        builder.build().await
    }

    fn evaluator(&self, options: &Self::Options, setup: &Setup) -> Result<Self::Evaluator, Error> {
        let evaluator = SpreadsheetEvaluator::new(options.protocol())
            .recalc(options.recalc())
            .engine(options.engine())
            .confined(setup.confined);
        if let Some(missing) = evaluator.missing_engine() {
            tracing::warn!(
                "{missing}. Only cases with formulas to calculate will stay unscored, and `rollout rescore` finishes them later."
            );
        }
        Ok(evaluator)
    }

    fn predictions(
        &self,
        path: &Path,
        tasks: &SpreadsheetDataset,
    ) -> Result<Predictor<Self>, Error> {
        let predictions = Predictions::load(path, tasks)?;
        Ok(Box::new(move |task| predictions.output(task)))
    }

    async fn audit(
        &self,
        dataset: SpreadsheetDataset,
        options: &Self::Options,
        _: &Setup,
    ) -> Result<Vec<AuditedTask>, Error> {
        if options.recalc.is_some() || options.engine.is_some() {
            let name = if options.recalc.is_some() { "recalc" } else { "engine" };
            return Err(Error::option(name, "the audit does not take it"));
        }
        let protocol = options.protocol();
        let finding = |found: &AuditFinding| {
            AuditEntry::new(found.kind.name(), &found.detail).damage(found.kind.is_damage())
        };
        let of_task = move |task: &TaskAudit| {
            AuditedTask::new(task.id.clone(), task.findings.iter().map(finding))
        };
        unblock(move || Ok(crate::audit(&dataset, protocol).tasks().iter().map(of_task).collect()))
            .await
    }

    fn inherit(&self, options: &mut Self::Options, run: &RunInfo) {
        // A test release has no scores yet, but its prompts told the agent how it would be scored.
        let told = &run.settings.identity;
        let (protocol, recalc, engine) = match (&run.scoring, told.get("formulas_recalculated")) {
            (Some(scoring), _) => (
                scoring.protocol.parse().ok().map(Parsed),
                read(scoring.options.get("recalc")),
                read(scoring.options.get("engine")),
            ),
            (None, Some(recalculated)) => (
                read(told.get("protocol")),
                Some(Parsed(if *recalculated == true { Recalc::Auto } else { Recalc::Off })),
                read(told.get("engine")),
            ),
            (None, None) => return,
        };
        options.protocol = options.protocol.or(protocol);
        // A protocol that never recalculates says nothing of what the user wants for the others.
        if protocol.is_some_and(|protocol: Parsed<Protocol>| protocol.0.recalculates()) {
            options.recalc = options.recalc.or(recalc);
        }
        // Another protocol brings its own engine.
        if options.protocol == protocol {
            options.engine = options.engine.or(engine);
        }
    }

    fn gold_feedback(&self) -> Option<AddGoldFeedback<Self>> {
        Some(|env, evaluator, dataset| Ok(Box::new(GoldFeedback::new(env, evaluator, dataset)?)))
    }

    fn dense_reward(&self) -> Option<fn(&Score) -> f64> {
        Some(dense_reward)
    }

    fn runs_remotely(&self) -> bool {
        true
    }
}

fn read<T: std::str::FromStr>(setting: Option<&Value>) -> Option<Parsed<T>> {
    setting?.as_str()?.parse().ok().map(Parsed)
}
