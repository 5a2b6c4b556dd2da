//! Reading lists of labelled images.

use std::path::Path;

use rollout_core::input::{Record, read_records};
use rollout_core::{Dataset, Error, TaskId};

use super::env::read_image;
use super::{Labels, VerdictTask};
use crate::Gold;

const ID: &[&str] = &["case_id", "id"];
const IMAGE: &[&str] = &["image_path", "image"];
const LABEL: &[&str] = &["label"];

/// Loads JSON Lines or CSV with `case_id`, `image_path` and `label`. Blocks.
///
/// Paths are relative to the file. Every image is read, and must be a PNG, JPEG, WebP or GIF of
/// up to 64 MiB.
pub fn load_dataset(
    path: impl AsRef<Path>,
    labels: &Labels,
) -> Result<Dataset<VerdictTask, String>, Error> {
    let path = path.as_ref();
    let whole = std::path::absolute(path).map_err(|error| Error::io(path, error))?;
    let folder = whole.parent().unwrap_or(&whole);
    let cases = read_records(path, ID, &[IMAGE, LABEL], |record| {
        let image_path = record.path(IMAGE, folder)?;
        let image_sha256 = read_image(&image_path).map_err(|error| record.error(error))?.sha256();
        let task = VerdictTask { case_id: record.id().clone(), image_path, image_sha256 };
        Ok((task, label_of(record, labels)?))
    })?;
    let telling = |(task, label): &&(VerdictTask, String)| {
        let mut words = task.case_id.as_str().split(|c: char| !c.is_alphabetic());
        words.any(|word| word.to_lowercase() == *label)
    };
    if let Some((task, _)) = cases.iter().find(telling) {
        let id = &task.case_id;
        tracing::warn!(
            "the id `{id}` holds its label; no model sees ids, but a release shows them"
        );
    }
    Ok(Dataset::new(cases)?.with_source(path))
}

/// Reads JSON Lines or CSV with `case_id` and `label`: the gold of a release that has no gold
/// hash. The images are not needed. Blocks.
pub fn read_labels(path: impl AsRef<Path>, labels: &Labels) -> Result<Gold, Error> {
    let cases = label_list(path.as_ref(), labels)?.into_iter();
    Ok(Gold::unsealed(path.as_ref(), cases.map(|(id, label)| (id, label.into())).collect()))
}

/// Each case's id and label. Blocks.
pub(super) fn label_list(path: &Path, labels: &Labels) -> Result<Vec<(TaskId, String)>, Error> {
    read_records(path, ID, &[LABEL], |record| Ok((record.id().clone(), label_of(record, labels)?)))
}

fn label_of(record: &Record<'_>, labels: &Labels) -> Result<String, Error> {
    let label = record.require(LABEL)?;
    (labels.find(label))
        .ok_or_else(|| record.error(format!("the label `{label:.40}` is not one of {labels}")))
}
