//! Stands in for `linux`, or for `unix` too, where the system lacks it. No engine can be constructed.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio::process::{ChildStdin, ChildStdout};

use crate::preload::Preload;
use crate::{Command, Error, FileError, Finished, Meter, Python, Script};

#[derive(Debug)]
pub(crate) enum Engine {}
#[derive(Debug)]
pub(crate) enum Process {}
#[derive(Debug)]
pub(crate) enum Root {}
#[derive(Debug)]
pub(crate) enum Warm {}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Method;

impl Method {
    pub(crate) fn unconfined() -> Self {
        Self
    }
    pub(crate) fn candidates(_: u8) -> (Vec<Self>, Vec<String>) {
        let cause = "that needs Linux on x86_64 or aarch64, if only in a virtual machine";
        (Vec::new(), vec![cause.into()])
    }
    pub(crate) fn name(self) -> &'static str {
        "none"
    }
}

impl Engine {
    pub(crate) fn new() -> Result<Self, Error> {
        Err(Error::Unsupported)
    }
    pub(crate) fn with(_: Method) -> Result<Self, Error> {
        Err(Error::Unsupported)
    }
    pub(crate) async fn run(self: Arc<Self>, _: Python, _: Script) -> Result<Finished, Error> {
        match *self {}
    }
    pub(crate) fn spawn(&self, _: Command) -> Result<Process, Error> {
        match *self {}
    }
}

impl Process {
    pub(crate) fn id(&self) -> u32 {
        match *self {}
    }
    pub(crate) fn meter(&self) -> Meter {
        match *self {}
    }
    pub(crate) fn take_stdin(&mut self) -> Option<ChildStdin> {
        match *self {}
    }
    pub(crate) fn take_stdout(&mut self) -> Option<ChildStdout> {
        match *self {}
    }
    pub(crate) fn stopper(&self) -> fn() {
        match *self {}
    }
    pub(crate) async fn wait(self) -> Result<Finished, Error> {
        match self {}
    }
}

impl Root {
    pub(crate) fn new() -> Result<Self, Error> {
        Err(Error::Unsupported)
    }
    pub(crate) fn path(&self) -> &Path {
        match *self {}
    }
    pub(crate) fn sweep(&self) {}
    pub(crate) fn remove(&self, _: &Path) {}
}

impl Warm {
    pub(crate) fn start(_: Arc<Engine>, _: Python) -> Result<Self, Error> {
        Err(Error::Unsupported)
    }
    pub(crate) fn ready(&self, _: Preload) -> Result<(), Error> {
        match *self {}
    }
    pub(crate) async fn run(self: Arc<Self>, _: Script) -> Result<Finished, Error> {
        match *self {}
    }
    pub(crate) fn can_serve(&self, _: &Command) -> bool {
        match *self {}
    }
    pub(crate) async fn run_shell(self: Arc<Self>, _: Command) -> Result<Finished, Error> {
        match *self {}
    }
}

pub(crate) fn max_children() -> std::num::NonZeroUsize {
    std::num::NonZeroUsize::MIN
}

pub(crate) fn create_file(_: &Path, name: &Path) -> Result<File, FileError> {
    Err(FileError::Io { path: name.into(), cause: io::ErrorKind::Unsupported.into() })
}

pub(crate) fn open_file(folder: &Path, name: &Path, _: u64) -> Result<File, FileError> {
    create_file(folder, name)
}

pub(crate) fn symlink(_: std::path::PathBuf, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn unlock_folder(_: &Path) {}

pub(crate) fn write_program(_: &Path, _: impl AsRef<[u8]>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
