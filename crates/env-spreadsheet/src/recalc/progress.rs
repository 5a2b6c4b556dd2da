//! Tells a busy engine from a hung one by the processor time that it uses.
//!
//! A clock cannot: on a loaded machine, a right answer would run out of time.

use std::fs;
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(500);
/// Linux reports processor time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);
/// An engine that gets under this fraction of a core is taken for hung.
const LEAST_SHARE: u32 = 50;

pub(super) enum Overrun {
    /// It has used all of its processor time.
    Busy,
    /// It has stopped working.
    Stalled,
}

/// Resolves when the processes of `session` have used `limit`, or next to nothing for `patience`.
pub(super) async fn overrun(session: u32, limit: Duration, patience: Duration) -> Overrun {
    let (mut spent, mut last) = (Duration::ZERO, None);
    let (mut spent_at_mark, mut mark) = (spent, Instant::now());
    loop {
        // Most workbooks are done before the first look.
        tokio::time::sleep(PERIOD).await;
        let total = tokio::task::spawn_blocking(move || processor_time(session)).await;
        if let Ok(Some(total)) = total {
            spent += total.saturating_sub(last.replace(total).unwrap_or(total));
        }
        if spent >= limit {
            return Overrun::Busy;
        }
        if spent - spent_at_mark >= patience / LEAST_SHARE {
            (spent_at_mark, mark) = (spent, Instant::now());
        } else if mark.elapsed() >= patience {
            return Overrun::Stalled;
        }
    }
}

fn processor_time(session: u32) -> Option<Duration> {
    let of_process = |entry: fs::DirEntry| {
        entry.file_name().to_str()?.parse::<u32>().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let fields: Vec<_> = stat.rsplit(')').next()?.split_whitespace().collect();
        let field = |index: usize| fields.get(index)?.parse::<u32>().ok();
        // The session, then the time spent in user and in kernel mode.
        (field(3)? == session).then_some(TICK * field(11)? + TICK * field(12)?)
    };
    fs::read_dir("/proc").ok()?.flatten().filter_map(of_process).reduce(|sum, time| sum + time)
}
