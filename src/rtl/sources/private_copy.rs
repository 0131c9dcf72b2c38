//! A copy of a design's files that can be edited, compiled and run without touching the user's own.
//!
//! Each file keeps its whole path below the copy's root, so relative includes work and namesakes stay apart.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::{NoExpand, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FileIdentity, Sources};

/// A larger file that the RTL names is more likely a dump that it writes than a memory image that it reads.
const LARGEST_DATA_FILE: u64 = 64 << 20;
static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)(`include\s*)?"((?:[^"\\\n]|\\.)*)""#));
static ABSOLUTE_INCLUDE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)`include[ \t]*"/"#));

pub struct PrivateCopy {
    root: PathBuf,
    /// The design, with the copies in place of its files.
    pub sources: Sources,
    /// Stands for the working folder. It has the memory images and other files that the RTL names in strings.
    pub working_folder: PathBuf,
    /// The original of each copied source.
    originals: FxHashMap<PathBuf, FileIdentity>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl PrivateCopy {
    /// `read` has the files that elaboration read. Data files are looked for in the working folder, then in `run_folder`.
    pub fn new(sources: &Sources, read: &[PathBuf], run_folder: &Path, root: &Path) -> io::Result<PrivateCopy> {
        let (here, job) = (std::env::current_dir()?, &sources.job);
        let (root, sources, originals) = (std::path::absolute(root)?, sources.clone(), FxHashMap::default());
        let mut copy = PrivateCopy { root, sources, working_folder: PathBuf::new(), originals };
        copy.working_folder = copy.folder_for(&here)?;
        let searched = job.include_folders.iter().chain(&job.library_folders).chain([&here]);
        let searched: Vec<_> = searched.filter_map(|folder| folder.canonicalize().ok()).collect();
        let mut waiting: Vec<_> = job.files.iter().chain(&job.library_files).chain(read).map(|it| placed(it)).collect();
        // A compiler finds a library's module, or an include that a macro names, by a path that no string shows.
        let unlisted = read.iter().filter(|file| !job.files.contains(file)).filter_map(|file| file.file_name());
        waiting.extend(unlisted.flat_map(|name| searched.iter().map(move |folder| folder.join(name))));
        let settings = [&job.defines[..], &job.params].concat();
        let mut data: FxHashSet<PathBuf> =
            settings.iter().filter_map(|setting| Some(setting.split_once('=')?.1.trim_matches('"').into())).collect();
        while let Some(file) = waiting.pop() {
            let target = copy.place_of(&file);
            let Some(identity) = FileIdentity::of(&file).filter(|_| file.is_file()) else { continue };
            if copy.originals.insert(target.clone(), identity).is_some() {
                continue;
            }
            let text = fs::read(&file)?;
            copy.write(&target, &text)?;
            for string in STRING.captures_iter(&text) {
                let named = Path::new(std::ffi::OsStr::from_bytes(&string[2]));
                if string.get(1).is_some() {
                    let folders = file.parent().into_iter().chain(searched.iter().map(PathBuf::as_path));
                    waiting.extend(folders.map(|folder| folder.join(named)));
                } else {
                    data.insert(named.to_owned());
                }
            }
        }
        for named in data.iter().filter(|named| named.is_relative()) {
            let is_data =
                |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_DATA_FILE);
            let target = copy.place_of(&here.join(named));
            if let Some(file) = [&here, run_folder].into_iter().map(|folder| folder.join(named)).find(is_data)
                && !target.exists()
                && let Ok(content) = fs::read(file)
            {
                copy.write(&target, &content)?;
            }
        }
        let mut job = job.clone();
        for file in job.files.iter_mut().chain(&mut job.library_files) {
            *file = copy.place_of(&placed(file));
        }
        // The user's folders come last, for a file that only this simulator reads.
        for folders in [&mut job.include_folders, &mut job.library_folders] {
            let real = folders.iter().filter_map(|folder| folder.canonicalize().ok());
            let copies = real.map(|folder| copy.folder_for(&folder)).collect::<io::Result<Vec<_>>>()?;
            folders.splice(..0, copies);
        }
        copy.sources.job = job;
        Ok(copy)
    }

    /// Gives every copy of `original` this text, and returns whether there is any.
    pub fn set_text(&self, original: &Path, text: &[u8]) -> io::Result<bool> {
        let (wanted, mut is_copied) = (FileIdentity::of(original), false);
        for (target, _) in self.originals.iter().filter(|(_, identity)| Some(*identity) == wanted.as_ref()) {
            self.write(target, text)?;
            is_copied = true;
        }
        Ok(is_copied)
    }

    /// `text` with the user's paths in place of the copies'.
    pub fn with_original_paths(&self, text: &str) -> String {
        text.replace(&*self.root.to_string_lossy(), "")
    }

    fn write(&self, target: &Path, text: &[u8]) -> io::Result<()> {
        let include = [b"`include \"", self.root.as_os_str().as_bytes(), b"/"].concat();
        fs::create_dir_all(target.parent().unwrap_or(&self.root))?;
        fs::write(target, ABSOLUTE_INCLUDE.replace_all(text, NoExpand(&include)))
    }

    fn folder_for(&self, folder: &Path) -> io::Result<PathBuf> {
        let target = self.place_of(folder);
        fs::create_dir_all(&target).map(|()| target)
    }

    /// It is below the root however many `..` the absolute `path` has.
    fn place_of(&self, path: &Path) -> PathBuf {
        let mut below = PathBuf::new();
        for component in path.components() {
            match component {
                Component::Normal(name) => below.push(name),
                Component::ParentDir => _ = below.pop(),
                _ => {}
            }
        }
        self.root.join(below)
    }
}

/// The file in its real folder, from which a `..` leads where it does for a compiler.
fn placed(file: &Path) -> PathBuf {
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(file.file_name()).map_or_else(|| file.to_owned(), |(folder, name)| folder.join(name))
}
