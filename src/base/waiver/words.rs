//! Splits a line of a waiver file into words, and quotes a value for one.

use std::borrow::Cow;

/// Splits at spaces and tabs. Double quotes protect those and `#`. Inside quotes, `\"` is a quote and `\\` is a
/// backslash. A `#` at the start of a word begins a comment.
pub fn split(line: &str) -> Result<Vec<String>, String> {
    let (mut words, mut chars) = (Vec::new(), line.chars().peekable());
    let (mut word, mut is_quoted) = (None::<String>, false);
    while let Some(c) = chars.next() {
        match c {
            '"' => {
                is_quoted = !is_quoted;
                word.get_or_insert_default();
            }
            '\\' if is_quoted => word.get_or_insert_default().push(chars.next_if(|c| "\"\\".contains(*c)).unwrap_or(c)),
            _ if is_quoted => word.get_or_insert_default().push(c),
            ' ' | '\t' => words.extend(word.take()),
            '#' if word.is_none() => break,
            '“' | '”' | '„' => return Err(format!("{c} is a curly quote; use \"")),
            _ if c.is_whitespace() || c.is_control() => {
                return Err(format!("U+{:04X} separates two words; use a plain space", u32::from(c)));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    if is_quoted { Err("a \" is not closed".to_owned()) } else { Ok(words) }
}

/// Quotes `value` if it needs that after a key's `=`.
pub fn quoted(value: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_graphic() && c != '"';
    if !value.is_empty() && value.chars().all(is_plain) {
        return value.into();
    }
    format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"")).into()
}
