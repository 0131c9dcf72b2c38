//! The options that steer the ranking of suspects.

use std::path::PathBuf;

use super::DesignArgs;
use crate::session::RankOptions;

/// Flatten it last, since it opens headings in the help.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Suspects")]
pub struct RankingArgs {
    /// A file of signal names or globs that are known noise; they are ranked last
    #[arg(long, value_name = "FILE")]
    ignore_file: Option<PathBuf>,
    /// The waveforms of a seed that passes on both builds; what differs there is ranked as noise
    #[arg(long, num_args = 2, value_names = ["GOOD", "BAD"], action = clap::ArgAction::Set)]
    noise: Vec<PathBuf>,
    #[command(flatten)]
    design: DesignArgs,
}

impl RankingArgs {
    pub fn options(&self) -> RankOptions {
        let RankingArgs { ignore_file, noise, design } = self.clone();
        RankOptions { design: design.options(), ignore_file, noise: noise.try_into().ok() }
    }
}
