//! What is compared of a sidecar's record, gathered in one pass over its line.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::noise::{Masks, is_left_out, is_noisy_field};
use crate::log::sidecar::{Fields, Value, is_log};

#[derive(Default)]
pub struct Digest<'a> {
    pub ts: Option<Value<'a>>,
    pub kind: Option<Value<'a>>,
    has_severity: bool,
    pub comp: Option<Value<'a>>,
    pub id: Option<Value<'a>>,
    /// A sum, which does not depend on the order of the fields.
    pub key: u64,
}

impl<'a> Digest<'a> {
    /// `None` if the line is torn.
    #[inline]
    pub fn of(line: &'a [u8], masks: &Masks) -> Option<Digest<'a>> {
        let (mut digest, mut has_file, mut source_line) = (Digest::default(), false, 0);
        let is_whole = Fields::of(line).visit(
            #[inline(always)]
            |name, value| {
                match name {
                    b"ts" => digest.ts = Some(value),
                    b"comp" => digest.comp = Some(value),
                    b"id" => digest.id = Some(value),
                    b"kind" => digest.kind = Some(value),
                    b"sev" => digest.has_severity = true,
                    b"file" => has_file = true,
                    _ => {}
                }
                if !is_left_out(name) && (masks.keeps_noise() || !is_noisy_field(name)) {
                    let term = term(name, &masks.apply(&value.bytes()));
                    digest.key = digest.key.wrapping_add(term);
                    source_line = if name == b"line" { term } else { source_line };
                }
            },
        );
        if has_file && !masks.keeps_noise() {
            digest.key = digest.key.wrapping_sub(source_line);
        }
        is_whole.then_some(digest)
    }

    #[inline]
    pub fn is_log(&self) -> bool {
        is_log(self.kind, || self.has_severity)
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
