//! Asks git for the last commit of each line of a file.
//!
//! A checkout's own settings can name programs for git to run: filters, text converters, a file monitor, and helpers
//! that fetch what a partial clone lacks. So git is asked only about the committed file, with the others turned off,
//! and the lines that were edited since are found here.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::io::{ProcessGroup, Progress};
use crate::rtl::listing::{SourceFile, as_shown};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const LONGEST_OUTPUT: u64 = 256 << 20;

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
        let (folder, mut output) = (file.path.parent()?, tempfile::tempfile().ok()?);
        folder.ancestors().find(|outer| outer.join(".git").exists())?;
        let mut git = Command::new("git");
        git.arg("-C").arg(folder).args(["--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
        git.args(["blame", "--porcelain", "--no-textconv", "HEAD", "--"]).arg(file.path.file_name()?);
        git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none"), ("GIT_OPTIONAL_LOCKS", "0")]);
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        git.stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null());
        let ended = ProcessGroup::spawn(&mut git).ok()?.wait_within(TIME_LIMIT, progress, || ()).ok()??;
        let mut bytes = Vec::new();
        output.rewind().and_then(|()| output.take(LONGEST_OUTPUT).read_to_end(&mut bytes)).ok()?;
        ended.ok()?.success().then(|| Blame::parse(&String::from_utf8_lossy(&bytes), file))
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
        Blame { commits, lines: matched(&own, &committed) }
    }

    /// `None` for a line that has been edited since the last commit.
    pub fn of_line(&self, line: u32) -> Option<&LineCommit> {
        Some(&self.commits[(*self.lines.get((line as usize).checked_sub(1)?)?)?])
    }
}

/// Pairs the lines at both ends that are the same, then the unique ones, and then the equal neighbours of paired ones.
fn matched(own: &[&str], committed: &[(String, usize)]) -> Vec<Option<usize>> {
    let mut places = FxHashMap::<&str, (usize, usize, usize)>::default();
    for (at, (text, _)) in committed.iter().enumerate() {
        let place = places.entry(text).or_default();
        (place.0, place.1) = (at, place.1 + 1);
    }
    own.iter().for_each(|text| places.entry(text).or_default().2 += 1);
    let mut paired: Vec<_> =
        own.iter().map(|text| Some(places[text]).filter(|it| (it.1, it.2) == (1, 1)).map(|it| it.0)).collect();
    let is_same = |line: usize, at: &usize| committed.get(*at).is_some_and(|(text, _)| text == own[line]);
    for line in 0..own.len() {
        let next = if line == 0 { Some(0) } else { paired[line - 1].map(|at| at + 1) };
        paired[line] = paired[line].or(next.filter(|at| is_same(line, at)));
    }
    for line in (0..own.len()).rev() {
        let below = paired.get(line + 1).copied().unwrap_or(Some(committed.len()));
        paired[line] = paired[line].or(below.and_then(|at| at.checked_sub(1)).filter(|at| is_same(line, at)));
    }
    paired.into_iter().map(|at| Some(committed[at?].1)).collect()
}
