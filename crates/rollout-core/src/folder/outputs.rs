//! Keeping an output's files in the run folder, and finding them again.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::files::replace;
use crate::journal::{StoredFile, StoredOutput};
use crate::{Digest, Error, Fault, Output, Stop, Timestamp};

/// Copies any of the output's files that lie elsewhere into `folder`, and points it at the copies.
pub(crate) fn store_output<O: Output>(
    output: &mut O,
    stop: Stop,
    run: &Path,
    folder: &Path,
) -> Result<StoredOutput, Fault> {
    let mut taken: HashSet<_> = output.files().into_iter().map(|path| path.clone()).collect();
    let mut files = Vec::new();
    for (number, path) in output.files().into_iter().enumerate() {
        let inside = path
            .strip_prefix(folder)
            .is_ok_and(|rest| !rest.components().any(|part| part == Component::ParentDir));
        if !inside {
            let name = path.file_name().unwrap_or("file".as_ref()).to_string_lossy();
            let mut copy = folder.join(&*name);
            if !taken.insert(copy.clone()) {
                copy = folder.join(format!("{number}-{name}"));
            }
            // An imported output has no folder yet.
            fs::create_dir_all(folder).map_err(|error| Fault::io(folder, &error))?;
            mirror(path, &copy).map_err(|error| Fault::io(&*path, &error))?;
            *path = copy;
        }
        let sha256 = path.is_file().then(|| Digest::of_file(&*path)).transpose();
        let sha256 = sha256.map_err(|error| Fault::io(&*path, &error))?;
        let parts: Vec<_> = path
            .strip_prefix(run)
            .unwrap_or(path)
            .iter()
            .map(|part| part.to_string_lossy())
            .collect();
        files.push(StoredFile { path: parts.join("/"), sha256 });
    }
    let mut stored = output.clone();
    for (path, file) in stored.files().into_iter().zip(&files) {
        *path = PathBuf::from(&file.path);
    }
    let value = serde_json::to_value(&stored)
        .map_err(|error| Fault::task(format!("cannot store the output: {error}")))?;
    Ok(StoredOutput {
        stop,
        value,
        well_formed: output.is_well_formed(),
        at: Some(Timestamp::now()),
        worked_ms: None,
        files,
        columns: output.columns(),
    })
}

/// Copies `source` to `copy`, or removes `copy` if there is no `source`.
fn mirror(source: &Path, copy: &Path) -> io::Result<()> {
    if source.is_file() {
        replace(copy, |out| io::copy(&mut File::open(source)?, out).map(drop))
    } else if copy.is_file() {
        fs::remove_file(copy)
    } else {
        Ok(())
    }
}

/// Gives the output back, with its paths joined to `run`. A file that is lost or changed is a
/// fault, since scoring it would blame the agent.
pub(crate) fn load_output<O: Output>(stored: &StoredOutput, run: &Path) -> Result<O, Fault> {
    let mut output = O::deserialize(&stored.value).map_err(|error| {
        Fault::task(format!("the recorded output is not one of this benchmark's: {error}"))
    })?;
    let paths = output.files();
    if paths.len() != stored.files.len() {
        return Err(Fault::task("the recorded output does not match its list of files"));
    }
    for (path, file) in paths.into_iter().zip(&stored.files) {
        *path = file
            .path_in(run)
            .ok_or_else(|| Fault::task(format!("{} is outside the run folder", file.path)))?;
        if Digest::of_file(&*path).ok() != file.sha256 {
            return Err(Fault::task(format!(
                "{} is missing or has changed since it was made",
                path.display()
            )));
        }
    }
    Ok(output)
}

/// Copies an output's files to the same places in another run folder.
pub(crate) fn copy_files(stored: &StoredOutput, from: &Path, to: &Path) -> Result<(), Error> {
    for (source, copy) in
        stored.files.iter().filter_map(|file| file.path_in(from).zip(file.path_in(to)))
    {
        fs::create_dir_all(copy.parent().unwrap_or(to))
            .and_then(|()| mirror(&source, &copy))
            .map_err(|error| Error::io(&copy, error))?;
    }
    Ok(())
}
