//! Hashes the compared fields of a sidecar's record, in one pass over its line.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::masks::Masks;
use crate::log::sidecar::{JsonFields, JsonValue, is_log};

#[derive(Default)]
pub struct RecordDigest<'a> {
    pub ts: Option<JsonValue<'a>>,
    pub kind: Option<JsonValue<'a>>,
    has_severity: bool,
    pub comp: Option<JsonValue<'a>>,
    pub id: Option<JsonValue<'a>>,
    pub name: Option<JsonValue<'a>>,
    pub verdict: Option<JsonValue<'a>>,
    /// The sum of the fields' hashes, so their order does not matter.
    pub key: u64,
}

impl<'a> RecordDigest<'a> {
    /// `None` if the line is not valid JSON.
    #[inline]
    pub fn of(line: &'a [u8], masks: &Masks) -> Option<RecordDigest<'a>> {
        let mut digest = RecordDigest::default();
        let is_whole = JsonFields::of(line).visit(
            #[inline(always)]
            |name, value| {
                match name {
                    b"ts" => digest.ts = Some(value),
                    b"comp" => digest.comp = Some(value),
                    b"id" => digest.id = Some(value),
                    b"kind" => digest.kind = Some(value),
                    b"sev" => digest.has_severity = true,
                    b"name" => digest.name = Some(value),
                    b"verdict" => digest.verdict = Some(value),
                    _ => {}
                }
                if !masks.hides_field(name, value, line) {
                    digest.key = digest.key.wrapping_add(term(name, &masks.apply(&value.bytes())));
                }
            },
        );
        is_whole.then_some(digest)
    }

    /// Whether this is a log record, or a record of a user-defined kind.
    #[inline]
    pub fn is_transaction(&self) -> bool {
        let is_from_dvlens =
            |kind: JsonValue| matches!(&*kind.bytes(), b"metric" | b"run" | b"end" | b"phase" | b"waiver");
        is_log(self.kind, || self.has_severity) || !self.kind.is_some_and(is_from_dvlens)
    }
}

/// A product ties the value to its name, so that two fields cannot swap values unnoticed.
#[inline(always)]
fn term(name: &[u8], value: &[u8]) -> u64 {
    let hash = |bytes: &[u8]| {
        let mut hasher = FxHasher::default();
        hasher.write(bytes);
        hasher.finish()
    };
    (hash(name) | 1).wrapping_mul(hash(value))
}
