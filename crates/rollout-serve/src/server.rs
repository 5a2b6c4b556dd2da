//! Setting a server up, and what its two protocols share.

use std::fmt;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router, middleware};
use rollout_core::{CancellationToken, Error, FaultKind, Opening, unblock};
use rollout_harness::{AnyBenchmark, Config, Episodes};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::TaskTracker;

use crate::guard::Guard;
use crate::refusal::Refusal;
use crate::tasks::Tasks;
use crate::{ServerOptions, connections, guard, openenv, ors, prohibited};

/// How many broken tasks are passed over in the search for one that shows the tools.
const MAX_PROBES: usize = 100;

/// One benchmark on one port.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub(crate) name: String,
    pub(crate) about: &'static str,
    pub(crate) options: ServerOptions,
    pub(crate) episodes: Box<dyn Episodes>,
    pub(crate) tasks: Tasks,
    /// The opening of one task, for clients that ask for the tools before they choose a task.
    pub(crate) sample: Opening,
    pub(crate) sessions: ors::Sessions,
    pub(crate) stopping: CancellationToken,
    /// Everything that may hold an episode.
    pub(crate) running: TaskTracker,
    slots: Arc<Semaphore>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct GoldFeedback {
    #[serde(default)]
    gold_feedback: bool,
}

impl Server {
    /// Takes the port, and loads the dataset at `data`. `config` has the benchmark's options for
    /// [episodes](rollout_harness::Operation::Episodes).
    ///
    /// # Errors
    ///
    /// Besides bad options and data: an address beyond loopback with no token, data from a
    /// training-prohibited folder, the option `gold_feedback`, and a mode that needs a provider's
    /// own web search.
    pub async fn bind(
        benchmark: &dyn AnyBenchmark,
        data: &Path,
        config: Config,
        options: ServerOptions,
    ) -> rollout_harness::Result<Self> {
        check(&options, &config)?;
        let lists = options.splits.iter().map(|(_, path)| path.clone());
        let paths: Vec<_> = lists.chain([data.to_owned()]).collect();
        unblock(move || paths.iter().try_for_each(|path| prohibited::check(path))).await?;

        let wanted = SocketAddr::new(options.host, options.port);
        let (listener, address) = connections::listen(wanted)
            .map_err(|error| Error::Invalid(format!("cannot listen on {wanted}: {error}")))?;
        let episodes = benchmark.episodes(data, config).await?;
        let (all, lists) = (episodes.tasks(), options.splits.clone());
        let tasks = unblock(move || Tasks::new(all, &lists)).await?;
        let shared = Shared {
            name: benchmark.name().to_owned(),
            about: benchmark.help().about,
            sample: sample(&*episodes, &tasks).await?,
            slots: Arc::new(Semaphore::new(options.max_sessions)),
            options,
            episodes,
            tasks,
            sessions: ors::Sessions::default(),
            stopping: CancellationToken::new(),
            running: TaskTracker::new(),
        };
        Ok(Self { listener, address, shared: Arc::new(shared) })
    }

    /// Where it listens, such as `http://127.0.0.1:8080`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Serves until `stop` is cancelled, and then ends every session. So does dropping the future.
    pub async fn run(self, stop: CancellationToken) {
        let Self { listener, shared, .. } = self;
        let stopping = shared.stopping.clone().drop_guard();
        let guard = Arc::new(Guard::new(shared.options.clone()));
        let router = Router::new()
            .route("/health", get(async || Json(json!({"status": "healthy"}))))
            .merge(ors::routes(&shared))
            .merge(openenv::routes())
            .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such path"))
            .layer(middleware::from_fn_with_state(guard, guard::admit))
            .with_state(shared.clone());
        stop.run_until_cancelled(connections::accept(listener, router, &shared)).await;
        drop(stopping);
        shared.running.close();
        shared.running.wait().await;
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}

impl Shared {
    /// Room for one session, until the permit is dropped.
    pub(crate) fn slot(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.slots.clone().try_acquire_owned().map_err(|_| {
            let most = self.options.max_sessions;
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("all {most} sessions are in use"))
        })
    }
}

fn check(options: &ServerOptions, config: &Config) -> Result<(), Error> {
    if !options.host.is_loopback() && options.token.is_none() {
        let problem = "whoever reaches the server can run code on it, so beyond loopback it \
                       needs a token; the command takes one from ROLLOUT_SERVE_TOKEN";
        return Err(Error::option("host", problem));
    }
    if options.idle_timeout.is_zero() {
        return Err(Error::option("idle_timeout", "it must be above 0"));
    }
    if config.read::<GoldFeedback>()?.gold_feedback {
        return Err(Error::option("gold_feedback", "a server tells its clients nothing of gold"));
    }
    Ok(())
}

/// Starting an episode also shows a set-up that cannot work, before any trainer depends on it.
async fn sample(episodes: &dyn Episodes, tasks: &Tasks) -> Result<Opening, Error> {
    for task in tasks.all().take(MAX_PROBES) {
        let opening = match episodes.start(&task.id).await {
            Ok(Some(episode)) => episode.state().0.opening.clone(),
            Err(fault) if fault.kind() == FaultKind::Fatal => return Err(fault.into()),
            _ => continue,
        };
        if opening.web_search {
            let problem = "it needs a provider's own web search, which a server cannot offer";
            return Err(Error::option("mode", problem));
        }
        return Ok(opening);
    }
    tracing::warn!("None of the first tasks can be started; an audit gives the causes.");
    Ok(Opening::default())
}
