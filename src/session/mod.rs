//! One failing run and its reference run, and the operations that the screen and the commands share.
//!
//! A [`Session`] reads nothing until it is asked, and then reads each thing once: `load` has a file for each kind of
//! evidence. `ops` has a file for each operation, with its request and its result. `regression` works on all the runs
//! of a night, `planning` on a replay's plan, and `saved` keeps the user's place between starts.

mod command_line;
mod demo;
mod error;
pub(crate) mod json;
mod load;
mod ops;
mod pipes;
pub mod planning;
mod regression;
pub mod replaying;
mod request;
mod saved;
pub mod signal_list;
pub(crate) mod wording;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) use command_line::CommandLine;
pub(crate) use demo::{DEMO_BASELINE, DEMO_NIGHT, demo_design, write_samples};
pub use error::SessionError;
pub use load::*;
pub use ops::*;
pub(crate) use pipes::copy_pipes;
pub use regression::*;
pub use request::Request;
pub(crate) use request::{Opened, Subject, is_waveform, single_run};
pub use saved::*;

use crate::base::cycles::Cycles;
use crate::metrics::Metrics;
use crate::rtl::history::TraceStore;
use crate::rtl::{Binding, Model, Sources};
use crate::run::{Run, run_of};
use crate::triage::{Triage, TriageOptions};
use crate::txn::timeline::Traces;

/// Making one reads no file. Its clones share whatever any of them has loaded, on any thread.
#[derive(Clone, Default)]
pub struct Session {
    request: Request,
    /// The regression that the run is in. It has no runs if the run was opened alone.
    triage: Arc<Triage>,
    named_run: Option<Run>,
    /// Files that the user named, which take the place of the runs' own.
    named_waves: Option<WaveFiles>,
    named_logs: Option<FilePairs>,
    run: Arc<OnceLock<Option<Run>>>,
    pair: Arc<OnceLock<Option<RunPair>>>,
    log: OnDemand<OpenLog>,
    curves: OnDemand<Metrics>,
    last_hops: OnDemand<Traces>,
    every_hop: OnDemand<Traces>,
    lone_wave: OnDemand<Waves>,
    compared_waves: OnDemand<OpenWaves>,
    lone_fallback: OnDemand<OpenWaves>,
    cycles: OnDemand<Cycles>,
    sources: OnDemand<Sources>,
    /// Only of a design that no waveform has.
    model: OnDemand<Model>,
    binding: OnDemand<Binding>,
    traces: Arc<TraceStore>,
    source_cache: Arc<ops::SourceCache>,
    stamps_when_read: Arc<OnceLock<DumpStamps>>,
    ranking: OnDemand<Ranked>,
    /// By [`crate::cause::lines::SearchEffort`].
    line_searches: [OnDemand<crate::cause::lines::LineSearch>; 2],
}

impl Session {
    /// A session with no run yet. Add the run and any named files before anything is loaded.
    pub fn new(request: &Request) -> Session {
        let triage = Triage::empty(&request.triage);
        Session { request: request.clone(), triage: triage.into(), ..Session::default() }
    }

    /// A session for the operations on all the runs under `paths`.
    pub fn of_paths(paths: &[PathBuf], triage: TriageOptions, waves: WaveOptions) -> Session {
        Session::new(&Request { paths: paths.to_vec(), triage, waves })
    }

    /// A session with one waveform and no run.
    pub fn of_wave(file: &Path) -> Session {
        Session::default().with_waves(Some(WaveFiles::Lone(file.to_owned())))
    }

    /// `run` is one of the runs of `triage`, which also holds its reference run.
    pub fn of_run(request: &Request, triage: Arc<Triage>, run: &Run) -> Session {
        Session { request: request.clone(), triage, named_run: Some(run.clone()), ..Session::default() }
    }

    /// Compares two runs that the user chose, whatever their tests and seeds.
    pub fn of_pair(request: &Request, good: Run, bad: Run) -> Session {
        let pair = RunPair { good: with_waves_beside(good), bad: with_waves_beside(bad) };
        Session { named_run: Some(pair.bad.clone()), pair: Arc::new(Some(pair).into()), ..Session::new(request) }
    }

    /// The first error of `run` is the failure to explain. The runs that are compared stay as they are.
    pub fn with_run(self, run: Run) -> Session {
        self.pair();
        Session { named_run: Some(run), run: Arc::default(), ..self }
    }

    /// The same run after its triage has changed, as when the rules are edited. All that is loaded is kept.
    pub fn with_triage(&self, request: &Request, triage: Arc<Triage>, run: &Run) -> Session {
        let request = Request { waves: self.request.waves.clone(), ..request.clone() };
        Session {
            request,
            triage,
            named_run: Some(run.clone()),
            run: Arc::default(),
            pair: Arc::default(),
            ..self.clone()
        }
    }

    pub fn with_waves(self, named_waves: Option<WaveFiles>) -> Session {
        Session { named_waves, ..self }
    }

    pub fn with_named_logs(self, logs: FilePairs) -> Session {
        Session { named_logs: Some(logs), ..self }
    }

    pub fn run(&self) -> Option<&Run> {
        self.run.get_or_init(|| self.named_run.clone().map(with_waves_beside)).as_ref()
    }

    /// The run and its reference run.
    pub fn pair(&self) -> Option<&RunPair> {
        let find = || {
            let RunPair { good, bad } = RunPair::with_reference(self.run()?, &self.triage)?;
            Some(RunPair { good: with_waves_beside(good), bad })
        };
        self.pair.get_or_init(find).as_ref()
    }

    pub(crate) fn required_run(&self) -> Result<&Run, SessionError> {
        self.run().ok_or_else(|| SessionError::refusal("no run is open; name a log or a run's folder"))
    }
}

/// Triage does not look for the waveform of a log that is named by itself.
fn with_waves_beside(mut run: Run) -> Run {
    if run.waves.is_empty() && run.path.is_file() {
        run.waves = run_of(&run.path).waves;
    }
    run
}
