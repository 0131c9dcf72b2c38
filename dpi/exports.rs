//! Everything that a simulator calls: DPI functions by their symbols, and the same as VPI system calls.

#![allow(unsafe_code, reason = "symbols are exported by name, and C passes pointers")]

use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Mutex, Once};
use std::time::Instant;

use crate::vpi::{self, SystemCall, Word};
use crate::{player, session};

const SYSTEM_CALLS: &[SystemCall] = &[
    SystemCall::function(c"$dvlens_wall_ns", |_| dvlens_wall_ns()),
    SystemCall::function(c"$dvlens_play_open", |call| {
        let enabled = player::open(&call.string(0), &call.string(1), call.integer(2));
        enabled.inspect(|enabled| call.set_vector(3, enabled.words())).map_or(player::FAILED, |_| 0)
    }),
    SystemCall::function(c"$dvlens_play_next", |call| {
        player::next_each(|shadow, value| call.set_vector(shadow, value.words()))
    }),
    SystemCall::function(c"$dvlens_w2s_start", |call| session::start(&call.string(0), &call.string(1))),
    SystemCall::task(c"$dvlens_w2s_watch", session::watch),
    SystemCall::task(c"$dvlens_w2s_reach", |call| {
        session::sample(|recorder| recorder.sample(call.integer(0) as u64).map(drop));
    }),
    SystemCall::task(c"$dvlens_w2s_end_round", |_| session::end_round()),
    SystemCall::function(c"$dvlens_w2s_finish", |_| session::finish()),
    SystemCall::task(c"$dvlens_w2s_texts", |call| {
        session::texts().iter().enumerate().for_each(|(index, text)| call.set_string(index, text));
    }),
];

unsafe extern "C" {
    safe fn on_exit(handler: extern "C" fn(i32, usize), data: usize) -> i32;
    fn fflush(stream: *mut c_void) -> i32;
}

/// Runs `work`. If it panics, the message is printed and `failed` is returned, so that nothing unwinds into C.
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
    // Icarus loads the module that writes waveforms after this one.
    guard((), || vpi::at_end_of_compile(session::protect_named_recording));
    watch_the_exit();
}

/// The dynamic linker runs this before `main`, where a C++ harness of Verilator's may open its waveform.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    guard((), session::protect_named_recording);
}

fn watch_the_exit() {
    static WATCHED: Once = Once::new();
    WATCHED.call_once(|| _ = on_exit(at_exit, 0));
}

/// Simulators exit with 0 after most failures, and a replay that went wrong must not. The C library lets a handler
/// call `exit` again, and still runs the other handlers.
extern "C" fn at_exit(status: i32, _: usize) {
    let (is_success, unprinted) = guard((false, None), || session::at_exit(status));
    if let Some(unprinted) = unprinted {
        // SAFETY: a null stream stands for all. This keeps the simulator's log in order.
        unsafe { fflush(std::ptr::null_mut()) };
        guard((), || println!("{}W2S: {unprinted}", if is_success { "" } else { "ERROR: " }));
    }
    if !is_success {
        std::process::exit(1);
    }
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

/// # Safety
/// Both strings end in NUL.
#[unsafe(no_mangle)]
unsafe extern "C" fn dvlens_w2s_start(bench: *const c_char, program: *const c_char) -> i64 {
    guard(session::FAILED, || {
        watch_the_exit();
        // SAFETY: as the caller promises.
        let [bench, program] = [bench, program].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
        session::start(&bench, &program)
    })
}

/// # Safety
/// `values` is as wide as all the ports that the session was started with.
#[unsafe(no_mangle)]
unsafe extern "C" fn dvlens_w2s_sample(time: i64, values: *const Word) {
    // SAFETY: as the caller promises.
    let fill = |words: &mut [Word]| unsafe { values.copy_to(words.as_mut_ptr(), words.len()) };
    guard((), || session::sample(|recorder| recorder.sample(time as u64).map(fill)));
}

/// Samples the ports as the processes that an edge woke find them.
///
/// # Safety
/// As for [`dvlens_w2s_sample`].
#[unsafe(no_mangle)]
unsafe extern "C" fn dvlens_w2s_end_round(time: i64, values: *const Word) {
    // SAFETY: as the caller promises.
    unsafe { dvlens_w2s_sample(time, values) };
    guard((), session::end_round);
}

/// # Safety
/// `error` ends in NUL.
#[unsafe(no_mangle)]
unsafe extern "C" fn dvlens_w2s_error(error: *const c_char) {
    // SAFETY: as the caller promises.
    guard((), || session::note_error(unsafe { CStr::from_ptr(error) }.to_string_lossy().into_owned()));
}

#[unsafe(no_mangle)]
extern "C" fn dvlens_w2s_finish() -> i64 {
    guard(session::FAILED, session::finish)
}

/// The strings stay valid until the next call.
#[unsafe(no_mangle)]
extern "C" fn dvlens_w2s_texts(message: &mut *const c_char, tape: &mut *const c_char) {
    static KEPT: Mutex<Vec<CString>> = Mutex::new(Vec::new());
    (*message, *tape) = (c"".as_ptr(), c"".as_ptr());
    guard((), || {
        let Ok(mut kept) = KEPT.lock() else { return };
        *kept = session::texts().map(|text| CString::new(text).unwrap_or_default()).into();
        (*message, *tape) = (kept[0].as_ptr(), kept[1].as_ptr());
    });
}
