//! Keeps the simulation from writing over a recording, as a testbench does whose `$dumpfile` has the recording's name.
//!
//! Whatever would write, remove or replace a protected file does that to another file beside it instead.

#![allow(unsafe_code, reason = "it stands in for functions of the C library")]

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::exports::guard;
use crate::imports;

const DIVERTED_PREFIX: &str = "w2s_dump_";
/// `O_WRONLY` and `O_RDWR`.
const WRITING_FLAGS: i32 = 3;

struct Protected {
    /// The device and inode, which are the same through any link.
    identity: (u64, u64),
    is_announced: bool,
}

static PROTECTED: Mutex<Vec<Protected>> = Mutex::new(Vec::new());

unsafe extern "C" {
    fn open64(path: *const c_char, flags: i32, ...) -> i32;
    fn fopen64(path: *const c_char, mode: *const c_char) -> *mut c_void;
    fn unlink(path: *const c_char) -> i32;
    fn remove(path: *const c_char) -> i32;
    fn rename(from: *const c_char, to: *const c_char) -> i32;
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(std::fs::Metadata::is_file).map(|found| (found.dev(), found.ino()))
}

/// This covers only the libraries that the simulator has loaded so far.
pub fn protect(path: &Path) {
    let Some(identity) = identity(path) else { return };
    PROTECTED.lock().unwrap_or_else(PoisonError::into_inner).push(Protected { identity, is_announced: false });
    // SAFETY: each has the signature of its function. The optional argument of `open` is passed like any other.
    unsafe {
        imports::replace(&[
            (c"open", guarded_open as *const ()),
            (c"open64", guarded_open as *const ()),
            (c"fopen", guarded_fopen as *const ()),
            (c"fopen64", guarded_fopen as *const ()),
            (c"unlink", guarded_unlink as *const ()),
            (c"remove", guarded_remove as *const ()),
            (c"rename", guarded_rename as *const ()),
        ]);
    }
}

/// The file that stands in for `path`, if that is protected.
fn substitute(path: &Path) -> Option<CString> {
    let (identity, mut protected) = (identity(path)?, PROTECTED.lock().ok()?);
    let file = protected.iter_mut().find(|file| file.identity == identity)?;
    let other = path.with_file_name(OsString::from_iter([DIVERTED_PREFIX.as_ref(), path.file_name()?]));
    if !std::mem::replace(&mut file.is_announced, true) {
        println!("W2S: {} is the recording, so the simulation writes {} instead", path.display(), other.display());
    }
    CString::new(other.into_os_string().into_vec()).ok()
}

/// Calls `change` with `path`, or with its substitute.
///
/// # Safety
/// `path` is null or ends in NUL.
unsafe fn diverted<T>(path: *const c_char, change: impl FnOnce(*const c_char) -> T) -> T {
    // SAFETY: as the caller promises.
    let name = (!path.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    let other = guard(None, || substitute(Path::new(name?)));
    change(other.as_deref().map_or(path, CStr::as_ptr))
}

unsafe extern "C" fn guarded_open(path: *const c_char, flags: i32, mode: u32) -> i32 {
    // SAFETY: the arguments are those of a call of `open`.
    unsafe {
        if flags & WRITING_FLAGS == 0 {
            open64(path, flags, mode)
        } else {
            diverted(path, |path| open64(path, flags, mode))
        }
    }
}

unsafe extern "C" fn guarded_fopen(path: *const c_char, mode: *const c_char) -> *mut c_void {
    // SAFETY: the arguments are those of a call of `fopen`.
    unsafe {
        let writes = CStr::from_ptr(mode).to_bytes().iter().any(|letter| b"wa+".contains(letter));
        if writes { diverted(path, |path| fopen64(path, mode)) } else { fopen64(path, mode) }
    }
}

unsafe extern "C" fn guarded_unlink(path: *const c_char) -> i32 {
    // SAFETY: the argument is that of a call of `unlink`.
    unsafe { diverted(path, |path| unlink(path)) }
}

unsafe extern "C" fn guarded_remove(path: *const c_char) -> i32 {
    // SAFETY: the argument is that of a call of `remove`.
    unsafe { diverted(path, |path| remove(path)) }
}

unsafe extern "C" fn guarded_rename(from: *const c_char, to: *const c_char) -> i32 {
    // SAFETY: the arguments are those of a call of `rename`.
    unsafe { diverted(to, |to| rename(from, to)) }
}
