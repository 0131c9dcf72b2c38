//! Makes a message fit a narrow pane without losing what matters in it. The raw view shows it as it was written.

use std::borrow::Cow;

use crate::base::long_values::LongPair;
use crate::log::LogRow;
use crate::tui::prelude::*;

/// A path that is cut keeps at least this much, for the name of its file.
const SHORTEST_PATH: u16 = 20;

/// Takes from the later lines of each message the indent that they all have. cocotb gives them 56 spaces.
pub fn unindented(mut rows: Vec<(u32, LogRow)>) -> impl Iterator<Item = (u32, LogRow)> {
    let indent = |text: &str| text.len() - text.trim_start_matches(' ').len();
    for lines in rows.chunk_by_mut(|(_, one), (_, next)| one.continues && next.continues) {
        let written = lines.iter().filter(|(_, row)| row.continues && !row.text.trim().is_empty());
        let shared = written.map(|(_, row)| indent(&row.text)).min().unwrap_or(0);
        for (_, row) in lines {
            row.text.drain(..shared.min(indent(&row.text)));
        }
    }
    rows.into_iter()
}

/// If `text` is wider than `room`, shortens a traceback's path from its start, or two long values to where they differ.
pub fn fitted(text: &str, room: u16) -> Cow<'_, str> {
    if text.len() <= room.into() {
        return text.into();
    }
    let (indent, written) = text.split_at(text.len() - text.trim_start().len());
    if let Some(rest) = written.strip_prefix("File \"")
        && let Some((path, after)) = rest.split_once("\", line ")
    {
        let path_room = room.saturating_sub(columns(text) - columns(path)).max(SHORTEST_PATH);
        return format!("{indent}File \"{}\", line {after}", clip_start(path, path_room)).into();
    }
    LongPair::find(text).map_or(text.into(), |pair| pair.shortened())
}
