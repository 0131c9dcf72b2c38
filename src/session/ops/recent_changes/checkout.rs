//! One checkout or submodule: what it held at the good commit, and its commits since then.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::CommitSummary;
use crate::base::text::printable;
use crate::io::{Progress, git};

const SHORT_HASH_DIGITS: usize = 7;

/// The good commit, and the checkout that has it.
pub struct GoodCommit {
    top: PathBuf,
    hash: String,
}

pub struct Checkout<'a> {
    pub top: &'a Path,
    /// The commits since the good one, as git takes them.
    pub range: String,
    /// The hash of each file at the good commit, by its path below `top`.
    pub good_files: FxHashMap<PathBuf, String>,
    /// The commits since then, by their full hashes.
    pub commits: FxHashMap<String, CommitSummary>,
    pub progress: &'a Progress,
}

impl GoodCommit {
    /// Looks in each of `checkouts` in turn. Of a submodule, the projects around it are asked first.
    pub fn find<'a>(revision: &str, checkouts: impl Iterator<Item = &'a Path>, progress: &Progress) -> Option<Self> {
        let commit = Some(format!("{revision}^{{commit}}")).filter(|_| !revision.starts_with(['-', '^']))?;
        let outermost_first = |top: &'a Path| {
            let is_submodule = |inner: &Path, outer: &Path| submodule_commit(outer, "HEAD", inner, progress).is_some();
            let outer = |&inner: &&'a Path| git::checkout_around(inner).filter(|outer| is_submodule(inner, outer));
            std::iter::successors(Some(top), outer).collect::<Vec<_>>().into_iter().rev()
        };
        let known =
            |top: &Path| Some(GoodCommit { top: top.to_owned(), hash: resolve(top, commit.as_ref(), progress)? });
        checkouts.flat_map(outermost_first).find_map(known)
    }

    /// The commit that the checkout at `top` was at then. The inner `None` is for a submodule that was added since.
    fn within(&self, top: &Path, progress: &Progress) -> Option<Option<String>> {
        if top == self.top {
            return Some(Some(self.hash.clone()));
        }
        let outer = git::checkout_around(top)?;
        let then = self.within(outer, progress)?.and_then(|hash| submodule_commit(outer, &hash, top, progress));
        (then.is_some() || submodule_commit(outer, "HEAD", top, progress).is_some()).then_some(then)
    }
}

impl<'a> Checkout<'a> {
    /// `None` if it has nothing to do with the good commit, or git cannot read it.
    pub fn open(top: &'a Path, good: &GoodCommit, progress: &'a Progress) -> Option<Checkout<'a>> {
        let (then, mut good_files) = (good.within(top, progress)?, FxHashMap::default());
        if let Some(hash) = &then {
            for entry in git::output(top, ["ls-tree", "-r", "-z", hash], progress)?.split(|&byte| byte == 0) {
                // An entry is `MODE TYPE HASH`, a tab and the path.
                let Some(tab) = memchr::memchr(b'\t', entry) else { continue };
                let hash = str::from_utf8(&entry[..tab]).ok()?.rsplit(' ').next()?;
                good_files.insert(OsStr::from_bytes(&entry[tab + 1..]).into(), hash.to_owned());
            }
        }
        let range = then.map_or("HEAD".to_owned(), |hash| format!("{hash}..HEAD"));
        let listed = git::output(top, ["rev-list", "--format=%H%x00%an%x00%s", &range, "--"], progress)?;
        let commits = String::from_utf8_lossy(&listed).lines().filter_map(listed_commit).collect();
        Some(Checkout { top, range, good_files, commits, progress })
    }

    pub fn git(&self, arguments: &[&str], last: &OsStr) -> Option<String> {
        let printed = git::output(self.top, arguments.iter().map(OsStr::new).chain([last]), self.progress)?;
        Some(String::from_utf8_lossy(&printed).into_owned())
    }
}

/// Git's name for what `commit` has at `path`.
pub fn object_name(commit: &str, path: &Path) -> OsString {
    OsString::from_iter([OsStr::new(commit), OsStr::new(":"), path.as_os_str()])
}

fn listed_commit(line: &str) -> Option<(String, CommitSummary)> {
    let mut fields = line.splitn(3, '\0').map(|field| printable(field).into_owned());
    let (hash, author, subject) = (fields.next()?, fields.next()?, fields.next()?);
    let short_hash = hash.get(..SHORT_HASH_DIGITS)?.to_owned();
    Some((hash, CommitSummary { short_hash, author, subject }))
}

fn resolve(top: &Path, name: &OsStr, progress: &Progress) -> Option<String> {
    let printed =
        git::output(top, ["rev-parse", "--verify", "--quiet"].map(OsStr::new).iter().chain([&name]), progress)?;
    Some(String::from_utf8(printed).ok()?.trim().to_owned())
}

fn submodule_commit(outer: &Path, commit: &str, inner: &Path, progress: &Progress) -> Option<String> {
    resolve(outer, &object_name(commit, inner.strip_prefix(outer).ok()?), progress)
}
