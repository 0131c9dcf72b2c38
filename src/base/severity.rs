//! The severity of a message.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Info,
    Warning,
    Error,
    Fatal,
}

impl Severity {
    /// In the order of UVM's `uvm_severity`.
    pub const ALL: [Severity; 4] = [Severity::Info, Severity::Warning, Severity::Error, Severity::Fatal];

    /// Parses a severity in any tool's spelling.
    #[inline]
    pub fn named(word: &[u8]) -> Option<Severity> {
        let word = word.strip_prefix(b"UVM_").unwrap_or(word);
        let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
        match word.first()?.to_ascii_lowercase() {
            b'i' | b'n' | b'd' if is("info") || is("note") || is("debug") => Some(Severity::Info),
            b'w' if is("warning") || is("warn") => Some(Severity::Warning),
            b'e' if is("error") => Some(Severity::Error),
            b'f' | b'c' if is("fatal") || is("failure") || is("critical") => Some(Severity::Fatal),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Severity::Info => "INFO",
            Severity::Warning => "WARNING",
            Severity::Error => "ERROR",
            Severity::Fatal => "FATAL",
        }
    }
}

impl FromStr for Severity {
    type Err = String;

    fn from_str(text: &str) -> Result<Severity, String> {
        Severity::named(text.trim().to_ascii_uppercase().as_bytes())
            .ok_or_else(|| format!("{text:?} is not info, warning, error or fatal"))
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
