//! The entry for libFuzzer. `FUZZ_KIND` names the kind of file; `tests/fuzz/run` builds and starts this.

#![no_main]

mod command;
mod kinds;

use std::sync::LazyLock;

use kinds::Kind;

static KIND: LazyLock<Kind> = LazyLock::new(|| {
    // All on one thread, so that coverage depends on the input alone.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    Kind::named(&std::env::var("FUZZ_KIND").unwrap())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| KIND.try_on(input));
