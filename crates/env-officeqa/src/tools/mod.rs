//! `glob`, `read` and `grep` over the corpus.

mod grep;
pub(crate) mod python;
mod read;
mod request;
mod visible;

use std::sync::Arc;

use futures::{StreamExt, stream};
use rollout_core::{Context, Fault, Observation, Tool, ToolCall, blocking};
use tokio::sync::Semaphore;

use self::request::Request;
pub(crate) use self::request::definitions;
use self::visible::VisibleDocuments;
use crate::corpus::{Corpus, DocumentId};

const MAX_FILES: usize = 50;
/// A wide search is cut into jobs of about this many bytes, a few milliseconds each.
const JOB_BYTES: u64 = 8 << 20;

/// Runs the tools on the corpus, with a bound on the threads that they use.
///
/// Large searches have a queue of their own, so that they never delay short reads.
#[derive(Debug)]
pub(crate) struct CorpusTools {
    pub(crate) corpus: Arc<Corpus>,
    cores: usize,
    short_jobs: Arc<Semaphore>,
    long_jobs: Arc<Semaphore>,
}

enum Failure {
    /// A mistake of the model's, which is returned to it as the tool's result.
    Mistake(String),
    Fault(Fault),
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Mistake(message)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl CorpusTools {
    pub(crate) fn new(corpus: Corpus) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let queue = |threads| Arc::new(Semaphore::new(threads));
        Self {
            corpus: Arc::new(corpus),
            cores,
            short_jobs: queue(2 * cores),
            long_jobs: queue(cores),
        }
    }

    /// Runs blocking work that is part of a task over `bytes` of documents.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        context: &Context,
        bytes: u64,
        work: impl FnOnce(&Corpus) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let queue = if bytes > JOB_BYTES { &self.long_jobs } else { &self.short_jobs };
        let permit = context.wait(Arc::clone(queue).acquire_owned()).await.map_err(Fault::task)?;
        let corpus = Arc::clone(&self.corpus);
        // How long a search takes depends on how busy the machine is, not on the agent.
        let job = blocking(move || {
            let _permit = permit;
            work(&corpus)
        });
        context.wait(job).await
    }

    /// Answers a call that may see the documents `only`, or all if there are none.
    pub(crate) async fn call(
        &self,
        call: &ToolCall,
        offered: &[Tool],
        only: &[DocumentId],
        context: &Context,
    ) -> Result<Observation, Fault> {
        let (label, outcome) = match Request::parse(call, offered) {
            Ok(request) => (request.to_string(), self.answer(request, only, context).await),
            Err(mistake) => (format!("{}({})", call.name, call.arguments), Err(mistake.into())),
        };
        match outcome {
            Ok(text) => Ok(Observation::result(call, text).with_label(label)),
            Err(Failure::Mistake(message)) => {
                Ok(Observation::error(call, format!("[error: {message}]")).with_label(label))
            }
            Err(Failure::Fault(fault)) => Err(fault),
        }
    }

    async fn answer(
        &self,
        request: Request,
        only: &[DocumentId],
        context: &Context,
    ) -> Result<String, Failure> {
        let visible = VisibleDocuments { corpus: &self.corpus, only };
        let documents = &self.corpus.documents;
        match request {
            Request::Glob { pattern } => Ok(listing(
                visible.glob(&pattern)?.into_iter().map(|id| documents[id].name.clone()),
                MAX_FILES,
            )),
            Request::Read { path, range } => {
                let id = visible.document(&path)?;
                Ok(self
                    .run(context, documents[id].size, move |corpus| read::read(corpus, id, range))
                    .await?)
            }
            Request::Grep { pattern, path } => {
                let (targets, with_names) = match visible.document(&path) {
                    Ok(id) => (vec![id], false),
                    Err(_) => (visible.matching(&path)?, true),
                };
                let matcher = self.run(context, 0, move |_| Ok(grep::matcher(&pattern))).await??;
                Ok(grep::show(
                    &self.corpus,
                    &self.search(targets, matcher, context).await?,
                    with_names,
                ))
            }
        }
    }

    /// Searches on every core, keeps the documents' order, and stops once enough is found.
    async fn search(
        &self,
        targets: Vec<DocumentId>,
        matcher: regex::bytes::Regex,
        context: &Context,
    ) -> Result<Vec<grep::Match>, Fault> {
        let (mut jobs, mut bytes) = (Vec::<Vec<_>>::new(), 0);
        for id in targets {
            let number = (bytes / JOB_BYTES) as usize;
            jobs.resize(number + 1, Vec::new());
            jobs[number].push(id);
            bytes += self.corpus.documents[id].size;
        }
        jobs.retain(|job| !job.is_empty());
        let run = |job: Vec<DocumentId>| {
            let matcher = matcher.clone();
            self.run(context, bytes, move |corpus| grep::search(corpus, &job, &matcher))
        };
        let mut results = stream::iter(jobs).map(run).buffered(2 * self.cores);
        let mut matches = Vec::new();
        while matches.len() <= grep::MAX_MATCHES
            && let Some(found) = results.next().await
        {
            matches.extend(found?);
        }
        Ok(matches)
    }
}

/// Up to `max` lines, saying so if there are none or more.
fn listing(lines: impl Iterator<Item = String>, max: usize) -> String {
    let mut lines: Vec<_> = lines.take(max + 1).collect();
    if let Some(extra) = lines.get_mut(max) {
        *extra =
            format!("[only the first {max} matches are shown; narrow the search to see others]");
    }
    if lines.is_empty() { "[no matches]".to_owned() } else { lines.join("\n") }
}
