use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use crate::Limit;

/// What a child did. By now every process that it started is gone.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finished {
    /// How it ended.
    pub exit: Exit,
    /// Its standard output.
    pub stdout: Captured,
    /// Its standard error.
    pub stderr: Captured,
    /// Wall-clock time from its start to its end.
    pub elapsed: Duration,
    /// Whether a signal ended it that may have come from outside. Most hosts can tell, and give
    /// [`Error::Interrupted`](crate::Error::Interrupted) for such a signal instead.
    pub may_be_disturbed: bool,
}

/// How a child ended. Displays as the rest of a sentence: "exited with status 1".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// This signal ended it.
    Signal(i32),
    /// It was stopped for passing a limit.
    Limit(Limit),
}

impl Exit {
    /// Whether it exited with status 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Self::Limit(limit) => write!(f, "was stopped at its {limit}"),
        }
    }
}

/// The head and tail of an output stream. Displays as text, with a note where bytes are left out.
#[derive(Clone, Default)]
pub struct Captured {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Captured {
    /// How many bytes the child wrote.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// How many bytes were left out of the middle.
    fn omitted(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    pub(crate) fn push(&mut self, bytes: &[u8], kept: usize) {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(kept / 2 - self.head.len()));
        self.head.extend(head);
        let room = kept - kept / 2;
        self.tail.extend(&rest[rest.len().saturating_sub(room)..]);
        self.tail.drain(..self.tail.len().saturating_sub(room));
    }
}

impl fmt::Display for Captured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = self.head.clone();
        if self.omitted() > 0 {
            bytes.extend(format!("\n[... {} bytes left out ...]\n", self.omitted()).bytes());
        }
        bytes.extend(&self.tail);
        f.write_str(&String::from_utf8_lossy(&bytes))
    }
}

impl fmt::Debug for Captured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}
