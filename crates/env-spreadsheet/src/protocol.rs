use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Whose way of scoring to follow. All share the rules for comparing two cells.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Protocol {
    /// Reads each answer position as its author meant it, and recalculates formulas.
    #[default]
    Corrected,
    /// SpreadsheetBench's own scorer, with its misreadings of answer positions.
    Official,
    /// SkillOpt's scorer, which never recalculates.
    Skillopt,
}

impl Protocol {
    /// Every protocol, the default first.
    pub const ALL: &'static [Self] = &[Self::Corrected, Self::Official, Self::Skillopt];

    /// The name used on the command line and in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Corrected => "corrected",
            Self::Official => "official",
            Self::Skillopt => "skillopt",
        }
    }

    /// Whether a prediction's formulas are to be calculated before it is scored.
    pub fn recalculates(self) -> bool {
        self != Self::Skillopt
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not a [`Protocol`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown protocol {0:?}: use corrected, official or skillopt")]
pub struct UnknownProtocol(String);

impl FromStr for Protocol {
    type Err = UnknownProtocol;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known =
            Self::ALL.iter().find(|protocol| protocol.name().eq_ignore_ascii_case(name.trim()));
        known.copied().ok_or_else(|| UnknownProtocol(name.to_owned()))
    }
}
