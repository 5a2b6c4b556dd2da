//! The episodes of a benchmark that is written in Python, without its tools: a prompt and an answer.

use std::path::Path;

use rollout_core::{
    Columns, Context, Digest, Env, Episode, Error, Fault, Observation, Opening, Output, Portable,
    Prompts, Settings, Setup, Step, Stop, Task, ToolCall, Turn, async_trait,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Definition, Prompt};

const TEMPLATES: [(&str, &str); 2] = [
    ("system.md", include_str!("../../prompts/system.md")),
    ("user.md", include_str!("../../prompts/user.md")),
];

pub(crate) struct CustomEnv {
    name: String,
    system: String,
    /// The names of the tools that are added to it.
    tool_names: String,
    prompts: Prompts,
}

impl CustomEnv {
    pub(super) fn new(definition: &Definition, setup: Setup) -> Result<Self, Error> {
        if setup.workspace {
            return Err(Error::option("agent", "a benchmark in Python needs the agent chat"));
        }
        let prompts = Prompts::new(&TEMPLATES, setup.prompts)?.kept_by_runs(Vec::new(), &[]);
        let Definition { name, system, tools, .. } = definition;
        let names = tools.iter().map(|tool| tool.name.clone());
        let tool_names =
            names.reduce(|all, name| format!("{all}, {name}")).unwrap_or("none".into());
        Ok(Self { name: name.clone(), system: system.clone(), tool_names, prompts })
    }
}

#[async_trait]
impl Env for CustomEnv {
    type Task = Prompt;
    type Output = Answer;

    fn name(&self) -> &str {
        &self.name
    }

    fn settings(&self) -> Settings {
        self.prompts.settings().with_text("system", &self.system)
    }

    fn fingerprint(&self, task: &Prompt) -> Option<Digest> {
        self.prompts.fingerprint(task.id())
    }

    async fn start(
        &self,
        task: &Prompt,
        context: Context,
    ) -> Result<Box<dyn Episode<Output = Answer>>, Fault> {
        let prompts = self.prompts.of_run(&context)?;
        let variables = json!({ "system": self.system, "prompt": task.prompt });
        let render = |name| prompts.render(name, task.id(), &variables);
        let opening = Opening::new(render("system.md")?, render("user.md")?);
        Ok(Box::new(Chat { opening, answer: String::new(), tool_names: self.tool_names.clone() }))
    }
}

/// The last reply of an episode.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    /// Empty if the episode ended with a tool call, or with no reply.
    pub(super) text: String,
    pub(super) stop: Stop,
}

impl Portable for Answer {}

impl Output for Answer {
    fn is_well_formed(&self) -> bool {
        !self.text.is_empty()
    }

    fn columns(&self) -> Columns {
        Columns::of(&json!({ "predicted_answer": self.text }))
    }
}

struct Chat {
    opening: Opening,
    answer: String,
    tool_names: String,
}

#[async_trait]
impl Episode for Chat {
    type Output = Answer;

    fn opening(&self) -> Opening {
        self.opening.clone()
    }

    /// Calls of the benchmark's tools are answered outside, so any that come here are mistakes.
    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        if turn.tool_calls.is_empty() {
            turn.visible_text().trim().clone_into(&mut self.answer);
            return Ok(Step::Done);
        }
        let refuse = |call: &ToolCall| {
            let (name, known) = (&call.name, &self.tool_names);
            Observation::error(
                call,
                format!("there is no tool `{name:.80}`; the tools are: {known}"),
            )
        };
        Ok(Step::Continue(turn.tool_calls.iter().map(refuse).collect()))
    }

    async fn finish(&mut self, stop: Stop, _: &Path) -> Result<Answer, Fault> {
        Ok(Answer { text: self.answer.clone(), stop })
    }
}
