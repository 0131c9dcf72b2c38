//! Adds each failing run's top suspect to a triage, as fields that rules and proposals can use.

use crate::io::Progress;
use crate::run::{Run, SUSPECT_COLUMNS};
use crate::session::{Request, Session, SessionError, WaveFiles, WaveOptions};
use crate::triage::Triage;

/// Unless the rules ask for suspects, triage compares no more than this, so that it stays quick.
const UNASKED_BYTES: u64 = 256 << 20;
const UNASKED_PAIRS: usize = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RankingEffort {
    /// All pairs if the rules name a suspect's column, and else none.
    OnlyForRules,
    /// All pairs if the rules name a suspect's column, and else the smallest few.
    #[default]
    Usual,
    AllPairs,
}

/// The runs that have a pair of waveforms and no suspect yet.
fn unranked(triage: &Triage) -> impl Iterator<Item = (usize, WaveFiles)> {
    let failing = triage.runs.iter().enumerate().filter(|(_, run)| run.classification.is_some());
    let lacking = failing.filter(|(_, run)| run.reference_run.is_some() && run.field(SUSPECT_COLUMNS[0]).is_none());
    lacking.filter_map(|(at, run)| Some((at, WaveFiles::with_reference(run)?)))
}

pub fn has_pairs_to_rank(triage: &Triage) -> bool {
    unranked(triage).next().is_some()
}

/// A pair that cannot be compared gives a warning and no suspect.
pub fn add_suspects(
    triage: &mut Triage,
    options: &WaveOptions,
    effort: RankingEffort,
    progress: &Progress,
) -> Result<(), SessionError> {
    let is_asked = effort == RankingEffort::AllPairs
        || triage.rules.columns.iter().any(|(name, _)| SUSPECT_COLUMNS.contains(&name.as_str()));
    if effort == RankingEffort::OnlyForRules && !is_asked {
        return Ok(());
    }
    let size =
        |files: &WaveFiles| files.paths().iter().map(|path| path.metadata().map_or(0, |file| file.len())).sum::<u64>();
    let mut pairs: Vec<_> = unranked(triage).map(|(at, files)| (size(&files), at, files)).collect();
    pairs.sort_by_key(|&(bytes, at, _)| (bytes, at));
    if !is_asked {
        let mut spent = 0;
        pairs.truncate(UNASKED_PAIRS);
        pairs.retain(|(bytes, ..)| {
            spent += bytes;
            spent <= UNASKED_BYTES
        });
    }
    for (_, at, files) in &pairs {
        let found = top_suspect(&triage.runs[*at], files, options, progress);
        progress.check()?;
        match found {
            Ok(found) => {
                for (name, value) in SUSPECT_COLUMNS.iter().zip(found.unwrap_or_default()) {
                    triage.runs[*at].set_field(name, &value);
                }
            }
            Err(problem) => {
                let warning = format!("no suspect for {}: {problem}", triage.runs[*at].path.display()).into();
                if !triage.warnings.contains(&warning) {
                    triage.warnings.push(warning);
                }
            }
        }
    }
    if !pairs.is_empty() {
        triage.regroup(triage.rules.clone())?;
    }
    Ok(())
}

/// Returns the suspect's signal and module.
fn top_suspect(
    run: &Run,
    files: &WaveFiles,
    options: &WaveOptions,
    progress: &Progress,
) -> Result<Option<[String; 2]>, SessionError> {
    let mut request = Request { waves: options.clone(), ..Request::default() };
    request.triage.reading.time_unit = run.time_unit;
    let session = Session::new(&request).with_run(run.clone()).with_waves(Some(files.clone()));
    let ranking = &session.ranking(progress)?.ranking;
    Ok(ranking.suspects[..ranking.accused].first().map(|suspect| [suspect.signal.clone(), suspect.module.clone()]))
}
