//! The dumped signals and fields that a message may be about, each with its place in the design.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::wording::{NAMED, Wording};
use crate::io::Progress;
use crate::rtl::Binding;
use crate::rtl::binding::{Dimension, Selection};
use crate::rtl::eval::Part;
use crate::rtl::model::{BodyKind, InstanceId, TypeId, TypeShape, Variable};
use crate::wave::{Direction, SignalId, Wave, WaveError, is_clock_name, is_dut_name, is_reset_name, split_path};

/// The values of at most this many signals are compared with the message's.
const MOST_SIGNALS: usize = 4000;
const MOST_FIELDS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Output,
    /// An inout, or a signal of the design's top level whose direction is not known.
    TwoWay,
    Input,
    Inner,
    Testbench,
}

#[derive(Clone)]
pub struct Candidate {
    pub signal: SignalId,
    /// Its bits within the signal, counted from the lowest.
    pub bits: Range<u32>,
    pub name: String,
    /// `None` if it is not in the RTL.
    pub part: Option<Part>,
    pub standing: Standing,
    /// How well the message names it.
    pub fit: f32,
    /// It is a port, and the testbench has a net for it. A monitor cannot see a port that is left open.
    pub is_wired: bool,
}

impl Standing {
    pub fn is_port(self) -> bool {
        matches!(self, Standing::Output | Standing::TwoWay | Standing::Input)
    }

    fn of_port(direction: Direction) -> Standing {
        match direction {
            Direction::Input => Standing::Input,
            Direction::Output => Standing::Output,
            Direction::Inout => Standing::TwoWay,
        }
    }
}

impl Candidate {
    pub fn width(&self) -> u32 {
        self.bits.end - self.bits.start
    }

    pub fn leaf(&self) -> &str {
        split_path(&self.name).1
    }

    /// How likely a checker is to be about it, before any value is compared.
    pub fn prior(&self) -> f32 {
        let standing = match self.standing {
            Standing::Output => 4.0,
            Standing::TwoWay => 3.0,
            Standing::Input => 0.5,
            Standing::Inner => 0.0,
            Standing::Testbench => -1.0,
        };
        standing + self.fit + 2.0 * f32::from(self.is_wired) - 0.1 * self.name.matches('.').count() as f32
    }

    /// Some of its bits, counted from its lowest.
    pub fn narrowed(&self, bits: Range<u32>, binding: Option<&Binding>) -> Candidate {
        let part = self.part.map(|part| part.inner(bits.start.into()..bits.end.into()));
        let name = match binding.zip(part) {
            Some((binding, part)) => binding.name(part.variable, part.low, part.width),
            None if bits.len() == 1 => format!("{}[{}]", self.name, bits.start),
            None => format!("{}[{}:{}]", self.name, bits.end - 1, bits.start),
        };
        Candidate { bits: self.bits.start + bits.start..self.bits.start + bits.end, name, part, ..self.clone() }
    }
}

/// The instances under test. If the RTL includes the testbench, they are those inside it.
fn designs(binding: &Binding) -> Vec<InstanceId> {
    let (model, root) = (binding.model(), binding.root());
    let has_outputs = model.plain_ports(root).iter().any(|port| port.direction != Direction::Input);
    let modules: Vec<_> = model.children(root).filter(|&child| model.body(child).kind == BodyKind::Module).collect();
    if has_outputs || !model.body(root).interface_ports.is_empty() || modules.is_empty() {
        return vec![root];
    }
    let named: Vec<_> =
        modules.iter().copied().filter(|&child| is_dut_name(&model.instantiation(child).name)).collect();
    if named.is_empty() { modules } else { named }
}

/// The standing of each signal of the waveform.
fn standings(wave: &Wave, binding: Option<&Binding>, progress: &Progress) -> Result<Vec<Standing>, WaveError> {
    let Some(binding) = binding else {
        let (directions, hierarchy) = (wave.directions(progress)?, wave.hierarchy());
        let dut = wave.likeliest_dut(&directions);
        let within = hierarchy.scopes_within(dut);
        let has_directions = wave.declared_in(dut).any(|signal| directions[signal.0 as usize].is_some());
        let standing =
            |(signal, direction): (SignalId, &Option<Direction>)| match (hierarchy.scope_of(signal), direction) {
                (scope, Some(direction)) if scope == dut => Standing::of_port(*direction),
                (scope, None) if scope == dut && !has_directions => Standing::TwoWay,
                (scope, _) if within[scope as usize] => Standing::Inner,
                _ => Standing::Testbench,
            };
        return Ok(wave.signals().zip(&directions).map(standing).collect());
    };
    let (model, designs) = (binding.model(), designs(binding));
    let mut ports = FxHashMap::<Variable, Direction>::default();
    for &design in &designs {
        let interfaces = model.body(design).interface_ports.iter();
        let members =
            interfaces.filter_map(|port| model.interface_members(design, &port.name)).flat_map(|found| found.1);
        ports.extend(model.plain_ports(design).into_iter().chain(members).map(|port| (port.variable, port.direction)));
    }
    let standing = |signal| match binding.part_of(signal) {
        Some((variable, ..)) if let Some(&direction) = ports.get(&variable) => Standing::of_port(direction),
        Some((variable, ..)) if model.ancestry(variable.instance).any(|outer| designs.contains(&outer)) => {
            Standing::Inner
        }
        _ => Standing::Testbench,
    };
    Ok(wave.signals().map(standing).collect())
}

/// The dumped outputs of the design.
pub fn design_outputs(wave: &Wave, binding: Option<&Binding>, progress: &Progress) -> Result<Vec<SignalId>, WaveError> {
    let is_output = |standing| standing == Standing::Output || standing == Standing::TwoWay && binding.is_some();
    let all = wave.signals().zip(standings(wave, binding, progress)?);
    Ok(all.filter(|&(_, standing)| is_output(standing)).map(|(signal, _)| signal).collect())
}

/// The likeliest come first.
pub fn candidates(
    wave: &Wave,
    binding: Option<&Binding>,
    wording: &Wording,
    progress: &Progress,
) -> Result<Vec<Candidate>, WaveError> {
    let (hierarchy, standings) = (wave.hierarchy(), standings(wave, binding, progress)?);
    let outside = || wave.signals().filter(|signal| standings[signal.0 as usize] == Standing::Testbench);
    let outside_nets: FxHashSet<_> = outside().map(|signal| hierarchy.parts(signal)).collect();
    let outside_names: FxHashSet<_> = outside().map(|signal| hierarchy.leaf(signal)).collect();
    let (mut by_leaf, mut by_scope, mut rated) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (signal, &standing) in wave.signals().zip(&standings) {
        let leaf = hierarchy.leaf(signal);
        let (loose, is_named, is_timing) = *by_leaf.entry(leaf).or_insert_with(|| {
            let is_named = wording.has_leaf(leaf) || wording.selects_of(leaf).next().is_some();
            (wording.loose_fit(leaf), is_named, is_clock_name(leaf) || is_reset_name(leaf))
        });
        let variable = binding.and_then(|binding| Some(binding.model().var(binding.part_of(signal)?.0)));
        let is_wanted = match standing {
            Standing::Output => is_named || !is_timing,
            Standing::Testbench if binding.is_some() => is_named && !is_timing,
            _ => !is_timing,
        };
        if is_wanted && wave.width(signal) > 0 && !variable.is_some_and(|var| var.is_constant()) {
            let depth = hierarchy.ancestry(hierarchy.scope_of(signal)).count() as f32;
            // An inner name says little without that of its instance, as in `rxfifo.fill`.
            let scope = hierarchy.scope_of(signal);
            let of_scope = || wording.loose_fit(&hierarchy.scopes()[scope as usize].name) / 3.0;
            let is_inner = standing == Standing::Inner && loose > 0.0;
            let loose = if is_inner {
                (loose + *by_scope.entry(scope).or_insert_with(of_scope)).min(NAMED - 0.1)
            } else {
                loose
            };
            let urgency = 30.0 * f32::from(standing.is_port()) + 20.0 * f32::from(is_named) + loose - depth;
            rated.push((urgency, signal, standing, loose));
        }
    }
    rated.sort_by(|one, other| other.0.total_cmp(&one.0));
    let mut found = Vec::new();
    for &(_, signal, standing, loose) in rated.iter().take(MOST_SIGNALS) {
        let (name, leaf, width) = (wave.name(signal), hierarchy.leaf(signal), wave.width(signal));
        let bound = binding.and_then(|binding| binding.part_of(signal)).filter(|bound| bound.2 == u64::from(width));
        let is_seen = outside_nets.contains(hierarchy.parts(signal)) || outside_names.contains(leaf);
        let whole = Candidate {
            signal,
            bits: 0..width,
            part: bound.map(|(variable, low, width, _)| Part { variable, low, width }),
            standing,
            fit: wording.exact_fit(&name, standing.is_port()).max(loose),
            is_wired: standing.is_port() && is_seen,
            name,
        };
        let mut pieces = Vec::new();
        if let Some((binding, (.., ty))) = binding.zip(bound) {
            add_fields(binding, ty, 0, &mut pieces);
        }
        pieces.extend(wording.selects_of(leaf).filter_map(|selects| selected_bits(wave, binding, signal, selects)));
        for bits in pieces.into_iter().filter(|bits| *bits != whole.bits) {
            let piece = whole.narrowed(bits, binding);
            let own = piece.name.get(whole.name.len() - leaf.len()..).unwrap_or(leaf);
            let fit = wording.exact_fit(&piece.name, standing.is_port()).max(wording.loose_fit(own));
            // The fields of a struct that is named are as likely as the whole.
            found.push(Candidate { fit: fit.max(if whole.fit >= NAMED { whole.fit - 2.0 } else { 0.0 }), ..piece });
        }
        found.push(whole);
    }
    found.sort_by(|one, other| other.prior().total_cmp(&one.prior()));
    Ok(found)
}

/// The fields of a packed struct, and the words of a packed array.
fn add_fields(binding: &Binding, ty: TypeId, low: u32, found: &mut Vec<Range<u32>>) {
    let model = binding.model();
    let inner: Vec<_> = match &model.ty(ty).shape {
        TypeShape::Struct { fields, .. } => fields.iter().map(|field| (field.ty, field.low)).collect(),
        &TypeShape::Array { element, .. } if model.ty(element).width > 1 => {
            let starts = (0..model.ty(ty).width).step_by(model.ty(element).width as usize);
            starts.take(MOST_FIELDS).map(|start| (element, start)).collect()
        }
        _ => return,
    };
    for (ty, start) in inner {
        let (low, width) = (low + start as u32, model.ty(ty).width as u32);
        if found.len() < MOST_FIELDS && width > 0 {
            found.push(low..low + width);
            add_fields(binding, ty, low, found);
        }
    }
}

fn selected_bits(wave: &Wave, binding: Option<&Binding>, signal: SignalId, selects: &str) -> Option<Range<u32>> {
    let (low, width) = match binding.zip(binding.and_then(|binding| binding.part_of(signal))) {
        Some((binding, (variable, _, width, ty))) => {
            let found = Selection { variable, low: 0, width, ty: Some(ty) }.narrowed(binding.model(), selects).ok()?;
            (found.low, found.width)
        }
        None => {
            let range = wave.select(signal)?;
            let dimension = Dimension { left: range.left.into(), right: range.right.into(), stride: 1 };
            dimension.bits(selects.strip_prefix('[')?.strip_suffix(']')?).ok()?
        }
    };
    (width > 0 && low + width <= wave.width(signal).into()).then_some(low as u32..(low + width) as u32)
}
