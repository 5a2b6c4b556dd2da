//! OfficeQA's own flags.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use env_officeqa::{CustomSearch, Mode, OfficeQa, Protocol, Scorer, SearchService, Searxng};
use rollout_core::{Error, PromptOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Scoring")]
pub(crate) struct OfficeQaScoring {
    /// official or skillopt
    #[arg(long, default_value_t)]
    pub(crate) protocol: Protocol,
    /// The official protocol's relative tolerance, such as 0.01 for 1% [default: 0]
    #[arg(long, value_name = "X")]
    pub(crate) tolerance: Option<f64>,
}

impl OfficeQaScoring {
    pub(crate) fn evaluator(&self) -> Result<Scorer, Error> {
        let scorer = Scorer::new(self.protocol);
        self.tolerance.map_or(Ok(scorer), |tolerance| scorer.with_tolerance(tolerance))
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Service {
    /// Takes a POST of the query, with a token
    #[default]
    Custom,
    /// A SearXNG instance
    Searxng,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Documents and search")]
pub(crate) struct CorpusFlags {
    /// The corpus roots [default: $OFFICEQA_DOCS_DIR]
    #[arg(long, value_name = "DIR", num_args = 1..)]
    docs: Vec<PathBuf>,
    /// Put the cited pages into the prompt, which makes the task far easier
    #[arg(long)]
    oracle_pages: bool,
    /// Hide each question's sources, and open every document to the tools
    #[arg(long)]
    whole_corpus: bool,
    /// The kind of service that the search mode asks
    #[arg(long, value_enum, default_value_t)]
    search_service: Service,
    /// The search service's address, which the search mode needs
    #[arg(long, value_name = "URL")]
    search_url: Option<String>,
    /// The engine that the service asks [default: duckduckgo, or SearXNG's own]
    #[arg(long, value_name = "NAME")]
    search_provider: Option<String>,
    /// The variable that holds the custom service's whole Authorization header
    #[arg(long, value_name = "VAR", default_value = CustomSearch::TOKEN_VARIABLE)]
    search_auth_env: String,
    /// The most results for a query
    #[arg(long, value_name = "N", default_value = "4")]
    search_results: NonZeroUsize,
    /// How long a search may take before it is retried
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = super::seconds)]
    search_timeout: Duration,
    /// The most queries in a round
    #[arg(long, value_name = "N", default_value = "4")]
    max_queries: NonZeroUsize,
}

impl CorpusFlags {
    /// The tools cannot read the `hidden` paths, even if they lie in the corpus.
    pub(crate) fn env(
        &self,
        mode: Mode,
        workspace: bool,
        prompts: PromptOptions,
        hidden: &[&Path],
    ) -> Result<OfficeQa, Error> {
        let builder = OfficeQa::builder(mode)
            .workspace(workspace)
            .oracle_pages(self.oracle_pages)
            .whole_corpus(self.whole_corpus)
            .max_queries(self.max_queries.get())
            .prompts(prompts);
        let builder =
            self.docs.iter().fold(builder, |builder, root| builder.docs(root)).docs_from_env();
        let builder = hidden.iter().fold(builder, |builder, path| builder.hide(path));
        if mode == Mode::Search { builder.search(self.search()?).build() } else { builder.build() }
    }

    fn search(&self) -> Result<Box<dyn SearchService>, Error> {
        let url = self
            .search_url
            .as_deref()
            .ok_or_else(|| Error::Invalid("the search mode needs --search-url".into()))?;
        let (results, timeout, provider) =
            (self.search_results, self.search_timeout, self.search_provider.iter());
        Ok(match self.search_service {
            Service::Custom => {
                let service = CustomSearch::from_env(url, &self.search_auth_env)?;
                Box::new(
                    provider
                        .fold(service.results(results).timeout(timeout), CustomSearch::provider),
                )
            }
            Service::Searxng => Box::new(
                provider
                    .fold(Searxng::new(url)?.results(results).timeout(timeout), Searxng::engines),
            ),
        })
    }
}
