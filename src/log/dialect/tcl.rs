//! The commands that Questa and xsim echo from their run scripts.

use super::Dialect;
use crate::log::bytes::ByteParsing;
use crate::log::message::{Line, RunEvent};

pub const DIALECT: Dialect = Dialect { initials: "req ", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    match line.after(" ").unwrap_or(line).trim_ascii_end() {
        b"run -all" | b"run -a" | b"run all" => RunEvent::Unbounded.into(),
        b"exit" | b"quit" | b"quit -f" | b"quit -force" | b"quit -sim" => RunEvent::Quit.into(),
        _ => None,
    }
}
