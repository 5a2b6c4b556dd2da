//! Settings of the whole process, which a library must leave alone.

use std::io;

use crate::console::Console;

/// Each episode in flight holds a connection, and the usual soft limit is only 1,024.
pub(crate) fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(65_536);
        if limit.current.is_some_and(|current| current < wanted) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
        }
    }
}

/// For a command that lives long: hands freed memory back to the system every few seconds.
pub(crate) fn keep_returning_memory() -> io::Result<()> {
    let work = || {
        loop {
            rollout_sandbox::return_free_memory();
            std::thread::sleep(std::time::Duration::from_secs(5));
        }
    };
    std::thread::Builder::new().name("memory".into()).spawn(work).map(drop)
}

/// Passes Ctrl-C, a closed terminal and a job scheduler's request to end, to the console.
#[cfg(unix)]
pub(crate) fn watch_signals(console: &Console) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    // With a handler, a write beyond `ulimit -f` fails like one to a full disk.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, console) = (signal(kind)?, console.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                console.interrupt();
            }
        });
    }
    if !ignores_hangups() {
        let (mut hangups, console) = (signal(SignalKind::hangup())?, console.clone());
        // A closing terminal may send two, and the second must not cut the orderly stop short.
        tokio::spawn(async move { hangups.recv().await.inspect(|()| console.interrupt()) });
    }
    Ok(())
}

/// Whether the command was started by `nohup` or the like, which a handler would undo. Where that
/// cannot be seen, it is assumed.
#[cfg(unix)]
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    // The lowest bit stands for signal 1.
    ignored.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).is_none_or(|m| m & 1 == 1)
}

/// Passes Ctrl-C to the console.
#[cfg(not(unix))]
pub(crate) fn watch_signals(console: &Console) -> io::Result<()> {
    let console = console.clone();
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            console.interrupt();
        }
    });
    Ok(())
}
