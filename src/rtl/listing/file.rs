//! The text of one source file, with what a line's tokens depend on in the lines above it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::tokens::{Language, Token, TokenKind, Unclosed, tokens_of};
use crate::base::text::printable;
use crate::io;

/// The largest file that is shown.
pub const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// A longer line is cut off.
const LONGEST_LINE: usize = 2000;
const TAB_WIDTH: usize = 4;

pub struct SourceFile {
    pub path: PathBuf,
    pub modified: Option<SystemTime>,
    language: Language,
    lines: Vec<FileLine>,
    /// The lines within each branch of an `ifdef`.
    branches: Vec<Range<u32>>,
    /// The lines that end a module, an interface, a program or a package.
    unit_ends: Vec<u32>,
}

struct FileLine {
    text: String,
    unclosed: Unclosed,
    /// The line on which the use of a macro starts, if this one goes on with its arguments.
    macro_start: Option<u32>,
    /// The innermost around it.
    branch: Option<usize>,
}

impl SourceFile {
    /// The error is a sentence that names the file.
    pub fn read(path: &Path) -> Result<SourceFile, String> {
        let found = path.metadata().map_err(|cause| format!("{}: {cause}", path.display()))?;
        if !found.is_file() || found.len() > MAX_SOURCE_BYTES {
            return Err(format!("{} is not a source file of at most {} MiB", path.display(), MAX_SOURCE_BYTES >> 20));
        }
        let bytes = io::head(path, MAX_SOURCE_BYTES).map_err(|cause| cause.to_string())?;
        Ok(SourceFile {
            modified: found.modified().ok(),
            ..SourceFile::of_text(path, &String::from_utf8_lossy(&bytes))
        })
    }

    pub fn of_text(path: &Path, text: &str) -> SourceFile {
        let is_python = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("py"));
        let language = if is_python { Language::Python } else { Language::Verilog };
        let (lines, branches, unit_ends) = Default::default();
        let mut file = SourceFile { path: path.to_owned(), modified: None, language, lines, branches, unit_ends };
        let (mut unclosed, mut open_branches, mut open_macro) = (None, Vec::<usize>::new(), None::<(u32, usize)>);
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let (macro_start, branch) = (open_macro.map(|(start, _)| start), open_branches.last().copied());
            let mut line = FileLine { text: as_shown(line), unclosed, macro_start, branch };
            let mut follows_macro = false;
            for token in tokens_of(&line.text, language, &mut unclosed) {
                match (&line.text[token.span], &mut open_macro) {
                    ("(", Some((_, depth))) => *depth += 1,
                    ("(", None) if follows_macro => open_macro = Some((number, 1)),
                    (")", Some((_, 1))) => open_macro = None,
                    (")", Some((_, depth))) => *depth -= 1,
                    ("endmodule" | "endinterface" | "endprogram" | "endpackage", _) => file.unit_ends.push(number),
                    (word @ ("`ifdef" | "`ifndef" | "`elsif" | "`else" | "`endif"), _) => {
                        if let Some(ended) = open_branches.pop_if(|_| !word.starts_with("`if")) {
                            file.branches[ended].end = number;
                        }
                        line.branch = open_branches.last().copied();
                        if word != "`endif" {
                            open_branches.push(file.branches.len());
                            file.branches.push(number + 1..u32::MAX);
                        }
                    }
                    _ => {}
                }
                follows_macro = token.kind == TokenKind::Macro;
            }
            line.text.truncate(line.text.floor_char_boundary(LONGEST_LINE));
            file.lines.push(line);
        }
        file
    }

    pub fn line_count(&self) -> u32 {
        self.lines.len() as u32
    }

    fn line(&self, number: u32) -> Option<&FileLine> {
        self.lines.get((number as usize).checked_sub(1)?)
    }

    /// Lines count from 1, and have no tab or control character. One that the file lacks is empty.
    pub fn text(&self, line: u32) -> &str {
        self.line(line).map_or("", |line| &line.text)
    }

    pub fn tokens(&self, line: u32) -> Vec<Token> {
        self.line(line).map(|line| tokens_of(&line.text, self.language, &mut { line.unclosed })).unwrap_or_default()
    }

    pub(super) fn macro_start(&self, line: u32) -> Option<u32> {
        self.line(line)?.macro_start
    }

    /// The lines of the innermost `ifdef` branch around `line`.
    pub(super) fn branch_around(&self, line: u32) -> Option<Range<u32>> {
        Some(self.branches[self.line(line)?.branch?].clone())
    }

    /// The lines of the module that starts at `first`.
    pub(super) fn unit_from(&self, first: u32) -> Range<u32> {
        first..self.unit_ends.iter().find(|&&end| end >= first).map_or(u32::MAX, |end| end + 1)
    }

    /// The name in `` `include "name" ``.
    pub fn included_by(&self, line: u32) -> Option<&str> {
        let rest = self.text(line).trim_start().strip_prefix("`include")?;
        rest.split('"').nth(1)
    }

    /// The line that defines a macro, whose name comes with its backtick.
    pub fn definition_of(&self, used: &str) -> Option<u32> {
        (1..=self.line_count()).filter(|&line| self.text(line).contains("`define")).find(|&line| {
            let words: Vec<_> = self.tokens(line).into_iter().map(|token| &self.text(line)[token.span]).collect();
            words.windows(2).any(|pair| pair[0] == "`define" && Some(pair[1]) == used.strip_prefix('`'))
        })
    }
}

/// With tabs expanded and control characters escaped.
pub fn as_shown(line: &str) -> String {
    let mut pieces = line.trim_end().split('\t');
    let mut text = printable(pieces.next().unwrap_or_default()).into_owned();
    for piece in pieces {
        text.extend(std::iter::repeat_n(' ', TAB_WIDTH - text.len() % TAB_WIDTH));
        text += &printable(piece);
    }
    text
}
