//! What a simulator says of the waivers that it has applied itself, whose messages are gone or changed by now.

use std::path::Path;

use super::{Day, Waiver, Waivers};
use crate::log::sidecar::Record;
use crate::log::{self, Gist};

/// Of the log's message. Its text is `hits=N excused=N` and the waiver.
pub const HITS_ID: &str = "DVLENS/WAIVER";

/// A waiver's counts so far. A run gives them at the first hit, and again at its end.
pub struct Hits {
    pub waiver: Waiver,
    pub messages: u64,
    /// Errors that no longer count.
    pub excused: u64,
}

impl Hits {
    #[inline]
    pub fn in_message(gist: &Gist) -> Option<Hits> {
        let text = (gist.id == HITS_ID.as_bytes()).then(|| log::text(gist.text))?;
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
