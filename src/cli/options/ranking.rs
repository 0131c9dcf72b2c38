//! The options that steer the ranking of suspects, and the ranking as `dvlens diff` asks for it.

use std::path::{Path, PathBuf};

use super::design::DesignArgs;
use crate::cause::{Failure, Ranking};
use crate::cli::front;
use crate::cli::triage::Reading;
use crate::compare::{Comparison, Pair};
use crate::config::Settings;
use crate::run::{self, Run};
use crate::session::{self, RankOptions};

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

/// The first error of `log`, with a sentence on its time if that needs one.
pub fn failure_in(log: &Path, reading: &Reading, pair: &Pair) -> anyhow::Result<(Failure, Option<String>)> {
    let options = reading.options(&Settings::load()?)?;
    let found = front::with_progress("reading the log", |progress| run::open(log, &options.reading, progress))?;
    failure_of(&found, reading, pair)
}

pub fn failure_of(run: &Run, reading: &Reading, pair: &Pair) -> anyhow::Result<(Failure, Option<String>)> {
    let unit = reading.options(&Settings::load()?)?.reading.time_unit;
    Ok(front::with_progress("reading the log", |progress| session::failure_of(run, pair, unit, progress)))
}

/// Also folds the aliases in `comparison`, as far as the RTL shows them.
pub fn rank(
    pair: &Pair,
    comparison: &mut Comparison,
    failure: &Failure,
    options: &RankOptions,
) -> anyhow::Result<Ranking> {
    let mut ranking = front::with_progress("ranking", |progress| {
        pair.fold_aliases(comparison, progress)?;
        session::rank(pair, comparison, failure, options, progress)
    })?;
    if let Some(refolded) = ranking.refolded.take() {
        *comparison = refolded;
    }
    Ok(ranking)
}
