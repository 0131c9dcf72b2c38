//! Judges a plain line together with the message above it, to which it may belong.

use crate::io::{InputError, Source};
use crate::log::bytes::ByteParsing;
use crate::log::{self, Message, Severity, Statement, Trouble};
use crate::run::discover::names::FileKind;

/// The last message that was read.
#[derive(Clone, Copy, Default)]
pub enum MessageAbove {
    #[default]
    None,
    /// A tool's message that starts at this offset. Its format shows where it ends.
    Unmeasured(u64),
    EndsAt(u64),
    /// A UVM message has no end marker, so the next lines may belong to it or come from the design.
    UvmInfo,
    UvmWarningOrError,
    /// The table that `+DVLENS_SUMMARY` prints. Its rows only count messages that have been judged already.
    OwnSummary,
}

pub struct PlainLine<'a> {
    pub statement: Statement,
    pub content: &'a [u8],
    pub offset: u64,
    pub kind: FileKind,
    pub is_after_end: bool,
    pub test: Option<&'a str>,
}

/// Whether a line is a row of a printed UVM object: a name, a type, a size and a value.
fn is_table_row(line: &[u8]) -> bool {
    let (size, value) = line.trim_ascii().past("  ").word().1.word();
    (size == b"-" || size.iter().all(u8::is_ascii_digit)) && !value.is_empty()
}

fn names_timeouts(test: &str) -> bool {
    test.to_ascii_lowercase().replace('_', "").contains("timeout")
}

impl MessageAbove {
    pub fn after_message(content: &[u8], message: &Message, offset: u64) -> MessageAbove {
        match message.sev {
            _ if !content.starts("UVM_") => MessageAbove::Unmeasured(offset),
            Severity::Info if message.id == log::SUMMARY_ID.as_bytes() => MessageAbove::OwnSummary,
            Severity::Info => MessageAbove::UvmInfo,
            _ => MessageAbove::UvmWarningOrError,
        }
    }

    /// A quick test for the rows of a printed UVM object, which are the commonest plain lines in UVM logs.
    pub fn is_in_printed_object(self, line: &[u8]) -> bool {
        let mut words = line.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
        let is_size = |word: &[u8]| word == b"-" || word == b"Size" || word.iter().all(u8::is_ascii_digit);
        matches!(self, MessageAbove::UvmInfo)
            && words.nth(2).is_some_and(is_size)
            && words.count() == 1
            && line.trim_ascii_start().has("  ")
            && !line.contains(&b':')
    }

    /// What the line's statement means after this message.
    pub fn judge(&mut self, line: PlainLine, source: &Source) -> Result<Option<Statement>, InputError> {
        let failure = match line.statement {
            Statement::Failure(failure) => Some(failure),
            Statement::Undecided => None,
            claim => return Ok(Some(claim)),
        };
        if let MessageAbove::Unmeasured(start) = *self {
            *self = MessageAbove::EndsAt(log::entry_end(source, start)?);
        }
        let is_unmistakable =
            failure.is_some_and(|failure| failure.is_label || failure.trouble == Trouble::Fail && failure.is_verdict);
        let is_label = failure.is_some_and(|failure| failure.is_label);
        let is_timeout = failure.is_some_and(|failure| failure.trouble == Trouble::Timeout);
        Ok(match *self {
            MessageAbove::EndsAt(end) if line.offset < end => None,
            MessageAbove::OwnSummary if line.content.trim_ascii_start().starts("| ") => None,
            MessageAbove::UvmInfo | MessageAbove::UvmWarningOrError if is_table_row(line.content) && !is_label => None,
            _ if is_unmistakable => Some(line.statement),
            // Compilers quote source code, and describe what they merely warn of.
            _ if line.kind == FileKind::BuildLog => None,
            MessageAbove::UvmWarningOrError => Some(Statement::Undecided),
            // A real watchdog would have stopped UVM before its summary, so in a timeout test this may be the design's.
            MessageAbove::UvmInfo if is_timeout && line.test.is_some_and(names_timeouts) => Some(Statement::Undecided),
            // Coverage reports and the like follow a simulation, and so may a script that compares its output.
            _ if line.is_after_end && failure.is_some_and(|failure| failure.trouble == Trouble::Error) => {
                Some(Statement::Undecided)
            }
            _ => Some(line.statement),
        })
    }
}
