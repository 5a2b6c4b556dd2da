//! One thread for each child of the portable runner, which holds it to its limits and in the end
//! kills all that it started.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rollout_core::Context;
use rollout_core::time::Instant;
use rustix::process::{Pid, Signal};
use tokio::sync::oneshot;

use super::files::folder_exceeds;
use super::watchdog::Watchdog;
use crate::{Limit, Limits, Meter};

const PERIOD: Duration = Duration::from_millis(25);
const FOLDER_PERIOD: Duration = Duration::from_millis(500);
/// Each round of killing finds the processes that were forked during the last.
const MAX_ROUNDS: usize = 20;

pub(super) struct Supervisor {
    pub(super) leader: Pid,
    pub(super) folder: PathBuf,
    pub(super) limits: Limits,
    pub(super) meter: Meter,
    pub(super) episode: Option<Context>,
    pub(super) watchdog: Arc<Watchdog>,
}

/// The limit that the child passed, if any, and how long it ran.
pub(super) type Verdict = (Option<Limit>, Duration);

impl Supervisor {
    /// Any message on `stop` ends the child. The verdict comes when its processes are dead.
    pub(super) fn start(self, stop: mpsc::Receiver<()>) -> io::Result<oneshot::Receiver<Verdict>> {
        let (leader, watchdog) = (self.leader, self.watchdog.clone());
        let (sender, verdict) = oneshot::channel();
        let run = move || {
            let started = std::time::Instant::now();
            let verdict = (self.watch(&stop), started.elapsed());
            kill(leader);
            self.watchdog.remove(leader);
            self.meter.reading().has_ended = true;
            let _ = sender.send(verdict);
        };
        let thread = std::thread::Builder::new().name("sandbox".into());
        watchdog.add(leader).and_then(|()| thread.spawn(run)).map(|_| verdict).inspect_err(|_| {
            kill(leader);
            watchdog.remove(leader);
        })
    }

    /// POSIX cannot tell waiting for a core from work, so all time but suspension is charged.
    fn watch(&self, stop: &mpsc::Receiver<()>) -> Option<Limit> {
        let (started, mut folder_due) = (Instant::now(), FOLDER_PERIOD);
        while stop.recv_timeout(PERIOD) == Err(mpsc::RecvTimeoutError::Timeout) {
            let worked = started.elapsed();
            let before = std::mem::replace(&mut self.meter.reading().working_time, worked);
            self.episode.iter().for_each(|episode| episode.charge(worked.saturating_sub(before)));
            if worked >= self.limits.time {
                return Some(Limit::Time);
            }
            if worked >= folder_due {
                if folder_exceeds(&self.folder, self.limits.folder_size) {
                    return Some(Limit::Disk);
                }
                folder_due = started.elapsed() + FOLDER_PERIOD;
            }
        }
        None
    }
}

/// Kills the leader's session, and those that left it but still have a parent in it.
fn kill(leader: Pid) {
    // Stopped, they keep their children while those are looked for.
    let _ = rustix::process::kill_process_group(leader, Signal::STOP);
    let mut sessions = vec![leader.as_raw_pid()];
    for _ in 0..MAX_ROUNDS {
        let alive = members(&mut sessions);
        let _ = rustix::process::kill_process_group(leader, Signal::KILL);
        if alive.is_empty() {
            return;
        }
        for pid in alive.into_iter().filter_map(Pid::from_raw) {
            let _ = rustix::process::kill_process(pid, Signal::KILL);
        }
    }
    tracing::warn!("a process in session {leader} was killed but has not ended");
}

/// The live processes of `sessions`, to which are added the sessions that their children started.
#[allow(unsafe_code)]
fn members(sessions: &mut Vec<i32>) -> Vec<i32> {
    // SAFETY: takes no pointers. It gives -1 for a process that is gone.
    let session_of = |pid: i32| unsafe { libc::getsid(pid) };
    let all = Vec::from_iter(processes().into_iter().map(|(pid, up)| (pid, up, session_of(pid))));
    loop {
        let ours = all.iter().filter(|(.., session)| sessions.contains(session));
        let ours = Vec::from_iter(ours.map(|&(pid, ..)| pid));
        let left = all.iter().find(|(_, parent, session)| {
            ours.contains(parent) && *session > 0 && !sessions.contains(session)
        });
        match left {
            Some(&(.., session)) => sessions.push(session),
            None => return ours,
        }
    }
}

/// Each live process with its parent. Only `ps` lists them alike on every Unix.
fn processes() -> Vec<(i32, i32)> {
    let mut ps = std::process::Command::new("ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "state="]).stdin(Stdio::null());
    let listed = ps.output().map(|output| output.stdout).unwrap_or_default();
    let row = |line: &str| {
        let mut fields = line.split_whitespace();
        let ids = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        (ids.0 > 0 && !fields.next()?.starts_with('Z')).then_some(ids)
    };
    String::from_utf8_lossy(&listed).lines().filter_map(row).collect()
}
