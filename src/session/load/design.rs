//! The elaborated design, and its binding to the waveform of the run being debugged.

use std::path::Path;
use std::sync::Arc;

use super::{Side, WaveFiles, Waves};
use crate::io::Progress;
use crate::rtl::history::SignalHistory;
use crate::rtl::{Binding, DesignError, DesignOptions, Model, Sources};
use crate::session::{Session, SessionError};
use crate::wave::Portion;

impl Session {
    /// A session with a design and no run, and perhaps one waveform.
    pub fn of_design(design: DesignOptions, wave: Option<&Path>) -> Session {
        let mut session = wave.map(Session::of_wave).unwrap_or_default();
        session.request.waves.ranking.design = design;
        session
    }

    pub fn design_options(&self) -> &DesignOptions {
        &self.request.waves.ranking.design
    }

    pub fn sources(&self) -> Result<&Arc<Sources>, SessionError> {
        self.sources.get_or_load(|| {
            if !self.design_options().names_rtl() {
                return Err(SessionError::refusal("this needs the RTL; name it with --rtl or -f"));
            }
            Ok(Sources::gather(self.design_options())?)
        })
    }

    /// The design as it was simulated, if the waveform has it, and otherwise as the options describe it.
    pub fn model(&self, progress: &Progress) -> Result<&Arc<Model>, SessionError> {
        if self.wave_files().is_some() {
            match self.binding(progress) {
                Err(SessionError::Design(DesignError::NoInstance(_))) => {}
                bound => return bound.map(|binding| binding.model()),
            }
        }
        self.model.get_or_load(|| Ok(Model::load(&self.sources()?.job(), progress)?))
    }

    /// The design in the bad run's waveform. Of a pair's identical instances, it is the one that differs first.
    pub fn binding(&self, progress: &Progress) -> Result<&Arc<Binding>, SessionError> {
        self.binding.get_or_load(|| {
            let (job, waves) = (self.sources()?.job(), self.bound_waves(progress)?);
            let comparison = waves.pair().and(self.compared_waves.get()).and_then(|open| open.comparison.as_ref());
            let differences = comparison.iter().flat_map(|comparison| &comparison.differences);
            let differing: Vec<_> = differences.flat_map(|each| each.names().map(|name| (name, each.first))).collect();
            Ok(Binding::load(&job, waves.wave(Side::Bad), self.design_options(), &differing, progress)?)
        })
    }

    /// Lends `work` the values of the design's signals in the bad run, dumped or not.
    pub fn with_history<T>(
        &self,
        progress: &Progress,
        work: impl FnOnce(&mut SignalHistory) -> T,
    ) -> Result<T, SessionError> {
        let (binding, waves) = (self.binding(progress)?, self.bound_waves(progress)?);
        let mut history = SignalHistory::new(binding, waves.wave(Side::Bad), &self.traces, progress);
        let result = work(&mut history);
        history.finish()?;
        Ok(result)
    }

    /// The waveforms whose bad side [`Session::binding`] refers to.
    pub fn bound_waves(&self, progress: &Progress) -> Result<Arc<Waves>, SessionError> {
        match self.wave_files() {
            Some(WaveFiles::Pairs(_)) => Ok(self.waves(progress)?.waves.clone()),
            _ => self.lone_wave(&Portion::default(), progress),
        }
    }
}
