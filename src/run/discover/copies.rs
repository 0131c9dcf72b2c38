//! Finds logs that are exact copies of another run's log.
//!
//! Two different tests can print identical logs, so a log counts as a copy only if its name or folder suggests that
//! too.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::layout::{RunFiles, name_of, stem_of};
use super::names::{self, words_of};
use super::strays::folder_of;
use crate::io::{Progress, Source};
use crate::run::verdict::evidence::FileEvidence;

const COPY_WORDS: [&str; 3] = ["copy", "last", "latest"];
const COPY_FOLDERS: [&str; 8] = ["copy", "last", "failed", "fail", "failures", "passed", "saved", "archive"];

/// Where an original is looked for.
#[derive(PartialEq, Eq, Hash)]
enum SearchArea {
    Anywhere,
    /// For a `sim.log` that a makefile leaves above the tests' own logs.
    Below(PathBuf),
    /// For two logs in different folders that have the same name and the same start time.
    Named(OsString),
}

/// The indices of the runs that may be originals, by the size of their logs.
pub struct Originals(FxHashMap<(u64, SearchArea), Vec<usize>>);

fn is_named_as_copy(file: &FileEvidence) -> bool {
    let [stem, folder] = [stem_of(file), name_of(folder_of(file)).into_owned()].map(|name| name.to_ascii_lowercase());
    stem.ends_with(')') || words_of(&stem).any(|word| COPY_WORDS.contains(&word)) || COPY_FOLDERS.contains(&&*folder)
}

impl Originals {
    pub fn of(runs: &[RunFiles]) -> Originals {
        let mut originals = FxHashMap::<_, Vec<_>>::default();
        for (at, file) in
            runs.iter().map(|group| &group.files[0]).enumerate().filter(|(_, file)| !is_named_as_copy(file))
        {
            // Two logs with default names in the same folder are never copies of each other.
            let folders = file.path.ancestors().skip(1 + usize::from(names::is_default_name(&stem_of(file))));
            let searches = [SearchArea::Anywhere, SearchArea::Named(file.path.file_name().unwrap_or_default().into())];
            for search in folders.map(|folder| SearchArea::Below(folder.into())).chain(searches) {
                originals.entry((file.size, search)).or_default().push(at);
            }
        }
        Originals(originals)
    }

    /// Whether `group` is a copy of one of `all`, which are the runs that were given to [`Originals::of`].
    pub fn has_original_of(&self, group: &RunFiles, all: &[RunFiles]) -> bool {
        let file = &group.files[0];
        let search = match () {
            () if file.size == 0
                || group.files[1..].iter().any(|other| other.shows_a_problem() && !other.is_build_noise()) =>
            {
                return false;
            }
            () if is_named_as_copy(file) => SearchArea::Anywhere,
            () if names::is_default_name(&stem_of(file)) => SearchArea::Below(folder_of(file).into()),
            () if file.identity.started.is_some() => {
                SearchArea::Named(file.path.file_name().unwrap_or_default().into())
            }
            () => return false,
        };
        let candidates = self.0.get(&(file.size, search)).into_iter().flatten().map(|&at| &all[at].files[0]);
        // Of two identical logs, the first counts as the original.
        let mut earlier = candidates.take_while(|other| other.path != file.path);
        earlier.any(|other| other.identity.agrees_with(&file.identity) && have_same_text(&file.path, &other.path))
    }
}

fn have_same_text(one: &Path, other: &Path) -> bool {
    const BLOCK: usize = 256 << 10;
    let (progress, mut buffers) = (&Progress::default(), (Vec::new(), Vec::new()));
    let (Ok(one), Ok(other)) = (Source::open(one, progress), Source::open(other, progress)) else { return false };
    (0..one.len()).step_by(BLOCK).all(|offset| {
        matches!((one.slice(offset, BLOCK, &mut buffers.0), other.slice(offset, BLOCK, &mut buffers.1)), (Ok(a), Ok(b)) if a == b)
    })
}
