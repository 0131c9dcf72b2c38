//! Everything that a simulator calls: DPI functions by their symbols, and the same as VPI system calls.

#![allow(unsafe_code, reason = "symbols are exported by name, and C passes pointers")]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Once};
use std::time::Instant;

use crate::vpi::{self, SystemCall};

const SYSTEM_CALLS: &[SystemCall] = &[SystemCall::function(c"$dvlens_wall_ns", |_| dvlens_wall_ns())];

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
