//! Reads and updates the user's `settings.toml`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use regex::bytes::Regex;
use serde::Deserialize;
use toml::Spanned;
use toml_edit::{Array, DocumentMut, Value, table, value};

use super::{ConfigError, Conversion, FormatVersion, folder, parse_toml, read_if_present};
use crate::base::time::Timescale;
use crate::io::replace;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub theme: Option<String>,
    pub keymap: Option<String>,
    pub time_unit: Option<Timescale>,
    pub pass: Vec<Regex>,
    pub fail: Vec<Regex>,
    pub ignore: Vec<Regex>,
    pub settled: Vec<(Regex, LineDecision)>,
    pub convert: Conversion,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SettingsFile {
    #[serde(rename = "format")]
    _format: FormatVersion,
    theme: Option<String>,
    keymap: Option<String>,
    time_unit: Option<Spanned<String>>,
    pass: Vec<Spanned<String>>,
    fail: Vec<Spanned<String>>,
    ignore: Vec<Spanned<String>>,
    settled: SettledPatterns,
    convert: Conversion,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SettledPatterns {
    failure: Vec<Spanned<String>>,
    harmless: Vec<Spanned<String>>,
}

/// The user's ruling on a log line that dvlens could not classify.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineDecision {
    Failure,
    Harmless,
}

impl LineDecision {
    pub fn name(self) -> &'static str {
        match self {
            LineDecision::Failure => "failure",
            LineDecision::Harmless => "harmless",
        }
    }
}

impl FromStr for LineDecision {
    type Err = String;

    fn from_str(word: &str) -> Result<LineDecision, String> {
        let named = [LineDecision::Failure, LineDecision::Harmless]
            .into_iter()
            .find(|each| each.name().eq_ignore_ascii_case(word));
        named.ok_or_else(|| format!("{word:?} is neither harmless nor failure"))
    }
}

impl Settings {
    pub fn path() -> Option<PathBuf> {
        Some(folder()?.join("settings.toml"))
    }

    /// The settings in the config folder, or the defaults if there are none.
    pub fn load() -> Result<Settings, ConfigError> {
        let Some(path) = Settings::path() else { return Ok(Settings::default()) };
        Settings::parse(&path, &read_if_present(&path)?.unwrap_or_default())
    }

    /// Adds patterns to the `[settled]` table and keeps the rest of the file as it was typed. Returns the file's path.
    pub fn add_settled<'a>(
        decision: LineDecision,
        patterns: impl Iterator<Item = &'a str>,
    ) -> Result<PathBuf, ConfigError> {
        let path = Settings::path()
            .ok_or_else(|| ConfigError::at("settings.toml".as_ref(), "", 0, "there is no home folder to keep it in"))?;
        let text = read_if_present(&path)?.unwrap_or_default();
        Settings::parse(&path, &text)?;
        let problem = |problem: String| ConfigError::at(&path, "", 0, problem);
        let mut document: DocumentMut = text.parse().map_err(|fault| problem(format!("{fault}")))?;
        let settled = &mut document.entry("settled").or_insert(table())[decision.name()];
        if let Some(list) = settled.or_insert(value(Array::new())).as_array_mut() {
            for pattern in patterns {
                list.push_formatted(Value::from(pattern).decorated("\n    ", ""));
            }
            list.set_trailing_comma(true);
            if list.trailing().as_str().is_none_or(|trailing| !trailing.contains('\n')) {
                list.set_trailing("\n");
            }
        }
        let saved = std::fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| replace(&path, document.to_string().as_bytes()));
        saved.map_err(|cause| problem(format!("cannot write it: {cause}")))?;
        Ok(path)
    }

    fn parse(path: &Path, text: &str) -> Result<Settings, ConfigError> {
        let file: SettingsFile = parse_toml(path, text)?;
        let invalid = |value: &Spanned<String>, problem| ConfigError::at(path, text, value.span().start, problem);
        let patterns = |list: &[Spanned<String>]| -> Result<Vec<Regex>, ConfigError> {
            list.iter().map(|each| line_pattern(each.get_ref()).map_err(|problem| invalid(each, problem))).collect()
        };
        let unit = |unit: Spanned<String>| unit.get_ref().parse().map_err(|bad| invalid(&unit, format!("{bad}")));
        let settled =
            |list, decision| Ok::<_, ConfigError>(patterns(list)?.into_iter().map(move |pattern| (pattern, decision)));
        Ok(Settings {
            settled: settled(&file.settled.failure, LineDecision::Failure)?
                .chain(settled(&file.settled.harmless, LineDecision::Harmless)?)
                .collect(),
            time_unit: file.time_unit.map(unit).transpose()?,
            pass: patterns(&file.pass)?,
            fail: patterns(&file.fail)?,
            ignore: patterns(&file.ignore)?,
            theme: file.theme,
            keymap: file.keymap,
            convert: file.convert,
        })
    }
}

/// Compiles a pass, fail or ignore pattern. One that matches every line would decide every run, so it is refused.
pub fn line_pattern(text: &str) -> Result<Regex, String> {
    let pattern = Regex::new(text).map_err(|error| error.to_string())?;
    if pattern.is_match(b"") { Err(format!("{text:?} matches even an empty line")) } else { Ok(pattern) }
}
