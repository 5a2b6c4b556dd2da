//! The index of the documents, made once for a run. It holds names, never content.

mod blocks;
mod markdown;
pub(crate) mod parsed;
mod scan;
mod unusable;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use rollout_core::input::read_text;
use rollout_core::{Digest, Error, Fault};

pub(crate) use self::blocks::Blocks;
use crate::sources::file_name;

/// A document's place in [`Corpus::documents`].
pub(crate) type DocumentId = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Text,
    /// There is no text file, so the parsed one is rendered.
    Parsed,
}

#[derive(Debug)]
pub(crate) struct Document {
    /// What the model calls it: its path below its root, with `/` between the parts.
    pub(crate) name: String,
    pub(crate) size: u64,
    path: PathBuf,
    format: Format,
    /// The offset and length of its rendering in [`Corpus::renderings`].
    rendering: Mutex<Option<(u64, usize)>>,
}

impl Document {
    fn new(name: String, path: PathBuf, size: u64, format: Format) -> Self {
        Self { name, size, path, format, rendering: Mutex::new(None) }
    }

    pub(crate) fn fault(&self, error: &io::Error) -> Fault {
        Fault::io(&self.path, error)
    }
}

#[derive(Debug)]
pub(crate) struct Corpus {
    /// Sorted by name.
    pub(crate) documents: Vec<Document>,
    by_stem: HashMap<String, Vec<DocumentId>>,
    parsed: HashMap<String, PathBuf>,
    digests: HashMap<PathBuf, OnceLock<Digest>>,
    listing: OnceLock<Digest>,
    /// Rendering is slow and memory must not grow with the corpus, so renderings go to a nameless
    /// file, which vanishes even if the process is killed.
    renderings: Mutex<Option<File>>,
}

impl Corpus {
    pub(crate) fn index(roots: &[PathBuf], hidden: &[PathBuf]) -> Result<Self, Error> {
        let scan::Found { documents, parsed } = scan::scan(roots, hidden)?;
        let mut by_stem = HashMap::<_, Vec<_>>::new();
        for (id, document) in documents.iter().enumerate() {
            by_stem.entry(stem(&document.name)).or_default().push(id);
        }
        let paths = documents.iter().map(|document| &document.path).chain(parsed.values());
        let digests = paths.map(|path| (path.clone(), OnceLock::new())).collect();
        Ok(Self {
            documents,
            by_stem,
            parsed,
            digests,
            listing: OnceLock::new(),
            renderings: Mutex::new(None),
        })
    }

    pub(crate) fn named(&self, name: &str) -> Option<DocumentId> {
        self.documents.binary_search_by(|document| document.name.as_str().cmp(name)).ok()
    }

    /// The documents that a question may mean: the one with that path, else those with that file
    /// name, else those with that stem in any case.
    pub(crate) fn resolve(&self, source: &str) -> Vec<DocumentId> {
        if let Some(id) = self.named(source) {
            return vec![id];
        }
        let alike = self.by_stem.get(&stem(source)).map_or(&[][..], Vec::as_slice);
        let has_name = |id: &DocumentId| file_name(&self.documents[*id].name) == file_name(source);
        if alike.iter().any(has_name) {
            alike.iter().copied().filter(has_name).collect()
        } else {
            alike.to_vec()
        }
    }

    pub(crate) fn has_parsed_files(&self) -> bool {
        !self.parsed.is_empty()
    }

    pub(crate) fn parsed_file(&self, source: &str) -> Option<&Path> {
        self.parsed.get(&stem(source)).map(PathBuf::as_path)
    }

    /// Blocks the first time.
    pub(crate) fn document_digest(&self, id: DocumentId) -> Digest {
        let Document { name, path, .. } = &self.documents[id];
        Digest::of_all([Digest::of_bytes(name), self.file_digest(path)])
    }

    /// Blocks the first time. An unreadable file is reported when its task starts.
    pub(crate) fn file_digest(&self, path: &Path) -> Digest {
        let digest = || Digest::of_file(path).unwrap_or(Digest::of_bytes("unreadable"));
        self.digests.get(path).map_or_else(digest, |cached| *cached.get_or_init(digest))
    }

    /// A digest of every document's name and size. Hashing the content would add seconds to each
    /// start.
    pub(crate) fn listing_digest(&self) -> Digest {
        let line = |document: &Document| format!("{}\0{}\0", document.name, document.size);
        *self
            .listing
            .get_or_init(|| Digest::of_bytes(self.documents.iter().map(line).collect::<String>()))
    }

    /// A document's text as bytes, which are UTF-8 unless the file is damaged. Blocks.
    pub(crate) fn open(&self, id: DocumentId) -> Result<Box<dyn Read>, Fault> {
        let document = &self.documents[id];
        let fault = |error| document.fault(&error);
        if !document.path.symlink_metadata().map_err(fault)?.is_file() {
            return Err(fault(io::Error::other("is no longer a regular file")));
        }
        if document.format == Format::Parsed {
            return Ok(Box::new(Cursor::new(self.rendering(document)?)));
        }
        let mut file = File::open(&document.path).map_err(fault)?;
        let mut start = Vec::with_capacity(3);
        (&mut file).take(3).read_to_end(&mut start).map_err(fault)?;
        Ok(match start.as_slice() {
            [0xEF, 0xBB, 0xBF] => Box::new(file),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
                Box::new(Cursor::new(read_text(&document.path).map_err(Fault::task)?))
            }
            _ => Box::new(Cursor::new(start).chain(file)),
        })
    }

    fn rendering(&self, document: &Document) -> Result<Vec<u8>, Fault> {
        let mut place = document.rendering.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((offset, length)) = *place {
            let mut text = vec![0; length];
            self.with_renderings(|file| {
                file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut text))
            })?;
            return Ok(text);
        }
        let text = parsed::Parsed::read(&document.path)?.text().into_bytes();
        let offset = self.with_renderings(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(&text).map(|()| offset)
        })?;
        *place = Some((offset, text.len()));
        Ok(text)
    }

    fn with_renderings<T>(
        &self,
        work: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> Result<T, Fault> {
        let mut slot = self.renderings.lock().unwrap_or_else(PoisonError::into_inner);
        let file = slot.take().map_or_else(tempfile::tempfile, Ok);
        file.and_then(|file| work(slot.insert(file)))
            .map_err(|error| Fault::io(std::env::temp_dir(), &error))
    }
}

/// A file's name in lower case, without an extension that the same document may come with.
fn stem(path: &str) -> String {
    let name = file_name(path).to_lowercase();
    [".txt", ".json", ".pdf", ".md"]
        .iter()
        .find_map(|end| name.strip_suffix(end))
        .unwrap_or(&name)
        .to_owned()
}
