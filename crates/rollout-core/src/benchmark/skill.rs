//! Skills in the Agent Skills form: a folder with `SKILL.md`, and any scripts and references.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path};

use walkdir::{DirEntry, WalkDir};

use crate::input::read_text;
use crate::settings::SKILL_NAME;
use crate::{Digest, Error, Settings};

const MAIN_FILE: &str = "SKILL.md";
/// Every episode gets a copy of the folder, and the run records a digest of each file.
const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: usize = 32 << 20;
const MAX_NAME_LEN: usize = 64;
/// Other programs write these as the skill is used, which must not refuse a resume.
const LEFT_OUT: [&str; 3] = [".git", "__pycache__", ".DS_Store"];

/// Who can use the files of a [`SkillFolder`] in an env's episodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SkillAccess {
    /// Nobody, since there is no working folder.
    #[default]
    None,
    /// The script that the agent hands in, but not the agent while it works.
    Script,
    /// The agent, through a shell or a like tool, and any script of its.
    Agent,
}

/// A skill's files, as they were when it was read. Later changes on disk reach no episode.
pub struct SkillFolder {
    name: String,
    /// `SKILL.md` without its front matter.
    body: String,
    files: BTreeMap<String, SkillFile>,
}

struct SkillFile {
    content: Vec<u8>,
    digest: Digest,
}

impl SkillFolder {
    /// Reads a folder of at most 1,000 files and folders and 32 MiB. Blocks.
    ///
    /// A link is read as what it leads to, and refused if that is outside the folder.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let real = folder.canonicalize().map_err(|error| Error::io(folder, error))?;
        let main = folder.join(MAIN_FILE);
        let no_skill = || Error::input(folder, format!("a skill folder needs a file {MAIN_FILE}"));
        // Checked first, so that a mistaken folder is not walked.
        main.symlink_metadata().map_err(|_| no_skill())?;
        let files = read_files(folder, &real)?;
        let text = read_text(&main)?.replace("\r\n", "\n");
        let (front_matter, body) = split_front_matter(&text).ok_or_else(|| {
            Error::input(&main, "its front matter begins with `---`, but no such line ends it")
        })?;
        let folder_name = real.file_name().unwrap_or_default().to_string_lossy();
        let name = name_in(front_matter).unwrap_or(&folder_name);
        if !is_valid_name(name) {
            let problem = format!(
                "{name:?} cannot name a skill: give `name:` in the front matter up to \
                 {MAX_NAME_LEN} letters, digits, `-`, `_` and `.`, the first a letter or digit"
            );
            return Err(Error::input(&main, problem));
        }
        Ok(Self { name: name.to_owned(), body: body.trim().to_owned(), files })
    }

    /// The `name` in its front matter, or else the folder's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it belongs, relative to a working folder.
    pub fn place(&self) -> String {
        format!(".agents/skills/{}/", self.name)
    }

    /// Each file's path within the skill, with `/` between the parts, and its content.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, file)| (path.as_str(), file.content.as_slice()))
    }

    /// What goes into the prompt. It tells of the files only if they will be there.
    pub(super) fn prompt(&self, access: SkillAccess) -> String {
        if access == SkillAccess::None {
            return self.body.clone();
        }
        format!(
            "This skill's files are in `{}` in the working folder, wherever your code runs. The \
             paths that it names are relative to that place.\n\n{}",
            self.place(),
            self.body
        )
    }

    pub(super) fn warn_if_out_of_reach(&self, access: SkillAccess) {
        let consequence = match access {
            _ if self.files.len() == 1 => return,
            SkillAccess::Agent => return,
            SkillAccess::Script => "only the script that it hands in can use the others",
            SkillAccess::None => "the others are not used",
        };
        tracing::warn!(
            "in this mode the agent cannot reach the files of the skill `{}`: it is shown \
             {MAIN_FILE}, and {consequence}",
            self.name
        );
    }

    /// Each file is a setting of its own, so that a refused resume names the one that changed.
    pub(super) fn settings(&self) -> Settings {
        let named = Settings::new().with(SKILL_NAME, self.name.as_str());
        self.files.iter().fold(named, |settings, (path, file)| {
            settings.with(&format!("skill/{path}"), format!("sha256:{}", file.digest))
        })
    }
}

impl fmt::Debug for SkillFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SkillFolder").field("name", &self.name).finish_non_exhaustive()
    }
}

/// `real` is `folder` with its links resolved.
fn read_files(folder: &Path, real: &Path) -> Result<BTreeMap<String, SkillFile>, Error> {
    let is_kept = |entry: &DirEntry| !LEFT_OUT.iter().any(|name| entry.file_name() == *name);
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let (mut files, mut room) = (BTreeMap::new(), MAX_BYTES);
    for (count, entry) in walk.into_iter().filter_entry(is_kept).enumerate() {
        if count == MAX_ENTRIES {
            let problem = format!("a skill may hold at most {MAX_ENTRIES} files and folders");
            return Err(Error::input(folder, problem));
        }
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(folder).to_owned();
            match error.into_io_error() {
                Some(error) => Error::io(path, error),
                None => Error::input(path, "is a link to a folder that holds it"),
            }
        })?;
        let path = entry.path();
        let io = |error| Error::io(path, error);
        if !path.canonicalize().map_err(io)?.starts_with(real) {
            return Err(Error::input(path, "is a link that leads out of the skill's folder"));
        }
        if entry.file_type().is_dir() {
            continue;
        }
        if !entry.file_type().is_file() {
            return Err(Error::input(path, "is neither a plain file nor a folder"));
        }
        let parts: Option<Vec<_>> =
            path.strip_prefix(folder).unwrap_or(path).iter().map(|part| part.to_str()).collect();
        let parts = parts.ok_or_else(|| Error::input(path, "its name is not valid UTF-8"))?;
        let mut content = Vec::new();
        File::open(path)
            .map_err(io)?
            .take(room as u64 + 1)
            .read_to_end(&mut content)
            .map_err(io)?;
        room = room.checked_sub(content.len()).ok_or_else(|| {
            Error::input(
                path,
                format!("takes the skill beyond its limit of {} MiB", MAX_BYTES >> 20),
            )
        })?;
        files.insert(parts.join("/"), SkillFile { digest: Digest::of_bytes(&content), content });
    }
    Ok(files)
}

/// The front matter, which may be empty, and the rest. `None` if it is never closed.
fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let Some((_, rest)) = text.trim_start().split_once('\n').filter(|(first, _)| is_fence(first))
    else {
        return Some(("", text));
    };
    let lines = rest.split_inclusive('\n').take_while(|line| !is_fence(line));
    let (front_matter, rest) = rest.split_at(lines.map(str::len).sum());
    Some((front_matter, rest.strip_prefix("---")?))
}

/// Nothing else is needed of the front matter, and a valid name is one word, so this reads no more
/// of YAML than quotes and a comment.
fn name_in(front_matter: &str) -> Option<&str> {
    let value = front_matter.lines().find_map(|line| line.strip_prefix("name:"))?;
    Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']))
}

/// The name becomes a folder's, and stands in shell commands.
fn is_valid_name(name: &str) -> bool {
    name.chars().count() <= MAX_NAME_LEN
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

/// What reports call the skill in `file`. Every `SKILL.md` has that name, so it goes by its folder's.
pub(super) fn name_of_file(file: &Path) -> Option<String> {
    let whole = std::path::absolute(file).ok()?;
    let is_main = whole.file_name()? == MAIN_FILE;
    let name = if is_main { whole.parent()?.file_name() } else { whole.file_stem() };
    Some(name?.to_string_lossy().into_owned())
}

/// Warns if `file`, which was given alone, is a `SKILL.md` whose `text` cites files beside it.
pub(super) fn warn_of_cited_files(file: &Path, text: &str) {
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return };
    if !name.eq_ignore_ascii_case(MAIN_FILE) {
        return;
    }
    let words = text.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c));
    let paths: BTreeSet<_> = words
        .map(|word| word.trim_start_matches("./").trim_end_matches('.'))
        .filter(|word| word.contains(['.', '/']) && !name.eq_ignore_ascii_case(word))
        .filter(|word| {
            Path::new(word).components().all(|part| matches!(part, Component::Normal(_)))
        })
        .collect();
    let cited: Vec<_> =
        paths.into_iter().filter(|path| folder.join(path).exists()).take(5).collect();
    if !cited.is_empty() {
        tracing::warn!(
            "{} cites files beside it that the agent will not get ({}): give its folder as the skill",
            file.display(),
            cited.join(", ")
        );
    }
}
