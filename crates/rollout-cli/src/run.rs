//! `rollout run`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use env_spreadsheet::GoldFeedback;
use rollout_core::{
    Agent, Dataset, Env, Error, Evaluator, Prices, RetryPolicy, Run, RunOptions, Shard, Task,
};

use crate::console::Console;
use crate::flags::{
    self, CorpusFlags, ModelFlags, OfficeQaScoring, PromptFlags, SandboxChoice, ScriptFlags,
    SpreadsheetScoring, TaskFlags,
};
use crate::status::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// SpreadsheetBench: the agent writes a script that edits a workbook
    Spreadsheet(Spreadsheet),
    /// OfficeQA: the agent answers questions from Treasury documents
    Officeqa(OfficeQa),
}

#[derive(clap::Args)]
pub(crate) struct Spreadsheet {
    /// The dataset's folder, which holds dataset.json
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// single (one reply), multi (errors go back) or react (a shell)
    #[arg(long, default_value_t)]
    mode: env_spreadsheet::Mode,
    /// In multi mode, also tell the agent which cells are wrong; marks the run gold-assisted
    #[arg(long)]
    gold_feedback: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    scoring: SpreadsheetScoring,
    #[command(flatten)]
    scripts: ScriptFlags,
}

#[derive(clap::Args)]
pub(crate) struct OfficeQa {
    /// The questions, as CSV, JSON or JSON Lines
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// tools, no-tools, search or web
    #[arg(long, default_value_t)]
    mode: env_officeqa::Mode,
    /// How a command-line agent is run
    #[arg(long, value_enum, default_value_t)]
    sandbox: SandboxChoice,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    scoring: OfficeQaScoring,
    #[command(flatten)]
    corpus: CorpusFlags,
}

#[derive(clap::Args)]
struct Common {
    /// The run folder; the same command again resumes it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    prompts: PromptFlags,
    #[command(flatten)]
    tasks: TaskFlags,
    /// Only part I of N of those tasks, counting from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Independent episodes for each task
    #[arg(long, value_name = "K", default_value = "1")]
    samples: NonZeroU32,
    /// The base sampling seed; sample k uses N + k
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// The most episodes in flight [default: 32; 64 for react; 8 for OfficeQA]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    /// The most replies in an episode [default: by mode]
    #[arg(long, value_name = "N")]
    max_turns: Option<NonZeroU32>,
    /// An episode's most working time; 0 means none [default: 600 for spreadsheets, else 0]
    #[arg(long, value_name = "SECONDS", value_parser = flags::seconds)]
    task_timeout: Option<Duration>,
    /// An episode's attempts after transient faults, in this invocation
    #[arg(long, value_name = "N", default_value = "4")]
    max_attempts: NonZeroU32,
    /// A cap on tokens over the whole run, resumes included
    #[arg(long, value_name = "N")]
    max_run_tokens: Option<u64>,
    /// A cap on cost over the whole run, by the profile's prices
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
}

impl Args {
    pub(crate) async fn execute(self, console: &Console) -> anyhow::Result<Status> {
        match self {
            Self::Spreadsheet(Spreadsheet {
                data,
                mode,
                gold_feedback,
                common,
                scoring,
                scripts,
            }) => {
                let dataset = common.select(env_spreadsheet::load_dataset(&data)?)?;
                let model = common.model(scoring.sandbox, &data).await?;
                let evaluator = scoring.evaluator();
                let (prompts, workspace) = (common.prompts.load()?, common.model.needs_workspace());
                let env = scripts.env(mode, workspace, &scoring, prompts, &common.out).await?;
                if gold_feedback {
                    let env = GoldFeedback::new(env, &evaluator, &dataset)?;
                    common.run(env, model, dataset, evaluator, console).await
                } else {
                    common.run(env, model, dataset, evaluator, console).await
                }
            }
            Self::Officeqa(OfficeQa { data, mode, sandbox, common, scoring, corpus }) => {
                let dataset = common.select(env_officeqa::load_dataset(&data)?)?;
                let model = common.model(sandbox, &data).await?;
                let (prompts, workspace) = (common.prompts.load()?, common.model.needs_workspace());
                let env = corpus.env(mode, workspace, prompts, &[&data, &common.out])?;
                common.run(env, model, dataset, scoring.evaluator()?, console).await
            }
        }
    }
}

struct Model {
    agent: Box<dyn Agent>,
    prices: Option<Prices>,
}

impl Common {
    fn select<T: Task, G>(&self, dataset: Dataset<T, G>) -> Result<Dataset<T, G>, Error> {
        Ok(self.shard.into_iter().fold(self.tasks.select(dataset)?, Dataset::shard))
    }

    async fn model(&self, sandbox: SandboxChoice, data: &Path) -> Result<Model, Error> {
        let profile = self.model.resolve()?;
        let prices = profile.prices;
        Ok(Model { prices, agent: self.model.agent(profile, sandbox, &[data, &self.out]).await? })
    }

    async fn run<E: Env, V: Evaluator<Output = E::Output>>(
        &self,
        env: E,
        model: Model,
        dataset: Dataset<E::Task, V::Gold>,
        evaluator: V,
        console: &Console,
    ) -> anyhow::Result<Status> {
        let options = self
            .options(model.prices)
            .cancel_on(console.cancel_token())
            .on_event(console.reporter());
        let finished = Run::new(env, model.agent, options).evaluate(dataset, evaluator).await?;
        console.finish(&self.out, &finished)
    }

    fn options(&self, prices: Option<Prices>) -> RunOptions {
        let limits = &self.limits;
        let mut options = RunOptions::new(&self.out)
            .samples(self.samples.get())
            .retry(RetryPolicy::default().with_episode_attempts(limits.max_attempts.get()));
        if let Some(seed) = self.seed {
            options = options.seed(seed);
        }
        if let Some(episodes) = limits.concurrency {
            options = options.concurrency(episodes.get());
        }
        if let Some(turns) = limits.max_turns {
            options = options.max_turns(turns.get());
        }
        if let Some(limit) = limits.task_timeout {
            options = options.working_time(Some(limit).filter(|limit| !limit.is_zero()));
        }
        if let Some(tokens) = limits.max_run_tokens {
            options = options.max_run_tokens(tokens);
        }
        if let Some(dollars) = limits.max_cost {
            options = options.max_cost(dollars);
        }
        if let Some(prices) = prices {
            options = options.prices(prices);
        }
        options
    }
}
