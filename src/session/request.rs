//! The paths and options that the user gave, sorted into runs and waveforms.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{RankingEffort, Session, SessionError, TriageRequest, TriageWithProposals, WaveFiles, WaveOptions};
use crate::io::{self, InputError, Progress};
use crate::log::Layout;
use crate::log::waiver::Waivers;
use crate::rules::Rules;
use crate::run::{self, Run};
use crate::triage;
use crate::wave;

/// Where the screen saves rules when no file was named.
const NEW_RULES: &str = "rules.yaml";
const SNIFFED_BYTES: u64 = 4096;

#[derive(Clone, Default)]
pub struct Request {
    pub paths: Vec<PathBuf>,
    pub triage: triage::TriageOptions,
    pub waves: WaveOptions,
}

pub struct Subject {
    /// The paths that are not waveforms.
    pub runs: Vec<PathBuf>,
    pub waves: Option<WaveFiles>,
}

pub struct Opened {
    /// `None` if only waveforms were named.
    pub sorted: Option<TriageWithProposals>,
    pub run_paths: Vec<PathBuf>,
    pub waivers: Arc<Waivers>,
    pub waves: Option<WaveFiles>,
}

impl Request {
    /// A path that starts with a dash gets `./`, so that no command that is made from it takes it for an option.
    pub fn new(paths: &[PathBuf], triage: triage::TriageOptions, waves: WaveOptions) -> Request {
        let plain = |path: &PathBuf| match path.as_os_str().as_encoded_bytes() {
            [b'-', ..] => Path::new(".").join(path),
            _ => path.clone(),
        };
        Request { paths: paths.iter().map(plain).collect(), triage, waves }
    }

    pub fn subject(&self) -> Result<Subject, SessionError> {
        let (mut runs, mut waves) = (Vec::new(), Vec::new());
        for path in &self.paths {
            if is_waveform(path)? { &mut waves } else { &mut runs }.push(path.clone());
        }
        let waves = match waves.as_slice() {
            [] => None,
            [lone] => Some(WaveFiles::Lone(lone.clone())),
            [good, bad] => Some(WaveFiles::Pairs(super::FilePairs::one([good.clone(), bad.clone()]))),
            more => {
                return Err(SessionError::refusal(format!(
                    "{} waveforms were named; name one, or a good and a bad one",
                    more.len()
                )));
            }
        };
        Ok(Subject { runs, waves })
    }

    /// Reads the rules and the waivers again too, since they may have been edited by hand.
    pub fn open(&self, progress: &Progress) -> Result<Opened, SessionError> {
        let Subject { runs, waves } = self.subject()?;
        let rules = match self.rules_file() {
            Some(path) => Rules::load(path)?,
            None => Rules::parse(NEW_RULES.as_ref(), String::new())?,
        };
        let mut options = triage::TriageOptions { rules: rules.into(), ..self.triage.clone() };
        if let Some(path) = self.triage.reading.patterns.waivers.file() {
            options.reading.patterns.waivers = Waivers::load(path)?.into();
        }
        let waivers = options.reading.patterns.waivers.clone();
        let session = Session::of_paths(&runs, options, self.waves.clone());
        let request = TriageRequest { suspects: RankingEffort::OnlyForRules, pair_two_runs: true };
        let triage = (!runs.is_empty()).then(|| session.triage(&request, progress)).transpose()?;
        Ok(Opened { sorted: triage.map(TriageWithProposals::from), run_paths: runs, waves, waivers })
    }

    pub(super) fn rules_file(&self) -> Option<&Path> {
        let Rules { path, text, .. } = &*self.triage.rules;
        let is_unsaved = path.as_os_str().is_empty() || path == Path::new(NEW_RULES) && text.is_empty();
        (!is_unsaved).then_some(path)
    }
}

impl Session {
    /// Reads the one run at `path`, and finds its reference run in the request's baseline.
    pub fn open(request: &Request, path: &Path, progress: &Progress) -> Result<Session, SessionError> {
        let triage = Arc::new(triage::triage(&[path.to_owned()], &request.triage, progress)?);
        Ok(Session::of_run(request, triage.clone(), run::only_run(path, triage.runs.iter().chain(&triage.running))?))
    }

    /// The same for a caller that needs no verdict. Without a baseline, it only finds the run's files.
    pub fn open_unjudged(request: &Request, path: &Path, progress: &Progress) -> Result<Session, SessionError> {
        if request.triage.baseline.is_some() {
            return Session::open(request, path, progress);
        }
        Ok(Session::new(request).with_run(Run { path: path.to_owned(), ..single_run(path, progress)? }))
    }
}

/// A file named like a waveform counts as one whatever it holds, so that the waveform reader reports any damage.
pub fn is_waveform(path: &Path) -> Result<bool, SessionError> {
    let found = path.metadata().map_err(|cause| InputError::Unreadable { path: path.to_owned(), cause })?;
    match found {
        _ if found.is_dir() => Ok(run::is_wave_folder(path)),
        _ if found.is_file() => Ok(run::is_wave_name(path) || wave::is_waveform(&io::head(path, SNIFFED_BYTES)?)),
        _ => Err(SessionError::Pipe(path.to_owned())),
    }
}

/// The files of the one run at `path`, which is its folder, its log or a sidecar.
pub fn single_run(path: &Path, progress: &Progress) -> Result<Run, SessionError> {
    if path.is_file() {
        let mut run = run::run_of(path);
        let is_taken_for_log = run.logs.iter().any(|log| log == path);
        if is_taken_for_log && Layout::of_head(&io::head(path, SNIFFED_BYTES)?) == Layout::Sidecar {
            (run.logs, run.sidecars) = (Vec::new(), vec![path.to_owned()]);
        }
        return Ok(run);
    }
    if let Some(run) = plain_folder(path) {
        return Ok(run);
    }
    Ok(run::open(path, &run::ReadOptions::default(), progress)?)
}

/// A folder with nothing but one sidecar, its log and its waves is a run, so no file has to be read.
fn plain_folder(folder: &Path) -> Option<Run> {
    let files: Vec<PathBuf> = folder.read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
    let mut run =
        run::run_of(files.iter().find(|file| file.extension().is_some_and(|kind| kind == "jsonl") && file.is_file())?);
    run.path = folder.to_owned();
    let is_its_own = |file: &PathBuf| [&run.logs, &run.sidecars, &run.waves].iter().any(|own| own.contains(file));
    (run.logs.len() <= 1 && files.iter().all(is_its_own)).then_some(run)
}
