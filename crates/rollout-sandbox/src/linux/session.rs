//! The processes of one child, which all share its session id.

use std::fs;
use std::io;
use std::path::Path;
use std::time::Duration;

use rollout_core::time::Instant;
use rustix::param::{clock_ticks_per_second, page_size};
use rustix::process::{Pid, Signal};

use super::account::Activity;
use super::blame::OwnSignals;

#[derive(Debug)]
pub(super) struct Session {
    pub(super) leader: Pid,
    pub(super) role: Role,
    /// Until the leader forks, there is no need to search `/proc`.
    pub(super) has_forked: bool,
    /// Whether it has a PID namespace, where its processes know each other by other ids.
    pub(super) has_own_ids: bool,
    pub(super) signals: OwnSignals,
}

/// What a session's first process does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It runs the child's code.
    Works,
    /// It is ours, and only passes on the signals that end other processes: `_rollout_shell.py`.
    Relays,
}

pub(super) struct Member {
    pid: Pid,
    parent: i32,
    group: i32,
    /// The state of its first thread, as `ps` shows it.
    state: u8,
    pub(super) threads: usize,
    /// Its processor time, with that of the children that it has reaped.
    processor_time: Duration,
    resident_pages: u64,
    is_dead: bool,
}

impl Member {
    pub(super) fn read(pid: Pid) -> Option<Self> {
        let stat = stat_after_name(format!("/proc/{pid}/stat"))?;
        let fields: Vec<_> = stat.split_whitespace().collect();
        let threads = fields.get(17)?.parse().ok()?;
        let ticks: u64 = fields[11..15].iter().filter_map(|time| time.parse::<u64>().ok()).sum();
        Some(Self {
            pid,
            parent: fields[1].parse().ok()?,
            group: fields[2].parse().ok()?,
            state: fields[0].as_bytes()[0],
            threads,
            processor_time: Duration::from_millis(ticks * 1000 / clock_ticks_per_second()),
            resident_pages: fields.get(21)?.parse().ok()?,
            is_dead: matches!(fields[0], "Z" | "X") && threads <= 1,
        })
    }

    fn thread_states(&self) -> Vec<u8> {
        if self.threads <= 1 {
            return vec![self.state];
        }
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten();
        let stats = threads.flatten().filter_map(|one| stat_after_name(one.path().join("stat")));
        stats.filter_map(|stat| stat.trim_start().bytes().next()).collect()
    }

    /// Its memory, with each shared page divided among those who share it.
    fn proportional_bytes(&self) -> Option<u64> {
        let summary = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.pid)).ok()?;
        let line = summary.lines().find_map(|line| line.strip_prefix("Pss:"))?;
        Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    }
}

impl Session {
    /// Whether this process or thread belongs to the session.
    #[allow(unsafe_code)]
    pub(super) fn holds(&self, pid: i32) -> bool {
        // rustix would panic on the session id 0 that kernel threads have.
        // SAFETY: takes no pointers.
        pid > 0 && unsafe { libc::getsid(pid) } == self.leader.as_raw_pid()
    }

    pub(super) fn holds_group(&self, group: i32) -> bool {
        self.members().is_ok_and(|all| all.iter().any(|member| member.group == group))
    }

    /// Its process groups, each once for every member.
    pub(super) fn groups(&self) -> impl Iterator<Item = Pid> {
        self.members().into_iter().flatten().filter_map(|member| Pid::from_raw(member.group.max(0)))
    }

    pub(super) fn leader_is_alive(&self) -> bool {
        Member::read(self.leader).is_some_and(|leader| !leader.is_dead)
    }

    /// Whether the child means one of the leader's threads by `id`.
    pub(super) fn names_the_leader(&self, id: i32) -> bool {
        let threads = Path::new("/proc").join(self.leader.to_string()).join("task");
        if !self.has_own_ids {
            return threads.join(id.to_string()).exists();
        }
        fs::read_dir(threads)
            .into_iter()
            .flatten()
            .flatten()
            .any(|it| id_inside(&it.path()) == Some(id))
    }

    /// Our id for the process that the child calls `id`, unless that process leads a group.
    pub(super) fn follower(&self, id: i32) -> Option<i32> {
        let is_meant = |pid: Pid| match self.has_own_ids {
            true => id_inside(format!("/proc/{pid}").as_ref()) == Some(id),
            false => pid.as_raw_pid() == id,
        };
        let members = self.members().ok()?;
        let pid = members.iter().find(|member| is_meant(member.pid))?.pid.as_raw_pid();
        members.iter().all(|member| member.group != pid).then_some(pid)
    }

    fn pids(&self) -> io::Result<Vec<Pid>> {
        if !self.has_forked {
            return Ok(vec![self.leader]);
        }
        Ok(all_processes()?.filter(|pid| self.holds(pid.as_raw_pid())).collect())
    }

    fn members(&self) -> io::Result<Vec<Member>> {
        Ok(self.pids()?.into_iter().filter_map(Member::read).collect())
    }

    /// Counts processes, and threads beyond the first of each. A zombie counts if it is the child's
    /// job to reap it.
    pub(super) fn count(&self) -> io::Result<(usize, usize)> {
        Ok(self.count_among(self.members()?))
    }

    pub(super) fn count_among(&self, mut members: Vec<Member>) -> (usize, usize) {
        members.retain(|member| !member.is_dead || self.holds(member.parent));
        (members.len(), members.iter().map(|member| member.threads.saturating_sub(1)).sum())
    }

    /// Its processes, and what they are doing.
    pub(super) fn survey(&self) -> (Vec<Member>, Activity) {
        let pids = self.pids().unwrap_or_default();
        let members: Vec<_> = pids.iter().copied().filter_map(Member::read).collect();
        // If a process ended during the scan, another may have started unseen.
        let is_held_up = members.is_empty() || members.len() < pids.len();
        let mut activity = Activity { is_held_up, ..Activity::default() };
        for member in &members {
            activity.processor_time += member.processor_time;
            for state in member.thread_states() {
                activity.ready += u32::from(state == b'R');
                activity.is_held_up |= state == b'D' || state == b'T' && !self.signals.has_a_stop();
            }
        }
        (members, activity)
    }

    /// Kills every process and waits until they are dead. Gives up, returning false, on any that
    /// is stuck in the kernel.
    pub(super) fn kill(&self) -> bool {
        let deadline = Instant::now() + Duration::from_secs(10);
        let mut pause = Duration::from_micros(200);
        // A fork that was just allowed can finish after the first scan has passed it.
        let mut clean_searches_needed = 1 + u8::from(self.has_forked);
        let _ = rustix::process::kill_process_group(self.leader, Signal::KILL);
        while Instant::now() < deadline {
            let alive = self.members().map(|mut members| {
                members.retain(|member| !member.is_dead);
                members
            });
            if alive.as_ref().is_ok_and(Vec::is_empty) {
                clean_searches_needed -= 1;
                if clean_searches_needed == 0 {
                    return true;
                }
                continue;
            }
            for member in alive.unwrap_or_default() {
                let _ = rustix::process::kill_process(member.pid, Signal::KILL);
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(50));
        }
        false
    }
}

pub(super) fn all_processes() -> io::Result<impl Iterator<Item = Pid>> {
    let pid = |entry: fs::DirEntry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
    Ok(fs::read_dir("/proc")?.flatten().filter_map(pid))
}

pub(super) fn memory_exceeds(members: &[Member], limit: u64) -> bool {
    // An upper bound first: the exact figure makes the kernel walk every page.
    let resident = |member: &Member| member.resident_pages * page_size() as u64;
    let exact = |member| Member::proportional_bytes(member).unwrap_or(resident(member));
    members.iter().map(resident).sum::<u64>() > limit
        && members.iter().map(exact).sum::<u64>() > limit
}

/// The id that a process or thread, given by its folder in `/proc`, has in its own PID namespace.
fn id_inside(folder: &Path) -> Option<i32> {
    let status = fs::read(folder.join("status")).ok()?;
    let ids = status.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"NSpid:"))?;
    str::from_utf8(ids).ok()?.split_whitespace().last()?.parse().ok()
}

/// A process's name may hold anything, so its numbers are found from the last bracket.
fn stat_after_name(path: impl AsRef<Path>) -> Option<String> {
    let stat = fs::read(path).ok()?;
    Some(str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.to_owned())
}
