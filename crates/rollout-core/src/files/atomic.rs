//! Replacing files so that a reader sees the old content or the new, never a part.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use crate::Error;

/// The new content of a file, kept in a temporary file beside it until it is committed.
///
/// Dropping it uncommitted leaves the old file as it was.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("notes.txt");
/// use std::io::Write;
///
/// std::fs::write(&path, "old")?;
/// let new = rollout_core::AtomicFile::create(&path)?;
/// new.file().write_all(b"new")?;
/// assert_eq!(std::fs::read(&path)?, b"old");
/// new.commit()?;
/// assert_eq!(std::fs::read(&path)?, b"new");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    temporary: NamedTempFile,
}

impl AtomicFile {
    /// Uses a temporary file with a random name, and keeps the permissions of the old file.
    pub fn create(path: &Path) -> io::Result<Self> {
        // `make_in` gives the user's usual permissions, where `tempfile_in` would give private ones.
        let temporary = Builder::new().make_in(folder_of(path), |path| File::create_new(path))?;
        if let Ok(old) = path.metadata() {
            // Some file systems have no permissions to set.
            let _ = temporary.as_file().set_permissions(old.permissions());
        }
        Ok(Self { path: path.to_owned(), temporary })
    }

    /// Uses a temporary file called `name`, which is safe only in a folder that has one writer.
    /// The next write then reuses a temporary file that a killed process left behind.
    pub fn create_via(path: &Path, name: impl AsRef<OsStr>) -> io::Result<Self> {
        let mut builder = Builder::new();
        builder.prefix(name.as_ref()).rand_bytes(0);
        let temporary = builder.make_in(folder_of(path), |path| File::create(path))?;
        Ok(Self { path: path.to_owned(), temporary })
    }

    /// The file to write the new content to.
    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Puts the new content in place of the old, in one step.
    pub fn commit(self) -> io::Result<()> {
        // Closed first, since a network file system may send the content only then.
        self.temporary.into_temp_path().persist(self.path).map_err(|error| error.error)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Replaces a file in a locked run folder. It is not synced, so use it for files that can be
/// made again from the journal.
pub(crate) fn replace<T>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<T>,
) -> io::Result<T> {
    let new = replacement(path)?;
    let mut out = BufWriter::with_capacity(1 << 16, new.file());
    let value = write(&mut out)?;
    out.into_inner().map_err(io::IntoInnerError::into_error)?;
    new.commit()?;
    Ok(value)
}

/// Like [`replace`], for content that is in memory already and so needs no buffer.
pub(crate) fn replace_with(path: &Path, content: &[u8]) -> io::Result<()> {
    let new = replacement(path)?;
    new.file().write_all(content)?;
    new.commit()
}

fn replacement(path: &Path) -> io::Result<AtomicFile> {
    let name = path.file_name().unwrap_or_default();
    AtomicFile::create_via(path, OsString::from_iter([".".as_ref(), name, ".tmp".as_ref()]))
}

/// Like [`replace`], for files that must survive a power cut.
pub(crate) fn replace_durably(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), Error> {
    replace(path, |out| {
        write(out)?;
        out.flush()?;
        out.get_ref().sync_data()
    })
    .map_err(|error| Error::io(path, error))?;
    sync_folder(folder_of(path));
    Ok(())
}

/// Makes a folder's entries durable, where the system can.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
