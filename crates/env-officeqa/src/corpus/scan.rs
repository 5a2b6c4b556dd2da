//! Finding the documents under the corpus roots. The tools can open nothing that is not found here.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rollout_core::{Digest, Error};
use walkdir::{DirEntry, WalkDir};

use super::{Document, Format, stem, unusable};

/// Files in these formats are never documents: question files and results use them, and often lie
/// in a corpus folder.
const DATA_FORMATS: [&str; 16] = [
    "csv", "tsv", "json", "jsonl", "ndjson", "parquet", "arrow", "xls", "xlsx", "pdf", "zip", "gz",
    "tar", "png", "jpg", "jpeg",
];

pub(super) struct Found {
    /// Sorted by name.
    pub(super) documents: Vec<Document>,
    /// Parsed files by their stem in lower case.
    pub(super) parsed: HashMap<String, PathBuf>,
}

pub(super) fn scan(given: &[PathBuf], hidden: &[PathBuf]) -> Result<Found, Error> {
    let roots = given.iter().map(|root| text_root(root)).collect::<Result<Vec<_>, _>>()?;
    let hidden = Hidden::new(hidden, &roots);
    let mut documents = BTreeMap::<String, Document>::new();
    let mut left_out = Vec::new();
    for (number, root) in (1..).zip(&roots) {
        let visible = |entry: &DirEntry| {
            let is_dotted = is_dotted(entry) && entry.file_type().is_dir();
            entry.depth() == 0
                || !(is_dotted || is_run_folder(entry) || hidden.covers(entry.path()))
        };
        for entry in WalkDir::new(root).into_iter().filter_entry(visible) {
            let entry = entry.map_err(|error| {
                Error::io(error.path().unwrap_or(root).to_owned(), error.into())
            })?;
            if entry.file_type().is_dir() {
                continue;
            }
            let is_document = !is_dotted(&entry) && !is_data(entry.path());
            let admitted = is_document.then(|| hidden.admit(&entry, &roots)).flatten();
            let Some((path, size)) = admitted.filter(|(path, _)| !is_data(path)) else {
                left_out.push(entry.into_path());
                continue;
            };
            let parts = entry.path().strip_prefix(root).unwrap_or(entry.path()).iter();
            let mut name = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            while documents.get(&name).is_some_and(|other| other.path != path) {
                name = format!("root{number}/{name}");
            }
            documents.insert(name.clone(), Document::new(name, path, size, Format::Text));
        }
    }

    let (mut parsed, mut used) = (HashMap::new(), HashSet::new());
    let with_text: HashSet<_> = documents.keys().map(|name| stem(name)).collect();
    let beside = |root: &PathBuf| [root.join("jsons"), root.with_file_name("jsons")];
    // The root that the user gave may be the parent of the `transformed` folder that is scanned.
    let outer: Vec<_> = given.iter().flat_map(|root| root.canonicalize()).collect();
    let mut seen = HashSet::new();
    let folders = roots.iter().chain(&outer).flat_map(beside).filter(|f| seen.insert(f.clone()));
    for folder in folders.filter(|folder| folder.is_dir() && !folder.is_symlink()) {
        for entry in WalkDir::new(&folder).min_depth(1).max_depth(1).sort_by_file_name() {
            let entry = entry.map_err(|error| Error::io(&folder, error.into()))?;
            let key = stem(&entry.file_name().to_string_lossy());
            if is_dotted(&entry)
                || !has_extension(entry.path(), &["json"])
                || parsed.contains_key(&key)
            {
                continue;
            }
            let Some((path, size)) = hidden.admit(&entry, std::slice::from_ref(&folder)) else {
                left_out.push(entry.into_path());
                continue;
            };
            used.insert(entry.path().to_owned());
            if !with_text.contains(&key) {
                let name = Path::new(entry.file_name())
                    .with_extension("txt")
                    .to_string_lossy()
                    .into_owned();
                documents
                    .insert(name.clone(), Document::new(name, path.clone(), size, Format::Parsed));
            }
            parsed.insert(key, path);
        }
    }
    left_out.retain(|path| !used.contains(path));
    let why = "left out (data files and PDF, names that start with a dot, copies of the questions, \
               and links that are broken or lead out of the corpus)";
    unusable::warn(why, left_out);
    // These stay in the index, which a run's identity depends on.
    let texts = documents.values().filter(|document| document.format == Format::Text);
    let garbled = texts.map(|document| document.path.clone()).filter(|it| !unusable::is_text(it));
    unusable::warn("not text in UTF-8 or UTF-16, and will be garbled", garbled.collect());
    match given.first() {
        Some(root) if documents.is_empty() => Err(Error::input(
            root,
            "the corpus holds no documents: expected text files, or parsed ones in a `jsons` folder. \
             Links that lead out of it are not followed",
        )),
        _ => Ok(Found { documents: documents.into_values().collect(), parsed }),
    }
}

fn text_root(given: &Path) -> Result<PathBuf, Error> {
    let transformed = given.join("transformed");
    let root = if transformed.is_dir() { &transformed } else { given };
    match root.canonicalize() {
        Ok(root) if root.is_dir() => Ok(root),
        Ok(_) => Err(Error::input(given, "is a file, but the corpus must be a folder")),
        Err(error) => {
            Err(Error::input(given, format!("the corpus folder cannot be opened: {error}")))
        }
    }
}

fn is_dotted(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// Another run's prompts may hold oracle pages or earlier answers.
fn is_run_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_dir() && rollout_core::layout::is_run_folder(entry.path())
}

fn is_data(path: &Path) -> bool {
    has_extension(path, &DATA_FORMATS)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|listed| own.eq_ignore_ascii_case(listed)))
}

/// What the agent must not see.
struct Hidden {
    paths: Vec<PathBuf>,
    /// Each hidden file with its size. Hard links and copies are recognised by comparing content.
    files: Vec<(PathBuf, u64)>,
}

impl Hidden {
    fn new(given: &[PathBuf], roots: &[PathBuf]) -> Self {
        // A run folder may hold the corpus. Its own files are then outside the corpus anyway.
        let holds_a_root =
            |path: &PathBuf| roots.iter().any(|root| root != path && root.starts_with(path));
        let paths: Vec<_> = given
            .iter()
            .flat_map(|path| path.canonicalize())
            .filter(|p| !holds_a_root(p))
            .collect();
        let sized = |path: &PathBuf| {
            Some((path.clone(), path.metadata().ok().filter(|m| m.is_file())?.len()))
        };
        Self { files: paths.iter().filter_map(sized).collect(), paths }
    }

    fn covers(&self, path: &Path) -> bool {
        self.paths.iter().any(|hidden| path.starts_with(hidden))
    }

    /// The real path and size of a regular file that lies under one of `roots` and is not hidden.
    fn admit(&self, entry: &DirEntry, roots: &[PathBuf]) -> Option<(PathBuf, u64)> {
        let path = if entry.path_is_symlink() {
            entry.path().canonicalize().ok()?
        } else {
            entry.path().to_owned()
        };
        if !roots.iter().any(|root| path.starts_with(root)) {
            return None;
        }
        let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        let is_copy = |(hidden, hidden_size): &(PathBuf, u64)| {
            *hidden_size == size && Digest::of_file(hidden).ok() == Digest::of_file(&path).ok()
        };
        (!self.covers(&path) && !self.files.iter().any(is_copy)).then_some((path, size))
    }
}
