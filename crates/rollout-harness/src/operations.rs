//! What can be done with a benchmark, each written once for all of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use release_guard::{Collected, Gold, NewRelease, Release, RolledOut, RolloutOptions, rejudge};
use rollout_core::{
    Agent, AuditedTask, Benchmark, BoxedEnv, DatasetOf, DryRun, Error, Help, Run, RunInfo,
    RunOptions, Split, async_trait,
};

use crate::cluster::{Node, RemoteEnv};
use crate::config::{
    AgentOptions, GoldFeedback, ReleaseOptions, ScheduleOptions, SplitOptions, flags_of,
};
use crate::configured::Configured;
use crate::registry::{AnyBenchmark, Sealed};
use crate::{Config, Episodes, Flag, Job, Operation, Result};

pub(crate) struct Registered<B>(pub(crate) Arc<B>);

impl<B> Sealed for Registered<B> {}

struct RunParts<B: Benchmark> {
    env: BoxedEnv<B>,
    agent: Box<dyn Agent>,
    options: RunOptions,
    dataset: DatasetOf<B>,
    evaluator: B::Evaluator,
}

impl<B: Benchmark> Registered<B> {
    async fn run_parts(&self, data: &Path, out: &Path, config: Config) -> Result<RunParts<B>> {
        let parts = Configured::new(&self.0, Operation::Run, &config, &[data, out]).await?;
        let options =
            ScheduleOptions::read(&config, out)?.settings(parts.task_options()?.settings());
        parts.task_options()?.check_out(out)?;
        let dataset = parts.dataset(data).await?;
        let (agent, prices) = config.read::<AgentOptions>()?.agent(&config, &parts.setup).await?;
        let options = prices.into_iter().fold(options, RunOptions::prices);
        let evaluator = parts.evaluator().await?;
        let mut env = parts.assisted_env(&evaluator, &dataset).await?;
        if let Some(cluster) = config.cluster {
            cluster.connect().await.map_err(Error::Stopped)?;
            if self.0.runs_remotely() {
                env = Box::new(RemoteEnv::new(env, cluster));
            }
        }
        let env = parts.add_tools(env)?;
        Ok(RunParts { env, agent, options, dataset, evaluator })
    }
}

#[async_trait]
impl<B: Benchmark> AnyBenchmark for Registered<B> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn help(&self) -> Help {
        self.0.help()
    }

    fn flags(&self, operation: Operation) -> Vec<Flag> {
        flags_of(&*self.0, operation)
    }

    async fn run(&self, data: &Path, out: &Path, config: Config) -> Result<Job> {
        let RunParts { env, agent, options, dataset, evaluator } =
            self.run_parts(data, out, config).await?;
        Ok(Job::new(|cancel, reporter| {
            let options = options.cancel_on(cancel).on_event(reporter);
            Run::new(env, agent, options).evaluate(dataset, evaluator)
        }))
    }

    async fn dry_run(&self, data: &Path, out: Option<&Path>, config: Config) -> Result<DryRun> {
        let mut config = config.for_dry_run();
        config.cluster = None;
        let RunParts { env, agent, options, dataset, evaluator } =
            self.run_parts(data, out.unwrap_or(Path::new("")), config).await?;
        let found = Run::new(env, agent, options).dry_run(dataset, &evaluator);
        Ok(found.await?)
    }

    async fn split(&self, data: &Path, out: &Path, config: Config) -> Result<Split> {
        let parts = Configured::new(&self.0, Operation::Split, &config, &[]).await?;
        let SplitOptions { ratio, seed } = config.read()?;
        let ratio = ratio.map_or_else(|| "2:1:7".parse(), |ratio| Ok(ratio.0))?;
        let (dataset, out) = (parts.dataset(data).await?, out.to_owned());
        let write = move |_: &B, _: &_| {
            let split = dataset.split(ratio, seed.unwrap_or(0))?;
            split.write(&out).map(|()| split)
        };
        Ok(parts.call(write).await?)
    }

    async fn score(&self, data: &Path, outputs: &Path, out: &Path, config: Config) -> Result<Job> {
        let parts = Configured::new(&self.0, Operation::Score, &config, &[]).await?;
        parts.task_options()?.check_out(out)?;
        let (dataset, outputs) = (parts.dataset(data).await?, outputs.to_owned());
        let read = move |it: &B, _: &_| Ok((it.predictions(&outputs, &dataset)?, dataset));
        let (output_of, dataset) = parts.call(read).await?;
        let notes = parts.dataset_notes().merged(parts.task_options()?.settings());
        let (name, out) = (self.name().to_owned(), out.to_owned());
        Ok(Job::grading(parts.grading().await?, |grading| async move {
            grading.settings(notes).import(&name, dataset, output_of, &out).await
        }))
    }

    async fn rescore(
        &self,
        run: &Path,
        info: &RunInfo,
        data: &Path,
        out: &Path,
        config: Config,
    ) -> Result<Job> {
        let mut parts = Configured::new(&self.0, Operation::Rescore, &config, &[]).await?;
        parts.inherit(info)?;
        let (grading, run, out) = (parts.grading().await?, run.to_owned(), out.to_owned());
        if let Some(gold) = parts.gold(data).await? {
            return Ok(Job::grading(grading, |grading| async move {
                rejudge(&run, gold, grading, Some(&out)).await
            }));
        }
        let dataset = parts.dataset(data).await?;
        Ok(Job::grading(grading, |it| async move { it.rescore(&run, dataset, Some(&out)).await }))
    }

    async fn audit(&self, data: &Path, config: Config) -> Result<Vec<AuditedTask>> {
        let parts = Configured::new(&self.0, Operation::Audit, &config, &[]).await?;
        Ok(self.0.audit(parts.dataset(data).await?, &parts.options, &parts.setup).await?)
    }

    async fn episodes(&self, data: &Path, config: Config) -> Result<Box<dyn Episodes>> {
        let parts = Configured::new(&self.0, Operation::Episodes, &config, &[data]).await?;
        Ok(crate::episodes::open(parts, data).await?)
    }

    async fn seal(
        &self,
        id: &str,
        data: &Path,
        to: [PathBuf; 2],
        config: Config,
    ) -> Result<Release> {
        let parts = Configured::new(&self.0, Operation::Seal, &config, &[]).await?;
        let (dataset, [public, private]) = (parts.dataset(data).await?, to);
        let own = config.values_of(&Flag::of::<B::Options>());
        let release = NewRelease::new(id, self.name()).options(own);
        Ok(parts.call(move |_, _| Ok(release.create(&dataset, public, private))).await??)
    }

    async fn roll_out(
        &self,
        release: Release,
        out: &Path,
        config: Config,
    ) -> Result<Job<RolledOut>> {
        if config.read::<GoldFeedback>()?.gold_feedback {
            return Err(release_guard::Error::GoldFeedback.into());
        }
        let flags = self.flags(Operation::RollOut);
        let mut kept = config.clone();
        // One command line may serve the releases of several benchmarks. But a mode or labels say
        // what the agent is to do, so those stay and are refused before anything is paid for.
        let is_harmless = |name: &&str| !["mode", "labels"].contains(name);
        for name in config.others(&flags).into_iter().filter(is_harmless) {
            tracing::warn!(
                "{name} changes nothing in a rollout of {}; options for scoring go to `release judge`",
                self.name()
            );
            kept = kept.with(name, ());
        }
        let sealed = release.options().clone().into_iter();
        let config = kept.or(sealed.filter(|(name, _)| flags.iter().any(|it| it.name == *name)));
        let hidden = [release.path(), release.folder(), out];
        let parts = Configured::new(&self.0, Operation::RollOut, &config, &hidden).await?;
        let (options, agent) = ReleaseOptions::read(&config, out)?;
        let env = parts.env().await?;
        let (agent, prices) = agent.agent(&config, &parts.setup).await?;
        let options = prices.into_iter().fold(options, RolloutOptions::prices);
        Ok(Job::new(|cancel, reporter| async move {
            release.roll_out(env, agent, options.cancel_on(cancel).on_event(reporter)).await
        }))
    }

    async fn judge(
        &self,
        output: Collected,
        gold: &Path,
        out: &Path,
        config: Config,
    ) -> Result<Job> {
        let mut parts = Configured::new(&self.0, Operation::Judge, &config, &[]).await?;
        parts.inherit(output.info())?;
        // If there is no gold at that place, opening it gives the reason.
        let gold = parts.gold(gold).await?.map_or_else(|| Gold::open(gold), Ok)?;
        if !gold.is_sealed() && !output.has_gold_hash() {
            tracing::warn!(
                "This release has no gold hash: the labels are matched by case id alone."
            );
        }
        let (grading, out) = (parts.grading().await?, out.to_owned());
        Ok(Job::grading(grading, |grading| async move { output.judge(gold, grading, out).await }))
    }

    fn dense_reward(&self) -> Option<fn(&rollout_core::Score) -> f64> {
        self.0.dense_reward()
    }

    async fn node(&self, config: Config) -> Result<Node> {
        let parts = Configured::new(&self.0, Operation::Node, &config, &[]).await?;
        let env = if self.0.runs_remotely() { Some(parts.env().await?) } else { None };
        Ok(Node::new(config.model().await?, env))
    }
}
