//! Hashes that tell whether two messages are copies of one, and whether one repeats another.

use std::hash::Hasher;
use std::num::NonZeroU32;

use rustc_hash::FxHasher;

use crate::log::bytes::ByteParsing;
use crate::log::{Hit, MessageKey, Severity};

/// A hash that is equal for a message's line in a log and its record in a sidecar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CopyKey(NonZeroU32);

impl CopyKey {
    #[inline]
    pub fn of(message: Hit) -> Option<CopyKey> {
        let hash = |message_key: MessageKey| {
            let mut hasher = hash_sender(Some(message_key.sev), message_key.id, message_key.comp.until("@@"));
            hasher.write(message_key.text);
            CopyKey(NonZeroU32::new(finish(&hasher)).unwrap_or(NonZeroU32::MIN))
        };
        match message {
            Hit::Text(entry) => entry.message.as_ref().map(MessageKey::of).map(hash),
            Hit::Record(record) => record.with_message_key(|message_key| message_key.map(hash)),
        }
    }
}

/// A hash that is equal for messages that differ only in their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RepeatKey(u32);

impl RepeatKey {
    pub fn of(hit: Hit) -> RepeatKey {
        match hit {
            Hit::Text(entry) => {
                let Some(message) = &entry.message else { return hash_words(FxHasher::default(), [entry.raw]) };
                let lines = [entry.headline()].into_iter().chain(entry.body());
                hash_words(hash_sender(Some(message.sev), message.id, message.comp), lines)
            }
            Hit::Record(record) => {
                let sender = hash_sender(record.severity(), &record.bytes("id"), &record.bytes("comp"));
                hash_words(sender, [&*record.bytes("msg")])
            }
        }
    }
}

fn hash_words<'a>(mut hasher: FxHasher, lines: impl IntoIterator<Item = &'a [u8]>) -> RepeatKey {
    let is_separator = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    for word in lines.into_iter().flat_map(|line| line.split(is_separator)) {
        if !word.is_empty() && !word.iter().any(u8::is_ascii_digit) {
            hasher.write(word);
        }
    }
    RepeatKey(finish(&hasher))
}

#[inline]
fn hash_sender(sev: Option<Severity>, id: &[u8], comp: &[u8]) -> FxHasher {
    let mut hasher = FxHasher::default();
    hasher.write_u8(sev.map_or(0, |sev| sev as u8 + 1));
    hasher.write(id);
    hasher.write(comp);
    hasher
}

#[inline]
fn finish(hasher: &FxHasher) -> u32 {
    (hasher.finish() ^ hasher.finish() >> 32) as u32
}
