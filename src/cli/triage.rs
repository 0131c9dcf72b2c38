//! `dvlens triage`.

use super::{Finding, Front};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: &Args, _front: &mut Front) -> anyhow::Result<Finding> {
    anyhow::bail!("not built yet")
}
