//! `chmod`, `chown`, `utime` and `truncate`, which Landlock does not stop. The supervisor opens the
//! file itself, sees where it really is, and makes the change through that descriptor, so the child
//! gains nothing by swapping a link meanwhile.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::{Errno, Result};

use super::calls::Call;
use crate::unix::files::descriptor_path;

#[derive(Clone, Copy)]
enum Change {
    Mode(u64),
    /// Accepted and ignored, since a child has only one user to give a file to.
    Owner,
    /// The address of the two times, and the nanoseconds in one unit of their fraction, if they
    /// have one.
    Times(u64, Option<i64>),
    Length(u64),
}

struct Request {
    directory: i32,
    /// The address of the path, or 0 for `directory` itself.
    path: u64,
    flags: i32,
    change: Change,
}

fn decode(call: &Call) -> Result<Request> {
    let [a, b, c, d, e, _] = call.args;
    let here = libc::AT_FDCWD as u64;
    let (directory, path, flags, change) = match call.number {
        libc::SYS_fchmod => (a, 0, 0, Change::Mode(b)),
        libc::SYS_fchmodat => (a, b, 0, Change::Mode(c)),
        libc::SYS_fchown => (a, 0, 0, Change::Owner),
        libc::SYS_fchownat => (a, b, e, Change::Owner),
        libc::SYS_utimensat => (a, b, d, Change::Times(c, Some(1))),
        libc::SYS_truncate => (here, a, 0, Change::Length(b)),
        #[cfg(target_arch = "x86_64")]
        number => match number {
            libc::SYS_chmod => (here, a, 0, Change::Mode(b)),
            libc::SYS_chown => (here, a, 0, Change::Owner),
            libc::SYS_lchown => (here, a, libc::AT_SYMLINK_NOFOLLOW as u64, Change::Owner),
            libc::SYS_utime => (here, a, 0, Change::Times(b, None)),
            libc::SYS_utimes => (here, a, 0, Change::Times(b, Some(1000))),
            libc::SYS_futimesat => (a, b, 0, Change::Times(c, Some(1000))),
            _ => return Err(Errno::NOSYS),
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => return Err(Errno::NOSYS),
    };
    Ok(Request { directory: directory as i32, path, flags: flags as i32, change })
}

/// Carries out the call if its file is in `folder`.
pub(super) fn change(call: &Call, folder: &Path, max_length: u64) -> Result<()> {
    let request = decode(call)?;
    let Ok(memory) = File::open(call.proc("mem")) else {
        // Some systems let no process read another. Doing nothing keeps `shutil.copy` working.
        return if matches!(request.change, Change::Length(_)) { Err(Errno::PERM) } else { Ok(()) };
    };
    let file = open(call, &memory, &request)?;
    let handle = descriptor_path(&file);
    let place = fs::read_link(&handle).map_err(|_| Errno::PERM)?;
    if !place.starts_with(folder) {
        return Err(Errno::PERM);
    }
    let kind = FileType::from_raw_mode(rustix::fs::fstat(&file)?.st_mode);
    match request.change {
        Change::Owner => Ok(()),
        _ if kind.is_symlink() => Ok(()),
        Change::Mode(mode) => {
            // The supervisor must be able to measure every folder, and the next child to enter.
            let kept = if kind.is_dir() { 0o700 } else { 0 };
            rustix::fs::chmod(&handle, Mode::from_raw_mode(mode as u32 & 0o777 | kept))
        }
        Change::Times(address, unit) => {
            rustix::fs::utimensat(CWD, &handle, &times(&memory, address, unit)?, AtFlags::empty())
        }
        Change::Length(_) if !kind.is_file() => Err(Errno::INVAL),
        Change::Length(length) if length > max_length => Err(Errno::FBIG),
        Change::Length(length) => {
            let flags = OFlags::WRONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
            rustix::fs::ftruncate(rustix::fs::open(&handle, flags, Mode::empty())?, length)
        }
    }
}

fn open(call: &Call, memory: &File, request: &Request) -> Result<OwnedFd> {
    let start = PathBuf::from(match request.directory {
        libc::AT_FDCWD => call.proc("cwd"),
        fd => call.proc(&format!("fd/{fd}")),
    });
    let mut flags = OFlags::PATH | OFlags::CLOEXEC;
    let mut buffer = [0; libc::PATH_MAX as usize];
    if request.path != 0 {
        memory.read_at(&mut buffer, request.path).map_err(|_| Errno::FAULT)?;
    }
    let length = buffer.iter().position(|&byte| byte == 0).ok_or(Errno::NAMETOOLONG)?;
    let name = Path::new(OsStr::from_bytes(&buffer[..length]));
    if length == 0 {
        let means_directory = request.path == 0 || request.flags & libc::AT_EMPTY_PATH != 0;
        return rustix::fs::open(if means_directory { &start } else { name }, flags, Mode::empty());
    }
    flags.set(OFlags::NOFOLLOW, request.flags & libc::AT_SYMLINK_NOFOLLOW != 0);
    let path = match name.strip_prefix("/proc/self") {
        Ok(rest) => Path::new(&call.proc("")).join(rest),
        Err(_) => start.join(name),
    };
    rustix::fs::open(path, flags, Mode::empty())
}

fn times(memory: &File, address: u64, unit: Option<i64>) -> Result<Timestamps> {
    let word = |index: u64| {
        let mut bytes = [0; 8];
        let read = memory.read_exact_at(&mut bytes, address.wrapping_add(8 * index));
        read.map(|()| i64::from_ne_bytes(bytes)).map_err(|_| Errno::FAULT)
    };
    let time = |index: u64| -> Result<Timespec> {
        let (tv_sec, tv_nsec) = match unit {
            _ if address == 0 => (0, UTIME_NOW),
            Some(unit) => (word(2 * index)?, word(2 * index + 1)?.saturating_mul(unit)),
            None => (word(index)?, 0),
        };
        Ok(Timespec { tv_sec, tv_nsec })
    };
    Ok(Timestamps { last_access: time(0)?, last_modification: time(1)? })
}
