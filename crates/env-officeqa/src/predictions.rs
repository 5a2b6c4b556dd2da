//! Answers that were made elsewhere.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rollout_core::input::read_records;
use rollout_core::{Dataset, Error, TaskId};

use crate::{Answer, Gold, Question};

// Not `answer`, or a question file given by mistake would score full marks.
const PREDICTION: &[&str] = &["predicted_answer", "prediction", "predicted"];

/// A file of answers that were made elsewhere, matched to a dataset.
#[derive(Clone, Debug)]
pub struct Predictions(HashMap<TaskId, Answer>);

impl Predictions {
    /// Reads JSON Lines, JSON or CSV with `id` and `predicted_answer`. Blocks.
    ///
    /// Refuses a repeated id, and a file with no id of the dataset. Logs a warning for unknown and
    /// missing ids.
    pub fn load(path: impl AsRef<Path>, dataset: &Dataset<Question, Gold>) -> Result<Self, Error> {
        let path = path.as_ref();
        let rows = read_records(path, &["id", "uid"], &[PREDICTION], |record| {
            Ok((record.id().clone(), Answer::new(record.text(PREDICTION).unwrap_or_default())))
        })?;
        let known: HashSet<_> = dataset.iter().map(|(question, _)| &question.id).collect();
        let (answers, unknown): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|(id, _)| known.contains(id));
        if let ([], [(first, _), ..]) = (answers.as_slice(), unknown.as_slice()) {
            return Err(Error::input(
                path,
                format!("none of its ids, such as `{first}`, is in the dataset"),
            ));
        }
        let answers: HashMap<_, _> = answers.into_iter().collect();
        let ids = dataset.iter().map(|(question, _)| &question.id);
        let missing: Vec<_> = ids.filter(|id| !answers.contains_key(*id)).cloned().collect();
        let unknown: Vec<_> = unknown.into_iter().map(|(id, _)| id).collect();
        warn(path, "ids that are not among the questions, and are left out", &unknown);
        warn(path, "questions with no prediction, which count as wrong", &missing);
        Ok(Self(answers))
    }

    /// The answer to a question. One that the file lacks is a wrong answer.
    pub fn output(&self, task: &Question) -> Answer {
        self.0
            .get(&task.id)
            .cloned()
            .unwrap_or_else(|| Answer::missing("the predictions lack this id"))
    }
}

fn warn(path: &Path, what: &str, ids: &[TaskId]) {
    const NAMED: usize = 10;
    if !ids.is_empty() {
        let named: Vec<_> = ids.iter().take(NAMED).map(|id| format!("`{id}`")).collect();
        let more = if ids.len() > NAMED {
            format!(" and {} more", ids.len() - NAMED)
        } else {
            String::new()
        };
        tracing::warn!("{}: {what}: {}{more}", path.display(), named.join(", "));
    }
}
