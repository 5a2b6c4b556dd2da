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

/// Passes Ctrl-C, and a job scheduler's request to end, to the console.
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
    Ok(())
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
