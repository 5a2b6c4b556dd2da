//! System calls as data. They are prepared before a fork, and made after it either here or by
//! `_rollout_namespaces.py`, so that commands and scripts are confined by the same list.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::{c_int, c_long, c_ulong};
use rustix::fs::{Mode, OFlags};
use serde::{Serialize, Serializer};

#[derive(Debug, Serialize)]
pub(super) struct Step {
    /// For messages, such as "mount /usr".
    pub(super) what: String,
    /// The system call. With none, the second argument is written to the file that the first names.
    call: Option<c_long>,
    args: Vec<Arg>,
    /// The errors that are no failure.
    tolerated: &'static [c_int],
    /// How many of the following steps are left out after such an error.
    dependents: usize,
}

#[derive(Debug)]
pub(super) enum Arg {
    Number(c_long),
    /// Passed by address. It ends in a NUL.
    Bytes(Vec<u8>),
}

impl Step {
    pub(super) fn call(what: String, call: c_long, args: impl Into<Vec<Arg>>) -> Self {
        Self { what, call: Some(call), args: args.into(), tolerated: &[], dependents: 0 }
    }

    pub(super) fn write(path: &str, text: &str) -> Self {
        Self { call: None, ..Self::call(format!("write {path}"), 0, [path.into(), text.into()]) }
    }

    pub(super) fn tolerating(self, tolerated: &'static [c_int]) -> Self {
        Self { tolerated, ..self }
    }

    /// This step and then `dependents`, which are left out if it meets a tolerated error.
    pub(super) fn then(self, dependents: Vec<Self>) -> impl Iterator<Item = Self> {
        [Self { dependents: dependents.len(), ..self }].into_iter().chain(dependents)
    }

    fn take(&self) -> io::Result<()> {
        let Some(call) = self.call else {
            let [Arg::Bytes(path), Arg::Bytes(text)] = &self.args[..] else { return Ok(()) };
            let path = CStr::from_bytes_until_nul(path).unwrap_or_default();
            let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            return Ok(rustix::io::write(file, &text[..text.len() - 1]).map(drop)?);
        };
        let [a, b, c, d, e] = std::array::from_fn(|index| match self.args.get(index) {
            Some(Arg::Number(number)) => *number,
            Some(Arg::Bytes(bytes)) => bytes.as_ptr() as c_long,
            None => 0,
        });
        // SAFETY: the calls that `mounts` lists only read their arguments, which are whole.
        match unsafe { libc::syscall(call, a, b, c, d, e) } {
            0.. => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// Takes the steps without allocating. A failure comes with its step's index.
pub(super) fn take(steps: &[Step]) -> Result<(), (usize, io::Error)> {
    let mut index = 0;
    while let Some(step) = steps.get(index) {
        match step.take() {
            Ok(()) => {}
            Err(error) if step.tolerated.contains(&error.raw_os_error().unwrap_or(0)) => {
                index += step.dependents;
            }
            Err(error) => return Err((index, error)),
        }
        index += 1;
    }
    Ok(())
}

/// Bytes become the characters of Latin-1, since a path need not be UTF-8.
impl Serialize for Arg {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) => number.serialize(serializer),
            Self::Bytes(bytes) => {
                String::from_iter(bytes.iter().copied().map(char::from)).serialize(serializer)
            }
        }
    }
}

impl From<&[u8]> for Arg {
    fn from(bytes: &[u8]) -> Self {
        Self::Bytes([bytes, b"\0"].concat())
    }
}

impl From<&str> for Arg {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<&Path> for Arg {
    fn from(path: &Path) -> Self {
        path.as_os_str().as_bytes().into()
    }
}

impl From<c_int> for Arg {
    fn from(number: c_int) -> Self {
        Self::Number(number.into())
    }
}

impl From<c_ulong> for Arg {
    fn from(flags: c_ulong) -> Self {
        Self::Number(flags as c_long)
    }
}
