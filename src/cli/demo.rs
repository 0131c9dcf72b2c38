//! `dvlens demo`: the screen on the built-in samples.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Context;

use super::options::{RankingArgs, TriageArgs};
use super::screen::{self, AppearanceArgs};
use super::{Conclusion, Front};
use crate::base::text::printable;
use crate::session::{DEMO_BASELINE, DEMO_NIGHT, demo_design, write_samples};

#[derive(clap::Args)]
pub struct Args {
    /// Write the samples into this folder, to try the commands on
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    #[command(flatten)]
    appearance: AppearanceArgs,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    if let Some(folder) = &args.export {
        write_samples(folder).with_context(|| format!("cannot write the samples into {}", folder.display()))?;
        let name = folder.to_string_lossy();
        let (name, design) = (printable(&name), demo_design().line());
        writeln!(front.out, "In {name}, try: dvlens {DEMO_NIGHT} --baseline {DEMO_BASELINE} --rtl {design}")?;
        return Ok(Conclusion::NothingWrong);
    }
    // Real files, so that the demo takes the same path as a user's own regression and the editor can open them.
    let private = Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("dvlens-demo-").permissions(private).tempdir();
    let folder = folder.and_then(|folder| write_samples(folder.path()).map(|()| folder));
    let folder = folder.context("cannot unpack the samples; point TMPDIR at a folder with room")?;
    std::env::set_current_dir(folder.path())?;
    let judging = TriageArgs { baseline: Some(DEMO_BASELINE.into()), ..TriageArgs::default() };
    let ranking = RankingArgs::of_design(demo_design());
    let night =
        screen::Args { paths: vec![DEMO_NIGHT.into()], judging, ranking, fresh: true, ..screen::Args::default() };
    screen::run(&night, &args.appearance, front)
}
