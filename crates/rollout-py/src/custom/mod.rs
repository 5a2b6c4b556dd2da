//! A benchmark that is written in Python: prompts, with functions as its tools and its scorer.

mod env;
mod scorer;
mod tasks;

use std::path::Path;
use std::sync::Arc;

use rollout_core::{Benchmark, Dataset, DatasetOf, Error, Setup, Tool, WithTools, async_trait};
use serde::Deserialize;
use serde_json::Value;

use self::env::CustomEnv;
use self::scorer::Scorer;
use self::tasks::Prompt;
pub(crate) use self::tasks::read_tasks;
use crate::host::Host;
use crate::options::Call;
use crate::tools::Functions;

/// All of a `rollout.Benchmark` but its functions, which are called through the [`Host`].
#[derive(Default, Deserialize)]
pub(crate) struct Definition {
    name: String,
    tasks: Vec<(Prompt, Value)>,
    system: String,
    tools: Vec<Tool>,
    version: Value,
    judge: Option<JudgeDefinition>,
}

impl Definition {
    pub(crate) fn judge_model(&mut self) -> Option<&mut Call> {
        self.judge.as_mut().map(|judge| &mut *judge.model)
    }
}

#[derive(Deserialize)]
struct JudgeDefinition {
    rubric: String,
    /// Names the judge's model.
    model: Box<Call>,
}

pub(crate) struct Custom {
    definition: Definition,
    judge: Option<llm_client::Judge>,
    host: Host,
}

impl Custom {
    pub(crate) async fn new(definition: Definition, host: &Host) -> Result<Self, Error> {
        let mut custom = Self { definition, judge: None, host: host.clone() };
        if let Some(JudgeDefinition { rubric, model }) = &custom.definition.judge {
            let model = model.config("judge", host).model().await.map_err(|error| match error {
                Error::Invalid(_) | Error::Option { .. } => Error::option("the judge", error),
                other => other,
            })?;
            custom.judge = Some(llm_client::Judge::new(model, rubric));
        }
        Ok(custom)
    }

    /// One with no name and no tasks, which takes the same options as any other.
    pub(crate) fn blank() -> Self {
        Self { definition: Definition::default(), judge: None, host: Host::new().0 }
    }
}

#[async_trait]
impl Benchmark for Custom {
    type Options = ();
    type Env = WithTools<CustomEnv>;
    type Evaluator = Scorer;

    fn name(&self) -> &str {
        &self.definition.name
    }

    fn load(&self, _: &Path, (): &()) -> Result<DatasetOf<Self>, Error> {
        Dataset::new(self.definition.tasks.iter().cloned())
    }

    async fn env(&self, (): &(), setup: Setup) -> Result<Self::Env, Error> {
        let functions = Functions { tools: self.definition.tools.clone(), host: self.host.clone() };
        WithTools::new(CustomEnv::new(&self.definition, setup)?, Arc::new(functions))
    }

    fn evaluator(&self, (): &(), _: &Setup) -> Result<Scorer, Error> {
        Ok(Scorer {
            judge: self.judge.clone(),
            version: self.definition.version.clone(),
            needs_gold: self.definition.tasks.iter().any(|(_, gold)| !gold.is_null()),
            host: self.host.clone(),
        })
    }
}
