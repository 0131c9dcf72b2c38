//! `dvlens completions` and `dvlens man`, both generated from the command line's definition.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Conclusion, Front};
use crate::io::OutputKind;

pub fn completions(shell: Shell, front: &mut Front) -> anyhow::Result<Conclusion> {
    // The generator panics when it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "dvlens", &mut script);
    // Fish takes this for a second option named x, and then completes nothing at all.
    let script = String::from_utf8(script)?.replace(" x-until= ", " ");
    front.out.write_all(script.as_bytes())?;
    Ok(Conclusion::NothingWrong)
}

pub fn man(folder: &Path) -> anyhow::Result<Conclusion> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot write into {}", folder.display()))?;
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    write_pages(command, folder)?;
    Ok(Conclusion::NothingWrong)
}

/// Writes the page of `command` and those of its subcommands.
fn write_pages(command: clap::Command, folder: &Path) -> anyhow::Result<()> {
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        write_pages(inner.clone(), folder)?;
    }
    let page = clap_mangen::Man::new(command);
    let path = folder.join(page.get_filename());
    let written = OutputKind::ManualPage.write_with(&path, |file| page.render(file));
    written.with_context(|| format!("cannot write {}", path.display()))
}
