//! The declarations at the top of a VCD.

use super::ids::Ids;
use super::tokens::{Tokens, quoted};
use super::{MAX_TOKEN_BYTES, VcdError, read_range};
use crate::io::{Progress, Source};
use crate::wave::Direction;
use crate::wave::hierarchy::Net;
use crate::wave::hierarchy::builder::{Declaration, Declared, HierarchyBuilder, checked_width};
use crate::wave::hierarchy::declared_name::{joined, number, reference};
use crate::wave::value::evcd_ports::PortDetail;

const CHUNK_BYTES: usize = 128 << 10;

#[derive(Default)]
pub struct VcdHeader {
    pub declared: Declared,
    pub ids: Ids,
    /// Whether it declares ports, whose changes have four tokens.
    pub is_extended: bool,
    pub port_detail: PortDetail,
}

/// Returns the header and the offset of the changes.
pub fn read(source: &Source, mut offset: u64, progress: &Progress) -> Result<(VcdHeader, u64), VcdError> {
    let mut reader = HeaderReader { header: VcdHeader::default(), builder: HierarchyBuilder::new(), direction: None };
    let (mut text, mut reach) = (Vec::new(), CHUNK_BYTES);
    loop {
        progress.check()?;
        let end = source.len().min(offset + reach as u64);
        read_range(source, offset..end, &mut text)?;
        if end == source.len() {
            text.push(b'\n');
        }
        match reader.commands(&text).map_err(|(at, cause)| VcdError::At(offset + at as u64, cause))? {
            HeaderStop::Body(at) => return Ok((reader.finish(), offset + at as u64)),
            HeaderStop::Unfinished(at) if end == source.len() => {
                let why = source.damage().unwrap_or("the simulation stopped before it wrote any value");
                return Err(VcdError::At(offset + at as u64, format!("the file ends inside its header: {why}")));
            }
            HeaderStop::Unfinished(0) if reach == MAX_TOKEN_BYTES => return Err(VcdError::too_long(offset)),
            HeaderStop::Unfinished(0) => reach = MAX_TOKEN_BYTES,
            HeaderStop::Unfinished(at) => offset += at as u64,
        }
    }
}

/// Where a chunk of the header stopped being read.
enum HeaderStop {
    Body(usize),
    Unfinished(usize),
}

struct HeaderReader {
    header: VcdHeader,
    builder: HierarchyBuilder,
    /// The next variable's direction, from the comment that the recorder puts before it.
    direction: Option<Direction>,
}

impl HeaderReader {
    fn commands(&mut self, text: &[u8]) -> Result<HeaderStop, (usize, String)> {
        // The last token may go on in the next chunk.
        let whole = text.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);
        let mut tokens = Tokens::new(&text[..whole], 0);
        let mut words = Vec::new();
        while let Some(command) = tokens.next() {
            let start = tokens.position - command.len();
            match command {
                // Migen writes no `$enddefinitions`.
                [b'#', ..] | b"$dumpvars" => return Ok(HeaderStop::Body(start)),
                [b'$', ..] => {}
                _ => return Err((start, format!("expected a command such as $var, found {}", quoted(command)))),
            }
            words.clear();
            let mut word = command;
            while word != b"$end" {
                let Some(next) = tokens.next() else { return Ok(HeaderStop::Unfinished(start)) };
                word = next;
                words.push(word);
            }
            words.pop();
            self.command(command, &words).map_err(|cause| (start, cause))?;
            if command == b"$enddefinitions" {
                return Ok(HeaderStop::Body(tokens.position));
            }
        }
        Ok(HeaderStop::Unfinished(whole))
    }

    fn command(&mut self, command: &[u8], words: &[&[u8]]) -> Result<(), String> {
        // Without this, a lost `$end` would silently swallow the next declaration or the first changes.
        let runs_on = match command {
            b"$upscope" | b"$enddefinitions" => !words.is_empty(),
            b"$comment" => false,
            _ => words.iter().any(|word| matches!(*word, b"$var" | b"$scope" | b"$upscope" | b"$timescale")),
        };
        if runs_on {
            return Err(format!("{} has no $end", quoted(command)));
        }
        match command {
            b"$var" => self.variable(words)?,
            b"$scope" => self.builder.enter(&joined(words.get(1..).unwrap_or_default()))?,
            b"$comment" if let [b"dvlens", b"port", way, ..] = words => self.direction = Direction::named(way),
            b"$upscope" => self.builder.leave(),
            b"$version" => {
                self.header.declared.writer = Some(joined(words).into_owned()).filter(|text| !text.is_empty())
            }
            b"$timescale" => {
                self.header.declared.timescale =
                    Some(joined(words).parse().map_err(|bad| format!("the timescale {bad}"))?);
            }
            b"$timezero" => {
                self.header.declared.time_zero = joined(words).parse().map_err(|_| "$timezero takes a whole number")?;
            }
            _ => {}
        }
        Ok(())
    }

    fn variable(&mut self, words: &[&[u8]]) -> Result<(), String> {
        let &[kind, width, id, _, ..] = words else {
            return Err("$var needs a type, a width, an id and a name".to_owned());
        };
        self.header.is_extended |= kind == b"port";
        // A port may have its range where the width would be.
        let (_, range) = if width.starts_with(b"[") { reference(&[b"port", width], 1) } else { Default::default() };
        let span = range.map(|range| u64::from(range.left.abs_diff(range.right)) + 1);
        let width = checked_width(span.or(number(width)).ok_or_else(|| format!("{} is not a width", quoted(width)))?)?;
        let declared = match kind {
            b"event" => Net::Event,
            b"real" | b"realtime" | b"shortreal" | b"real_parameter" | b"string" => Net::Unsized,
            _ if width == 0 => Net::Empty,
            _ => Net::Bits(width),
        };
        let net = self.header.ids.intern(id, || self.builder.add_net(declared));
        self.builder.redeclare_net(net, declared);
        let (name, select) = reference(&words[3..], width);
        let (select, is_variable) = (select.or(range), kind != b"wire");
        self.builder.declare(Declaration { name: &name, select, net, is_variable, direction: self.direction.take() })
    }

    fn finish(self) -> VcdHeader {
        let HeaderReader { mut header, builder, .. } = self;
        builder.finish(&mut header.declared);
        header.ids.index(&header.declared.hierarchy.nets);
        header
    }
}
