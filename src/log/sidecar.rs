//! The records of a JSON Lines sidecar.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

pub use super::json::{JsonFields, JsonValue};
use super::message::{MessageKey, Severity};
use crate::base::time::Time;
use crate::io::{Concern, InputError, Source, Warning};

/// The newest `sidecar_version` that this release reads.
const VERSION: u32 = 1;

/// One parsed line of a sidecar.
#[derive(Default)]
pub struct Record<'a> {
    pub raw: &'a [u8],
    /// Where the line starts in the file.
    pub offset: u64,
    fields: Vec<(&'a [u8], JsonValue<'a>)>,
}

impl<'a> Record<'a> {
    /// Parses `line` into this record, reusing its allocation. Returns false if the line is not valid JSON.
    #[inline]
    pub fn read(&mut self, line: &'a [u8], offset: u64) -> bool {
        (self.raw, self.offset) = (line.trim_ascii(), offset);
        self.fields.clear();
        JsonFields::of(line).visit(|key, value| self.fields.push((key, value)))
    }

    pub fn fields(&self) -> &[(&'a [u8], JsonValue<'a>)] {
        &self.fields
    }

    /// The fields other than the standard ones of a log record.
    pub fn own_fields(&self) -> impl Iterator<Item = (&'a [u8], JsonValue<'a>)> {
        let is_common = |key: &[u8]| matches!(key, b"run" | b"ts" | b"sev" | b"id" | b"comp" | b"msg");
        self.fields.iter().copied().filter(move |field| !is_common(field.0))
    }

    #[inline(always)]
    pub fn get(&self, key: &str) -> Option<JsonValue<'a>> {
        self.fields.iter().find(|field| field.0 == key.as_bytes()).map(|field| field.1)
    }

    /// A field's decoded bytes, which are empty if the field is missing.
    #[inline]
    pub fn bytes(&self, key: &str) -> Cow<'a, [u8]> {
        self.get(key).map(JsonValue::bytes).unwrap_or_default()
    }

    /// A field as text, which is empty if the field is missing.
    pub fn text(&self, key: &str) -> String {
        self.get(key).map(JsonValue::text).unwrap_or_default()
    }

    #[inline]
    pub fn time(&self) -> Option<Time> {
        self.get("ts")?.time()
    }

    #[inline]
    pub fn severity(&self) -> Option<Severity> {
        self.get("sev")?.severity()
    }

    /// Whether this is a log record, and not a metric or a run's header or end.
    #[inline]
    pub fn is_log(&self) -> bool {
        is_log(self.get("kind"), || self.get("sev").is_some())
    }

    /// Passes the record's key to `read`, or `None` unless it is a log record with a severity. The key cannot be
    /// returned, because it may borrow from decoded strings.
    #[inline]
    pub fn with_message_key<T>(&self, read: impl FnOnce(Option<MessageKey>) -> T) -> T {
        let Some(sev) = self.severity().filter(|_| self.is_log()) else { return read(None) };
        let (id, comp, msg) = (self.bytes("id"), self.bytes("comp"), self.bytes("msg"));
        read(Some(MessageKey::of_parts(sev, &id, &comp, &msg)))
    }

    /// The source file and line that printed the message.
    pub fn source(&self) -> Option<(String, u32)> {
        Some((self.get("file")?.text(), self.get("line")?.text().parse().ok()?))
    }
}

/// A log record may have a `kind` of the user's own, such as a transaction's.
#[inline]
pub fn is_log(kind: Option<JsonValue>, has_severity: impl FnOnce() -> bool) -> bool {
    kind.is_none_or(|kind| has_severity() && !is_other_kind(kind))
}

#[inline]
pub(super) fn is_other_kind(kind: JsonValue) -> bool {
    matches!(kind.0, b"\"metric\"" | b"\"run\"" | b"\"end\"")
}

/// Fails if a record in `text`, which starts at `offset` in `source`, has an unknown version. Such a sidecar might
/// report its errors in fields that this release does not read.
pub(super) fn refuse_unknown_version(source: &Source, offset: u64, text: &[u8]) -> Result<(), InputError> {
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"sidecar_version\""));
    let mut start = 0;
    while let Some(found) = KEY.find(&text[start..]).map(|at| start + at) {
        let line_start = memchr::memrchr(b'\n', &text[..found]).map_or(0, |at| at + 1);
        start = memchr::memchr(b'\n', &text[found..]).map_or(text.len(), |at| found + at);
        let stated = JsonFields::of(&text[line_start..start]).find(|(key, _)| *key == b"sidecar_version");
        let is_known = |version: &String| version.is_empty() || version.parse() == Ok(f64::from(VERSION));
        if let Some(version) = stated.map(|(_, value)| value.text()).filter(|version| !is_known(version)) {
            let problem =
                format!("the sidecar is of version {version}, and this dvlens reads version {VERSION}; upgrade dvlens");
            return Err(source.refusal(offset + line_start as u64, problem));
        }
    }
    Ok(())
}

/// The warning for `torn` lines that are not valid JSON.
pub fn torn_warning(source: &Source, torn: u64) -> Option<Warning> {
    let lines = if torn == 1 { "line that is" } else { "lines that are" };
    (torn > 0).then(|| Warning {
        text: format!("{}: skipped {torn} {lines} not valid JSON", source.path().display()),
        concern: Concern::TornLines(source.path().to_owned()),
    })
}

/// The warnings for a file: damaged compression, and `torn` lines.
pub fn flaws(source: &Source, torn: u64) -> impl Iterator<Item = Warning> {
    let damage = source.damage().map(|damage| format!("{}: {damage}", source.path().display()));
    damage.map(|text| Warning::unreadable(source.path(), text)).into_iter().chain(torn_warning(source, torn))
}
