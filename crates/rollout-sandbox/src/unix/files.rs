//! Opens files in a child's folder without following anything that the child left there.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::error::IoContext;
use crate::{Error, FileError};

/// How a file is opened to see what it is. Only Linux can do that without the right to read it.
const HANDLE: OFlags = {
    #[cfg(target_os = "linux")]
    let access = OFlags::PATH;
    #[cfg(not(target_os = "linux"))]
    let access = OFlags::RDONLY.union(OFlags::NONBLOCK).union(OFlags::NOCTTY);
    access.union(OFlags::CLOEXEC).union(OFlags::NOFOLLOW)
};

/// A path that leads to an open file, whatever becomes of its name.
pub(crate) fn descriptor_path(fd: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_raw_fd()).into()
}

/// The real path of a folder that a child is about to use.
pub(crate) fn real_folder(folder: &Path) -> Result<PathBuf, Error> {
    let real = folder.canonicalize().doing(format_args!("use the folder {}", folder.display()))?;
    unlock_if_locked(&real);
    Ok(real)
}

/// Where no supervisor sees `chmod`, a child can take the owner's rights from its own folder.
fn unlock_if_locked(folder: &Path) {
    if folder.metadata().is_ok_and(|found| found.mode() & 0o700 != 0o700) {
        unlock_folder(folder);
    }
}

pub(crate) fn write_program(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    File::options().write(true).create_new(true).mode(0o700).open(path)?.write_all(content.as_ref())
}

pub(crate) fn open_file(folder: &Path, name: &Path, max_bytes: u64) -> Result<File, FileError> {
    let failed = |errno| explain(errno, folder, name);
    let (parent, last) = descend(folder, name, false)?;
    let handle = rustix::fs::openat(parent, last, HANDLE, Mode::empty()).map_err(failed)?;
    let stat = rustix::fs::fstat(&handle).map_err(failed)?;
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::Symlink => Err(refused(name, "is a symbolic link")),
        kind if !kind.is_file() => Err(refused(name, "is not a regular file")),
        _ if stat.st_nlink > 1 => Err(refused(name, "is a hard link")),
        _ if stat.st_size as u64 > max_bytes => {
            Err(refused(name, &format!("has {} bytes; the limit is {max_bytes}", stat.st_size)))
        }
        _ if !cfg!(target_os = "linux") => Ok(handle.into()),
        _ => {
            let path = descriptor_path(&handle);
            // Root could read it anyway, and the result must not depend on the user.
            if stat.st_mode & 0o400 == 0 {
                rustix::fs::chmod(&path, Mode::RUSR).map_err(failed)?;
            }
            let flags = OFlags::RDONLY | OFlags::CLOEXEC;
            rustix::fs::open(path, flags, Mode::empty()).map(File::from).map_err(failed)
        }
    }
}

pub(crate) fn create_file(folder: &Path, name: &Path) -> Result<File, FileError> {
    let (parent, last) = descend(folder, name, true)?;
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    match rustix::fs::unlinkat(&parent, last, AtFlags::empty()) {
        Ok(()) | Err(Errno::NOENT) => rustix::fs::openat(parent, last, flags, Mode::from(0o644)),
        Err(errno) => Err(errno),
    }
    .map(File::from)
    .map_err(|errno| explain(errno, folder, name))
}

/// Opens the folder that holds `name`, and gives the last part of the name.
fn descend<'a>(
    folder: &Path,
    name: &'a Path,
    create: bool,
) -> Result<(OwnedFd, &'a OsStr), FileError> {
    let mut parts = Vec::new();
    for part in name.strip_prefix(folder).unwrap_or(name).components() {
        match part {
            Component::Normal(part) => parts.push(part),
            Component::CurDir => {}
            Component::ParentDir if parts.pop().is_some() => {}
            _ => return Err(refused(name, "is outside the working folder")),
        }
    }
    let last = parts.pop().ok_or_else(|| refused(name, "is not a file name"))?;
    let flags = HANDLE | OFlags::DIRECTORY;
    unlock_if_locked(folder);
    let mut parent = rustix::fs::open(folder, flags, Mode::empty())
        .map_err(|errno| FileError::Io { path: folder.into(), cause: errno.into() })?;
    for part in parts {
        let made = if create { rustix::fs::mkdirat(&parent, part, Mode::RWXU) } else { Ok(()) };
        parent = match made {
            Ok(()) | Err(Errno::EXIST) => rustix::fs::openat(&parent, part, flags, Mode::empty()),
            Err(errno) => Err(errno),
        }
        .map_err(|errno| explain(errno, folder, name))?;
    }
    Ok((parent, last))
}

/// Separates what a child can bring about from faults of the machine.
fn explain(errno: Errno, folder: &Path, name: &Path) -> FileError {
    match errno {
        Errno::NOENT => FileError::Missing(name.into()),
        Errno::NOTDIR | Errno::LOOP => refused(name, "lies behind a link or a file"),
        Errno::NXIO | Errno::OPNOTSUPP => refused(name, "is not a regular file"),
        Errno::ISDIR => refused(name, "is a folder"),
        Errno::ACCESS | Errno::PERM => refused(name, "is in a folder that forbids access"),
        Errno::NAMETOOLONG | Errno::INVAL | Errno::ILSEQ => refused(name, "is not a valid name"),
        Errno::EXIST => refused(name, "is in use"),
        _ => FileError::Io { path: folder.join(name), cause: errno.into() },
    }
}

fn refused(name: &Path, reason: &str) -> FileError {
    FileError::Refused { name: name.into(), reason: reason.into() }
}

/// Gives the owner full access to a folder. Does nothing to a link or a file.
pub(crate) fn unlock_folder(path: &Path) {
    if !cfg!(target_os = "linux") {
        // No child is confined here, so none gains anything by swapping in a link meanwhile.
        if fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()) {
            let _ = fs::set_permissions(path, PermissionsExt::from_mode(0o700));
        }
    } else if let Ok(handle) = rustix::fs::open(path, HANDLE | OFlags::DIRECTORY, Mode::empty()) {
        let _ = rustix::fs::chmod(descriptor_path(&handle), Mode::RWXU);
    }
}

/// Each entry counts as at least 16 KiB, which bounds their number and so this walk.
pub(crate) fn folder_exceeds(folder: &Path, limit: u64) -> bool {
    let (mut pending, mut total) = (vec![folder.to_owned()], 0);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            total += (metadata.blocks() * 512).max(16 << 10);
            if total > limit {
                return true;
            }
            if metadata.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    false
}
