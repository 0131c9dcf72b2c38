//! Asks git about a checkout, without running any program that the checkout names.
//!
//! A checkout's own settings can name filters, text converters, a file monitor, and helpers that fetch what a partial
//! clone lacks. Filters run only on working files, so callers ask only about what is committed. The others are off.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{ProcessGroup, Progress};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const LONGEST_OUTPUT: u64 = 256 << 20;

/// The top of the innermost checkout or submodule that `path` is in.
pub fn checkout_around(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).find(|outer| outer.join(".git").exists())
}

/// What git prints when it runs in `folder`. `None` if there is no git, or it fails or takes too long.
pub fn output(
    folder: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    progress: &Progress,
) -> Option<Vec<u8>> {
    let (mut git, mut output) = (Command::new("git"), tempfile::tempfile().ok()?);
    git.arg("-C").arg(folder).args(["--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
    git.args(arguments);
    git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none"), ("GIT_OPTIONAL_LOCKS", "0")]);
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null());
    let ended = ProcessGroup::spawn(&mut git).ok()?.wait_within(TIME_LIMIT, progress, || ()).ok()??;
    let mut bytes = Vec::new();
    output.rewind().and_then(|()| output.take(LONGEST_OUTPUT).read_to_end(&mut bytes)).ok()?;
    ended.ok()?.success().then_some(bytes)
}
