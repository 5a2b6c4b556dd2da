//! What this kernel offers, and the ways to confine a child that follow from it.

use super::listener;
use super::ruleset::Landlock;

/// One way to run children.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Method {
    pub(super) landlock: Option<Landlock>,
    pub(super) namespaces: bool,
    /// Whether the filter can pass calls to the supervisor.
    pub(super) listener: bool,
}

impl Method {
    pub(crate) fn unconfined() -> Self {
        Self { landlock: None, namespaces: false, listener: listener::is_available() }
    }

    /// The ways to confine that may work here, best first, and why there are no others.
    pub(crate) fn candidates(newest_abi: u8) -> (Vec<Self>, Vec<String>) {
        let listener = listener::is_available();
        let method = |landlock, namespaces| Self { landlock, namespaces, listener };
        let namespaces = method(None, true);
        match Landlock::find(newest_abi).map(Some) {
            Err(cause) => (vec![namespaces], vec![cause]),
            Ok(landlock) if listener => (vec![method(landlock, false), namespaces], Vec::new()),
            // Namespaces guard the signals and the files' modes that a listener would have.
            Ok(landlock) => {
                (vec![method(landlock, true), method(landlock, false), namespaces], Vec::new())
            }
        }
    }

    /// What a run records.
    pub(crate) fn name(self) -> &'static str {
        match (self.landlock.is_some(), self.namespaces, self.listener) {
            (false, false, _) => "none",
            (true, false, true) => "landlock",
            (true, false, false) => "landlock, no listener",
            (true, true, _) => "landlock and namespaces, no listener",
            (false, true, true) => "namespaces",
            (false, true, false) => "namespaces, no listener",
        }
    }

    pub(super) fn is_confined(self) -> bool {
        self.landlock.is_some() || self.namespaces
    }
}
