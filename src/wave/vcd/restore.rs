//! Puts back the clock edges that the recorder left out (see `portable::clock`), so that every reader sees a plain VCD.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};

use super::MAX_TOKEN_BYTES;
use crate::input::{Progress, Source};
use crate::portable::clock::{CLOCK_COMMENT, MAX_UNWRITTEN_EDGES, RECORDING_MARK, Stretch};
use crate::wave::WaveError;
use crate::wave::declare::number;

const BATCH_BYTES: usize = 64 << 10;

/// Anything but a recording comes back as it is.
pub fn with_clock_edges(source: Source, progress: &Progress) -> Result<Source, WaveError> {
    if source.slice(0, RECORDING_MARK.len(), &mut Vec::new())? != RECORDING_MARK.as_bytes() {
        return Ok(source);
    }
    let lines = BufReader::with_capacity(BATCH_BYTES, source.reader(0));
    let mut restorer = Restorer { lines, line: 0, time: 0, clocks: Vec::new(), text: VecDeque::new(), fault: None };
    let restored = Source::unpack(source.path(), &mut restorer, progress)?;
    match restorer.fault {
        Some(cause) => Err(WaveError::Broken { path: source.path().to_owned(), line: restorer.line, cause }),
        None => Ok(restored.with_damage_of(&source)),
    }
}

struct Clock {
    id: String,
    stretch: Stretch,
    until: u64,
}

struct Restorer<R> {
    lines: R,
    line: u64,
    time: u64,
    clocks: Vec<Clock>,
    text: VecDeque<u8>,
    fault: Option<String>,
}

impl<R: BufRead> Read for Restorer<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.text.is_empty() && self.fault.is_none() {
            self.fault = self.fill().err().map(|cause| cause.to_string());
        }
        self.text.read(out)
    }
}

impl<R: BufRead> Restorer<R> {
    fn fill(&mut self) -> io::Result<()> {
        let (mut line, mut text) = (Vec::new(), Vec::from(std::mem::take(&mut self.text)));
        while text.len() < BATCH_BYTES {
            line.clear();
            if self.lines.by_ref().take(MAX_TOKEN_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            self.line += 1;
            // A last line that is cut short is for the reader to judge, unless it is a time that could be whole.
            let (words, is_whole) = (line.trim_ascii(), line.ends_with(b"\n"));
            if let Some(time) = words.strip_prefix(b"#").and_then(number).filter(|&time| is_whole || time > self.time) {
                self.edges_up_to(time, &mut text)?;
                self.time = time;
            } else if let Some(comment) = words.strip_prefix(CLOCK_COMMENT.as_bytes()).filter(|_| is_whole) {
                let understood = self.note(&String::from_utf8_lossy(comment));
                understood.ok_or_else(|| io::Error::other("this comment on a clock is damaged"))?;
            } else {
                text.extend(&line);
            }
        }
        self.text = text.into();
        Ok(())
    }

    fn note(&mut self, comment: &str) -> Option<()> {
        let words: Vec<_> = comment.split_ascii_whitespace().collect();
        let [id, words @ .., "$end"] = words.as_slice() else { return None };
        match (self.clocks.iter_mut().find(|clock| clock.id == *id), words) {
            (Some(clock), ["until", time]) => clock.until = time.parse().ok()?,
            (None, _) => {
                self.clocks.push(Clock { id: (*id).to_owned(), stretch: Stretch::parse(words)?, until: u64::MAX })
            }
            _ => return None,
        }
        Some(())
    }

    /// Ends with `time` and the edges at it.
    fn edges_up_to(&mut self, time: u64, text: &mut Vec<u8>) -> io::Result<()> {
        for _ in 0..=MAX_UNWRITTEN_EDGES {
            self.clocks.retain(|clock| clock.stretch.next < clock.until);
            let now = self.clocks.iter().map(|clock| clock.stretch.next).fold(time, u64::min);
            text.push(b'#');
            text.extend(itoa::Buffer::new().format(now).as_bytes());
            text.push(b'\n');
            for Clock { id, stretch, .. } in self.clocks.iter_mut().filter(|clock| clock.stretch.next == now) {
                text.push(b'0' + u8::from(stretch.rises));
                text.write_all(id.as_bytes())?;
                text.push(b'\n');
                stretch.advance();
            }
            if now == time {
                return Ok(());
            }
        }
        Err(io::Error::other("this time lies further from the last one than the recorder ever leaves it"))
    }
}
