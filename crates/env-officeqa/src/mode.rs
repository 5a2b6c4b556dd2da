//! The ways in which the agent can find an answer.

use std::fmt;
use std::str::FromStr;

use rollout_core::Error;

/// How the agent finds its answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// With `glob`, `read` and `grep` over the corpus.
    #[default]
    Tools,
    /// In one reply, from the prompt alone.
    NoTools,
    /// In rounds of queries to a [`SearchService`](crate::SearchService).
    Search,
    /// In one reply, with the provider's own web search.
    Web,
}

impl Mode {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::NoTools => "no-tools",
            Self::Search => "search",
            Self::Web => "web",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = Error;

    /// Also takes SkillOpt's names: `offline`, `custom_search`, `custom`, `azure_search`, `azure`.
    fn from_str(name: &str) -> Result<Self, Error> {
        match name.trim().to_ascii_lowercase().replace('_', "-").as_str() {
            "tools" | "offline" => Ok(Self::Tools),
            "no-tools" => Ok(Self::NoTools),
            "search" | "custom-search" | "custom" => Ok(Self::Search),
            "web" | "azure-search" | "azure" => Ok(Self::Web),
            _ => Err(Error::Invalid(format!(
                "OfficeQA has no mode `{name}`: use tools, no-tools, search or web"
            ))),
        }
    }
}
