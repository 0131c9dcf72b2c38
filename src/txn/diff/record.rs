//! What is compared of a sidecar's record, gathered in one pass over its line.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::masks::Masks;
use crate::log::sidecar::{Fields, Value, is_log};

#[derive(Default)]
pub struct Digest<'a> {
    pub ts: Option<Value<'a>>,
    pub kind: Option<Value<'a>>,
    has_severity: bool,
    pub comp: Option<Value<'a>>,
    pub id: Option<Value<'a>>,
    pub name: Option<Value<'a>>,
    pub verdict: Option<Value<'a>>,
    /// A sum, which does not depend on the order of the fields.
    pub key: u64,
}

impl<'a> Digest<'a> {
    /// `None` if the line is torn.
    #[inline]
    pub fn of(line: &'a [u8], masks: &Masks) -> Option<Digest<'a>> {
        let mut digest = Digest::default();
        let is_whole = Fields::of(line).visit(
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

    /// A message, or a record of a kind of the user's own.
    #[inline]
    pub fn is_transaction(&self) -> bool {
        let is_from_dvlens = |kind: Value| matches!(&*kind.bytes(), b"metric" | b"run" | b"end" | b"phase" | b"waiver");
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
