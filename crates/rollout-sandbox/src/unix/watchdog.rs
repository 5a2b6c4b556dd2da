//! A small shell process that kills every child's session if this process dies.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use rustix::process::Pid;

use super::start;
use crate::Error;
use crate::error::IoContext;

#[derive(Debug)]
pub(crate) struct Watchdog(Mutex<State>);

#[derive(Debug)]
struct State {
    shell: Shell,
    sessions: HashSet<Pid>,
}

#[derive(Debug)]
struct Shell {
    process: Child,
    socket: UnixStream,
}

impl Watchdog {
    pub(crate) fn start() -> Result<Self, Error> {
        let shell = Shell::start().doing("start /bin/sh")?;
        Ok(Self(Mutex::new(State { shell, sessions: HashSet::new() })))
    }

    pub(crate) fn add(&self, session: Pid) -> io::Result<()> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if state.shell.tell('+', session).is_err() {
            let shell = Shell::start()?;
            state.sessions.iter().chain([&session]).try_for_each(|&id| shell.tell('+', id))?;
            state.shell = shell;
        }
        state.sessions.insert(session);
        Ok(())
    }

    pub(crate) fn remove(&self, session: Pid) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.sessions.remove(&session);
        let _ = state.shell.tell('-', session);
    }
}

impl Shell {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", include_str!("../../helpers/watchdog.sh")])
            .env_clear()
            .current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        start::detach(&mut command);
        Ok(Self { process: command.spawn()?, socket })
    }

    fn tell(&self, sign: char, session: Pid) -> io::Result<()> {
        (&self.socket).write_all(format!("{sign} {session}\n").as_bytes())
    }
}

/// Each supervisor keeps the watchdog alive, so by now there is nothing left to watch.
impl Drop for Shell {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
