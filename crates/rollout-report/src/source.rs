//! The scripts that an episode left. A command-line agent's script is not in its conversation.

use std::fs;
use std::path::PathBuf;

/// Output files that are shown as code.
const EXTENSIONS: [&str; 6] = ["py", "sh", "sql", "js", "rs", "r"];

/// The name and the text of an output's file, if it is a script.
pub(crate) fn source(path: PathBuf) -> Option<(String, String)> {
    let extension = path.extension()?;
    EXTENSIONS.iter().find(|known| extension.eq_ignore_ascii_case(known))?;
    // A link could lead out of the run folder, and what is shown may be passed on.
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= 1 << 20)?;
    let code = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
    Some((path.file_name()?.to_string_lossy().into_owned(), code))
}
