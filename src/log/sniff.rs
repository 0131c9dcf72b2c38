//! Tells a sidecar from a text log by the start of the file.

use super::json::JsonFields;
use super::line::lines;
use super::sidecar::refuse_unknown_version;
use crate::io::{InputError, Source};

const LAYOUT_WINDOW: usize = 16 << 10;
/// How far the file is searched for a newline.
const HEAD: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Text,
    Sidecar,
}

impl Layout {
    pub fn of(source: &Source) -> Result<Layout, InputError> {
        let mut bytes = Vec::new();
        let head = source.slice(0, LAYOUT_WINDOW, &mut bytes)?;
        Layout::refuse_bare_returns(source, head)?;
        let layout = Layout::of_head(head);
        // A scan checks this too, but some readers skip the start of the file.
        if layout == Layout::Sidecar {
            refuse_unknown_version(source, 0, head)?;
        }
        Ok(layout)
    }

    /// Refuses a file whose lines end in carriage returns alone, which would read as one line. Progress bars also print
    /// those, so a single newline near the start is enough to accept the file.
    pub fn refuse_bare_returns(source: &Source, head: &[u8]) -> Result<(), InputError> {
        let has_bare_returns =
            |text: &[u8]| memchr::memchr(b'\n', text).is_none() && memchr::memchr(b'\r', text.trim_ascii()).is_some();
        if has_bare_returns(head) && has_bare_returns(source.slice(0, HEAD, &mut Vec::new())?) {
            let cause = std::io::Error::other(r"its lines end in CR alone; convert it with tr '\r' '\n'");
            return Err(InputError::Unreadable { path: source.path().to_owned(), cause });
        }
        Ok(())
    }

    /// A sidecar starts with JSON objects, though its first line may be truncated or be a title.
    pub fn of_head(head: &[u8]) -> Layout {
        let mut filled = lines(head).map(|(_, line)| line.trim_ascii()).filter(|line| !line.is_empty());
        let opens = |line: &[u8]| matches!(line, [b'{', rest @ ..] if rest.trim_ascii_start().starts_with(b"\""));
        let is_record = |line: &[u8]| JsonFields::of(line).any(|(key, _)| key == b"ts");
        let is_sidecar = match (filled.next(), filled.next(), filled.next()) {
            (Some(first), second, _) if opens(first) => second.is_none_or(opens) || is_record(first),
            (_, Some(second), third) => is_record(second) && third.is_none_or(opens),
            _ => false,
        };
        if is_sidecar { Layout::Sidecar } else { Layout::Text }
    }
}
