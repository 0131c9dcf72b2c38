//! Keeps elaborated designs on disk until a file that they came from changes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt::Write;
use std::fs::{self, DirEntry, FileType};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use rayon::prelude::*;
use regex::bytes::Regex;
use sha1_smol::{DIGEST_LENGTH, Sha1};

use super::CompileJob;
use crate::io::{CacheLimit, DiskCache, cache_folder};
use crate::rtl::{DesignError, Model};

const CACHE_BYTES: u64 = 512 << 20;
const HEADER_ENDINGS: [&str; 7] = ["v", "sv", "vh", "svh", "svi", "h", "inc"];

/// The key lists only the folders themselves, and not those below them.
static NESTED_INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"`include\s*"([^"\n]*/[^"\n]*)""#).expect("a valid pattern"));

/// An entry is the encoded model, its checksum, and a digest of its files.
pub fn load_or(job: &CompileJob, elaborate: impl FnOnce() -> Result<Model, DesignError>) -> Result<Model, DesignError> {
    let cache = cache_folder().map(|all| DiskCache::open(&all.join("designs"), CacheLimit::Bytes(CACHE_BYTES)));
    let Some(Ok(cache)) = cache else { return elaborate() };
    let entry = cache.entry(&key(job), "model");
    if let Some(model) = read(&entry, job) {
        cache.touch(&entry);
        return Ok(model);
    }
    let started = SystemTime::now();
    let model = elaborate()?;
    let digest = digest(&model.files, job);
    // A file saved meanwhile may not be the one that slang saw. A cache that cannot be written only costs time.
    if model.files.iter().all(|file| file.metadata().and_then(|file| file.modified()).ok() < Some(started)) {
        cache.store(&entry, &[model.encoded(), &checksum(model.encoded()), &digest].concat()).ok();
    }
    Ok(model)
}

fn read(entry: &Path, job: &CompileJob) -> Option<Model> {
    let mut encoded = fs::read(entry).ok()?;
    let (rest, &stored_digest) = encoded.split_last_chunk()?;
    let (model, &stored_checksum) = rest.split_last_chunk()?;
    if checksum(model) != stored_checksum {
        return None;
    }
    encoded.truncate(model.len());
    Model::decode(encoded).ok().filter(|model| digest(&model.files, job) == stored_digest)
}

/// The key covers everything except the files' text: the options, where links point, and which files could be found.
fn key(job: &CompileJob) -> String {
    let sources = || job.files.iter().chain(&job.library_files);
    let mut key = format!("{} {:?} {job:?}", env!("SHIM_DIGEST"), std::env::current_dir().ok());
    let searched: BTreeSet<_> = job.include_folders.iter().chain(&job.library_folders).map(PathBuf::as_path).collect();
    let folders: BTreeSet<_> = sources().filter_map(|file| file.parent()).chain(searched.iter().copied()).collect();
    for folder in folders {
        // A source often lies beside logs and waveforms that come and go.
        let could_be_read = |path: &Path| {
            searched.contains(folder)
                || path.extension().is_some_and(|end| HEADER_ENDINGS.iter().any(|own| end == *own))
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| could_be_read(&entry.path()));
        let listing: BTreeSet<_> = entries.map(|entry| (entry.file_name(), entry.ino(), link_target(&entry))).collect();
        _ = write!(key, "{:?} {listing:?}", folder.canonicalize().ok());
    }
    for link in sources().filter(|file| file.is_symlink()) {
        _ = write!(key, "{:?}", link.canonicalize().ok());
    }
    key
}

fn link_target(entry: &DirEntry) -> Option<PathBuf> {
    entry.file_type().ok().filter(FileType::is_symlink).and_then(|_| entry.path().canonicalize().ok())
}

fn checksum(encoded: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(encoded);
    crc.sum().to_le_bytes()
}

/// Of the files' text, and of the headers in subfolders that their includes would now find.
fn digest(files: &[PathBuf], job: &CompileJob) -> [u8; DIGEST_LENGTH] {
    let of_file = |file: &PathBuf| {
        // A `line directive can name a file that is not there, or a device.
        let text = if file.is_file() { fs::read(file).unwrap_or_default() } else { Vec::new() };
        let mut digest = Sha1::from(&text);
        for include in NESTED_INCLUDE.captures_iter(&text) {
            let mut folders = file.parent().into_iter().chain(job.include_folders.iter().map(PathBuf::as_path));
            let found = folders.find_map(|folder| folder.join(OsStr::from_bytes(&include[1])).canonicalize().ok());
            digest.update(found.unwrap_or_default().as_os_str().as_bytes());
        }
        digest.digest().bytes()
    };
    let each: Vec<_> = files.par_iter().map(of_file).collect();
    Sha1::from(each.as_flattened()).digest().bytes()
}
