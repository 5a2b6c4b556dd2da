//! Keeping test releases, and all that comes of them, from trainers.

use std::path::Path;

use release_guard::Gold;
use rollout_core::input::{parse_json_lossy, read_text};
use rollout_core::{Error, layout};
use serde_json::Value;

/// The files that mark a release, a rollout's output and a run folder.
const MARKED: [&str; 4] = ["manifest.json", "run-config.json", layout::RUN_INFO, layout::SUMMARY];

/// Refuses a path in a training-prohibited folder, or in a release's private one. Blocks.
pub(crate) fn check(path: &Path) -> Result<(), Error> {
    // A link may lead into such a folder, or out of one.
    let places = [std::path::absolute(path), path.canonicalize()];
    let mut folders = places.iter().flatten().flat_map(|place| place.ancestors());
    // `release/../data` is not within `release`.
    let mut to_skip = 0;
    let found = folders.find(|folder| {
        if folder.ends_with("..") {
            to_skip += 1;
        } else if to_skip > 0 {
            to_skip -= 1;
        } else {
            return Gold::is_at(folder) || is_marked(folder);
        }
        false
    });
    found.map_or(Ok(()), |folder| {
        let folder = folder.display();
        Err(Error::input(path, format!("cannot be served: {folder} is training_prohibited")))
    })
}

fn is_marked(folder: &Path) -> bool {
    MARKED.iter().map(|name| folder.join(name)).filter(|file| file.is_file()).any(|file| {
        let marks = read_text(&file).ok().and_then(|text| parse_json_lossy(text.as_bytes()));
        marks.is_some_and(|it| {
            !matches!(it["training_prohibited"], Value::Null | Value::Bool(false))
        })
    })
}
