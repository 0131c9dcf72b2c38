//! Restores the clock edges that the recorder omitted (see `base::recording::clock`), so that the parser sees a plain
//! VCD. The recorder's notes are extracted on the way.

use std::io::{self, BufRead, BufReader, Read, Write};

use super::{MAX_TOKEN_BYTES, generate_text};
use crate::base::recording::clock::{CLOCK_COMMENT, ClockPattern, MAX_UNWRITTEN_EDGES, RECORDING_MARK};
use crate::base::recording::notes::{NOTE_COMMENT, RecorderNote};
use crate::io::{Progress, Source};
use crate::wave::WaveError;
use crate::wave::hierarchy::declared_name::number;

/// A file that is not a dvlens recording is returned unchanged.
pub fn with_clock_edges(source: Source, progress: &Progress) -> Result<(Source, Vec<RecorderNote>), WaveError> {
    let scratch = &mut Vec::new();
    let head = source.slice(0, RECORDING_MARK.len(), scratch)?;
    if head != RECORDING_MARK.as_bytes() {
        let before_version = RECORDING_MARK.split(char::is_numeric).next().unwrap_or(RECORDING_MARK);
        let (has_whole_mark, cause) = (head.len() == RECORDING_MARK.len(), "a later version of dvlens recorded it");
        let is_later = has_whole_mark && head.starts_with(before_version.as_bytes());
        return if is_later { Err(WaveError::unusable(source.path(), cause)) } else { Ok((source, Vec::new())) };
    }
    let mut lines = BufReader::with_capacity(64 << 10, source.reader(0));
    let (mut restorer, mut line, mut number) = (Restorer::default(), Vec::new(), 0);
    let restored = generate_text(&source, progress, |text| {
        line.clear();
        number += 1;
        let read = lines.by_ref().take(MAX_TOKEN_BYTES as u64).read_until(b'\n', &mut line);
        let broken = |cause: io::Error| WaveError::Broken {
            path: source.path().to_owned(),
            line: number,
            cause: cause.to_string(),
        };
        read.and_then(|_| restorer.restore(&line, text)).map_err(broken)?;
        Ok(!line.is_empty())
    })?;
    Ok((restored, restorer.notes))
}

struct OmittedClock {
    id: String,
    pattern: ClockPattern,
    until: u64,
}

#[derive(Default)]
struct Restorer {
    time: u64,
    clocks: Vec<OmittedClock>,
    notes: Vec<RecorderNote>,
}

impl Restorer {
    fn restore(&mut self, line: &[u8], text: &mut Vec<u8>) -> io::Result<()> {
        // A truncated last line is left to the parser, unless it is a time that could be complete.
        let (words, is_whole) = (line.trim_ascii(), line.ends_with(b"\n"));
        if let Some(time) = words.strip_prefix(b"#").and_then(number).filter(|&time| is_whole || time > self.time) {
            self.edges_up_to(time, text)?;
            self.time = time;
        } else if let Some(comment) = words.strip_prefix(CLOCK_COMMENT.as_bytes()).filter(|_| is_whole) {
            let understood = self.note(&String::from_utf8_lossy(comment));
            understood.ok_or_else(|| io::Error::other("this clock comment is damaged"))?;
        } else if let Some(note) = words.strip_prefix(NOTE_COMMENT.as_bytes()).filter(|_| is_whole) {
            self.notes.extend(RecorderNote::parse(&String::from_utf8_lossy(note)));
        } else {
            text.extend(line);
        }
        Ok(())
    }

    fn note(&mut self, comment: &str) -> Option<()> {
        let words: Vec<_> = comment.split_ascii_whitespace().collect();
        let [id, words @ .., "$end"] = words.as_slice() else { return None };
        match (self.clocks.iter_mut().find(|clock| clock.id == *id), words) {
            (Some(clock), ["until", time]) => clock.until = time.parse().ok()?,
            (None, _) => self.clocks.push(OmittedClock {
                id: (*id).to_owned(),
                pattern: ClockPattern::parse(words)?,
                until: u64::MAX,
            }),
            _ => return None,
        }
        Some(())
    }

    /// Writes the omitted edges up to and including `time`, and `time` itself.
    fn edges_up_to(&mut self, time: u64, text: &mut Vec<u8>) -> io::Result<()> {
        for _ in 0..=MAX_UNWRITTEN_EDGES {
            self.clocks.retain(|clock| clock.pattern.next < clock.until);
            let now = self.clocks.iter().map(|clock| clock.pattern.next).fold(time, u64::min);
            text.push(b'#');
            text.extend(itoa::Buffer::new().format(now).as_bytes());
            text.push(b'\n');
            for OmittedClock { id, pattern, .. } in self.clocks.iter_mut().filter(|clock| clock.pattern.next == now) {
                text.push(b'0' + u8::from(pattern.rises));
                text.write_all(id.as_bytes())?;
                text.push(b'\n');
                pattern.advance();
            }
            if now == time {
                return Ok(());
            }
        }
        Err(io::Error::other("the recorder never writes two times this far apart"))
    }
}
