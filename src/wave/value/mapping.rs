//! The user's names for a signal's values, from one of GTKWave's translate filter files or Surfer's mapping files.
//!
//! Both have a value and its name on each line. GTKWave's value is the text that the row would show, in whatever radix
//! that has. Surfer's is a number, in decimal unless it has a prefix.

use std::path::Path;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use crate::config::{self, ConfigError};
use crate::wave::{Colour, Radix, Value};

/// A longer value is no state or opcode, and converting it would take quadratic time.
const LONGEST_KEY: usize = 4096;

#[derive(Debug)]
pub struct ValueMapping {
    /// By [`plain`] text, which for Surfer's numbers is binary.
    names: FxHashMap<String, (String, Option<Colour>)>,
    is_by_number: bool,
}

impl ValueMapping {
    pub fn load(path: &Path) -> Result<ValueMapping, ConfigError> {
        // A save file can name any path, and a pipe or a device would never end.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(ConfigError::at(path, "", 0, "a mapping must be a plain file"));
        }
        ValueMapping::parse(path, &config::read(path)?)
    }

    pub fn parse(path: &Path, text: &str) -> Result<ValueMapping, ConfigError> {
        let invalid = |line, problem: String| ConfigError::Invalid { path: path.to_owned(), line, problem };
        let lines = config::numbered_lines(text).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let (headers, entries): (Vec<_>, Vec<_>) = lines.partition(|(_, line)| is_header(line));
        let keys = || entries.iter().filter_map(|(_, line)| line.split_whitespace().next());
        let is_by_number = !headers.is_empty()
            || path.parent().is_some_and(|folder| folder.ends_with("mappings"))
            || keys().any(|key| key.ends_with(']') || has_prefix(key, "0x") || has_prefix(key, "0o"))
            // One such key may be GTKWave's hex.
            || keys().all(|key| has_prefix(key, "0b"));
        let mut names = FxHashMap::default();
        for &(number, line) in &entries {
            let Some((key, name)) = line.split_once(char::is_whitespace).filter(|(key, _)| key.len() <= LONGEST_KEY)
            else {
                return Err(invalid(number, "each line needs a value, a space and a name, such as `1f IDLE`".into()));
            };
            let (key, name, colour) = if is_by_number {
                let (key, colour) = key.split_once('[').unwrap_or((key, ""));
                let advice =
                    || format!("{key} is not a number such as 12, 0xc or 0b1100, as this file's values must be");
                (binary(key).ok_or_else(|| invalid(number, advice()))?, name.trim(), colour)
            } else {
                let coloured = name.trim().strip_prefix('?').and_then(|rest| rest.split_once('?'));
                let (colour, name) = coloured.unwrap_or(("", name.trim()));
                (key.to_owned(), name, colour)
            };
            names.entry(plain(&key)).or_insert_with(|| (name.to_owned(), Colour::within(colour)));
        }
        if names.is_empty() {
            return Err(invalid(1, "it names no value; each line needs a value, a space and a name".into()));
        }
        Ok(ValueMapping { names, is_by_number })
    }

    /// Whether its values mean the same in every radix.
    pub fn is_by_number(&self) -> bool {
        self.is_by_number
    }

    /// The name and the colour of `value`, in a row that has this radix.
    pub fn name(&self, value: &Value, radix: Radix) -> Option<(&str, Option<Colour>)> {
        let text = value.show(if self.is_by_number { Radix::Binary } else { radix });
        let text = if radix == Radix::Ascii { text.trim_matches('"') } else { &text };
        let (name, colour) = self.names.get(&plain(text)).filter(|_| *value != Value::NotRecorded)?;
        Some((name, *colour))
    }
}

fn is_header(line: &str) -> bool {
    line.split_once('=').is_some_and(|(word, _)| ["name", "bits"].iter().any(|it| it.eq_ignore_ascii_case(word.trim())))
}

fn has_prefix(key: &str, prefix: &str) -> bool {
    key.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(prefix)) && binary(key).is_some()
}

/// The bits of a number in Surfer's form.
fn binary(key: &str) -> Option<String> {
    let key = key.get(..key.len().min(LONGEST_KEY))?.to_ascii_lowercase().replace('_', "");
    let (digits, base) = match key.split_at_checked(2) {
        Some(("0b", bits)) if !bits.is_empty() && bits.bytes().all(super::packed::is_digit) => {
            return Some(bits.into());
        }
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        _ => (key.as_str(), 10),
    };
    Some(BigUint::parse_bytes(digits.as_bytes(), base)?.to_str_radix(2))
}

/// In lower case, and without the digits on the left that only fill the width.
fn plain(text: &str) -> String {
    let text = text.to_ascii_lowercase();
    let Some(filler @ ('0' | 'x' | 'z')) = text.chars().next() else { return text };
    match text.trim_start_matches(filler) {
        rest if filler == '0' && rest.starts_with(|next: char| next.is_ascii_hexdigit()) => rest.to_owned(),
        rest => format!("{filler}{rest}"),
    }
}
