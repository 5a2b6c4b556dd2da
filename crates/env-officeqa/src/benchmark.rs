//! OfficeQA as a whole, with its options.

use std::num::NonZeroUsize;
use std::path::Path;

use async_trait::async_trait;
use rollout_core::{
    Affects, AnyPath, Benchmark, DatasetOf, Error, Help, Parsed, Predictor, Seconds, Setup, unblock,
};
use rollout_sandbox::Runner;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    CustomSearch, Mode, OfficeQa, OfficeQaBuilder, Predictions, Protocol, Scorer, SearchService,
    Searxng,
};

/// OfficeQA, for a registry of benchmarks. Its name is `officeqa`.
#[derive(Clone, Copy, Debug, Default)]
pub struct OfficeQaBench;

/// The options of [`OfficeQaBench`].
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OfficeQaOptions {
    /// tools, no-tools, search or web
    #[schemars(extend("affects" = [Affects::Episodes]))]
    mode: Parsed<Mode>,
    /// Further tools for the mode tools: python (confined, and reads the question's documents)
    #[schemars(title = "NAMES", extend("separator" = ",", "affects" = [Affects::Episodes]))]
    tools: Vec<ExtraTool>,
    /// The interpreter for the tool python; by default a suitable one is found or set up
    #[schemars(title = "EXE", extend("affects" = [Affects::Episodes]))]
    python: Option<AnyPath>,
    /// The corpus roots [default: $OFFICEQA_DOCS_DIR]
    #[schemars(title = "DIR", extend("affects" = [Affects::Episodes]))]
    docs: Vec<AnyPath>,
    /// Put the cited pages into the prompt, which makes the task far easier
    #[schemars(extend("affects" = [Affects::Episodes]))]
    oracle_pages: Option<OraclePages>,
    /// Hide each question's sources, and open every document to the tools
    #[schemars(extend("affects" = [Affects::Episodes]))]
    whole_corpus: bool,
    /// The kind of service that the search mode asks: custom (takes a POST of the query, with a
    /// token) or searxng [default: custom]
    #[schemars(title = "KIND", extend("affects" = [Affects::Episodes]))]
    search_service: Service,
    /// The search service's address, which the search mode needs
    #[schemars(title = "URL", extend("affects" = [Affects::Episodes]))]
    search_url: Option<String>,
    /// The engine that the service asks [default: duckduckgo, or SearXNG's own]
    #[schemars(title = "NAME", extend("affects" = [Affects::Episodes]))]
    search_provider: Option<String>,
    /// The variable that holds the custom service's whole Authorization header [default:
    /// OFFICEQA_CUSTOM_SEARCH_AUTH]
    #[schemars(title = "VAR", extend("affects" = [Affects::Episodes]))]
    search_auth_env: Option<String>,
    /// The most results for a query [default: 4]
    #[schemars(extend("affects" = [Affects::Episodes]))]
    search_results: Option<NonZeroUsize>,
    /// How long a search may take before it is retried [default: 20]
    #[schemars(extend("affects" = [Affects::Episodes]))]
    search_timeout: Option<Seconds>,
    /// The most queries in a round [default: 4]
    #[schemars(extend("affects" = [Affects::Episodes]))]
    max_queries: Option<NonZeroUsize>,
    /// official or skillopt
    #[schemars(extend("affects" = [Affects::Scores]))]
    protocol: Parsed<Protocol>,
    /// The official protocol's relative tolerance, such as 0.01 for 1% [default: 0]
    #[schemars(extend("affects" = [Affects::Scores]))]
    tolerance: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false or \"auto\"")]
enum OraclePages {
    Chosen(bool),
    /// They are used if the corpus has them.
    Auto(Auto),
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Auto {
    Auto,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Service {
    #[default]
    Custom,
    Searxng,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ExtraTool {
    Python,
}

impl OfficeQaOptions {
    /// What runs the code of the tool `python`, if that is asked for.
    async fn runner(&self, setup: &Setup) -> Result<Option<Runner>, rollout_sandbox::Error> {
        if !self.tools.contains(&ExtraTool::Python) {
            return Ok(None);
        }
        Runner::for_setup(setup, self.python.as_ref().map(AsRef::as_ref)).await.map(Some)
    }

    /// Blocks.
    fn env(
        &self,
        setup: &Setup,
        runner: Option<Runner>,
        oracle_pages: bool,
    ) -> Result<OfficeQa, Error> {
        let mut builder = OfficeQa::builder(self.mode.0)
            .workspace(setup.workspace)
            .oracle_pages(oracle_pages)
            .whole_corpus(self.whole_corpus)
            .prompts(setup.prompts.clone());
        builder = self.docs.iter().cloned().fold(builder, OfficeQaBuilder::docs).docs_from_env();
        builder = setup.hidden.iter().fold(builder, OfficeQaBuilder::hide);
        builder = runner.into_iter().fold(builder, OfficeQaBuilder::python_tool);
        if let Some(queries) = self.max_queries {
            builder = builder.max_queries(queries.get());
        }
        if self.mode.0 == Mode::Search {
            builder = builder.search(self.search(setup)?);
        }
        builder.build()
    }

    fn search(&self, setup: &Setup) -> Result<Box<dyn SearchService>, Error> {
        let url = self.search_url.as_deref();
        let url = url.ok_or_else(|| Error::option("search_url", "the search mode needs it"))?;
        let results = self.search_results.into_iter();
        let timeout = self.search_timeout.into_iter().map(|seconds| seconds.0);
        let provider = self.search_provider.iter();
        Ok(match self.search_service {
            Service::Custom => {
                let token = self.search_auth_env.as_deref().unwrap_or(CustomSearch::TOKEN_VARIABLE);
                let service = match setup.dry_run {
                    true => CustomSearch::new(url, "never sent")?,
                    false => CustomSearch::from_env(url, token)?,
                };
                let service = results.fold(service, CustomSearch::results);
                let service = timeout.fold(service, CustomSearch::timeout);
                Box::new(provider.fold(service, CustomSearch::provider))
            }
            Service::Searxng => {
                let service = results.fold(Searxng::new(url)?, Searxng::results);
                Box::new(provider.fold(timeout.fold(service, Searxng::timeout), Searxng::engines))
            }
        })
    }
}

#[async_trait]
impl Benchmark for OfficeQaBench {
    type Options = OfficeQaOptions;
    type Env = OfficeQa;
    type Evaluator = Scorer;

    fn name(&self) -> &str {
        "officeqa"
    }

    fn help(&self) -> Help {
        Help::new("OfficeQA: the agent answers questions from Treasury documents")
            .data("The questions, as CSV, JSON, JSON Lines or a workbook")
    }

    fn load(&self, data: &Path, _: &Self::Options) -> Result<DatasetOf<Self>, Error> {
        crate::load_dataset(data)
    }

    async fn env(&self, options: &Self::Options, setup: Setup) -> Result<OfficeQa, Error> {
        let runner =
            options.runner(&setup).await.map_err(|error| Error::Invalid(error.to_string()))?;
        let (options, oracle_pages) = (options.clone(), options.oracle_pages);
        let env = move |oracle_pages| options.env(&setup, runner.clone(), oracle_pages);
        unblock(move || match oracle_pages {
            None => env(false),
            Some(OraclePages::Chosen(chosen)) => env(chosen),
            Some(OraclePages::Auto(Auto::Auto)) => env(true).or_else(|why| {
                env(false).inspect(|_| tracing::warn!("the prompts hold no oracle pages: {why}"))
            }),
        })
        .await
    }

    fn evaluator(&self, options: &Self::Options, _: &Setup) -> Result<Scorer, Error> {
        let scorer = Scorer::new(options.protocol.0);
        options.tolerance.map_or(Ok(scorer), |tolerance| scorer.with_tolerance(tolerance))
    }

    fn predictions(&self, path: &Path, tasks: &DatasetOf<Self>) -> Result<Predictor<Self>, Error> {
        let predictions = Predictions::load(path, tasks)?;
        Ok(Box::new(move |task| predictions.output(task)))
    }
}
