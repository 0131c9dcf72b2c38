//! Reads the simulator's own count of the messages that it waived. Those messages are missing or changed in the log.

use std::path::Path;

use super::{Day, Waiver, Waivers};
use crate::log::sidecar::Record;
use crate::log::{self, MessageKey};

/// The id of the message that gives the count. Its text is `hits=N excused=N` followed by the waiver.
pub const HITS_ID: &str = "DVLENS/WAIVER";

/// A waiver's counts so far. The simulator prints them at the first hit, and again at the end of the run.
pub struct Hits {
    pub waiver: Waiver,
    pub messages: u64,
    /// How many errors the waiver dropped or demoted.
    pub excused: u64,
}

impl Hits {
    #[inline]
    pub fn in_message(message_key: &MessageKey) -> Option<Hits> {
        let text = (message_key.id == HITS_ID.as_bytes()).then(|| log::text(message_key.text))?;
        let (messages, rest) = text.strip_prefix("hits=")?.split_once(" excused=")?;
        let (excused, waiver) = rest.split_once(' ')?;
        Hits::read(messages, excused, waiver)
    }

    pub fn in_record(record: &Record) -> Option<Hits> {
        record.get("kind").filter(|kind| kind.0 == b"\"waiver\"")?;
        Hits::read(&record.text("hits"), &record.text("excused"), &record.text("waiver"))
    }

    fn read(messages: &str, excused: &str, waiver: &str) -> Option<Hits> {
        let waiver = Waivers::parse(Path::new(""), waiver, Day::default()).ok()?.in_force.pop()?;
        Some(Hits { waiver, messages: messages.parse().ok()?, excused: excused.parse().ok()? })
    }
}
