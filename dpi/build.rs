//! Compiles `dpi/lib.rs` into the shared library that the binary embeds, so that one `cargo install` delivers both.

use std::env;
use std::path::Path;
use std::process::Command;

use super::from_cargo;

pub fn compile() {
    // `sv` is embedded by a macro, which cannot tell Cargo what it read.
    for folder in ["dpi", "src/base", "sv"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rustc-check-cfg=cfg(plug_in)");
    let mut rustc = Command::new(from_cargo("RUSTC"));
    rustc.args(["dpi/lib.rs", "--crate-name=dvlens", "--crate-type=cdylib", "--edition=2024"]);
    // Without Cargo there are no crates, so this leaves out the derives that need them.
    rustc.arg("--cfg=plug_in");
    rustc.args(["-Copt-level=3", "-Ccodegen-units=1", "-Cstrip=symbols", "--target", &from_cargo("TARGET")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(from_cargo("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    // Its exit handler and the functions that it stands in for are called even after a simulator has unloaded it.
    rustc.arg("-Clink-arg=-Wl,-z,nodelete");
    // The guard at each entry point needs unwinding, whatever those flags say.
    rustc.arg("-Cpanic=unwind").arg("-o").arg(Path::new(&from_cargo("OUT_DIR")).join("libdvlens.so"));
    assert!(rustc.status().expect("cannot run rustc").success(), "the simulator plug-in did not compile");
}
