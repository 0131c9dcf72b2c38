//! Everything that a simulator calls: DPI functions by their symbols, and the same as VPI system calls.

#![allow(unsafe_code, reason = "symbols are exported by name, and C passes pointers")]

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Once};
use std::time::Instant;

use crate::player;
use crate::vpi::{self, SystemCall, Word};

const SYSTEM_CALLS: &[SystemCall] = &[
    SystemCall::function(c"$dvlens_wall_ns", |_| dvlens_wall_ns()),
    SystemCall::function(c"$dvlens_play_open", |call| {
        let enabled = player::open(&call.string(0), &call.string(1), call.integer(2));
        enabled.inspect(|enabled| call.set_vector(3, enabled.words())).map_or(player::FAILED, |_| 0)
    }),
    SystemCall::function(c"$dvlens_play_next", |call| {
        player::next_each(|shadow, value| call.set_vector(shadow, value.words()))
    }),
];

/// Runs `work`. A panic, which has printed its message by then, gives `failed` in place of unwinding into C.
pub fn guard<T>(failed: T, work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(failed)
}

/// A simulator runs each routine of this list when it loads the library for VPI.
#[unsafe(export_name = "vlog_startup_routines")]
static STARTUP_ROUTINES: [Option<extern "C" fn()>; 2] = [Some(start_up), None];

extern "C" fn start_up() {
    // A library that is both linked and loaded is started twice.
    static STARTED: Once = Once::new();
    guard((), || STARTED.call_once(|| vpi::register(SYSTEM_CALLS)));
}

/// Nanoseconds of wall time since the first call. It never goes back.
#[unsafe(no_mangle)]
extern "C" fn dvlens_wall_ns() -> i64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    guard(0, || START.elapsed().as_nanos() as i64)
}

/// # Safety
/// Both strings end in NUL, and `enabled` has a bit for each shadow in `layout`.
#[unsafe(no_mangle)]
unsafe extern "C" fn dvlens_play_open(
    tape: *const c_char,
    layout: *const c_char,
    femtoseconds: i64,
    enabled: *mut Word,
) -> i64 {
    guard(player::FAILED, || {
        // SAFETY: as the caller promises.
        let [tape, layout] = [tape, layout].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
        let Some(bits) = player::open(&tape, &layout, femtoseconds) else { return player::FAILED };
        // SAFETY: as the caller promises.
        unsafe { enabled.copy_from(bits.words().as_ptr(), bits.words().len()) };
        0
    })
}

/// # Safety
/// `shadows` is as wide as the layout that the tape was opened with.
#[unsafe(no_mangle)]
unsafe extern "C" fn dvlens_play_next(shadows: *mut Word) -> i64 {
    // SAFETY: as the caller promises.
    guard(player::FAILED, || player::next_packed(|words| unsafe { shadows.copy_from(words.as_ptr(), words.len()) }))
}
