//! Text measured, cut and wrapped in terminal columns.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn columns(text: &str) -> u16 {
    text.width().min(u16::MAX.into()) as u16
}

/// How many of `chars`' bytes fit in `width` columns.
pub fn fitting(chars: impl Iterator<Item = char>, width: u16) -> usize {
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= usize::from(width)
    };
    chars.take_while(fits).map(char::len_utf8).sum()
}

pub fn clip_end(text: &str, width: u16) -> Cow<'_, str> {
    match width {
        _ if fitting(text.chars(), width) == text.len() => text.into(),
        0 => "".into(),
        _ => format!("{}…", &text[..fitting(text.chars(), width - 1)]).into(),
    }
}

/// Drops the start of a name that does not fit, since paths differ at their ends.
pub fn clip_start(text: &str, width: u16) -> Cow<'_, str> {
    match width {
        _ if fitting(text.chars().rev(), width) == text.len() => text.into(),
        0 => "".into(),
        _ => format!("…{}", &text[text.len() - fitting(text.chars().rev(), width - 1)..]).into(),
    }
}

/// Breaks at spaces, and within a word that is longer than a line. It always returns at least one line.
pub fn wrap(text: &str, width: u16) -> Vec<String> {
    let options = textwrap::Options::new(width.max(2).into()).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(Cow::into_owned).collect()
}
