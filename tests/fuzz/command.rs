//! Runs a command in this process, and checks what it prints.

use std::fs::File;
use std::io::{Read, Seek};
use std::sync::LazyLock;

use clap::Parser;
use dvlens::cli::{self, Cli};

static STDOUT: LazyLock<File> = LazyLock::new(|| {
    let file = tempfile::tempfile().unwrap();
    rustix::stdio::dup2_stdout(&file).unwrap();
    file
});

pub struct Command {
    words: &'static str,
    parsed: Cli,
}

impl Command {
    pub fn new(words: &'static str) -> Command {
        Command { words, parsed: Cli::parse_from(["dvlens"].into_iter().chain(words.split(' '))) }
    }

    /// It may refuse the input.
    pub fn run(&self) {
        let (mut stdout, mut printed) = (&*STDOUT, String::new());
        stdout.set_len(0).and_then(|()| stdout.rewind()).unwrap();
        if cli::run(&self.parsed).is_err() {
            return;
        }
        let read = stdout.rewind().and_then(|()| stdout.read_to_string(&mut printed));
        assert!(read.is_ok(), "`{}` printed what is not UTF-8", self.words);
        if self.words.contains("--json") {
            for line in printed.lines() {
                let parsed = serde_json::from_str::<serde::de::IgnoredAny>(line);
                assert!(parsed.is_ok(), "`{}` printed what is not JSON: {line:?}", self.words);
            }
        } else {
            let steering = printed.chars().find(|&c| c.is_control() && !matches!(c, '\n' | '\t'));
            assert_eq!(steering, None, "`{}` printed a control character", self.words);
        }
    }
}
