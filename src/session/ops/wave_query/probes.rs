//! What a user can name in a waveform: a signal, or a field, a slice or a word, which need not have been dumped.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::rtl::Binding;
use crate::rtl::binding::{Dimension, Selection};
use crate::rtl::eval::Part;
use crate::rtl::model::{Model, TypeId, TypeShape};
use crate::wave::{EnumTable, SignalId, Value, Wave, WaveError, dotted_path};

pub struct Probe {
    pub name: String,
    /// It is 0 for a real or a string.
    pub width: u32,
    pub source: ProbeSource,
    /// What it is in the RTL.
    pub selection: Option<Selection>,
    pub labels: Option<Arc<EnumTable>>,
}

pub enum ProbeSource {
    Signal(SignalId),
    /// Bits of dumped signals, highest first.
    Slices(Vec<SignalSlice>),
    /// Its value is worked out from the RTL.
    Undumped(Part),
}

pub struct SignalSlice {
    pub signal: SignalId,
    pub low: u64,
    pub width: u64,
}

impl Probe {
    /// The dumped signals that hold it.
    pub fn signals(&self) -> Vec<SignalId> {
        match &self.source {
            &ProbeSource::Signal(signal) => vec![signal],
            ProbeSource::Slices(slices) => slices.iter().map(|slice| slice.signal).collect(),
            ProbeSource::Undumped(_) => Vec::new(),
        }
    }

    /// Its value, given those of its [`Probe::signals`].
    pub fn value(&self, signals: &[Value]) -> Value {
        let ProbeSource::Slices(slices) = &self.source else {
            return signals.first().cloned().unwrap_or(Value::NotRecorded);
        };
        if signals.iter().all(|value| value.bit_string().is_none()) {
            return Value::NotRecorded;
        }
        let mut bits = String::new();
        for (&SignalSlice { low, width, .. }, value) in slices.iter().zip(signals) {
            let within = |all: &str| Some(all.len().checked_sub((low + width) as usize)?..all.len() - low as usize);
            match value.bit_string().and_then(|all| all.get(within(all)?)) {
                Some(own) => bits += own,
                None => bits += &"?".repeat(width as usize),
            }
        }
        Value::Bits(bits)
    }

    pub fn label(&self, value: &Value) -> Option<String> {
        self.labels.as_ref()?.label(value).map(str::to_owned)
    }
}

/// Makes probes in one waveform.
pub struct Prober<'a> {
    pub wave: &'a Wave,
    pub binding: Option<&'a Binding>,
    /// Why some values that were read are unknown.
    pub warnings: Vec<String>,
    tables: FxHashMap<TypeId, Option<Arc<EnumTable>>>,
}

impl<'a> Prober<'a> {
    pub fn new(wave: &'a Wave, binding: Option<&'a Binding>) -> Prober<'a> {
        Prober { wave, binding, warnings: Vec::new(), tables: FxHashMap::default() }
    }

    pub fn signal(&mut self, signal: SignalId) -> Probe {
        let part = self.binding.and_then(|binding| binding.part_of(signal));
        let selection = part.map(|(variable, low, width, ty)| Selection { variable, low, width, ty: Some(ty) });
        let labels = self.labels(selection).or_else(|| self.wave.hierarchy().enum_table(signal).cloned());
        let (name, width) = (self.wave.name(signal), self.wave.width(signal));
        Probe { name, width, source: ProbeSource::Signal(signal), selection, labels }
    }

    pub fn named(&mut self, typed: &str) -> Result<Probe, WaveError> {
        let is_named_as_in_rtl = |&signal: &SignalId| self.binding.is_none_or(|binding| !binding.is_renumbered(signal));
        if let Some(signal) = self.wave.find(typed).filter(is_named_as_in_rtl) {
            return Ok(self.signal(signal));
        }
        let select = typed.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let sliced = select.and_then(|(name, select)| Some((self.wave.find(name)?, select)));
        match (self.binding, sliced) {
            (Some(binding), _) if sliced.is_none_or(|(signal, _)| binding.part_of(signal).is_some()) => {
                self.selected(binding, typed)
            }
            (_, Some((signal, select))) if self.wave.width(signal) > 0 => {
                let bits = self.range(signal).bits(select);
                let (low, width) = bits.map_err(|cause| WaveError::Lookup(format!("{typed}: {cause}")))?;
                let source = ProbeSource::Slices(vec![SignalSlice { signal, low, width }]);
                Ok(Probe { name: dotted_path(typed), width: width as u32, source, selection: None, labels: None })
            }
            _ => self.wave.signal(typed).map(|signal| self.signal(signal)),
        }
    }

    /// Looks in `scope`, which is empty or ends with a dot, and then for a full path.
    pub fn named_within(&mut self, scope: &str, typed: &str) -> Result<Probe, WaveError> {
        self.named(&format!("{scope}{typed}")).or_else(|cause| {
            let looks_full = scope.split_inclusive('.').next().is_some_and(|top| typed.starts_with(top));
            self.named(typed).map_err(|other| if looks_full { other } else { cause })
        })
    }

    /// The numbers of a signal's bits, as the waveform declares them.
    pub fn range(&self, signal: SignalId) -> Dimension {
        let width = self.wave.width(signal);
        match self.wave.select(signal).filter(|select| Some(select.left.abs_diff(select.right)) == width.checked_sub(1))
        {
            Some(select) => Dimension { left: select.left.into(), right: select.right.into(), stride: 1 },
            None => Dimension { left: i64::from(width) - 1, right: 0, stride: 1 },
        }
    }

    fn selected(&mut self, binding: &Binding, typed: &str) -> Result<Probe, WaveError> {
        let selection @ Selection { variable, low, width, .. } = binding.resolve(self.wave, typed)?;
        if !(1..=u64::from(crate::wave::limits::MAX_WIDTH)).contains(&width) {
            let problem = if width == 0 { "has no fixed size" } else { "is too wide to show; name one word of it" };
            return Err(WaveError::Lookup(format!("{typed} {problem}")));
        }
        let pieces = binding.pieces(variable).iter().rev().filter(|it| it.low < low + width && low < it.low + it.width);
        let slices = pieces.map(|piece| {
            let (start, end) = (low.max(piece.low), (low + width).min(piece.low + piece.width));
            SignalSlice { signal: piece.signal, low: start - piece.low, width: end - start }
        });
        let slices: Vec<_> = slices.collect();
        let is_whole = slices.iter().map(|slice| slice.width).sum::<u64>() == width;
        let is_real = selection.ty.is_some_and(|ty| matches!(binding.model().ty(ty).shape, TypeShape::Real));
        let source = match slices.as_slice() {
            [real] if is_whole && is_real => ProbeSource::Signal(real.signal),
            _ if is_whole => ProbeSource::Slices(slices),
            _ => ProbeSource::Undumped(Part { variable, low, width }),
        };
        let width = if is_real { 0 } else { width as u32 };
        Ok(Probe {
            name: dotted_path(typed),
            width,
            source,
            selection: Some(selection),
            labels: self.labels(Some(selection)),
        })
    }

    fn labels(&mut self, selection: Option<Selection>) -> Option<Arc<EnumTable>> {
        let (model, ty) = (self.binding?.model(), selection?.ty?);
        self.tables.entry(ty).or_insert_with(|| enum_table(model, ty).map(Arc::new)).clone()
    }
}

fn enum_table(model: &Model, ty: TypeId) -> Option<EnumTable> {
    let TypeShape::Enum { members, .. } = &model.ty(ty).shape else { return None };
    Some(EnumTable::new(members.iter().map(|member| (&member.name, member.value.digits()))))
}
