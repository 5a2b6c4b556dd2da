//! SearXNG's JSON interface.

use std::num::NonZeroUsize;
use std::time::Duration;

use async_trait::async_trait;
use rollout_core::{Error, Fault, Settings};

use super::http::Endpoint;
use super::outcome::{Outcome, list};
use super::{DEFAULT_RESULTS, SearchReply, SearchService};

/// A [SearXNG](https://docs.searxng.org) instance with `json` among its `search.formats`.
#[derive(Clone, Debug)]
pub struct Searxng {
    endpoint: Endpoint,
    engines: Option<String>,
    results: usize,
}

impl Searxng {
    /// A client for the instance at `url`, with or without `/search`. It keeps 4 results from the
    /// instance's default engines, and waits 20 seconds.
    pub fn new(url: &str) -> Result<Self, Error> {
        let mut endpoint = Endpoint::new(url)?;
        let path = endpoint.url.path().trim_end_matches('/');
        let path = format!("{}/search", path.strip_suffix("/search").unwrap_or(path));
        endpoint.url.set_path(&path);
        Ok(Self { endpoint, engines: None, results: DEFAULT_RESULTS })
    }

    /// Sets the engines to ask, with commas between them.
    #[must_use]
    pub fn engines(self, names: impl Into<String>) -> Self {
        Self { engines: Some(names.into()), ..self }
    }

    /// Sets the most results for a query.
    #[must_use]
    pub fn results(self, most: NonZeroUsize) -> Self {
        Self { results: most.get(), ..self }
    }

    /// Sets how long a request may take before it counts as an outage.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.endpoint.timeout = timeout;
        self
    }
}

#[async_trait]
impl SearchService for Searxng {
    fn settings(&self) -> Settings {
        Settings::new()
            .with("search_service", "searxng")
            .with("search_provider", self.engines.clone())
            .with("search_results", self.results)
    }

    async fn search(&self, query: &str) -> Result<SearchReply, Fault> {
        let mut url = self.endpoint.url.clone();
        let engines = self.engines.as_deref().map(|names| ("engines", names));
        url.query_pairs_mut()
            .extend_pairs([("q", query), ("format", "json")])
            .extend_pairs(engines);
        let advice = "check that `json` is among the instance's `search.formats`";
        let outcome = self.endpoint.send(self.endpoint.client.get(url), "", advice).await?;
        // SearXNG answers 200 even when the engines behind it are down or have blocked it.
        if let Outcome::Json(json) = &outcome
            && list(json).is_none_or(<[_]>::is_empty)
            && let Some(down) =
                json.get("unresponsive_engines").filter(|down| down.get(0).is_some())
        {
            return Err(Fault::transient(format!(
                "SearXNG found nothing while engines were down: {down}"
            )));
        }
        Ok(outcome.into_reply(self.results))
    }
}
