//! One try at one question.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use rollout_core::{
    Context, Episode, Fault, Observation, Opening, Prompts, Step, Stop, TaskId, Turn, Workspace,
};
use rollout_sandbox::Scratch;

use crate::agent_folder::AgentFolder;
use crate::answer::answer_in;
use crate::corpus::DocumentId;
use crate::env::{Access, Setup};
use crate::prompt::{self, Variables};
use crate::search::queries::queries_in;
use crate::tools::python;
use crate::{Answer, search};

pub(crate) struct QuestionEpisode {
    pub(crate) setup: Arc<Setup>,
    pub(crate) id: TaskId,
    pub(crate) context: Context,
    /// The prompts as they were when the run began.
    pub(crate) prompts: Prompts,
    pub(crate) opening: Opening,
    pub(crate) variables: Variables,
    /// The documents that the tools may see; empty for all.
    pub(crate) visible: Vec<DocumentId>,
    pub(crate) agent_folder: Option<AgentFolder>,
    /// The documents that `python` may read, once it has been called.
    pub(crate) python_docs: Option<Scratch>,
    pub(crate) answer: Answer,
}

impl QuestionEpisode {
    /// Records a turn. This is the only state that a turn changes, so a replay only has to call
    /// this.
    fn note(&mut self, turn: &Turn) {
        self.variables.round += 1;
        self.answer.response.clone_from(&turn.text);
        self.answer.last_finish = Some(turn.finish);
        let calls_tools =
            matches!(self.setup.access, Access::Tools(_)) && !turn.tool_calls.is_empty();
        let visible = turn.visible_text();
        answer_in(&visible)
            .filter(|_| !calls_tools)
            .unwrap_or_default()
            .clone_into(&mut self.answer.predicted_answer);
    }
}

#[async_trait]
impl Episode for QuestionEpisode {
    type Output = Answer;

    fn opening(&self) -> Opening {
        self.opening.clone()
    }

    fn workspace(&self) -> Option<Workspace> {
        self.agent_folder.as_ref().map(|agent_folder| agent_folder.workspace.clone())
    }

    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        self.note(turn);
        match &self.setup.access {
            Access::Tools(corpus_tools) if !turn.tool_calls.is_empty() => {
                let mut results = Vec::new();
                for call in &turn.tool_calls {
                    let Self { visible, python_docs, prompts, context, .. } = self;
                    results.push(match &self.setup.python {
                        Some(tool) if call.name == python::NAME => {
                            tool.call(call, visible, python_docs, prompts, context).await?
                        }
                        _ => corpus_tools.call(call, prompts.tools(), visible, context).await?,
                    });
                }
                Ok(Step::Continue(results))
            }
            Access::Search(service) if self.answer.predicted_answer.is_empty() => {
                let mut queries = queries_in(&turn.visible_text());
                if queries.is_empty() {
                    return Ok(Step::Done);
                }
                if self.variables.round > self.context.max_turns() {
                    // No turn is left in which to read the results, so skip the search.
                    return Ok(Step::Continue(Vec::new()));
                }
                self.variables.skipped_queries =
                    queries.len().saturating_sub(self.setup.max_queries);
                queries.truncate(self.setup.max_queries);
                self.variables.results = search::run(&**service, &queries, &self.context).await?;
                let message = self.prompts.render(prompt::ROUND, &self.id, &self.variables)?;
                // Providers refuse a conversation in which a call has no result.
                let stray = turn
                    .tool_calls
                    .iter()
                    .map(|call| Observation::error(call, "[error: there are no tools]"));
                let results =
                    Observation::message(message).with_label(format!("search({queries:?})"));
                Ok(Step::Continue(stray.chain([results]).collect()))
            }
            Access::Folder(_) if self.answer.predicted_answer.is_empty() => {
                if self.variables.round > self.context.max_turns() {
                    return Ok(Step::Continue(Vec::new()));
                }
                let message = self.prompts.render(prompt::RETRY, &self.id, &self.variables)?;
                Ok(Step::Continue(vec![Observation::message(message)]))
            }
            _ => Ok(Step::Done),
        }
    }

    async fn replay(&mut self, turn: &Turn, _recorded: &Step) -> Result<(), Fault> {
        self.note(turn);
        Ok(())
    }

    fn skip_turn(&mut self) {
        self.variables.round += 1;
    }

    fn writes_files(&self) -> bool {
        false
    }

    async fn finish(&mut self, stop: Stop, _folder: &Path) -> Result<Answer, Fault> {
        let failure = self.answer.predicted_answer.is_empty().then(|| match stop {
            Stop::TurnLimit => {
                format!("turn-limit: no answer in {} turns", self.context.max_turns())
            }
            Stop::TimeLimit => format!("task-timeout: {stop}"),
            Stop::Done => "no-answer: the last reply has no answer in <answer> tags".to_owned(),
            _ => format!("no-answer: {stop}"),
        });
        Ok(Answer { failure, ..self.answer.clone() })
    }
}
