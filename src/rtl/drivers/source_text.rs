//! Lines of the RTL, with their text.

use std::fmt;
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::Tracer;
use crate::rtl::model::Place;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct SourceLine {
    pub file: PathBuf,
    /// From 1. For a macro, it is where the macro is used.
    pub line: u32,
    /// Without its indentation.
    pub text: String,
}

/// The lines of each file that has been needed.
pub(super) type SourceTexts = FxHashMap<u32, Vec<String>>;

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.file_name().unwrap_or_default().display(), self.line)
    }
}

impl Tracer<'_, '_> {
    pub fn source_line(&mut self, place: Place) -> SourceLine {
        let file = self.history.model.file(place);
        let lines = self.texts.entry(place.file).or_insert_with(|| {
            // A `line directive can name a file that is not there, or a device.
            let bytes = if file.is_file() { std::fs::read(file).unwrap_or_default() } else { Vec::new() };
            String::from_utf8_lossy(&bytes).lines().map(|line| line.trim().to_owned()).collect()
        });
        let text = lines.get((place.line as usize).wrapping_sub(1)).cloned().unwrap_or_default();
        SourceLine { file: file.clone(), line: place.line, text }
    }
}
