//! `dvlens reduce`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::options::VerdictArgs;
use super::{Conclusion, Front, front};
use crate::io::refuse_input;
use crate::run::record::{self, RecordPurpose};
use crate::run::{self, Run, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// Run folders, logs or sidecars, or whole trees
    #[arg(required = true, value_name = "RUN")]
    paths: Vec<PathBuf>,
    /// Write to this file instead of stdout. Triage finds it in a tree if it is named NAME.dvlens.jsonl
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reading: VerdictArgs,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let options = args.reading.options()?.reading;
    options.patterns.waivers.warnings().for_each(front::warn);
    let run::Runs { ended: runs, warnings, .. } =
        front::with_progress("reading runs", |progress| run::read_logs(&args.paths, &options, progress))?;
    warnings.iter().for_each(front::warn);
    let out = args.out.as_deref().filter(|&out| out != "-");
    let folder = out.and_then(Path::parent).unwrap_or(Path::new("."));
    let records = record::encode(&runs, &options, RecordPurpose::Farm { folder })?;
    match out {
        Some(out) => {
            refuse_input(out, runs.iter().flat_map(Run::files).chain(&args.reading.files()))?;
            record::save(out, &records).with_context(|| front::cannot_write(out))?
        }
        None => front.out.write_all(&records)?,
    }
    Ok(Conclusion::clean_if(runs.iter().all(|run| run.verdict == Verdict::Pass)))
}
