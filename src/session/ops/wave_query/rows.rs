//! Reads the rows of a waveform viewer: signals, fields, slices, undumped words and expressions, in both runs.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::condition::{Condition, Purpose, with_names};
use super::derived;
use super::probes::{Probe, ProbeSource, Prober};
use super::row_traces::{RowTraces, RunTrace};
use crate::compare::Alignment;
use crate::io::Progress;
use crate::rtl::Binding;
use crate::session::signal_list::ListRow;
use crate::session::{Session, SessionError, Side, Waves};
use crate::wave::{EnumTable, SignalId, Trace, Wave, path_ends_with};

/// What a row shows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RowSource {
    /// A dotted name, with any selects and fields. It may name a scope or an array too.
    Signal(String),
    /// Its names are looked for in `scope`, and then as full paths.
    Expression { text: String, scope: String },
}

#[derive(Clone)]
pub enum RowContent {
    Traces(Arc<RowTraces>),
    /// A scope or an unpacked array. Only its members have values.
    Container,
    /// It is not dumped, and was left for a second reading.
    LeftForLater,
    /// Why this run has no such row.
    Missing(String),
}

/// What is done about a row that has to be worked out from the RTL, which can take long.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Undumped {
    Leave,
    WorkOut,
}

/// What rows are read from.
#[derive(Clone)]
pub struct RowBasis {
    pub waves: Arc<Waves>,
    pub(in crate::session) binding: Option<Arc<Binding>>,
    drifts: Alignment,
}

/// Gives the names of dumped enums' values, from the RTL or else from an FST.
#[derive(Clone, Default)]
pub struct EnumNames(Option<Arc<Binding>>);

impl EnumNames {
    pub fn of(&self, wave: &Wave, signal: SignalId) -> Option<Arc<EnumTable>> {
        Prober::new(wave, self.0.as_deref()).signal(signal).labels
    }
}

/// How much of the run to wait for. Each comes after the one before, and may take far longer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Awaited {
    Dump,
    Rtl,
    Drifts,
}

impl Session {
    /// It has the RTL and the drifts if they are loaded by then. If they cannot be, other panes say why.
    pub(crate) fn row_basis(&self, awaited: Awaited, progress: &Progress) -> Result<RowBasis, SessionError> {
        let waves = self.bound_waves(progress)?;
        if awaited >= Awaited::Rtl {
            self.enum_names(progress);
        }
        if awaited == Awaited::Drifts && waves.pair().is_some() {
            self.ranking(progress).ok();
        }
        progress.check()?;
        let drifts = self.ranking.get().map(|ranked| ranked.ranking.drifts.clone()).unwrap_or_default();
        Ok(RowBasis { waves, binding: self.binding.get().cloned(), drifts })
    }

    pub(crate) fn enum_names(&self, progress: &Progress) -> EnumNames {
        EnumNames(self.design_options().names_rtl().then(|| self.binding(progress).ok().cloned()).flatten())
    }
}

/// How a row's values come about.
enum Recipe {
    Probe(Probe),
    Expression(Box<Condition>),
}

impl Recipe {
    fn probes(&self) -> &[Probe] {
        match self {
            Recipe::Probe(probe) => std::slice::from_ref(probe),
            Recipe::Expression(condition) => &condition.operands,
        }
    }

    /// `probed` has the changes of each of its probes.
    fn trace(&self, mut probed: Vec<Arc<Trace>>, progress: &Progress) -> Result<Arc<Trace>, SessionError> {
        match self {
            Recipe::Probe(_) => Ok(probed.remove(0)),
            Recipe::Expression(condition) => {
                let operands: Vec<&Trace> = probed.iter().map(Arc::as_ref).collect();
                derived::of_expression(condition, &operands, progress).map(Arc::new)
            }
        }
    }
}

/// The changes of dumped signals in the good run, if that has them, and in the bad run.
type DumpedTraces = FxHashMap<SignalId, (Option<Arc<Trace>>, Arc<Trace>)>;

impl RowBasis {
    pub(super) fn prober(&self) -> Prober<'_> {
        Prober::new(self.wave(), self.binding.as_deref())
    }

    /// The waveform of the run being debugged.
    pub fn wave(&self) -> &Wave {
        self.waves.wave(Side::Bad)
    }

    /// Whether the reference run is moved to make up for a drift.
    pub fn is_realigned(&self) -> bool {
        !self.drifts.0.is_empty()
    }

    /// Whether a row reads the same from both.
    pub fn is_same(&self, other: &RowBasis) -> bool {
        Arc::ptr_eq(&self.waves, &other.waves)
            && self.binding.as_ref().map(Arc::as_ptr) == other.binding.as_ref().map(Arc::as_ptr)
            && self.drifts == other.drifts
    }

    /// Reads all `sources` in one pass over each file.
    pub fn rows(
        &self,
        sources: &[RowSource],
        undumped: Undumped,
        progress: &Progress,
    ) -> Result<Vec<RowContent>, SessionError> {
        let (mut prober, mut recipes) = (self.prober(), Vec::new());
        let names =
            sources.iter().map(|source| if let RowSource::Signal(name) = source { Some(&**name) } else { None });
        for (source, found) in sources.iter().zip(self.wave().find_each(&names.collect::<Vec<_>>())) {
            progress.check()?;
            recipes.push(self.recipe(source, found, undumped, &mut prober, progress));
        }
        let probes = recipes.iter().flatten().flat_map(Recipe::probes);
        let dumped = self.dumped(probes.flat_map(Probe::signals).collect(), progress)?;
        let mut rows = Vec::new();
        for recipe in recipes {
            rows.push(recipe.and_then(|recipe| self.row(&recipe, &dumped, &mut prober, progress).map_err(missing)));
            progress.check()?;
        }
        if let Some(pair) = self.waves.pair() {
            let mut compared: Vec<_> = rows.iter_mut().flatten().filter(|row| row.good.is_some()).collect();
            let traces = compared.iter().filter_map(|row| Some([&*row.good.as_ref()?.trace, &*row.bad.trace]));
            let differences = pair.intervals_along(&traces.collect::<Vec<_>>(), &self.drifts, progress)?;
            compared.iter_mut().zip(differences).for_each(|(row, differences)| row.differences = differences);
        }
        Ok(rows.into_iter().map(|row| row.map_or_else(|other| other, |row| RowContent::Traces(row.into()))).collect())
    }

    /// The traces of one row, or why it has none.
    pub fn traces(&self, source: &RowSource, progress: &Progress) -> Result<Arc<RowTraces>, SessionError> {
        match self.rows(std::slice::from_ref(source), Undumped::WorkOut, progress)?.remove(0) {
            RowContent::Traces(traces) => Ok(traces),
            RowContent::Missing(why) => Err(SessionError::refusal(why)),
            _ => Err(SessionError::refusal("only the members of a scope or an array have values")),
        }
    }

    /// An expression that the user typed, with its names made to start at the design. A name that `scope` lacks is
    /// taken for the one of the `listed` signals that ends with it, so that it can be typed as its row shows it.
    pub fn expression(
        &self,
        typed: &str,
        scope: &str,
        listed: &[String],
        progress: &Progress,
    ) -> Result<RowSource, SessionError> {
        let (mut prober, design) = (self.prober(), self.design_scope(progress)?);
        let qualify = |name: &str| {
            let (stem, selects) = name.split_at(name.find('[').unwrap_or(name.len()));
            let mut fitting = listed.iter().filter(|listed| path_ends_with(listed, stem));
            let only = fitting.next().filter(|first| fitting.all(|other| other == *first));
            let found = prober.named_within(&prefix_of(scope), name).ok().map(|probe| probe.name);
            let full = found.or_else(|| Some(only?.to_owned() + selects));
            full.map_or_else(
                || name.to_owned(),
                |full| full.strip_prefix(&prefix_of(&design)).unwrap_or(&full).to_owned(),
            )
        };
        let text = with_names(typed, qualify);
        Condition::compile(&text, &prefix_of(&design), Purpose::Value, &mut prober, progress)?;
        Ok(RowSource::Expression { text, scope: design })
    }

    /// The dumped signals that `sources` are made from, each once.
    pub fn dumped_signals(&self, sources: &[RowSource], progress: &Progress) -> Arc<[SignalId]> {
        let mut prober = self.prober();
        let recipe = |source| self.recipe(source, None, Undumped::WorkOut, &mut prober, progress).ok();
        super::signals_of(sources.iter().filter_map(recipe).collect::<Vec<_>>().iter().flat_map(Recipe::probes))
    }

    /// The rows of a list that have values in this run, and a warning for each that it lacks.
    pub(super) fn readable_rows(
        &self,
        list: &Path,
        progress: &Progress,
    ) -> Result<(Vec<RowSource>, Vec<String>), SessionError> {
        let (loaded, mut prober, mut readable) = (self.load_list(list)?, self.prober(), Vec::new());
        let mut warnings = loaded.notes;
        for source in loaded.rows.iter().filter_map(ListRow::source) {
            match (self.recipe(source, None, Undumped::WorkOut, &mut prober, progress), source) {
                (Ok(_), _) => readable.push(source.clone()),
                (Err(RowContent::Missing(_)), RowSource::Signal(name)) => {
                    warnings.push(format!("{name} is missing in this run"))
                }
                (Err(RowContent::Missing(why)), RowSource::Expression { text, .. }) => {
                    warnings.push(format!("{text}: {why}"))
                }
                (Err(_), _) => {}
            }
        }
        if readable.is_empty() {
            let (list, dump) = (list.display(), self.wave().path().display());
            return Err(SessionError::refusal(format!("{list} lists no signal that {dump} has")));
        }
        Ok((readable, warnings.into_iter().map(|warning| format!("{}: {warning}", list.display())).collect()))
    }

    /// The error is the content of a row that has no traces to read.
    fn recipe(
        &self,
        source: &RowSource,
        found: Option<SignalId>,
        undumped: Undumped,
        prober: &mut Prober,
        progress: &Progress,
    ) -> Result<Recipe, RowContent> {
        let found = found.filter(|&signal| self.binding.as_ref().is_none_or(|binding| !binding.is_renumbered(signal)));
        let recipe = match (source, found) {
            (_, Some(signal)) => Recipe::Probe(prober.signal(signal)),
            (RowSource::Signal(name), None) if self.is_unpacked(name) => return Err(RowContent::Container),
            (RowSource::Signal(name), None) => match prober.named(name) {
                Ok(probe) => Recipe::Probe(probe),
                Err(_) if !self.members(name).is_empty() => return Err(RowContent::Container),
                Err(cause) => return Err(missing(cause.into())),
            },
            (RowSource::Expression { text, scope }, None) => {
                let compiled = Condition::compile(text, &prefix_of(scope), Purpose::Value, prober, progress);
                Recipe::Expression(compiled.map_err(missing)?.into())
            }
        };
        let is_slow = recipe.probes().iter().any(|probe| matches!(probe.source, ProbeSource::Undumped(_)));
        if is_slow && undumped == Undumped::Leave { Err(RowContent::LeftForLater) } else { Ok(recipe) }
    }

    fn dumped(&self, mut signals: Vec<SignalId>, progress: &Progress) -> Result<DumpedTraces, SessionError> {
        signals.sort_unstable();
        signals.dedup();
        // A clock has a name in every instance. All the names of a net share one trace.
        let nets = |signal: SignalId| {
            let good = self.waves.pair().and_then(|pair| {
                let [good, _] = pair.signals(pair.match_of(signal)?);
                Some(pair.good().hierarchy().parts(good))
            });
            (good, self.wave().hierarchy().parts(signal))
        };
        let (mut first_names, mut aliases) = (FxHashMap::default(), Vec::new());
        signals.retain(|&signal| {
            let first = *first_names.entry(nets(signal)).or_insert(signal);
            aliases.extend((first != signal).then_some((signal, first)));
            first == signal
        });
        let mut traces = DumpedTraces::default();
        if let Some(pair) = self.waves.pair() {
            let matched: Vec<_> = signals.iter().filter_map(|&signal| pair.match_of(signal)).collect();
            let tracks =
                if matched.is_empty() { Vec::new() } else { pair.tracks_along(&matched, &self.drifts, progress)? };
            for (id, track) in matched.into_iter().zip(tracks) {
                traces.insert(pair.bad_signal(id), (Some(track.good.into()), track.bad.into()));
            }
            signals.retain(|signal| !traces.contains_key(signal));
        }
        if !signals.is_empty() {
            let alone = self.wave().traces(&signals, progress)?;
            traces.extend(signals.into_iter().zip(alone.into_iter().map(|trace| (None, self.in_common_ticks(trace)))));
        }
        for (alias, first) in aliases {
            traces.insert(alias, traces[&first].clone());
        }
        Ok(traces)
    }

    /// A pair's ticks may be shorter than those of the bad run's file.
    fn in_common_ticks(&self, trace: Trace) -> Arc<Trace> {
        match self.wave().timescale().map_or(1, |own| self.waves.scale().ticks(own.time(1))) {
            1 => trace.into(),
            factor => trace.retimed(|tick| tick * factor).into(),
        }
    }

    fn row(
        &self,
        recipe: &Recipe,
        dumped: &DumpedTraces,
        prober: &mut Prober,
        progress: &Progress,
    ) -> Result<RowTraces, SessionError> {
        let (mut good, mut bad, mut notes) = (Some(Vec::new()), Vec::new(), Vec::new());
        for probe in recipe.probes() {
            if let ProbeSource::Undumped(_) = probe.source {
                let mut traces = prober.traces(std::slice::from_ref(probe), &(0..=u64::MAX), progress)?;
                bad.push(self.in_common_ticks(traces.remove(0)));
                notes.push(format!("{} is not dumped, and is worked out from the RTL", probe.name));
                notes.append(&mut prober.warnings);
                // The RTL is that of the bad run, so it cannot say what the good one did.
                good = None;
                continue;
            }
            let (goods, bads): (Vec<_>, Vec<_>) =
                probe.signals().iter().map(|signal| (dumped[signal].0.as_ref(), &dumped[signal].1)).unzip();
            bad.push(derived::of_probe(probe, &bads, progress)?);
            match good.as_mut().zip(goods.into_iter().collect::<Option<Vec<_>>>()) {
                Some((good, signals)) => good.push(derived::of_probe(probe, &signals, progress)?),
                None => good = None,
            }
        }
        let is_pair = self.waves.pair().is_some();
        if is_pair && good.is_none() {
            notes.push("it is not compared, because the reference run's dump lacks it".to_owned());
        }
        let run = |probed, end| {
            Ok::<_, SessionError>(RunTrace::new(recipe.trace(probed, progress)?, self.waves.scale(), end))
        };
        let good_end = self.drifts.bad_time_at_end(self.waves.end(Side::Good));
        let (labels, is_signed) = match recipe {
            Recipe::Probe(probe) => {
                let typed = self.binding.as_ref().zip(probe.selection.and_then(|selection| selection.ty));
                (probe.labels.clone(), typed.is_some_and(|(binding, ty)| binding.model().ty(ty).is_signed))
            }
            Recipe::Expression(condition) => (None, condition.is_signed()),
        };
        Ok(RowTraces {
            bad: run(bad, self.waves.end(Side::Bad))?,
            good: good.filter(|_| is_pair).map(|probed| run(probed, good_end)).transpose()?,
            differences: Vec::new(),
            labels,
            is_signed,
            notes,
        })
    }
}

fn missing(why: SessionError) -> RowContent {
    RowContent::Missing(why.to_string())
}

/// How the names in `scope` start.
pub(super) fn prefix_of(scope: &str) -> String {
    if scope.is_empty() { String::new() } else { format!("{scope}.") }
}
