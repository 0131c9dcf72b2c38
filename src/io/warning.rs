//! A warning that says what it is about, so that two readers of one file need not both report it.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Concern {
    /// Some or all of the file cannot be read.
    Unreadable(PathBuf),
    /// The sidecar has lines that are not valid JSON.
    TornLines(PathBuf),
    /// The unit of the log's bare times was inferred.
    AssumedUnit,
    MissingUnit,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Warning {
    pub text: String,
    pub concern: Concern,
}

impl Warning {
    pub fn unreadable(file: &Path, text: String) -> Warning {
        Warning { text, concern: Concern::Unreadable(file.to_owned()) }
    }

    pub fn lines(warnings: &[Warning]) -> String {
        warnings.iter().map(Warning::to_string).collect::<Vec<_>>().join("\n")
    }
}

impl From<String> for Warning {
    fn from(text: String) -> Warning {
        Warning { text, concern: Concern::Other }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
