//! `dvlens completions` and `dvlens man`, both made from the grammar of the command line.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Finding, Front};

pub fn completions(shell: Shell, front: &mut Front) -> anyhow::Result<Finding> {
    // The generator panics when it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "dvlens", &mut script);
    // Fish takes this for a second option named x, and then completes nothing at all.
    let script = String::from_utf8(script)?.replace(" x-until= ", " ");
    front.out.write_all(script.as_bytes())?;
    Ok(Finding::NothingWrong)
}

pub fn man(folder: &Path) -> anyhow::Result<Finding> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.with_context(|| format!("cannot write into {}", folder.display()))?;
    Ok(Finding::NothingWrong)
}
