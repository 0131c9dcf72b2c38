//! Compiles the two parts that are not this package's Rust: the simulator plug-in and the shim to slang.

#[path = "dpi/build.rs"]
mod plug_in;
#[path = "slang/build.rs"]
mod slang_shim;

fn from_cargo(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}

fn main() {
    plug_in::compile();
    slang_shim::compile();
}
