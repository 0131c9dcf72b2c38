//! Builds the key of a log's message or of a sidecar's record.

use super::message::Message;
use super::sidecar::Record;
pub use crate::base::message_key::Gist;

impl<'a> Gist<'a> {
    #[inline]
    pub fn of(message: &Message<'a>) -> Gist<'a> {
        Gist { sev: message.sev, id: message.id.trim_ascii(), comp: message.comp, text: message.text.trim_ascii() }
    }
}

impl Record<'_> {
    /// Passes the record's key to `read`, or `None` unless it is a log record with a severity. The key cannot be
    /// returned, because it may borrow from decoded strings.
    #[inline]
    pub fn with_gist<T>(&self, read: impl FnOnce(Option<Gist>) -> T) -> T {
        let Some(sev) = self.severity().filter(|_| self.is_log()) else { return read(None) };
        let (id, comp, msg) = (self.bytes("id"), self.bytes("comp"), self.bytes("msg"));
        read(Some(Gist::of_parts(sev, &id, &comp, &msg)))
    }
}
