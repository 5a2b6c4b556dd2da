//! Questions and their gold.

use rollout_core::{Columns, Portable, Task, TaskId};
use serde::{Deserialize, Serialize};

use crate::answer::AnswerColumns;
use crate::sources::file_name;

pub(crate) const DEFAULT_CATEGORY: &str = "officeqa";

/// A question for the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// Its name.
    pub id: TaskId,
    /// What is asked.
    pub question: String,
    /// The group that it is reported under.
    pub category: String,
    /// The corpus documents that hold the answer.
    pub source_files: Vec<String>,
    /// Where in them, usually as URLs with a page. They pair with `source_files` by position.
    pub source_docs: Vec<String>,
}

impl Question {
    /// A question with no sources, in the category `officeqa`.
    pub fn new(id: impl Into<TaskId>, question: impl Into<String>) -> Self {
        let (id, question, category) = (id.into(), question.into(), DEFAULT_CATEGORY.to_owned());
        Self { id, question, category, source_files: Vec::new(), source_docs: Vec::new() }
    }

    /// Sets the category.
    #[must_use]
    pub fn with_category(self, category: impl Into<String>) -> Self {
        Self { category: category.into(), ..self }
    }

    /// Sets the source documents. Of a path that is absolute or has `..`, only the name is kept.
    #[must_use]
    pub fn with_source_files(self, files: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let portable = |file: &str| {
            let file = file.replace('\\', "/");
            let is_local =
                !file.starts_with(['/', '~']) && !file.contains(':') && !file.contains("../");
            if is_local { file } else { file_name(&file).to_owned() }
        };
        Self {
            source_files: files.into_iter().map(|file| portable(file.as_ref())).collect(),
            ..self
        }
    }

    /// Sets the source hints.
    #[must_use]
    pub fn with_source_docs(self, docs: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { source_docs: docs.into_iter().map(Into::into).collect(), ..self }
    }
}

impl Portable for Question {}

impl Task for Question {
    fn id(&self) -> &TaskId {
        &self.id
    }

    fn description(&self) -> &str {
        &self.question
    }

    fn category(&self) -> &str {
        &self.category
    }

    fn columns(&self) -> Columns {
        #[derive(Serialize)]
        struct Keys<'a> {
            question: &'a str,
            source_files: &'a [String],
            #[serde(flatten)]
            unanswered: AnswerColumns<'a>,
        }
        let Self { question, source_files, .. } = self;
        Columns::of(&Keys { question, source_files, unanswered: AnswerColumns::default() })
    }
}

/// A question's right answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gold {
    /// Its text, as the question file has it.
    pub answer: String,
}

impl Gold {
    /// A gold answer.
    pub fn new(answer: impl Into<String>) -> Self {
        Self { answer: answer.into() }
    }
}

impl Portable for Gold {}
