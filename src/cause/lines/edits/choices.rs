//! The signals and the constants that an edit may put in, the likeliest first.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Constant, ConstantName};
use crate::rtl::circuit::{Bits, BlockId, Circuit, NetIndex, ones};
use crate::rtl::model::{EnumMember, InstanceId, TypeShape, Variable};
use crate::wave::{is_clock_name, split_path};

const GREATEST_SHARE: f32 = 0.25;

/// The names that each block can use.
pub struct Scopes {
    /// For each block, the path within its instance of the generate block around it, with a final dot.
    of_block: Vec<String>,
    nets_of: FxHashMap<InstanceId, Vec<NetIndex>>,
}

/// Something to put in, with its weight among the others.
pub type Weighted<T> = Vec<(T, f32)>;

fn name_of<'a>(circuit: &Circuit<'a>, net: NetIndex) -> &'a str {
    &circuit.model.var(circuit.nets[net as usize].variable).name
}

fn scope_of(name: &str) -> &str {
    &name[..name.len() - split_path(name).1.len()]
}

impl Scopes {
    pub fn of(circuit: &Circuit) -> Scopes {
        let mut nets_of = FxHashMap::<_, Vec<_>>::default();
        for (index, net) in (0..).zip(&circuit.nets).filter(|(_, net)| !net.is_local) {
            nets_of.entry(net.variable.instance).or_default().push(index);
        }
        let scope = |(block, targets): (&crate::rtl::circuit::Block, &Vec<std::ops::Range<u64>>)| {
            let reads = circuit.logic.reads_within(block.body);
            let nets = reads.iter().chain(targets).map(|bits| circuit.net_at(bits.start));
            let own = nets.filter(|net| !net.is_local && net.variable.instance == block.instance);
            let scopes = own.map(|net| scope_of(&circuit.model.var(net.variable).name));
            scopes.max_by_key(|scope| scope.len()).unwrap_or_default().to_owned()
        };
        Scopes { of_block: circuit.logic.blocks.iter().zip(&circuit.wiring.targets).map(scope).collect(), nets_of }
    }

    /// The net that the name of `net` stands for in another copy of the text.
    pub fn counterpart(&self, circuit: &Circuit, net: NetIndex, block: BlockId) -> Option<NetIndex> {
        let (name, instance) = (name_of(circuit, net), circuit.logic.block(block).instance);
        let scope = self.of_block[block as usize].split_inclusive('.').take(scope_of(name).matches('.').count());
        let var = circuit.model.contents(instance).find(&scope.chain([split_path(name).1]).collect::<String>())?;
        circuit.find(Variable { instance, var })
    }

    /// The nets of one width that a block can name. Those that it already uses, those that nothing reads, and those with
    /// a name like `like` weigh more.
    pub fn nets(&self, circuit: &Circuit, block: BlockId, width: u64, like: &str, most: usize) -> Weighted<NetIndex> {
        let (own, scope) = (circuit.logic.block(block), &self.of_block[block as usize]);
        let nets = self.nets_of.get(&own.instance).into_iter().flatten().copied();
        let is_usable = |&net: &NetIndex| {
            let leaf = circuit.leaf_name(net);
            circuit.nets[net as usize].width() == width
                && scope.starts_with(scope_of(name_of(circuit, net)))
                && leaf != like
                && !is_clock_name(leaf)
        };
        let mut nets: Vec<_> =
            nets.filter(is_usable).map(|net| (net, likeness(like, circuit.leaf_name(net)))).collect();
        let used: FxHashSet<_> =
            circuit.logic.reads_within(own.body).iter().map(|bits| circuit.net_index(bits.start)).collect();
        for (net, weight) in &mut nets {
            let own = &circuit.nets[*net as usize];
            *weight *= if used.contains(net) {
                2.0
            } else if own.readers == 0 && (own.has_driver || own.is_input) {
                5.0
            } else {
                1.0
            };
        }
        // That there are few signals to choose from does not make it likelier that one is missing.
        likeliest(nets, most).into_iter().map(|(net, share)| (net, share.min(GREATEST_SHARE))).collect()
    }
}

/// From 1, for names that have nothing in common, to 10.
fn likeness(one: &str, other: &str) -> f32 {
    1.0 + 9.0 * strsim::sorensen_dice(one, other).powi(2) as f32
}

/// Keeps the `most` heaviest. Their weights become shares of the weight of all.
pub fn likeliest<T>(mut choices: Weighted<T>, most: usize) -> Weighted<T> {
    let total: f32 = choices.iter().map(|choice| choice.1).sum();
    choices.sort_by(|a, b| b.1.total_cmp(&a.1));
    choices.truncate(most);
    choices.into_iter().map(|(choice, weight)| (choice, weight / total)).collect()
}

/// Other values for a number. `hints` are values that the run suggests.
pub fn numbers(old: Bits, width: u32, hints: &[u64]) -> Weighted<Constant> {
    let (mask, level) = (ones(width.into()), old.level & !old.unknown);
    let mut all = vec![(level.wrapping_add(1), 3.0), (level.wrapping_sub(1), 3.0), (0, 2.0), (1, 1.0), (mask, 1.0)];
    all.extend([(level << 1, 1.0), (level >> 1, 1.0), (level.wrapping_add(2), 0.7), (level.wrapping_sub(2), 0.7)]);
    all.extend(hints.iter().map(|&hint| (hint, 2.0)));
    let significant = (66 - level.leading_zeros()).max(8).min(width).min(32);
    all.extend((0..significant).map(|bit| (level ^ 1 << bit, 0.7)));
    all.extend((0..=mask).take_while(|_| width <= 4).map(|value| (value, 0.3)));
    let mut seen = FxHashSet::from_iter([old]);
    all.retain(|&(value, _)| seen.insert(Bits::known(value & mask)));
    likeliest(all.into_iter().map(|(value, weight)| (Constant::number(value & mask), weight)).collect(), 48)
}

/// The other constants of the same type as a parameter or an enum member, or as a variable.
pub fn named_constants(circuit: &Circuit, instance: InstanceId, like: Variable) -> Weighted<Constant> {
    let (model, own) = (circuit.model, circuit.model.var(like));
    if let TypeShape::Enum { members, .. } = &model.ty(own.ty).shape {
        let others = members.iter().enumerate().filter(|(_, member)| member.name != own.name);
        let constant = |(position, member): (usize, &EnumMember)| {
            (
                Constant {
                    value: Bits::of_vector(&member.value, 0),
                    name: Some(ConstantName::Member(own.ty, position)),
                },
                1.0,
            )
        };
        return likeliest(others.map(constant).collect(), 32);
    }
    let vars =
        (0..).zip(&model.contents(instance).vars).filter(|(_, var)| var.is_constant() && !var.name.contains('.'));
    let is_alike =
        |ty| !matches!(model.ty(ty).shape, TypeShape::Enum { .. }) && model.ty(ty).width == model.ty(own.ty).width;
    let siblings = vars.filter(|(_, var)| is_alike(var.ty) && var.name != own.name);
    let constant = |(var, declared): (u32, &crate::rtl::model::Var)| {
        let name = Variable { instance, var };
        let value = model.parameter_value(name).filter(|value| value.width() <= 64)?;
        let is_near = declared.at.file == own.at.file && declared.at.line.abs_diff(own.at.line) < 12;
        let weight = likeness(&own.name, &declared.name) * if is_near { 3.0 } else { 1.0 };
        Some((Constant { value: Bits::of_vector(value, 0), name: Some(ConstantName::Parameter(name)) }, weight))
    };
    likeliest(siblings.filter_map(constant).collect(), 32)
}
