//! A private temporary folder that is locked while its owner lives, so that a later process can
//! tell when one was left behind.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::files::unlock_folder;
use crate::Error;
use crate::error::IoContext;

const RANDOM_LENGTH: usize = 8;

#[derive(Debug)]
pub(crate) struct Root {
    path: PathBuf,
    _lock: File,
}

impl Root {
    pub(crate) fn new() -> Result<Self, Error> {
        let temporary = std::env::temp_dir();
        let action = format!("make a folder in {} (TMPDIR moves it)", temporary.display());
        let temporary = temporary.canonicalize().doing(&action)?;
        let prefix = prefix();
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(&prefix)
            .rand_bytes(RANDOM_LENGTH)
            .permissions(PermissionsExt::from_mode(0o700));
        loop {
            let path = builder.tempdir_in(&temporary).doing(&action)?.keep();
            // Another process's sweep can take the folder before it is locked.
            let lock = match open_lock(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                lock => lock.doing(&action)?,
            };
            // Where the file system has no locks, no sweep can get one either.
            let is_taken = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
            if !is_taken && lock.metadata().doing(&action)?.nlink() > 0 {
                return Ok(Self { path, _lock: lock });
            }
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Removes this user's folders whose owners are dead.
    pub(crate) fn sweep(&self) {
        let user = rustix::process::geteuid().as_raw();
        let prefix = prefix();
        let siblings = self.path.parent().and_then(|parent| fs::read_dir(parent).ok());
        for entry in siblings.into_iter().flatten().flatten() {
            let name = entry.file_name();
            let random = name.to_str().and_then(|name| name.strip_prefix(&prefix));
            if random.is_some_and(|random| random.len() == RANDOM_LENGTH)
                && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
                && let Ok(lock) = open_lock(&entry.path())
                && lock.try_lock().is_ok()
            {
                // Move the folder before deleting it, so that a process that has only just created
                // it notices and makes another.
                let claimed = self.path.join(name);
                if fs::rename(entry.path(), &claimed).is_ok() {
                    self.remove(&claimed);
                }
            }
        }
    }

    /// Removes one of the folders in this one.
    pub(crate) fn remove(&self, folder: &Path) {
        // A child that is still being killed may add a last file.
        let removed = (0..3).map(|_| remove_tree(folder, &self.path)).find(Result::is_ok);
        if removed.is_none() {
            tracing::warn!("cannot remove {}", folder.display());
        }
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        // What cannot be removed now is left to the next sweep.
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// The prefix of the folders' names. It differs between machines, which may share a temporary
/// folder without sharing its locks.
fn prefix() -> String {
    let host = fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
    let hash =
        host.iter().fold(0_u32, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    format!("rollout-{hash:08x}-")
}

fn open_lock(folder: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(folder.join("lock"))
}

/// Moves each subfolder into `spare` before entering it. Depth then costs no stack, descriptors or
/// path length, and no child can reach the name to swap it for a link.
fn remove_tree(folder: &Path, spare: &Path) -> io::Result<()> {
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        if !fs::symlink_metadata(&folder)?.is_dir() {
            fs::remove_file(folder)?;
            continue;
        }
        unlock_folder(&folder);
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            if fs::remove_file(&path).is_err() {
                unlock_folder(&path);
                let moved = tempfile::tempdir_in(spare)?.keep();
                fs::rename(path, &moved)?;
                pending.push(moved);
            }
        }
        fs::remove_dir(folder)?;
    }
    Ok(())
}
