//! Compiles the shim with the headers and the definitions that `sv-lang-sys` compiled slang with.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use super::from_cargo;

pub fn compile() {
    println!("cargo::rerun-if-changed=slang");
    let (include, generated) = (from_cargo("DEP_SLANG_C_INCLUDE"), from_cargo("DEP_SLANG_C_GENERATED"));
    let mut shim = cc::Build::new();
    shim.cpp(true).std("c++20").debug(false).file("slang/shim.cpp").include("slang/include");
    for folder in
        [&include, &generated, &format!("{include}/../external"), &format!("{include}/../../deps/fmt/include")]
    {
        shim.flag("-isystem").flag(folder);
    }
    shim.define("SLANG_ASSERT_ENABLED", None).define("SLANG_STATIC_DEFINE", None).define("SLANG_USE_THREADS", "1");
    shim.compile("dvlens_shim");
    // clang-tidy reads the flags from this file.
    let flags = shim.get_compiler().args().join("\n".as_ref());
    let file = Path::new(&from_cargo("OUT_DIR")).join("shim_flags.txt");
    std::fs::write(file, flags.as_encoded_bytes()).expect("the build folder can be written");
    println!("cargo::rustc-env=SHIM_DIGEST={:x}", digest(Path::new("slang")));
}

/// Changes with the shim, so that a design that another shim cached is not read.
fn digest(folder: &Path) -> u64 {
    let mut files: Vec<_> = folder.read_dir().expect("the shim's folder").flatten().map(|file| file.path()).collect();
    files.sort();
    let mut hasher = DefaultHasher::new();
    for file in files {
        std::fs::read(file).ok().hash(&mut hasher);
    }
    hasher.finish()
}
