//! The two warm interpreters, and which of them a script needs.

/// What a warm interpreter has loaded. Forking one without pandas costs much less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Preload {
    Openpyxl,
    Pandas,
}

impl Preload {
    pub(crate) const ALL: [Self; 2] = [Self::Openpyxl, Self::Pandas];
    /// A shell may go on to run any script.
    pub(crate) const FOR_SHELL: Self = Self::Pandas;

    /// A wrong guess costs only time: the script then imports the library itself.
    pub(crate) fn for_script(source: &str) -> Self {
        let is_needed = ["pandas", "numpy"].iter().any(|name| source.contains(name));
        if is_needed { Self::Pandas } else { Self::Openpyxl }
    }
}
