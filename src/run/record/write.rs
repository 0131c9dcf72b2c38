//! Writes runs as one batch of records.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::*;
use serde::Serialize;

use super::anchored;
use super::format::{BatchHeader, FORMAT, NightHeader, PassingSeeds, StoredRun, joined};
use crate::fingerprint;
use crate::io::OutputKind;
use crate::run::{ReadOptions, Run, Verdict};

#[derive(Clone, Copy)]
pub enum RecordPurpose<'a> {
    /// The records replace the runs' logs, and are stored in this folder.
    Farm { folder: &'a Path },
    /// The records are one night of a history. For a pass they keep only its identity.
    Night { name: &'a str, date: &'a str, rules_version: Option<u64> },
}

pub fn encode(runs: &[Run], options: &ReadOptions, purpose: RecordPurpose) -> io::Result<Vec<u8>> {
    let mut header = BatchHeader {
        dvlens_records: FORMAT,
        dvlens: env!("CARGO_PKG_VERSION").to_owned(),
        runs: runs.len(),
        patterns: options.patterns.as_recorded().collect(),
        ..BatchHeader::default()
    };
    match purpose {
        RecordPurpose::Farm { folder } => header.folder = Some(anchored(folder)),
        RecordPurpose::Night { name, date, rules_version } => {
            header.night = Some(Box::new(NightHeader {
                name: name.to_owned(),
                date: date.to_owned(),
                rules_version,
                fingerprint_version: fingerprint::VERSION,
            }))
        }
    }
    let (mut out, mut passes) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    write_line(&mut out, &header)?;
    let paths: Vec<_> = runs.par_iter().with_min_len(64).map(|run| anchored(&run.path)).collect();
    for (run, path) in runs.iter().zip(&paths) {
        let is_plain_pass = run.verdict == Verdict::Pass && run.test_names().all(|test| test == run.test.as_deref());
        let around_seed = run.seed.as_ref().and_then(|seed| Some((seed, path.to_str()?.rsplit_once(seed.as_str())?)));
        if let Some((seed, around)) = around_seed.filter(|_| is_plain_pass && header.night.is_some()) {
            passes.entry((&run.test, run.setup.as_deref(), around)).or_default().push((seed.clone(), run.revision));
            continue;
        }
        let mut copy = run.clone();
        copy.move_files(|file| match file.strip_prefix(&run.path) {
            Ok(name) => Some(joined(path, name)),
            Err(_) => Some(anchored(file)),
        });
        let mut stored = StoredRun::from(copy);
        if header.night.is_some() && run.path != *path {
            stored.with_home = Some(run.path.to_string_lossy().into());
        }
        write_line(&mut out, &stored)?;
    }
    for ((test, setup, (before, after)), passes) in passes {
        write_line(
            &mut out,
            &PassingSeeds {
                passes,
                test: test.clone(),
                setup: setup.cloned(),
                before: before.into(),
                after: after.into(),
            },
        )?;
    }
    Ok(out)
}

fn write_line(out: &mut Vec<u8>, line: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    writeln!(out)
}

/// Writes by rename, and compresses if the name ends in `.gz`.
pub fn save(path: &Path, records: &[u8]) -> io::Result<()> {
    if path.extension().is_none_or(|extension| extension != "gz") {
        return OutputKind::Records.write(path, records);
    }
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    packed.write_all(records)?;
    OutputKind::Records.write(path, &packed.finish()?)
}
