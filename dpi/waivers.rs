//! The DPI functions behind `dvlens_waiver_catcher`. Severities are UVM's numbers, and waivers count from 0.

#![allow(unsafe_code, reason = "symbols are exported by name, and C passes pointers")]

use std::cell::RefCell;
use std::ffi::{CStr, CString, OsStr, c_char, c_long};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::time::SystemTime;

use crate::base::glob::Glob;
use crate::base::message_key::MessageKey;
use crate::base::severity::Severity;
use crate::base::waiver::{Day, Waiver, WaiverAction, Waivers};
use crate::exports::guard;

static WAIVERS: OnceLock<Waivers> = OnceLock::new();

/// A string that the simulator lends for the length of a call.
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn bytes(&self) -> &[u8] {
        // SAFETY: only a simulator makes one, and a DPI string ends in NUL.
        if self.0.is_null() { b"" } else { unsafe { CStr::from_ptr(self.0) }.to_bytes() }
    }
}

/// Returns a string, which the simulator copies before its next call.
fn answer(text: impl FnOnce() -> Vec<u8>) -> *const c_char {
    thread_local!(static LAST: RefCell<CString> = RefCell::default());
    guard(c"the plug-in failed".as_ptr(), || {
        let mut bytes = text();
        bytes.retain(|&byte| byte != 0);
        LAST.set(CString::new(bytes).unwrap_or_default());
        LAST.with_borrow(|last| last.as_ptr())
    })
}

fn in_force() -> &'static [Waiver] {
    WAIVERS.get().map_or(&[], |waivers| &waivers.in_force)
}

fn today() -> Day {
    /// `struct tm`, with room for what a C library adds to it.
    #[repr(C, align(8))]
    struct Calendar([i32; 16]);
    unsafe extern "C" {
        fn localtime_r(seconds: &c_long, into: &mut Calendar) -> *mut Calendar;
    }
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as c_long;
    let mut calendar = Calendar([0; 16]);
    // SAFETY: `time_t` is a long, and the structure is large enough.
    unsafe { localtime_r(&seconds, &mut calendar) };
    let [_, _, _, day, month, year, ..] = calendar.0;
    Day { year: year + 1900, month: month as u32 + 1, day: day as u32 }
}

/// Decodes by the byte order mark, as the commands do.
fn decoded(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

fn load(path: &Path) -> Result<(), String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read the waivers {path:?}: {error}"))?;
    let waivers = Waivers::parse(path, &decoded(&bytes), today()).map_err(|refusal| refusal.to_string())?;
    WAIVERS.set(waivers).map_err(|_| "the waivers have been read already".to_owned())
}

/// Returns what is wrong with the file, or an empty string.
#[unsafe(no_mangle)]
extern "C" fn dvlens_waivers_load(path: Text) -> *const c_char {
    answer(|| load(Path::new(OsStr::from_bytes(path.bytes()))).err().unwrap_or_default().into())
}

#[unsafe(no_mangle)]
extern "C" fn dvlens_waivers_in_force() -> i32 {
    in_force().len() as i32
}

#[unsafe(no_mangle)]
extern "C" fn dvlens_waivers_expired() -> *const c_char {
    answer(|| WAIVERS.get().into_iter().flat_map(Waivers::warnings).collect::<Vec<_>>().join("; ").into())
}

#[unsafe(no_mangle)]
extern "C" fn dvlens_waiver_text(index: i32) -> *const c_char {
    answer(|| in_force()[index as usize].to_string().into())
}

/// The waiver that applies, or -1.
#[unsafe(no_mangle)]
extern "C" fn dvlens_waiver_find(severity: i32, id: Text, comp: Text, msg: Text) -> i32 {
    guard(-1, || {
        let message_key = MessageKey::of_parts(Severity::ALL[severity as usize], id.bytes(), comp.bytes(), msg.bytes());
        let found = WAIVERS.get().and_then(|waivers| waivers.find(&message_key));
        found.map_or(-1, |found| in_force().partition_point(|earlier| earlier.line < found.line) as i32)
    })
}

/// What the waiver makes of a severity; -1 if it drops the report.
#[unsafe(no_mangle)]
extern "C" fn dvlens_waiver_severity(index: i32, severity: i32) -> i32 {
    guard(severity, || {
        in_force()[index as usize].action.severity(Severity::ALL[severity as usize]).map_or(-1, |sev| sev as i32)
    })
}

#[unsafe(no_mangle)]
extern "C" fn dvlens_waiver_id(index: i32, id: Text) -> *const c_char {
    answer(|| match &in_force()[index as usize].action {
        WaiverAction::Rewrite { id: Some(new_id), .. } => new_id.as_bytes().into(),
        _ => id.bytes().into(),
    })
}

#[unsafe(no_mangle)]
extern "C" fn dvlens_waiver_message(index: i32, msg: Text) -> *const c_char {
    answer(|| in_force()[index as usize].marked(msg.bytes()))
}

#[unsafe(no_mangle)]
extern "C" fn dvlens_glob_matches(glob: Text, name: Text) -> u8 {
    guard(0, || Glob::new(&String::from_utf8_lossy(glob.bytes())).matches(name.bytes()).into())
}
