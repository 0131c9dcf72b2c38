//! `dvlens replay edit`: the Replay screen alone.

use std::path::PathBuf;

use anyhow::ensure;

use crate::cli::Conclusion;
use crate::cli::front::{self, Front};
use crate::cli::options::DesignArgs;
use crate::cli::screen::{self, AppearanceArgs};
use crate::session::Places;
use crate::tui::{self, App, Opening};

#[derive(clap::Args)]
pub struct Args {
    /// A waveform, or a plan
    #[arg(value_name = "RECORDING|PLAN")]
    path: PathBuf,
    /// Save the plan in this file [default: the plan that was opened, or else the screen asks]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    appearance: AppearanceArgs,
    #[command(flatten)]
    design: DesignArgs,
}

/// The exit status tells a waiting simulation whether a usable plan was saved.
pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    ensure!(
        screen::can_open(front),
        "the Replay screen needs a terminal; `replay plan --out FILE` saves a plan without"
    );
    let opening = Opening { path: args.path.clone(), design: args.design.options(), out: args.out.clone() };
    let mut app = App::replay(opening, screen::preferences(&args.appearance)?);
    if let Some(folder) = Places::folder() {
        app.keep_edits_in(folder);
    }
    let app = tui::run(app)?;
    match app.saved_whole_plan() {
        Some(true) => return Ok(Conclusion::NothingWrong),
        Some(false) => front::notify("the plan was saved, but it has faults"),
        None => front::notify("the plan was not saved"),
    }
    Ok(Conclusion::FailuresOrDifferences)
}
