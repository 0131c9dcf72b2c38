//! Runs `verilator --json-only`, and caches the result until a file that it read changes.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha1_smol::Sha1;

use super::tree::Tree;
use super::{Design, DesignError, Sources, hierarchy};
use crate::io::{CacheLimit, DiskCache, ProcessGroup, Progress, Workspace, cache_folder};

/// Increase this when the stored form or its content changes.
const CACHE_FORMAT: &str = "7";
const CACHED_DESIGNS: u64 = 16;
/// The largest JSON syntax tree that is read.
pub const MAX_TREE_MIB: u64 = 512;
/// The tree nests as deep as the longest `else if` chain or expression.
const STACK_BYTES: usize = 512 << 20;
const OPTIONS: [&str; 8] = [
    "--json-only",
    "--timing",
    "--bbox-sys",
    "--bbox-unsup",
    "--relative-includes",
    "-Wno-fatal",
    "-Wno-lint",
    "-Wno-style",
];

#[derive(Serialize, Deserialize)]
struct Cached {
    /// A hash of the text of the design's files.
    digest: String,
    design: Design,
}

impl Design {
    /// Runs Verilator.
    pub fn elaborate(sources: &Sources, progress: &Progress) -> Result<Design, DesignError> {
        with_tree(sources, progress, hierarchy::flatten)
    }

    /// Like [`Design::elaborate`], through the cache.
    pub fn load(sources: &Sources, progress: &Progress) -> Result<Design, DesignError> {
        let cache =
            cache_folder().map(|all| DiskCache::open(&all.join("designs"), CacheLimit::Entries(CACHED_DESIGNS)));
        let Some((Ok(cache), key)) = cache.zip(cache_key(sources)) else { return Design::elaborate(sources, progress) };
        let entry = cache.entry(&key, "json");
        if let Some(design) = read_cached(&entry) {
            return Ok(design);
        }
        let started = SystemTime::now();
        let design = Design::elaborate(sources, progress)?;
        let Some(digest) = digest(&design.files) else { return Ok(design) };
        let cached = Cached { digest, design };
        // A file saved meanwhile may not be the one that Verilator saw. A cache that cannot be written only costs time.
        if cached.design.files.iter().all(|file| modified(file) < Some(started)) {
            cache.store(&entry, &serde_json::to_vec(&cached).map_err(unusable)?).ok();
        }
        Ok(cached.design)
    }
}

/// Runs Verilator, and gives `work` its tree and the files that it read.
pub(super) fn with_tree<T: Send>(
    sources: &Sources,
    progress: &Progress,
    work: impl FnOnce(&Tree, Vec<PathBuf>) -> Result<T, DesignError> + Send,
) -> Result<T, DesignError> {
    let folder = Workspace::within(&std::env::temp_dir()).map_err(unusable)?;
    run(sources, folder.path(), progress)?;
    std::thread::scope(|scope| {
        let reader =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || read(folder.path(), work));
        reader.map_err(unusable)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn unusable(cause: impl ToString) -> DesignError {
    DesignError::Unusable(cause.to_string())
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn run(sources: &Sources, folder: &Path, progress: &Progress) -> Result<(), DesignError> {
    let messages = folder.join("messages");
    let mut command = Command::new("verilator");
    command.args(OPTIONS).args(["--prefix", "V", "--Mdir"]).arg(folder).args(sources.for_verilator());
    let job = sources.job();
    command.args(job.params.iter().map(|param| format!("-G{param}")));
    command.args(job.tops.iter().take(1).flat_map(|top| ["--top-module", top]));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&messages).map_err(unusable)?);
    let verilator = ProcessGroup::spawn(&mut command).map_err(DesignError::NoVerilator)?;
    let status = verilator.wait(progress)?.map_err(unusable)?;
    if status.success() {
        return Ok(());
    }
    let messages = String::from_utf8_lossy(&fs::read(messages).map_err(unusable)?).into_owned();
    let first = messages.lines().find(|line| line.starts_with("%Error")).or(messages.lines().next());
    Err(DesignError::Rejected(first.map_or_else(|| status.to_string(), str::to_owned)))
}

fn read<T>(folder: &Path, work: impl FnOnce(&Tree, Vec<PathBuf>) -> Result<T, DesignError>) -> Result<T, DesignError> {
    let parse = |name: &str| {
        let file = File::open(folder.join(name)).map_err(unusable)?;
        if file.metadata().map_err(unusable)?.len() > MAX_TREE_MIB << 20 {
            return Err(unusable(format!(
                "it is larger than the limit of {MAX_TREE_MIB} MiB; name a smaller --module"
            )));
        }
        let mut parser = serde_json::Deserializer::from_reader(BufReader::new(file));
        parser.disable_recursion_limit();
        Value::deserialize(&mut parser).map_err(unusable)
    };
    let (meta, root) = (parse("V.tree.meta.json")?, parse("V.tree.json")?);
    let (mut files, mut letters) = (Vec::new(), FxHashMap::default());
    for (letter, file) in meta["files"].as_object().into_iter().flatten() {
        // The name is kept as given, because a symbolic link may later point elsewhere.
        let path = file["filename"].as_str().filter(|name| !name.starts_with('<'));
        if let Some(path) = path.and_then(|path| std::path::absolute(path).ok()) {
            letters.insert(letter.as_str(), files.len() as u32);
            files.push(path);
        }
    }
    work(&Tree::new(&root, letters), files)
}

/// The key covers everything except the files' text: the arguments, which Verilator runs, and which files could be found.
fn cache_key(sources: &Sources) -> Option<String> {
    let on_path = std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join("verilator"))
        .find(|program| program.is_file())?;
    let mut key = format!("{CACHE_FORMAT} {on_path:?} {:?} {:?}", modified(&on_path), sources.job());
    key += &format!("{:?}", std::env::current_dir().ok()?);
    for folder in &sources.job().include_folders {
        let mut names: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.file_name()).collect();
        names.sort_unstable();
        key += &format!("{names:?}");
    }
    Some(key)
}

fn digest(files: &[PathBuf]) -> Option<String> {
    let mut all = Sha1::new();
    for file in files {
        // A `line directive can name a file that is not there, or a device.
        let text = if file.is_file() { fs::read(file).ok()? } else { Vec::new() };
        all.update(&Sha1::from(text).digest().bytes());
    }
    Some(all.digest().to_string())
}

fn read_cached(entry: &Path) -> Option<Design> {
    let cached: Cached = serde_json::from_slice(&fs::read(entry).ok()?).ok()?;
    (digest(&cached.design.files)? == cached.digest).then_some(cached.design)
}
