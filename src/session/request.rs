//! What the user pointed dvlens at, sorted into runs and waveforms.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Effort, EvidenceError, Sorted, WaveFiles, WaveOptions, add_suspects};
use crate::config::ConfigError;
use crate::io::{self, InputError, Progress};
use crate::log::Layout;
use crate::log::waiver::Waivers;
use crate::rules::Rules;
use crate::run::{self, Run, RunError};
use crate::triage::{self, Triage};
use crate::wave;

/// Where the screen saves rules when no file was named.
const NEW_RULES: &str = "rules.yaml";
const SNIFFED_BYTES: u64 = 4096;

#[derive(Clone, Default)]
pub struct Request {
    pub paths: Vec<PathBuf>,
    pub triage: triage::Options,
    pub waves: WaveOptions,
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Triage(#[from] RunError),
    #[error(transparent)]
    Rules(#[from] ConfigError),
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
    #[error("{0} waveforms were named; name one, or a good and a bad one")]
    TooManyWaves(usize),
    #[error("{}: this needs a file or a folder; save what comes from a pipe or a device first", .0.display())]
    Pipe(PathBuf),
}

pub struct Subject {
    /// The paths that are no waveforms.
    pub runs: Vec<PathBuf>,
    pub waves: Option<WaveFiles>,
}

pub struct Opened {
    /// `None` if only waveforms were named.
    pub sorted: Option<Sorted>,
    pub run_paths: Vec<PathBuf>,
    pub waivers: Arc<Waivers>,
    pub waves: Option<WaveFiles>,
}

impl Request {
    /// A path that starts with a dash gets `./`, so that no command that is made from it takes it for an option.
    pub fn new(paths: &[PathBuf], triage: triage::Options, waves: WaveOptions) -> Request {
        let plain = |path: &PathBuf| match path.as_os_str().as_encoded_bytes() {
            [b'-', ..] => Path::new(".").join(path),
            _ => path.clone(),
        };
        Request { paths: paths.iter().map(plain).collect(), triage, waves }
    }

    pub fn subject(&self) -> Result<Subject, RequestError> {
        let (mut runs, mut waves) = (Vec::new(), Vec::new());
        for path in &self.paths {
            if is_waveform(path)? { &mut waves } else { &mut runs }.push(path.clone());
        }
        let waves = match waves.as_slice() {
            [] => None,
            [lone] => Some(WaveFiles::Lone(lone.clone())),
            [good, bad] => Some(WaveFiles::Pairs(super::FilePairs::one([good.clone(), bad.clone()]))),
            more => return Err(RequestError::TooManyWaves(more.len())),
        };
        Ok(Subject { runs, waves })
    }

    /// Reads the rules and the waivers again too, since they may have been edited by hand.
    pub fn open(&self, progress: &Progress) -> Result<Opened, RequestError> {
        let Subject { runs, waves } = self.subject()?;
        let rules = match self.rules_file() {
            Some(path) => Rules::load(path)?,
            None => Rules::parse(NEW_RULES.as_ref(), String::new())?,
        };
        let mut options = triage::Options { rules: rules.into(), ..self.triage.clone() };
        if let Some(path) = self.triage.reading.patterns.waivers.file() {
            options.reading.patterns.waivers = Waivers::load(path)?.into();
        }
        let mut triage = (!runs.is_empty()).then(|| triage::triage(&runs, &options, progress)).transpose()?;
        if let Some(triage) = &mut triage {
            if runs.len() == 2 {
                run::pair_two_runs(&mut triage.runs);
            }
            add_suspects(triage, &self.waves, Effort::OnlyForRules, progress)?;
        }
        Ok(Opened {
            sorted: triage.map(Sorted::from),
            run_paths: runs,
            waves,
            waivers: options.reading.patterns.waivers,
        })
    }

    fn rules_file(&self) -> Option<&Path> {
        let Rules { path, text, .. } = &*self.triage.rules;
        let is_unsaved = path.as_os_str().is_empty() || path == Path::new(NEW_RULES) && text.is_empty();
        (!is_unsaved).then_some(path)
    }

    /// What `dvlens metrics` needs besides the run.
    pub fn metrics_options(&self) -> Vec<OsString> {
        let baseline = self.triage.baseline.iter().flat_map(|baseline| ["--baseline".into(), baseline.into()]);
        baseline.chain(self.triage.reading.time_unit.map(|unit| format!("--time-unit={unit}").into())).collect()
    }

    /// The arguments that print the same triage of `paths`.
    pub fn triage_command(&self, paths: &[PathBuf]) -> Vec<OsString> {
        let triage::Options { baseline, history, tonight, reading: run::Options { patterns, time_unit }, .. } =
            &self.triage;
        let mut words: Vec<OsString> = ["triage".into()].into_iter().chain(paths.iter().map(Into::into)).collect();
        words.extend(self.rules_file().into_iter().flat_map(|path| ["--rules".into(), path.into()]));
        words.extend(baseline.iter().flat_map(|baseline| ["--baseline".into(), baseline.into()]));
        words.extend(history.iter().flat_map(|history| ["--history".into(), history.into()]));
        words.extend(tonight.name.iter().map(|name| format!("--night={name}").into()));
        words.extend(time_unit.map(|unit| format!("--time-unit={unit}").into()));
        words.extend(patterns.as_options().map(Into::into));
        words.extend(patterns.waivers.file().into_iter().flat_map(|path| ["--waivers".into(), path.into()]));
        words
    }
}

/// A file named like a waveform counts as one whatever it holds, so that its fault is reported as a waveform's.
pub fn is_waveform(path: &Path) -> Result<bool, RequestError> {
    let found = path.metadata().map_err(|cause| InputError::Unreadable { path: path.to_owned(), cause })?;
    match found {
        _ if found.is_dir() => Ok(run::is_wave_folder(path)),
        _ if found.is_file() => Ok(run::is_wave_name(path) || wave::is_waveform(&io::head(path, SNIFFED_BYTES)?)),
        _ => Err(RequestError::Pipe(path.to_owned())),
    }
}

/// The files of the one run at `path`, which is its folder, its log or a sidecar.
pub fn single_run(path: &Path, progress: &Progress) -> Result<Run, RequestError> {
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
    Ok(run::open(path, &run::Options::default(), progress)?)
}

/// A folder with nothing but one sidecar, its log and its waves is a run, which spares reading them to find that out.
fn plain_folder(folder: &Path) -> Option<Run> {
    let files: Vec<PathBuf> = folder.read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
    let mut run =
        run::run_of(files.iter().find(|file| file.extension().is_some_and(|kind| kind == "jsonl") && file.is_file())?);
    run.path = folder.to_owned();
    let is_its_own = |file: &PathBuf| [&run.logs, &run.sidecars, &run.waves].iter().any(|own| own.contains(file));
    (run.logs.len() <= 1 && files.iter().all(is_its_own)).then_some(run)
}

pub(super) fn only_run(path: &Path, triage: &Triage) -> Result<Run, RequestError> {
    Ok(run::only_run(path, triage.runs.iter().chain(&triage.running))?.clone())
}
