//! Asks git for the last commit of each line of a file.
//!
//! Git is asked only about the committed file, so that no filter runs. The lines that were edited since are found here.

use std::ffi::OsStr;

use rustc_hash::FxHashMap;

use crate::io::line_pairs::paired_lines;
use crate::io::{Progress, git};
use crate::rtl::listing::{SourceFile, as_shown};

#[derive(Clone, Default)]
pub struct LineCommit {
    pub hash: String,
    pub author: String,
    pub date: String,
    pub subject: String,
}

pub struct Blame {
    commits: Vec<LineCommit>,
    /// For each line of the file, its commit.
    lines: Vec<Option<usize>>,
}

impl Blame {
    /// `None` if there is no git, the file is in no commit, or git takes too long.
    pub fn of(file: &SourceFile, progress: &Progress) -> Option<Blame> {
        git::checkout_around(&file.path)?;
        let arguments = ["blame", "--porcelain", "--no-textconv", "HEAD", "--"].map(OsStr::new);
        let porcelain = git::output(file.path.parent()?, arguments.iter().chain([&file.path.file_name()?]), progress)?;
        Some(Blame::parse(&String::from_utf8_lossy(&porcelain), file))
    }

    fn parse(porcelain: &str, file: &SourceFile) -> Blame {
        let (mut commits, mut known) = (Vec::<LineCommit>::new(), FxHashMap::default());
        let (mut committed, mut current) = (Vec::new(), None::<usize>);
        for line in porcelain.lines() {
            let (key, value) = line.split_once(' ').unwrap_or_default();
            match current {
                Some(commit) if let Some(text) = line.strip_prefix('\t') => {
                    committed.push((as_shown(text.trim_start_matches('\u{feff}')), commit));
                    current = None;
                }
                Some(commit) if key == "author" => commits[commit].author = value.to_owned(),
                Some(commit) if key == "summary" => commits[commit].subject = value.to_owned(),
                Some(commit) if key == "author-time" => {
                    let time = value.parse().ok().and_then(|seconds| chrono::DateTime::from_timestamp(seconds, 0));
                    commits[commit].date = time.map(|time| time.date_naive().to_string()).unwrap_or_default();
                }
                Some(_) => {}
                None => {
                    current = Some(*known.entry(key).or_insert_with(|| {
                        commits.push(LineCommit { hash: key.to_owned(), ..LineCommit::default() });
                        commits.len() - 1
                    }));
                }
            }
        }
        let own: Vec<_> = (1..=file.line_count()).map(|line| file.text(line)).collect();
        let texts: Vec<_> = committed.iter().map(|(text, _)| text.as_str()).collect();
        Blame { commits, lines: paired_lines(&own, &texts).into_iter().map(|at| Some(committed[at?].1)).collect() }
    }

    /// `None` for a line that has been edited since the last commit.
    pub fn of_line(&self, line: u32) -> Option<&LineCommit> {
        Some(&self.commits[(*self.lines.get((line as usize).checked_sub(1)?)?)?])
    }
}
