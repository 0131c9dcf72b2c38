//! Lays an explanation out in lines, leaving out what matters least until it fits.

use std::io::{self, Write};

use super::sketch::sketch;
use crate::base::text::printable;
use crate::report::fit::{clip_end, columns, wrap};
use crate::session::explain::Explanation;
use crate::session::explain::words::{ExplanationEntry, Priority, Topic, entries, time_text};

const LABEL: usize = 8;
/// When space is short, no text takes more lines than this.
const MOST_LINES: usize = 3;

#[derive(Clone, Copy)]
pub struct PageSize {
    pub width: u16,
    /// `None` for as many lines as it takes.
    pub height: Option<usize>,
}

#[derive(Default)]
pub struct PageLine {
    /// `None` for a blank line, or one of the waveform.
    pub topic: Option<Topic>,
    /// Padded, as the label is, so that the three can be put side by side.
    pub time: String,
    /// Blank on all but an entry's first line.
    pub label: String,
    pub text: String,
    /// Whether it is a detail and not the entry's main text.
    pub is_detail: bool,
}

impl PageLine {
    pub fn starts_entry(&self) -> bool {
        !self.label.trim().is_empty()
    }
}

pub struct Page {
    pub lines: Vec<PageLine>,
    /// Whether anything was left out or cut short.
    pub is_abridged: bool,
}

/// One text of one entry.
struct WrappedText {
    entry: usize,
    priority: Priority,
    lines: Vec<String>,
    shown: usize,
}

fn is_event(entry: &ExplanationEntry) -> bool {
    matches!(entry.topic, Topic::Event(_) | Topic::Hop(_))
}

impl Page {
    pub fn of(explanation: &Explanation, room: PageSize) -> Page {
        let mut entries = entries(explanation);
        let left_out = entries.extract_if(.., |entry| room.height.is_some() && entry.is_on_request()).count();
        let time = |entry: &ExplanationEntry| time_text(explanation.time_of(entry.topic));
        let time_width =
            entries.iter().map(|entry| time(entry).len()).max().filter(|&most| most > 0).map_or(0, |most| most + 1);
        let margin = |entry: &ExplanationEntry| if is_event(entry) { time_width + LABEL } else { LABEL + 1 };
        let width = |entry: &ExplanationEntry| room.width.saturating_sub(margin(entry) as u16);
        let mut pieces = Vec::new();
        for (at, entry) in entries.iter().enumerate() {
            let piece = |(priority, text): &(Priority, String)| WrappedText {
                entry: at,
                priority: *priority,
                lines: wrap(&printable(text), width(entry)),
                shown: 0,
            };
            pieces.extend(entry.texts.iter().map(piece));
        }
        let rules = entries.windows(2).filter(|pair| is_event(&pair[0]) != is_event(&pair[1])).count();
        let spare = allocate_lines(&mut pieces, &entries, room.height.map(|height| height.saturating_sub(rules)));

        let (mut lines, mut before) = (Vec::new(), None::<usize>);
        for piece in pieces.iter().filter(|piece| piece.shown > 0) {
            let entry = &entries[piece.entry];
            let is_new = before != Some(piece.entry);
            lines.extend(
                before.filter(|&before| is_event(&entries[before]) != is_event(entry)).map(|_| PageLine::default()),
            );
            for nth in 0..piece.shown {
                let (time, label) = if is_new && nth == 0 { (time(entry), &*entry.label) } else { Default::default() };
                let is_cut = nth + 1 == piece.shown && piece.shown < piece.lines.len();
                let text = piece.lines[nth].trim_end();
                let text = if is_cut { format!("{}…", without_loose_end(text)) } else { text.to_owned() };
                let time = if is_event(entry) {
                    format!("{:>time_width$}", time + &" ".repeat(time_width.min(1)))
                } else {
                    String::new()
                };
                let label = format!("{label:<0$}", margin(entry) - time.len());
                let text = clip_end(&text, width(entry)).into_owned();
                lines.push(PageLine { topic: Some(entry.topic), time, label, text, is_detail: !is_new });
            }
            before = Some(piece.entry);
        }
        let is_abridged = left_out > 0 || pieces.iter().any(|piece| piece.shown < piece.lines.len());
        let spare = if explanation.answered().is_some() && room.height.is_some() { 0 } else { spare };
        let drawn = sketch(explanation, room.width.into(), spare.saturating_sub(1));
        if !drawn.is_empty() && drawn.iter().all(|line| columns(line) <= room.width) {
            lines.push(PageLine::default());
            lines.extend(drawn.into_iter().map(|text| PageLine { text, ..PageLine::default() }));
        }
        Page { lines, is_abridged }
    }

    /// A command is put on one line again, so that it can be pasted. `cut` marks a text that is cut short.
    pub fn write(&self, out: &mut impl Write, explanation: &Explanation, cut: &str) -> io::Result<()> {
        for line @ PageLine { topic, time, label, text, .. } in &self.lines {
            match explanation.rerun().filter(|_| *topic == Some(Topic::Rerun) && !line.is_detail) {
                Some(command) if line.starts_entry() => writeln!(out, "{label}{}", printable(&command))?,
                Some(_) => {}
                None => writeln!(out, "{}", format!("{time}{label}{}", text.replace('…', cut)).trim_end())?,
            }
        }
        Ok(())
    }
}

/// A line that is cut reads better if it ends with a clause, where that costs little of it.
fn without_loose_end(line: &str) -> &str {
    line.rfind([';', ','])
        .filter(|&at| at > line.len() * 2 / 3 && !line[at + 1..].starts_with(char::is_numeric))
        .map_or(line, |at| &line[..at])
}

/// Allocates lines to the texts in order of priority, and returns how many lines are left.
fn allocate_lines(pieces: &mut [WrappedText], entries: &[ExplanationEntry], height: Option<usize>) -> usize {
    let Some(mut left) = height else {
        pieces.iter_mut().for_each(|piece| piece.shown = piece.lines.len());
        return usize::MAX;
    };
    let mut requests = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        let priority = piece.priority as usize;
        match entries[piece.entry].topic {
            _ if piece.priority == Priority::OnRequest => {}
            Topic::Answer | Topic::Fix => {
                requests.extend((0..piece.lines.len().min(MOST_LINES + 1)).map(|nth| (nth / 2, at, 1)))
            }
            Topic::Line(1..) => requests.push((priority, at, 1)),
            // Half a command is of no use.
            Topic::Rerun => requests.push((priority, at, piece.lines.len())),
            // Its title mostly repeats the error.
            Topic::Bucket => requests
                .extend((0..piece.lines.len().min(MOST_LINES)).map(|nth| (nth * Priority::Optional as usize, at, 1))),
            _ => requests.extend((0..piece.lines.len().min(MOST_LINES)).map(|nth| (priority + nth, at, 1))),
        }
    }
    requests.sort_unstable();
    for (_, at, count) in requests {
        if count <= left {
            (pieces[at].shown, left) = (pieces[at].shown + count, left - count);
        }
    }
    left
}
