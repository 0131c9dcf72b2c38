//! What the start of a file tells: whether it is a sidecar, and how it writes times.

use super::json::Fields;
use super::line::{content, lines, recognise, uncoloured};
use super::message::{Line, Mark};
use super::sidecar::refuse_unknown_version;
use crate::base::time::{Stamp, Timescale};
use crate::io::{InputError, Source};

const LAYOUT_WINDOW: usize = 16 << 10;
/// How far the file is searched for a newline.
const HEAD: usize = 1 << 20;
/// DSim states its precision last.
const TAIL: u64 = 2 << 10;
const ENOUGH_TIMES: usize = 50;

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
        let is_record = |line: &[u8]| Fields::of(line).any(|(key, _)| key == b"ts");
        let is_sidecar = match (filled.next(), filled.next(), filled.next()) {
            (Some(first), second, _) if opens(first) => second.is_none_or(opens) || is_record(first),
            (_, Some(second), third) => is_record(second) && third.is_none_or(opens),
            _ => false,
        };
        if is_sidecar { Layout::Sidecar } else { Layout::Text }
    }
}

/// How a text log writes times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    /// The precision that the simulator states, which is the unit of bare times.
    pub precision: Option<Timescale>,
    pub has_bare_times: bool,
    /// The unit of the first time that has one.
    pub printed_unit: Option<Timescale>,
}

impl Survey {
    pub fn of(source: &Source) -> Result<Survey, InputError> {
        let mut survey = Survey::default();
        let (mut bytes, mut scratch) = (Vec::new(), Vec::new());
        for (offset, length) in [(0, HEAD), (source.len().saturating_sub(TAIL), TAIL as usize)] {
            let mut times = 0;
            for (_, line) in lines(source.slice(offset, length, &mut bytes)?) {
                let line = content(uncoloured(line, &mut scratch));
                let found = recognise(line);
                if let Some(Mark::Precision(unit)) = found.and_then(|found| found.mark()) {
                    survey.precision = survey.precision.or(super::text(unit).parse().ok());
                }
                let time = match found {
                    Some(Line::Message(message)) => message.time,
                    _ => super::dialect::leading_time(line).unwrap_or_default().0,
                };
                times += usize::from(survey.note(time).is_some());
                if times == ENOUGH_TIMES {
                    break;
                }
            }
        }
        Ok(survey)
    }

    fn note(&mut self, time: &[u8]) -> Option<()> {
        match Stamp::parse_prefix(time)?.0 {
            // Zero is zero in any unit.
            Stamp::Bare(amount) => self.has_bare_times |= amount > 0,
            Stamp::Absolute(amount) if amount.0 > 0 && self.printed_unit.is_none() => {
                let unit = time.rsplit(u8::is_ascii_digit).next()?;
                self.printed_unit = super::text(unit).parse().ok();
            }
            Stamp::Absolute(_) => {}
        }
        Some(())
    }
}
