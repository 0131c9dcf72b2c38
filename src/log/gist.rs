//! What a message says, whether a log or a sidecar holds it.

use super::line::{lines, split_first};
use super::message::{Message, Severity};
use super::sidecar::Record;

#[derive(Clone, Copy)]
pub struct Gist<'a> {
    pub sev: Severity,
    pub id: &'a [u8],
    pub comp: &'a [u8],
    /// One line: the first, or if that is blank the first that has words.
    pub text: &'a [u8],
}

impl<'a> Gist<'a> {
    #[inline]
    pub fn of(message: &Message<'a>) -> Gist<'a> {
        Gist { sev: message.sev, id: message.id.trim_ascii(), comp: message.comp, text: message.text.trim_ascii() }
    }
}

impl Record<'_> {
    /// Only a log record with a severity has a gist. It is lent, since its strings may have had to be decoded.
    #[inline]
    pub fn with_gist<T>(&self, read: impl FnOnce(Option<Gist>) -> T) -> T {
        let Some(sev) = self.severity().filter(|_| self.is_log()) else { return read(None) };
        let (id, comp, msg) = (self.bytes("id"), self.bytes("comp"), self.bytes("msg"));
        let (first, rest) = split_first(&msg);
        let later = || lines(rest).map(|(_, line)| line).find(|line| line.iter().any(u8::is_ascii_alphanumeric));
        let text = if first.trim_ascii().is_empty() { later().unwrap_or_default() } else { first };
        read(Some(Gist { sev, id: id.trim_ascii(), comp: &comp, text: text.trim_ascii() }))
    }
}
