//! Fetches a hop's message from its file.

use std::path::Path;
use std::sync::Arc;

use memchr::memchr;

use crate::io::{InputError, Source};
use crate::log::sidecar::JsonFields;
use crate::log::{self, Layout, with_entry_at};

/// Hops are mostly requested in file order, so one read of this size serves many.
const WINDOW: usize = 32 << 10;

pub struct HopFile {
    pub path: Arc<Path>,
    pub source: Source,
    pub layout: Layout,
    /// This file's start, as if all the files were concatenated.
    pub base: u64,
}

pub struct HopReader<'a> {
    files: &'a [HopFile],
    window: Vec<u8>,
    window_start: u64,
}

impl<'a> HopReader<'a> {
    pub fn new(files: &'a [HopFile]) -> HopReader<'a> {
        HopReader { files, window: Vec::new(), window_start: 0 }
    }

    /// The message at `offset`, and the file that it is in.
    pub fn message(&mut self, offset: u64) -> Result<(String, &'a HopFile), InputError> {
        let file = &self.files[self.files.partition_point(|file| file.base <= offset) - 1];
        let message = match file.layout {
            Layout::Text => with_entry_at(&file.source, offset - file.base, |entry| log::text(entry.headline()))?,
            Layout::Sidecar => {
                JsonFields::of(self.line(file, offset)?).find(|(key, _)| key == b"msg").map(|(_, msg)| msg.text())
            }
        };
        Ok((message.unwrap_or_default(), file))
    }

    fn line(&mut self, file: &HopFile, offset: u64) -> Result<&[u8], InputError> {
        let mut length = WINDOW;
        loop {
            let start = offset.checked_sub(self.window_start).map(|start| start as usize);
            let rest = start.and_then(|start| Some((start, memchr(b'\n', self.window.get(start..)?)?)));
            if let Some((start, end)) = rest {
                return Ok(&self.window[start..start + end]);
            }
            self.window_start = offset.saturating_sub(WINDOW as u64 / 4).max(file.base);
            self.window.resize(length, 0);
            let count = file.source.read_at(self.window_start - file.base, &mut self.window)?;
            if count < length {
                self.window.truncate(count);
                self.window.push(b'\n');
            }
            length *= 2;
        }
    }
}
