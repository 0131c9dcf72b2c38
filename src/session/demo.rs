//! The samples that the binary carries.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use include_dir::{Dir, include_dir};

use crate::rtl::DesignOptions;

pub const DEMO_NIGHT: &str = "nights/tonight";
pub const DEMO_BASELINE: &str = "nights/yesterday";

/// The bugs that `samples/nights.sh` plants in that night's build.
const DEMO_DEFINES: &str = "BUG_DOUBLE_GRANT BUG_WRONG_TAG BUG_NO_RESET BUG_CREDIT_LEAK BUG_BYTE_LANE";

/// The sources come along, so that a message's `file:line` opens and suspects have their lines.
static FOLDERS: [(&str, Dir<'static>); 4] = [
    ("nights", include_dir!("$CARGO_MANIFEST_DIR/samples/nights")),
    ("rtl", include_dir!("$CARGO_MANIFEST_DIR/samples/rtl")),
    ("tb", include_dir!("$CARGO_MANIFEST_DIR/samples/tb")),
    ("uvm", include_dir!("$CARGO_MANIFEST_DIR/samples/uvm")),
];

/// The design of [`DEMO_NIGHT`], from the folder of the samples.
pub fn demo_design() -> DesignOptions {
    let defines = DEMO_DEFINES.split(' ').map(str::to_owned).collect();
    DesignOptions { rtl: vec!["rtl".into()], defines, ..DesignOptions::default() }
}

/// Fails rather than write into a folder such as `rtl` that is already there.
pub fn write_samples(into: &Path) -> io::Result<()> {
    if let Some((name, _)) = FOLDERS.iter().find(|(name, _)| into.join(name).exists()) {
        return Err(io::Error::new(io::ErrorKind::AlreadyExists, format!("it already holds {name}")));
    }
    FOLDERS.iter().try_for_each(|(name, files)| write_folder(files, &into.join(name)))
}

fn write_folder(folder: &Dir, root: &Path) -> io::Result<()> {
    std::fs::create_dir_all(root.join(folder.path()))?;
    for file in folder.files() {
        let mut written = File::create(root.join(file.path()))?;
        written.write_all(file.contents())?;
        // Triage would wait to see whether a recent log with no end is still growing.
        written.set_modified(SystemTime::now() - Duration::from_hours(1))?;
    }
    folder.dirs().try_for_each(|inner| write_folder(inner, root))
}
