//! Adding tools to an env that knows nothing of them.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;

use crate::{
    Capability, Context, Defaults, Digest, Env, Episode, Error, Fault, Observation, Opening,
    Settings, Step, Stop, Task, TaskId, Tool, ToolCall, Turn,
};

/// Tools that [`WithTools`] adds to an env. One toolbox serves all episodes at once.
#[async_trait]
pub trait Toolbox: Send + Sync + 'static {
    /// The tools as the model is told of them. They join the run's identity.
    fn tools(&self) -> Vec<Tool>;

    /// Answers a call of one of them in an episode of `task`. The agent's mistakes go back to it
    /// as [`Observation::error`]; they are no faults.
    async fn call(
        &self,
        call: &ToolCall,
        task: &TaskId,
        context: &Context,
    ) -> Result<Observation, Fault>;
}

/// An env with further tools.
///
/// The inner env never sees their calls, and so sees nothing of a turn that has only such calls.
/// In a turn with both kinds it answers its own first. If that ends the episode, the added tools
/// are not called. A resume calls none again for a turn that was answered.
pub struct WithTools<E> {
    env: E,
    toolbox: Arc<dyn Toolbox>,
    tools: Arc<[Tool]>,
}

impl<E: Env> WithTools<E> {
    /// Adds the tools of `toolbox` to `env`. A name that the env uses too stops a run as its first
    /// episode starts.
    ///
    /// # Errors
    ///
    /// If two of the tools have one name, or the env is for a command-line agent, which could not
    /// call them.
    pub fn new(env: E, toolbox: Arc<dyn Toolbox>) -> Result<Self, Error> {
        if env.requires().contains(&Capability::Workspace) {
            return Err(Error::option("tools", "a command-line agent cannot call added tools"));
        }
        let (tools, mut names) = (toolbox.tools(), HashSet::new());
        if let Some(tool) = tools.iter().find(|tool| !names.insert(tool.name.clone())) {
            return Err(Error::option("tools", format!("two are named {}", tool.name)));
        }
        Ok(Self { env, toolbox, tools: tools.into() })
    }
}

#[async_trait]
impl<E: Env> Env for WithTools<E> {
    type Task = E::Task;
    type Output = E::Output;

    fn name(&self) -> &str {
        self.env.name()
    }

    fn settings(&self) -> Settings {
        self.tools.iter().fold(self.env.settings(), |settings, tool| {
            // Objects keep their insertion order if any crate in the build asks serde_json to.
            let mut definition = json!(tool);
            definition.sort_all_objects();
            settings.with_text(&format!("tool_{}", tool.name), &definition.to_string())
        })
    }

    /// An env of one reply gets the usual number, or a call would use up the agent's only turn.
    fn defaults(&self) -> Defaults {
        match self.env.defaults() {
            own if own.max_turns > 1 || self.tools.is_empty() => own,
            own => own.with_max_turns(Defaults::default().max_turns),
        }
    }

    fn requires(&self) -> Vec<Capability> {
        self.env.requires()
    }

    fn fingerprint(&self, task: &E::Task) -> Option<Digest> {
        self.env.fingerprint(task)
    }

    async fn start(
        &self,
        task: &E::Task,
        context: Context,
    ) -> Result<Box<dyn Episode<Output = E::Output>>, Fault> {
        let episode = ToolEpisode {
            inner: self.env.start(task, context.clone()).await?,
            toolbox: self.toolbox.clone(),
            tools: self.tools.clone(),
            task: task.id().clone(),
            context,
        };
        match episode.inner.opening().tools.iter().find(|own| episode.adds(&own.name)) {
            Some(Tool { name, .. }) => {
                Err(Fault::fatal(format!("{} has a tool named {name} already", self.name())))
            }
            None => Ok(Box::new(episode)),
        }
    }
}

impl<E: fmt::Debug> fmt::Debug for WithTools<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.tools.iter().map(|tool| &tool.name).collect();
        f.debug_struct("WithTools").field("env", &self.env).field("tools", &names).finish()
    }
}

struct ToolEpisode<O> {
    inner: Box<dyn Episode<Output = O>>,
    toolbox: Arc<dyn Toolbox>,
    tools: Arc<[Tool]>,
    task: TaskId,
    context: Context,
}

impl<O> ToolEpisode<O> {
    fn adds(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }

    /// The turn as the inner episode sees it, if it does. Without its calls, a turn that has only
    /// added ones would pass for a final answer.
    fn inner_turn(&self, turn: &Turn) -> Option<Turn> {
        let mut inner = turn.clone();
        inner.tool_calls.retain(|call| !self.adds(&call.name));
        (turn.tool_calls.is_empty() || !inner.tool_calls.is_empty()).then_some(inner)
    }
}

/// Removes the first result for `call`. Some providers give all calls of a turn one id, so the
/// results must be taken in the order of the calls.
fn take_result(observations: &mut Vec<Observation>, call: &ToolCall) -> Option<Observation> {
    let place = observations.iter().position(|seen| seen.call_id.as_ref() == Some(&call.id))?;
    Some(observations.remove(place))
}

#[async_trait]
impl<O> Episode for ToolEpisode<O> {
    type Output = O;

    fn opening(&self) -> Opening {
        self.tools.iter().cloned().fold(self.inner.opening(), Opening::with_tool)
    }

    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        let mut own = match self.inner_turn(turn) {
            Some(turn) => match self.inner.step(&turn).await? {
                Step::Continue(observations) => observations,
                Step::Done => return Ok(Step::Done),
            },
            None => {
                self.skip_turn();
                Vec::new()
            }
        };
        let mut all = Vec::new();
        for call in &turn.tool_calls {
            if self.adds(&call.name) {
                let result = self.toolbox.call(call, &self.task, &self.context).await?;
                all.push(Observation { call_id: Some(call.id.clone()), ..result });
            } else {
                all.extend(take_result(&mut own, call));
            }
        }
        all.append(&mut own);
        Ok(Step::Continue(all))
    }

    async fn replay(&mut self, turn: &Turn, recorded: &Step) -> Result<(), Fault> {
        let Some(inner_turn) = self.inner_turn(turn) else {
            self.skip_turn();
            return Ok(());
        };
        let Step::Continue(mut rest) = recorded.clone() else {
            return self.inner.replay(&inner_turn, recorded).await;
        };
        let mut own = Vec::new();
        for call in &turn.tool_calls {
            own.extend(take_result(&mut rest, call).filter(|_| !self.adds(&call.name)));
        }
        own.append(&mut rest);
        self.inner.replay(&inner_turn, &Step::Continue(own)).await
    }

    fn skip_turn(&mut self) {
        self.inner.skip_turn();
    }

    fn writes_files(&self) -> bool {
        self.inner.writes_files()
    }

    async fn finish(&mut self, stop: Stop, folder: &Path) -> Result<O, Fault> {
        self.inner.finish(stop, folder).await
    }
}
