//! Where to look for the unit of the times that a log prints as bare numbers, and for the cycles that it names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::CycleReader;
use crate::base::cycles::Cycles;
use crate::base::time::Timescale;
use crate::io::{Progress, Source};
use crate::log::UnitHints;
use crate::run::run_of;
use crate::wave::Wave;

/// For a log of a run whose files are known.
#[derive(Clone)]
pub struct FilesOfRun {
    pub given: Option<Timescale>,
    pub sidecars: Vec<PathBuf>,
    pub waves: Vec<PathBuf>,
    pub cycles: CycleReader,
}

impl UnitHints for FilesOfRun {
    fn given(&self) -> Option<Timescale> {
        self.given
    }

    fn sidecars(&self, _: &Path) -> Vec<PathBuf> {
        self.sidecars.clone()
    }

    fn waveform_timescale(&self, _: &Path, progress: &Progress) -> Option<Timescale> {
        first_timescale(&self.waves, progress)
    }

    fn cycles(&self, _: &Path, progress: &Progress) -> Result<Arc<Cycles>, String> {
        self.cycles.read(self.waves.first(), progress).map_err(|why| why.to_string())
    }
}

/// For a log that is named by itself, or together with the files in `named`.
pub struct FilesBesideLog {
    pub given: Option<Timescale>,
    pub named: Vec<PathBuf>,
    pub cycles: CycleReader,
}

impl UnitHints for FilesBesideLog {
    fn given(&self) -> Option<Timescale> {
        self.given
    }

    fn sidecars(&self, log: &Path) -> Vec<PathBuf> {
        let named = self.named.iter().filter(|file| run_of(file).sidecars.contains(file)).cloned();
        run_of(log).sidecars.into_iter().chain(named).collect()
    }

    fn waveform_timescale(&self, log: &Path, progress: &Progress) -> Option<Timescale> {
        first_timescale(&run_of(log).waves, progress)
    }

    fn cycles(&self, log: &Path, progress: &Progress) -> Result<Arc<Cycles>, String> {
        self.cycles.read(run_of(log).waves.first(), progress).map_err(|why| why.to_string())
    }
}

/// A timescale is not worth running a converter for, so only formats that dvlens reads itself count.
fn first_timescale(waves: &[PathBuf], progress: &Progress) -> Option<Timescale> {
    waves.iter().find_map(|wave| Wave::from_source(Source::open(wave, progress).ok()?, progress).ok()?.timescale())
}
