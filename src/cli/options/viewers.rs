//! The options that write files for waveform viewers.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::cli::front;
use crate::report::export::viewer::{Export, Viewer};

#[derive(Default, clap::Args)]
pub struct ViewerArgs {
    /// Write a GTKWave save file with these signals and the cursor; for a pair, one for each run
    #[arg(long, value_name = "FILE")]
    gtkwave: Option<PathBuf>,
    /// Write a Surfer command file with these signals and the cursor; for a pair, one for each run
    #[arg(long, value_name = "FILE")]
    surfer: Option<PathBuf>,
}

impl ViewerArgs {
    pub fn are_given(&self) -> bool {
        self.gtkwave.is_some() || self.surfer.is_some()
    }

    pub fn write(&self, export: impl Fn(Viewer, &Path) -> io::Result<Vec<Export>>) -> anyhow::Result<()> {
        for (viewer, path) in [(Viewer::GtkWave, &self.gtkwave), (Viewer::Surfer, &self.surfer)] {
            let Some(path) = path else { continue };
            for Export { path, left_out } in export(viewer, path).with_context(|| front::cannot_write(path))? {
                let warning = |name| format!("{name} is left out of {}, which cannot hold such a name", path.display());
                left_out.into_iter().map(warning).for_each(front::warn);
            }
        }
        Ok(())
    }
}
