//! Reads a GTKWave save file: its signals, groups, radixes, colours, analog rows, translate files and markers.
//!
//! Such a file can name programs as filters. They are never run.

use std::path::{Path, PathBuf};

use super::{ANALOG_HEIGHTS, ListItem, ListRow, MAX_ROW_DEPTH, MAX_ROWS, RowStyle, SignalList};
use crate::base::time::{Time, Timescale};
use crate::config::{ConfigError, numbered_lines};
use crate::session::{RowSource, split_range};
use crate::wave::{Colour, Radix, Wave};

/// The bits of an `@` line, which hold for the traces after it. They are `TraceEntFlagBits` in GTKWave's `analyzer.h`.
mod flag {
    pub const DECIMAL: u64 = 1 << 2;
    pub const BINARY: u64 = 1 << 3;
    pub const OCTAL: u64 = 1 << 4;
    pub const SIGNED: u64 = 1 << 10;
    pub const ASCII: u64 = 1 << 11;
    pub const FILE_FILTER: u64 = 1 << 13;
    /// A translate process or a transaction process.
    pub const PROCESS_FILTER: u64 = 1 << 14 | 1 << 28;
    /// Stepped or interpolated.
    pub const ANALOG: u64 = 1 << 15 | 1 << 16;
    /// On a blank trace, which adds to the height of the analog one above.
    pub const ANALOG_STRETCH: u64 = 1 << 17;
    pub const FLOAT: u64 = 1 << 18;
    pub const CLOSED: u64 = 1 << 22;
    pub const GROUP_BEGIN: u64 = 1 << 23;
    pub const GROUP_END: u64 = 1 << 24;
    pub const FIXED_POINT: u64 = 1 << 30;
    /// Inverted, reversed, to or from Gray code, the count of ones, or the first one.
    pub const ALTERED: u64 = 1 << 6 | 1 << 7 | 1 << 25 | 1 << 26 | 1 << 29 | 1 << 34;
}

const PROCESS_NOTE: &str = "its filter processes are not run";
const ALTERED_NOTE: &str = "its inverted, reversed, Gray-coded, counted or shifted traces show their plain values";

/// A list, with what only a save file adds to it.
#[derive(Debug, Default)]
pub struct ViewFile {
    pub list: SignalList,
    /// Whether a whole vector is named like a slice, as in `data[7:0]`.
    pub names_have_ranges: bool,
    /// The waveform that it was saved from.
    pub dump: Option<PathBuf>,
    /// These times count the unit of the waveform's timescale, and not its ticks.
    pub cursor: Option<u64>,
    pub markers: Vec<(String, u64)>,
    /// What is not shown as GTKWave shows it.
    pub notes: Vec<String>,
}

pub fn is_save_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gtkw"))
}

/// Older GTKWaves saved as `.sav`, or under any name.
pub(super) fn starts_like_one(text: &str) -> bool {
    ["[*]", "[dumpfile]", "[timestart]", "[size]", "@", "*"].iter().any(|start| text.trim_start().starts_with(start))
}

/// What the lines so far have set for the next trace.
#[derive(Default)]
struct Reader {
    file: ViewFile,
    flags: u64,
    depth: usize,
    colour: Option<Colour>,
    fraction_bits: u8,
    filter: Option<PathBuf>,
    saved_as: Option<PathBuf>,
    /// The traces of a pattern search are listed like rows, but are none.
    is_in_search: bool,
    /// Each marker's letter or letters, and the name that the user gave it.
    marker_names: Vec<(String, String)>,
}

impl ViewFile {
    pub fn of_gtkw(path: &Path, text: &str) -> Result<ViewFile, ConfigError> {
        let mut reader = Reader::default();
        for (line, content) in numbered_lines(text) {
            reader.read(content, path).map_err(|problem| ConfigError::Invalid { path: path.into(), line, problem })?;
        }
        let dump = reader.file.dump.take().map(|dump| reader.moved(&dump, path));
        for (letters, _) in &mut reader.file.markers {
            if let Some((_, name)) = reader.marker_names.iter().find(|(own, name)| own == letters && !name.is_empty()) {
                letters.clone_from(name);
            }
        }
        Ok(ViewFile { dump, names_have_ranges: true, ..reader.file })
    }

    /// Its cursor and its markers, without those past the end of `wave`.
    pub(super) fn times_in(&self, wave: &Wave) -> (Option<Time>, Vec<(String, Time)>) {
        let scale = wave.timescale().unwrap_or(Timescale::NANOSECOND);
        let unit: Timescale = scale.to_string().trim_start_matches(char::is_numeric).parse().unwrap_or(scale);
        let shift = scale.time(wave.end_time() - wave.written_time(wave.end_time()));
        let time =
            |count: u64| Some(Time(unit.time(count).0 + shift.0)).filter(|&it| it <= scale.time(wave.end_time()));
        let markers = self.markers.iter().filter_map(|(name, count)| Some((name.clone(), time(*count)?)));
        (self.cursor.and_then(time), markers.collect())
    }
}

impl Reader {
    fn read(&mut self, line: &str, path: &Path) -> Result<(), String> {
        let Some(first) = line.chars().next() else { return Ok(()) };
        let rest = &line[first.len_utf8()..];
        match first {
            '@' => self.flags = u64::from_str_radix(rest, 16).map_err(|_| "the flags after @ must be in hex")?,
            '*' => self.read_markers(rest),
            '[' => rest.split_once(']').map_or((), |(key, value)| self.read_setting(key, value.trim())),
            '!' => self.is_in_search = !rest.starts_with('!'),
            '?' => {}
            '>' if rest == "0" => {}
            '>' => self.note(ALTERED_NOTE),
            '^' if rest.starts_with(['>', '<']) => {}
            '^' => {
                let named = rest.split_once(' ').filter(|(number, _)| *number != "0");
                self.filter = named.map(|(_, file)| self.moved(file.trim().as_ref(), path));
            }
            _ if self.is_in_search => {}
            '-' => self.read_blank(rest),
            _ => self.read_trace(line),
        }
        if self.file.list.rows.len() > MAX_ROWS {
            return Err(format!("it has more rows than the limit of {MAX_ROWS}"));
        }
        Ok(())
    }

    /// The zoom, the primary marker, and then the markers from A. One that is not set is at -1.
    fn read_markers(&mut self, numbers: &str) {
        let mut times = numbers.split_whitespace().skip(1).map(|number| number.parse().ok());
        self.file.cursor = times.next().flatten();
        let letter = |nth: usize| char::from(b'A' + (nth % 26) as u8);
        let letters = |nth: usize| (nth / 26).checked_sub(1).map(letter).into_iter().chain([letter(nth)]).collect();
        self.file.markers = (0..27 * 26).zip(times).filter_map(|(nth, time)| Some((letters(nth), time?))).collect();
    }

    fn read_setting(&mut self, key: &str, value: &str) {
        let path = || Some(PathBuf::from(value.trim_matches('"')));
        let marker = |(letters, name): (&str, &str)| (letters.to_owned(), name.trim().to_owned());
        match key.to_ascii_lowercase().as_str() {
            "dumpfile" => self.file.dump = path(),
            "savefile" => self.saved_as = path(),
            "color" => {
                self.colour = value.parse().ok().and_then(|n: usize| Colour::ALL.get(n.checked_sub(1)?).copied())
            }
            "fpshift_count" => self.fraction_bits = value.parse().unwrap_or(0),
            "markername" => self.marker_names.extend(value.split_at_checked(1).map(marker)),
            "markername_long" => self.marker_names.extend(value.split_once(' ').map(marker)),
            _ => {}
        }
    }

    /// GTKWave writes absolute paths. A file is first looked for where it would be had it moved with the save file.
    fn moved(&self, file: &Path, save_file: &Path) -> PathBuf {
        let folder = save_file.with_file_name("");
        let along = self
            .saved_as
            .iter()
            .flat_map(|old| old.ancestors().skip(1).enumerate())
            .find_map(|(up, outer)| Some(folder.join("../".repeat(up)).join(file.strip_prefix(outer).ok()?)));
        let beside = file.file_name().map(|name| folder.join(name));
        let mut places = along.into_iter().chain([folder.join(file)]).chain(beside);
        places.find(|place| place.exists()).unwrap_or_else(|| folder.join(file))
    }

    fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    fn note(&mut self, note: &str) {
        if !self.file.notes.iter().any(|known| known == note) {
            self.file.notes.push(note.to_owned());
        }
    }

    fn read_blank(&mut self, name: &str) {
        if self.has(flag::GROUP_END) {
            self.depth = self.depth.saturating_sub(1);
        } else if self.has(flag::ANALOG_STRETCH) {
            if let Some(height) = self.file.list.rows.last_mut().and_then(|row| row.style.analog.as_mut()) {
                *height = (*height + 1).min(*ANALOG_HEIGHTS.end());
            }
        } else if self.has(flag::GROUP_BEGIN) || !name.is_empty() {
            self.push(ListItem::Group(name.to_owned()), RowStyle::default());
        }
    }

    fn read_trace(&mut self, line: &str) {
        let (alias, line) =
            line.strip_prefix('+').map(split_title).map_or((None, line), |(alias, rest)| (Some(alias), rest));
        let (source, title) = match line.strip_prefix(['#', ':']).map(split_title) {
            // After a colon, each bit is followed by its shift and its flags.
            Some((title, bits)) => {
                combined(title, bits.split_whitespace().step_by(if line.starts_with(':') { 3 } else { 1 }))
            }
            None => (RowSource::Signal(plain_name(line)), None),
        };
        for (flags, note) in [(flag::PROCESS_FILTER, PROCESS_NOTE), (flag::ALTERED, ALTERED_NOTE)] {
            if self.has(flags) {
                self.note(note);
            }
        }
        let is_vector = !matches!(&source, RowSource::Signal(name) if split_range(name).is_none());
        let style = RowStyle {
            label: alias.or(title).map(str::to_owned),
            // GTKWave marks every single bit as binary.
            radix: self.radix().filter(|&radix| is_vector || radix != Radix::Binary),
            colour: self.colour.take(),
            analog: self.has(flag::ANALOG).then_some(1),
            mapping: self.filter.clone().filter(|_| self.has(flag::FILE_FILTER)),
            shows_reference: false,
        };
        self.push(ListItem::Wave(source), style);
    }

    /// `None` for hex, which lets an enum show its names.
    fn radix(&self) -> Option<Radix> {
        let fraction = Some(self.fraction_bits).filter(|&bits| bits > 0 && self.has(flag::FIXED_POINT));
        let radixes = [
            (flag::ASCII, Radix::Ascii),
            (flag::BINARY, Radix::Binary),
            (flag::OCTAL, Radix::Octal),
            (flag::SIGNED, fraction.map_or(Radix::Signed, Radix::Fixed)),
            (flag::FLOAT, Radix::Float),
            (flag::DECIMAL, fraction.map_or(Radix::Unsigned, Radix::UnsignedFixed)),
        ];
        radixes.into_iter().find(|&(flags, _)| self.has(flags)).map(|(_, radix)| radix)
    }

    fn push(&mut self, item: ListItem, style: RowStyle) {
        let opens = self.has(flag::GROUP_BEGIN);
        let is_folded = opens && self.has(flag::CLOSED);
        self.file.list.rows.push(ListRow { depth: self.depth.min(MAX_ROW_DEPTH), item, style, is_folded });
        self.depth += usize::from(opens);
    }
}

/// Splits `{a title} rest` or `title rest`.
fn split_title(text: &str) -> (&str, &str) {
    let braced = text.strip_prefix('{').and_then(|inner| inner.split_once('}'));
    let (title, rest) = braced.or_else(|| text.split_once(' ')).unwrap_or((text, ""));
    (title, rest.trim())
}

/// GTKWave writes one bit of a vector as `(1)data[7:0]`, counting from the left.
fn plain_name(name: &str) -> String {
    let bit = || {
        let (offset, vector) = name.strip_prefix('(')?.split_once(')')?;
        let (offset, (whole, left, right)) = (i64::from(offset.parse::<u32>().ok()?), split_range(vector)?);
        Some(format!("{whole}[{}]", if left < right { left + offset } else { left - offset }))
    };
    bit().unwrap_or_else(|| name.to_owned())
}

/// A vector that is made of single bits, and its title unless its name says as much.
fn combined<'a>(title: &'a str, bits: impl Iterator<Item = &'a str>) -> (RowSource, Option<&'a str>) {
    let bits: Vec<_> = bits.map(plain_name).collect();
    let slice = || {
        let (whole, first) = bits.first()?.strip_suffix(']')?.rsplit_once('[')?;
        let first = i64::from(first.parse::<i32>().ok()?);
        let is_run = (0..).zip(&bits).all(|(offset, bit)| *bit == format!("{whole}[{}]", first - offset));
        is_run.then(|| format!("{whole}[{first}:{}]", first + 1 - bits.len() as i64))
    };
    match slice() {
        Some(name) => (RowSource::Signal(name.clone()), Some(title).filter(|title| !name.ends_with(title))),
        None => (RowSource::Expression { text: format!("{{{}}}", bits.join(", ")), scope: String::new() }, Some(title)),
    }
}
