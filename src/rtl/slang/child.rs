//! Runs slang in a second process of the same program. That contains a crash, can be cancelled, and gives the memory
//! back.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use super::{shim, unusable};
use crate::io::{ProcessGroup, Progress, Workspace};
use crate::rtl::DesignError;

/// The child's only option. Its value is a folder with the files below.
const CHILD_OPTION: &str = "--elaborate-in";
/// A large design has more files than a command line holds.
const ARGUMENTS: &str = "arguments";
const MODEL: &str = "model";
const MESSAGES: &str = "messages";

/// Another program that links this library cannot be such a child, so there slang runs in the same process.
static CAN_BE_CHILD: AtomicBool = AtomicBool::new(false);

/// The program calls this first. If it was started as the child, this does the work and does not return.
pub fn serve_or_allow_children() {
    match &std::env::args_os().collect::<Vec<_>>()[..] {
        [_, option, folder] if option == CHILD_OPTION => {
            if let Err(problem) = serve(Path::new(folder)) {
                eprintln!("{problem}");
            }
            std::process::exit(2)
        }
        _ => CAN_BE_CHILD.store(true, Ordering::Relaxed),
    }
}

fn serve(folder: &Path) -> Result<(), DesignError> {
    let joined = fs::read(folder.join(ARGUMENTS)).map_err(unusable)?;
    let arguments: Vec<_> = joined.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).to_owned()).collect();
    let mut written = Ok(());
    shim::elaborate(&arguments, &mut |model| {
        written = fs::write(folder.join(MODEL), model);
        if written.is_ok() {
            // Leaving from here saves the time of freeing the syntax tree.
            std::process::exit(0)
        }
    })?;
    written.map_err(unusable)
}

/// The encoded model.
pub fn elaborate(arguments: &[OsString], progress: &Progress) -> Result<Vec<u8>, DesignError> {
    if !CAN_BE_CHILD.load(Ordering::Relaxed) {
        let mut encoded = None;
        shim::elaborate(arguments, &mut |model| encoded = Some(model.to_vec()))?;
        return encoded.ok_or_else(|| unusable("slang refuses its files or options"));
    }
    let workspace = Workspace::within(&std::env::temp_dir()).map_err(unusable)?;
    let folder = workspace.path();
    fs::write(folder.join(ARGUMENTS), arguments.join(OsStr::new("\0")).as_bytes()).map_err(unusable)?;
    // This path works even after an upgrade has replaced the program's file.
    let mut command = Command::new("/proc/self/exe");
    command.arg(CHILD_OPTION).arg(folder).stdin(Stdio::null()).stdout(Stdio::null());
    command.stderr(File::create(folder.join(MESSAGES)).map_err(unusable)?);
    let status = ProcessGroup::spawn(&mut command).map_err(unusable)?.wait(progress)?.map_err(unusable)?;
    if status.success() {
        return fs::read(folder.join(MODEL)).map_err(unusable);
    }
    let messages = fs::read(folder.join(MESSAGES)).map_err(unusable)?;
    let messages = String::from_utf8_lossy(&messages);
    Err(match messages.lines().next() {
        Some(first) => unusable(first.trim_start_matches("error: ")),
        None => unusable(format!("slang stopped with {status}")),
    })
}
