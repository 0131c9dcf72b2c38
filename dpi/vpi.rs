//! The few VPI functions (IEEE 1800, annex K) that system calls need, behind a safe interface.

#![allow(unsafe_code, reason = "VPI is a C interface")]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

pub use crate::base::vector::Word;
use crate::exports::guard;

type Handle = *mut c_void;

const SYS_TASK: i32 = 1;
const SYS_FUNC: i32 = 2;
const SIZED_SIGNED_FUNC: i32 = 5;
const NAME: i32 = 2;
const SIZE: i32 = 4;
const FILE: i32 = 5;
const LINE: i32 = 6;
const SYS_TF_CALL: i32 = 85;
const ARGUMENT: i32 = 89;
const STRING_VAL: i32 = 8;
const VECTOR_VAL: i32 = 9;
const NO_DELAY: i32 = 1;
const VALUE_CHANGE: i32 = 1;
const AFTER_DELAY: i32 = 9;
const END_OF_COMPILE: i32 = 10;
const SIM_TIME: i32 = 2;

/// `s_vpi_value`. Its union is as large as a `double`, and only pointers are used.
#[repr(C, align(8))]
struct VpiValue {
    format: i32,
    pointer: *mut c_void,
}

type Routine = Option<extern "C" fn(*const SystemCall) -> i32>;

/// `s_vpi_systf_data`.
#[repr(C)]
struct Registration {
    kind: i32,
    function_kind: i32,
    name: *const c_char,
    call: Routine,
    compile: Routine,
    size: Routine,
    user_data: *const SystemCall,
}

/// `s_vpi_time`.
#[repr(C)]
struct VpiTime {
    kind: i32,
    high: u32,
    low: u32,
    real: f64,
}

/// `s_cb_data`.
#[repr(C)]
struct Callback {
    reason: i32,
    routine: extern "C" fn(&Callback) -> i32,
    object: Handle,
    time: *const VpiTime,
    value: *const VpiValue,
    index: i32,
    /// A [`Watcher`] for a value change, and a `fn()` otherwise.
    data: *mut c_void,
}

struct Watcher {
    words: usize,
    notice: Box<Notice>,
}

/// Takes a time, in the simulation's precision, and a value.
pub type Notice = dyn FnMut(u64, &[Word]);

extern "C" fn changed(callback: &Callback) -> i32 {
    // SAFETY: the watcher was leaked by `watch`, and a simulator makes one callback at a time, with the time and the
    // value in the formats that were asked for.
    let (watcher, time, value) = unsafe { (&mut *callback.data.cast::<Watcher>(), &*callback.time, &*callback.value) };
    // SAFETY: a value read as a vector has a word for every 32 bits of its width.
    let words = unsafe { std::slice::from_raw_parts(value.pointer.cast(), watcher.words) };
    guard((), || (watcher.notice)(u64::from(time.high) << 32 | u64::from(time.low), words));
    0
}

/// Calls `work` when the simulator has loaded all its modules, before time zero.
pub fn at_end_of_compile(work: fn()) {
    call_back(END_OF_COMPILE, work);
}

/// Calls `work` after the events that are ready now, and before the processes that those events wake.
pub fn after_ready_events(work: fn()) {
    call_back(AFTER_DELAY, work);
}

fn call_back(reason: i32, work: fn()) {
    extern "C" fn routine(callback: &Callback) -> i32 {
        // SAFETY: the data is the function that was registered below.
        guard((), unsafe { std::mem::transmute::<*mut c_void, fn()>(callback.data) });
        0
    }
    let Some(simulator) = event_driven_simulator() else { return };
    let time = &VpiTime { kind: SIM_TIME, high: 0, low: 0, real: 0.0 };
    let callback =
        Callback { reason, routine, object: null_mut(), time, value: null(), index: 0, data: work as *mut c_void };
    // SAFETY: the simulator copies the structure.
    unsafe { (simulator.vpi_register_cb)(&callback) };
}

/// Calls `report` for each `$error` and `$fatal` on Icarus, which does not count them. A failed assertion is an
/// `$error`.
///
/// Icarus's own module asks for the file of such a call in order to print it, and that request is intercepted.
pub fn watch_errors(report: fn(String)) {
    static REPORT: OnceLock<fn(String)> = OnceLock::new();
    unsafe extern "C" fn get_str(property: i32, object: Handle) -> *const c_char {
        let Some(simulator) = simulator() else { return null() };
        // SAFETY: the arguments are those of a call of `vpi_get_str`, whose result is null or ends in NUL.
        unsafe {
            let text = |property| {
                let text = (simulator.vpi_get_str)(property, object);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
            };
            if property == FILE
                && object == (simulator.vpi_handle)(SYS_TF_CALL, null_mut())
                && let Some(task) = text(NAME).filter(|name| name == "$error" || name == "$fatal")
                && let Some(report) = REPORT.get()
            {
                let (file, line) = (text(FILE).unwrap_or_default(), (simulator.vpi_get)(LINE, object));
                guard((), || report(format!("{task} at {file}:{line}")));
            }
            (simulator.vpi_get_str)(property, object)
        }
    }
    if event_driven_simulator().is_some() && REPORT.set(report).is_ok() {
        // SAFETY: it has the signature of that function.
        unsafe { crate::imports::replace(&[(c"vpi_get_str", get_str as *const ())]) };
    }
}

/// `s_vpi_vlog_info`.
#[repr(C)]
struct Product {
    argument_count: i32,
    arguments: *const *const c_char,
    name: *const c_char,
    version: *const c_char,
}

unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// Declares the simulator's functions, and how to find them in the running program.
macro_rules! simulator_functions {
    ($($name:ident: $kind:ty,)*) => {
        struct VpiFunctions { $($name: $kind,)* }

        fn simulator() -> Option<&'static VpiFunctions> {
            static FOUND: OnceLock<Option<VpiFunctions>> = OnceLock::new();
            let find = || Some(VpiFunctions { $($name: {
                let name = concat!(stringify!($name), "\0").as_ptr().cast();
                // SAFETY: the name ends in NUL, a null library is RTLD_DEFAULT, and the type is the standard's.
                unsafe { std::mem::transmute::<*mut c_void, Option<$kind>>(dlsym(null_mut(), name)) }?
            },)* });
            FOUND.get_or_init(find).as_ref()
        }
    };
}

simulator_functions! {
    vpi_get_vlog_info: unsafe extern "C" fn(*mut Product) -> i32,
    vpi_register_systf: unsafe extern "C" fn(*const Registration) -> Handle,
    vpi_register_cb: unsafe extern "C" fn(*const Callback) -> Handle,
    vpi_handle: unsafe extern "C" fn(i32, Handle) -> Handle,
    vpi_iterate: unsafe extern "C" fn(i32, Handle) -> Handle,
    vpi_scan: unsafe extern "C" fn(Handle) -> Handle,
    vpi_get: unsafe extern "C" fn(i32, Handle) -> i32,
    vpi_get_str: unsafe extern "C" fn(i32, Handle) -> *const c_char,
    vpi_get_value: unsafe extern "C" fn(Handle, *mut VpiValue),
    vpi_put_value: unsafe extern "C" fn(Handle, *mut VpiValue, *const c_void, i32) -> Handle,
    vpi_get_userdata: unsafe extern "C" fn(Handle) -> *mut c_void,
    vpi_put_userdata: unsafe extern "C" fn(Handle, *mut c_void) -> i32,
}

pub struct SystemCall {
    name: &'static CStr,
    body: Body,
}

enum Body {
    Task(fn(&Call)),
    Function(fn(&Call) -> i64),
}

impl SystemCall {
    pub const fn task(name: &'static CStr, body: fn(&Call)) -> SystemCall {
        SystemCall { name, body: Body::Task(body) }
    }

    /// A function that gives a `longint`, and -1 if it panics.
    pub const fn function(name: &'static CStr, body: fn(&Call) -> i64) -> SystemCall {
        SystemCall { name, body: Body::Function(body) }
    }
}

/// Verilator starts a library that is only linked for DPI, and stops at the first system call registered.
fn event_driven_simulator() -> Option<&'static VpiFunctions> {
    static FOUND: OnceLock<Option<&VpiFunctions>> = OnceLock::new();
    *FOUND.get_or_init(|| simulator().filter(|simulator| !simulator.is_verilator()))
}

pub fn register(calls: &'static [SystemCall]) {
    let Some(simulator) = event_driven_simulator() else { return };
    for call in calls {
        let registration = Registration {
            kind: if matches!(call.body, Body::Task(_)) { SYS_TASK } else { SYS_FUNC },
            function_kind: SIZED_SIGNED_FUNC,
            name: call.name.as_ptr(),
            call: Some(dispatch),
            compile: None,
            size: Some(result_width),
            user_data: call,
        };
        // SAFETY: the simulator copies the structure, and all that it points to is static.
        unsafe { (simulator.vpi_register_systf)(&registration) };
    }
}

extern "C" fn result_width(_: *const SystemCall) -> i32 {
    64
}

extern "C" fn dispatch(registered: *const SystemCall) -> i32 {
    // SAFETY: this is the static `user_data` that `register` gave.
    let (Some(registered), Some(simulator)) = (unsafe { registered.as_ref() }, simulator()) else { return 0 };
    // SAFETY: a system call is running, which is when this handle exists.
    let handle = unsafe { (simulator.vpi_handle)(SYS_TF_CALL, null_mut()) };
    let call = Call { simulator, arguments: simulator.arguments(handle) };
    match registered.body {
        Body::Task(body) => guard((), || body(&call)),
        Body::Function(body) => simulator.put(handle, &words(guard(-1, || body(&call)))),
    }
    0
}

fn words(number: i64) -> [Word; 2] {
    [[number as u32, 0], [(number >> 32) as u32, 0]]
}

struct Argument {
    handle: Handle,
    width: usize,
}

impl VpiFunctions {
    fn is_verilator(&self) -> bool {
        let mut product = Product { argument_count: 0, arguments: null(), name: null(), version: null() };
        // SAFETY: the structure is the standard's, and a name that is filled in ends in NUL.
        unsafe {
            (self.vpi_get_vlog_info)(&mut product);
            !product.name.is_null() && CStr::from_ptr(product.name) == c"Verilator"
        }
    }

    /// The arguments are listed on a call's first run, and kept with it for the rest of the simulation.
    fn arguments(&self, call: Handle) -> &'static [Argument] {
        // SAFETY: `call` is the running call, whose user data is only ever the list that is leaked here. An iterator
        // frees itself at its end, and is not used after it.
        unsafe {
            if let Some(known) = (self.vpi_get_userdata)(call).cast::<Vec<Argument>>().as_ref() {
                return known;
            }
            let iterator = (self.vpi_iterate)(ARGUMENT, call);
            let next = || (!iterator.is_null()).then(|| (self.vpi_scan)(iterator)).filter(|found| !found.is_null());
            let sized = |handle| Argument { handle, width: usize::try_from((self.vpi_get)(SIZE, handle)).unwrap_or(0) };
            let listed: *mut Vec<Argument> = Box::into_raw(Box::new(std::iter::from_fn(next).map(sized).collect()));
            (self.vpi_put_userdata)(call, listed.cast());
            &*listed
        }
    }

    /// The result stays valid until the next read.
    fn get(&self, argument: &Argument, format: i32) -> *mut c_void {
        let mut value = VpiValue { format, pointer: null_mut() };
        // SAFETY: an argument's handle lasts as long as the simulation.
        unsafe { (self.vpi_get_value)(argument.handle, &mut value) };
        value.pointer
    }

    /// `words` must cover the object's width.
    fn put(&self, handle: Handle, words: &[Word]) {
        let mut value = VpiValue { format: VECTOR_VAL, pointer: words.as_ptr().cast_mut().cast() };
        // SAFETY: the simulator only reads the words, and both callers give enough of them.
        unsafe { (self.vpi_put_value)(handle, &mut value, null(), NO_DELAY) };
    }
}

/// A running system call. Arguments count from 0, and asking for one that was not given is a panic.
pub struct Call {
    simulator: &'static VpiFunctions,
    arguments: &'static [Argument],
}

impl Call {
    pub fn string(&self, index: usize) -> String {
        let text = self.simulator.get(&self.arguments[index], STRING_VAL);
        assert!(!text.is_null(), "argument {index} is not a string");
        // SAFETY: a value read as a string ends in NUL.
        unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned()
    }

    /// Fills as much of `into` as the argument has words.
    pub fn vector(&self, index: usize, into: &mut [Word]) {
        let argument = &self.arguments[index];
        let words = self.simulator.get(argument, VECTOR_VAL);
        assert!(!words.is_null(), "argument {index} is not a vector");
        let count = into.len().min(argument.width.div_ceil(32));
        // SAFETY: a value read as a vector has a word for every 32 bits of its width.
        into[..count].copy_from_slice(unsafe { std::slice::from_raw_parts(words.cast(), count) });
    }

    /// The argument's lowest 64 bits. A narrower one is taken as unsigned.
    pub fn integer(&self, index: usize) -> i64 {
        let mut words = [[0; 2]; 2];
        self.vector(index, &mut words);
        let unused = 64 - self.arguments[index].width.clamp(1, 64);
        ((u64::from(words[1][0]) << 32 | u64::from(words[0][0])) << unused >> unused) as i64
    }

    /// Sets a variable at once, as a blocking assignment does. `words` must cover its width.
    pub fn set_vector(&self, index: usize, words: &[Word]) {
        let argument = &self.arguments[index];
        assert!(words.len() * 32 >= argument.width, "argument {index} is wider than its value");
        self.simulator.put(argument.handle, words);
    }

    pub fn widths(&self) -> impl Iterator<Item = usize> {
        self.arguments.iter().map(|argument| argument.width)
    }

    /// Calls `notice` with each later value of a signal.
    pub fn watch(&self, index: usize, notice: Box<Notice>) {
        let Argument { handle: object, width } = self.arguments[index];
        let watcher = Box::into_raw(Box::new(Watcher { words: width.div_ceil(32), notice }));
        let time = &VpiTime { kind: SIM_TIME, high: 0, low: 0, real: 0.0 };
        let value = &VpiValue { format: VECTOR_VAL, pointer: null_mut() };
        let callback =
            Callback { reason: VALUE_CHANGE, routine: changed, object, time, value, index: 0, data: watcher.cast() };
        // SAFETY: the simulator copies all but the watcher, which is never freed.
        let registered = unsafe { (self.simulator.vpi_register_cb)(&callback) };
        assert!(!registered.is_null(), "argument {index} cannot be watched");
    }

    /// Sets a `string` variable. Text after a NUL is left out.
    pub fn set_string(&self, index: usize, text: &str) {
        let terminated = format!("{text}\0");
        let mut value = VpiValue { format: STRING_VAL, pointer: terminated.as_ptr().cast_mut().cast() };
        // SAFETY: the text ends in NUL, and the simulator only reads it.
        unsafe { (self.simulator.vpi_put_value)(self.arguments[index].handle, &mut value, null(), NO_DELAY) };
    }
}
