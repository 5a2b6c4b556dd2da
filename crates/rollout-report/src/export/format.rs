//! The forms that an export can take, and their names.

use std::fmt;
use std::str::FromStr;

use rollout_core::Error;

/// The form of an [`Export`](super::Export). It parses from its name, such as `sft`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// One file, with a `{"messages", "tools"}` line in OpenAI's chat form for each episode.
    Sft,
    /// A folder, with a file in Harbor's trajectory format (ATIF 1.8) for each episode.
    Atif,
    /// Like [`Sft`](Self::Sft), in the form that Hugging Face's chat templates take.
    Hf,
    /// One file, with the token ids, log-probabilities and reward of each scored episode.
    Rl,
}

impl ExportFormat {
    const ALL: [Self; 4] = [Self::Sft, Self::Hf, Self::Rl, Self::Atif];

    fn name(self) -> &'static str {
        match self {
            Self::Sft => "sft",
            Self::Atif => "atif",
            Self::Hf => "hf",
            Self::Rl => "rl",
        }
    }
}

impl FromStr for ExportFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_named = |format: &Self| format.name().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::Invalid(format!("there is no export format {name:?}; the formats are {names}"))
        })
    }
}

impl fmt::Display for ExportFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
