//! The processes of one child, which all share its session id.

use std::fs;
use std::io;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

#[derive(Debug)]
pub(super) struct Session {
    pub(super) leader: Pid,
    /// Until the leader forks, there is no need to search `/proc`.
    pub(super) has_forked: bool,
}

pub(super) struct Member {
    pid: Pid,
    parent: i32,
    group: i32,
    threads: usize,
    resident_pages: u64,
    is_dead: bool,
}

impl Member {
    fn read(pid: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
        let threads = fields.get(17)?.parse().ok()?;
        Some(Self {
            pid,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            threads,
            resident_pages: fields.get(21)?.parse().ok()?,
            is_dead: matches!(fields[0], "Z" | "X") && threads <= 1,
        })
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

    fn pids(&self) -> io::Result<Vec<Pid>> {
        if !self.has_forked {
            return Ok(vec![self.leader]);
        }
        let all = fs::read_dir("/proc")?.filter_map(|e| e.ok()?.file_name().to_str()?.parse().ok());
        Ok(all.filter(|&pid| self.holds(pid)).filter_map(Pid::from_raw).collect())
    }

    fn members(&self) -> io::Result<Vec<Member>> {
        Ok(self.pids()?.into_iter().filter_map(Member::read).collect())
    }

    /// Counts processes, and threads beyond the first of each. A dead process counts while it is
    /// up to the child to collect it.
    pub(super) fn count(&self) -> io::Result<(usize, usize)> {
        let mut members = self.members()?;
        members.retain(|member| !member.is_dead || self.holds(member.parent));
        Ok((members.len(), members.iter().map(|member| member.threads.saturating_sub(1)).sum()))
    }

    /// How long the leader has been ready to run while other processes had the cores.
    pub(super) fn waited_for_a_core(&self) -> Duration {
        let stats = fs::read_to_string(format!("/proc/{}/schedstat", self.leader));
        let nanoseconds = stats.ok().and_then(|stats| stats.split(' ').nth(1)?.parse().ok());
        Duration::from_nanos(nanoseconds.unwrap_or(0))
    }

    pub(super) fn memory_exceeds(&self, limit: u64) -> bool {
        let members = self.members().unwrap_or_default();
        // An upper bound first: the exact figure makes the kernel walk every page.
        let resident = |member: &Member| member.resident_pages * rustix::param::page_size() as u64;
        let exact = |member| Member::proportional_bytes(member).unwrap_or(resident(member));
        members.iter().map(resident).sum::<u64>() > limit
            && members.iter().map(exact).sum::<u64>() > limit
    }

    /// Kills every process and waits until they are dead. Gives up, returning false, on any that
    /// is stuck in the kernel.
    pub(super) fn kill(&self) -> bool {
        let deadline = Instant::now() + Duration::from_secs(10);
        let mut pause = Duration::from_micros(200);
        // A fork that was allowed just before can complete behind the first search.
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
