//! Hashes that tell when two messages are copies of one, and when one repeats another.

use std::hash::Hasher;
use std::num::NonZeroU32;

use rustc_hash::FxHasher;

use crate::log::bytes::Bytes;
use crate::log::message::Severity;
use crate::log::message_key::Gist;
use crate::log::scan::entry::Entry;
use crate::log::sidecar::Record;

/// The same for a message's line in a log and for its record in a sidecar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(NonZeroU32);

impl Key {
    #[inline]
    pub fn of_entry(entry: &Entry) -> Option<Key> {
        entry.message.as_ref().map(Gist::of).map(Key::of)
    }

    #[inline]
    pub fn of_record(record: &Record) -> Option<Key> {
        record.with_gist(|gist| gist.map(Key::of))
    }

    #[inline]
    fn of(gist: Gist) -> Key {
        let mut hasher = origin(Some(gist.sev), gist.id, gist.comp.until("@@"));
        hasher.write(gist.text);
        Key(NonZeroU32::new(narrow(&hasher)).unwrap_or(NonZeroU32::MIN))
    }
}

/// The same for messages that differ only in their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wording(u32);

impl Wording {
    pub fn of_entry(entry: &Entry) -> Wording {
        let Some(message) = &entry.message else { return Wording::of(FxHasher::default(), [entry.raw]) };
        let texts = [entry.headline()].into_iter().chain(entry.body());
        Wording::of(origin(Some(message.sev), message.id, message.comp), texts)
    }

    pub fn of_record(record: &Record) -> Wording {
        Wording::of(origin(record.severity(), &record.bytes("id"), &record.bytes("comp")), [&*record.bytes("msg")])
    }

    fn of<'a>(mut hasher: FxHasher, texts: impl IntoIterator<Item = &'a [u8]>) -> Wording {
        let words =
            texts.into_iter().flat_map(|text| text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()));
        words
            .filter(|word| !word.is_empty() && !word.iter().any(u8::is_ascii_digit))
            .for_each(|word| hasher.write(word));
        Wording(narrow(&hasher))
    }
}

#[inline]
fn origin(sev: Option<Severity>, id: &[u8], comp: &[u8]) -> FxHasher {
    let mut hasher = FxHasher::default();
    hasher.write_u8(sev.map_or(0, |sev| sev as u8 + 1));
    hasher.write(id);
    hasher.write(comp);
    hasher
}

#[inline]
fn narrow(hasher: &FxHasher) -> u32 {
    (hasher.finish() ^ hasher.finish() >> 32) as u32
}
