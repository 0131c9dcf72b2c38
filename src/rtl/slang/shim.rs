//! Calls the C++ shim in `slang/`.

#![allow(unsafe_code)]

use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;

// Nothing in it is called from Rust, but it holds slang.
use sv_lang_sys as _;

use super::unusable;
use crate::rtl::DesignError;

/// slang recurses as deep as the longest chain of operators or of `else if`.
const STACK_BYTES: usize = 512 << 20;

type Receiver<'a> = &'a mut (dyn FnMut(&[u8]) + Send);

unsafe extern "C" {
    fn dvlens_elaborate(
        count: c_int,
        arguments: *const *const c_char,
        receiver: *mut c_void,
        deliver: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    );
}

unsafe extern "C" fn deliver(receiver: *mut c_void, bytes: *const u8, length: usize) {
    // SAFETY: the shim hands back the receiver that `elaborate` lent it, with a buffer that outlives this call.
    unsafe { (*receiver.cast::<Receiver>())(std::slice::from_raw_parts(bytes, length)) }
}

/// Gives `receiver` the encoded model. If there is none, slang has said why on the standard error stream.
pub fn elaborate(arguments: &[OsString], mut receiver: Receiver) -> Result<(), DesignError> {
    let words = [&b"slang"[..]].into_iter().chain(arguments.iter().map(|word| word.as_bytes()));
    let words: Vec<_> = words.map(CString::new).collect::<Result<_, _>>().map_err(unusable)?;
    stacker::grow(STACK_BYTES, || {
        let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        // SAFETY: each pointer is to a string that ends in a zero and outlives the call. The shim lets no exception out.
        unsafe { dvlens_elaborate(pointers.len() as c_int, pointers.as_ptr(), (&raw mut receiver).cast(), deliver) }
    });
    Ok(())
}
