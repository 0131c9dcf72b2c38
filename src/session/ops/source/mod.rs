//! What the Source screen shows: places in the source to stop at, and pages of it with values.
//!
//! `tracing` stops at drivers, origins and loads, `browsing` at declarations and instances, and `message` at what a log
//! message is about. `faulty` stops at a ranked line and on its path.
//! `page` lists the lines in view, `reference` adds the reference run's values, and `blame` asks git.

mod blame;
mod browsing;
mod faulty;
mod message;
mod page;
mod reference;
mod tracing;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;

pub use blame::{Blame, LineCommit};
pub use message::{Landing, LogMessage, locate_source};
pub use page::{PageEffort, SourcePage};
pub use tracing::{CursorRule, SignalAt, SignalLoad};

use crate::base::time::{Time, Timescale};
use crate::io::Progress;
use crate::rtl::drivers::{Operand, SignalValue};
use crate::rtl::eval::Part;
use crate::rtl::listing::{BodyIndex, ListedName, Meaning, SourceFile, Viewpoint};
use crate::rtl::model::{BodyId, ExprId, InstanceId, Place};
use crate::rtl::{Binding, Model};
use crate::session::{Session, SessionError, Side, Waves};

/// One place on the user's path through the source.
#[derive(Clone, Default)]
pub struct Stop {
    pub reason: StopReason,
    pub file: PathBuf,
    pub line: u32,
    /// Where the `always` block around it starts, since its events are worth a look too.
    pub block_start: Option<u32>,
    /// `None` for a file that is shown without values.
    pub viewpoint: Option<InModel<Viewpoint>>,
    /// The path of the instance.
    pub scope: String,
    /// The signal that was asked about under its name here, and the time of its value.
    pub subject: Option<(SignalValue, Time)>,
    /// Where the cursor goes.
    pub time: Option<Time>,
    /// A sentence on what was found.
    pub remark: String,
    wanted: Option<WantedName>,
    /// The bits and the time at which each operand is followed further.
    leads: Vec<(Operand, Time)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StopReason {
    #[default]
    Browsing,
    Declaration,
    Driver,
    /// The conditions that kept a register from being assigned.
    Held,
    /// The line could have assigned the signal, and nothing has.
    NeverAssigned,
    Input,
    UnknownDriver,
    Load,
    /// The value began in this assignment.
    Origin,
    /// A message was printed here, or names this line.
    Message,
    /// The line may be the faulty one.
    Suspect,
}

/// Something with ids that mean nothing in another model, such as the one that a reload brings.
#[derive(Clone)]
pub struct InModel<T> {
    model: Arc<Model>,
    item: T,
}

#[derive(Clone, Copy)]
enum WantedName {
    Expr(ExprId),
    Written(Part),
    Instance(InstanceId),
    /// The one that starts at this byte.
    At(usize),
}

impl<T> InModel<T> {
    fn new(binding: &Binding, item: T) -> InModel<T> {
        InModel { model: binding.model().clone(), item }
    }

    fn get(&self, binding: &Binding) -> Option<&T> {
        (Arc::ptr_eq(&self.model, binding.model()) || self.model.is_same_as(binding.model())).then_some(&self.item)
    }

    fn require(&self, binding: &Binding) -> Result<&T, SessionError> {
        self.get(binding).ok_or_else(|| SessionError::refusal("the RTL has been read again; try once more"))
    }
}

impl Stop {
    fn in_rtl(binding: &Binding, viewpoint: Viewpoint, at: Place) -> Result<Stop, SessionError> {
        let scope = binding.path(viewpoint.instance);
        let file = binding.model().files.get(at.file as usize).filter(|_| at.line > 0);
        let file = file.ok_or_else(|| SessionError::refusal(format!("that part of {scope} is written in no file")))?;
        Ok(Stop { scope, viewpoint: Some(InModel::new(binding, viewpoint)), ..Stop::in_file(file, at.line) })
    }

    fn in_file(file: &Path, line: u32) -> Stop {
        Stop { file: file.to_owned(), line, ..Stop::default() }
    }

    /// Whether `name` is one of those that decided the stop's assignment.
    pub fn has_operand(&self, name: &ListedName) -> bool {
        matches!(&name.meaning, Meaning::Signal(bits) if self.leads.iter().any(|(lead, _)| Some(lead.expr) == bits.expr))
    }

    /// Whether this is the name to select on the stop's line.
    pub fn wants(&self, name: &ListedName) -> bool {
        match (self.wanted, &name.meaning) {
            (Some(WantedName::Expr(expr)), Meaning::Signal(bits)) => bits.expr == Some(expr),
            (Some(WantedName::Written(part)), Meaning::Signal(bits)) => bits.part.variable == part.variable,
            (Some(WantedName::Instance(wanted)), &Meaning::Instance(instance)) => instance == wanted,
            (Some(WantedName::At(start)), _) => name.span.start == start,
            _ => false,
        }
    }
}

/// Each part empties itself when what it was made from has been replaced.
#[derive(Default)]
pub(in crate::session) struct SourceCache {
    of_model: Mutex<ModelCache>,
    tracks: Mutex<reference::TrackCache>,
}

#[derive(Default)]
struct ModelCache {
    model: Weak<Model>,
    /// They stay as they were first read, so that their lines are the model's even after an edit.
    files: FxHashMap<PathBuf, Arc<SourceFile>>,
    indexes: FxHashMap<BodyId, Arc<BodyIndex>>,
}

impl SourceCache {
    fn of(&self, model: &Arc<Model>) -> MutexGuard<'_, ModelCache> {
        let mut cache = self.of_model.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.model.as_ptr() != Arc::as_ptr(model) {
            *cache = ModelCache { model: Arc::downgrade(model), ..ModelCache::default() };
        }
        cache
    }

    fn file(&self, model: &Arc<Model>, path: &Path) -> Result<Arc<SourceFile>, SessionError> {
        if let Some(known) = self.of(model).files.get(path) {
            return Ok(known.clone());
        }
        let file = Arc::new(SourceFile::read(path).map_err(SessionError::Refused)?);
        self.of(model).files.insert(path.to_owned(), file.clone());
        Ok(file)
    }

    fn index(&self, model: &Arc<Model>, instance: InstanceId) -> Arc<BodyIndex> {
        let body = model.instantiation(instance).body;
        self.of(model).indexes.entry(body).or_insert_with(|| BodyIndex::of(model, instance).into()).clone()
    }
}

/// The waveform of the run being debugged, between its own ticks and the timeline's times.
struct DumpClock {
    waves: Arc<Waves>,
    scale: Timescale,
}

impl DumpClock {
    fn of(session: &Session, progress: &Progress) -> Result<DumpClock, SessionError> {
        let waves = session.bound_waves(progress)?;
        Ok(DumpClock { scale: waves.wave(Side::Bad).timescale().unwrap_or(waves.scale()), waves })
    }

    fn time(&self, tick: u64) -> Time {
        self.scale.time(tick)
    }

    fn text(&self, tick: u64) -> String {
        self.time(tick).text(self.waves.timescale().is_none())
    }

    fn end(&self) -> u64 {
        self.waves.wave(Side::Bad).end_time()
    }

    fn tick(&self, time: Time) -> Result<u64, SessionError> {
        let tick = Some(self.scale.ticks(time)).filter(|&tick| tick <= self.end());
        tick.ok_or_else(|| SessionError::refusal(format!("the waveform ends at {}", self.text(self.end()))))
    }
}
