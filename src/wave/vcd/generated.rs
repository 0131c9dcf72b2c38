//! Generates VCD text from another file, in batches.

use std::collections::VecDeque;
use std::io::{self, Read};

use crate::io::{Progress, Source};
use crate::wave::WaveError;

const BATCH_BYTES: usize = 64 << 10;

/// Collects the text that `next` appends, until it returns false.
pub fn generate_text(
    origin: &Source,
    progress: &Progress,
    next: impl FnMut(&mut Vec<u8>) -> Result<bool, WaveError>,
) -> Result<Source, WaveError> {
    let mut text = GeneratedText { next, pending: VecDeque::new(), goes_on: Ok(true) };
    let made = Source::unpack(origin.path(), &mut text, progress)?;
    text.goes_on.map(|_| made.with_damage_of(origin))
}

struct GeneratedText<F> {
    next: F,
    pending: VecDeque<u8>,
    goes_on: Result<bool, WaveError>,
}

impl<F: FnMut(&mut Vec<u8>) -> Result<bool, WaveError>> Read for GeneratedText<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.pending.is_empty() {
            let mut batch = Vec::from(std::mem::take(&mut self.pending));
            while batch.len() < BATCH_BYTES && matches!(self.goes_on, Ok(true)) {
                self.goes_on = (self.next)(&mut batch);
            }
            self.pending = batch.into();
        }
        self.pending.read(out)
    }
}
