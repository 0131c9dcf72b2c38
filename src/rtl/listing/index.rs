//! What the model has on each line of one body's source.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::vector::Vector;
use crate::rtl::drivers::SignalValue;
use crate::rtl::eval::{Evaluated, Part, operators};
use crate::rtl::history::SignalHistory;
use crate::rtl::model::{
    Contents, ExprId, ExprKind, InstanceId, Model, Place, ProcessKind, StatementId, StatementKind, TypeShape, VarId,
    VarKind, Variable,
};
use crate::wave::split_path;

/// A name with the selects around it, where a process or a function has it.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub expr: ExprId,
    /// `None` in a function.
    pub process: Option<u32>,
    /// `None` in an event list. For a case label, it is the arm.
    pub statement: Option<StatementId>,
    pub is_written: bool,
}

/// Everything is in the order written, with a copy for each pass of a generate loop.
#[derive(Default)]
pub(super) struct IndexedLine {
    pub mentions: Vec<Mention>,
    /// The statements that start here and the arms whose labels are here, each with its process.
    pub statements: Vec<(u32, StatementId)>,
    pub declared: Vec<VarId>,
    /// The positions of the instances.
    pub children: Vec<usize>,
}

#[derive(Default)]
pub struct BodyIndex {
    lines: BTreeMap<Place, IndexedLine>,
    /// For each process, the generate block that it is in, as far as loops tell it from its copies.
    blocks: Vec<String>,
    /// The indices of each generate loop, by its path, such as `g_lane[1].g_bit`.
    loops: FxHashMap<String, Vec<String>>,
    by_leaf: FxHashMap<String, Vec<VarId>>,
    /// The parameters that a variable is assigned or selected by, as the states of a machine without an enum are.
    states: FxHashMap<VarId, Vec<VarId>>,
}

/// The path up to its last index.
pub fn loop_block(path: &str) -> &str {
    &path[..path.rfind(']').map_or(0, |bracket| bracket + 1)]
}

/// Each loop that a block is in, outermost first, with the block's index in it.
fn passes(block: &str) -> impl Iterator<Item = (&str, &str)> {
    block.match_indices('[').filter_map(|(at, _)| Some((&block[..at], block[at + 1..].split_once(']')?.0)))
}

impl BodyIndex {
    pub fn of(model: &Model, instance: InstanceId) -> BodyIndex {
        let (body, contents, mut index) = (model.body(instance), model.contents(instance), BodyIndex::default());
        let mut blocks = Vec::new();
        for (id, var) in (0..).zip(&contents.vars) {
            let (block, leaf) = split_path(&var.name);
            blocks.push(block);
            index.lines.entry(var.at).or_default().declared.push(id);
            index.by_leaf.entry(leaf.to_owned()).or_default().push(id);
        }
        for (position, child) in body.children.iter().enumerate() {
            blocks.push(&child.name);
            index.lines.entry(child.at).or_default().children.push(position);
        }
        let mut seen = FxHashSet::default();
        for pass in blocks.into_iter().flat_map(passes).filter(|&pass| seen.insert(pass)) {
            index.loops.entry(pass.0.to_owned()).or_default().push(pass.1.to_owned());
        }
        index.add_processes(model, instance);
        for function in &contents.functions {
            index.add_statements(contents, None, function.body);
        }
        let is_plain = |var: VarId| !matches!(model.ty(contents.var(var).ty).shape, TypeShape::Enum { .. });
        index.states.retain(|&var, names| names.len() > 1 && is_plain(var));
        index
    }

    fn add_processes(&mut self, model: &Model, instance: InstanceId) {
        let (contents, mut copies) = (model.contents(instance), FxHashMap::<Place, usize>::default());
        for process in &contents.processes {
            *copies.entry(process.at).or_default() += 1;
        }
        for (id, process) in (0..).zip(&contents.processes) {
            let events = process.triggers.iter().flat_map(|trigger| [Some(trigger.signal), trigger.only_if]).flatten();
            let mut mentions: Vec<_> = events.flat_map(|expr| self.add_expr(contents, expr, Some(id), None)).collect();
            mentions.extend(self.add_statements(contents, Some(id), process.body));
            let block = match process.kind {
                ProcessKind::Connection { child, .. } | ProcessKind::BlackBox { child } => {
                    loop_block(&model.body(instance).children[child as usize].name)
                }
                _ => block_named_by(contents, &mentions, copies[&process.at] > 1),
            };
            self.blocks.push(block.to_owned());
        }
    }

    fn add_statements(&mut self, contents: &Contents, process: Option<u32>, body: StatementId) -> Vec<Mention> {
        let (mut pending, mut mentions) = (vec![(body, &[][..])], Vec::new());
        while let Some((id, labels)) = pending.pop() {
            let statement = contents.statement(id);
            let (mut exprs, inner) = statement.kind.parts();
            let mut inner: Vec<_> = inner.into_iter().map(|inner| (inner, &[][..])).collect();
            match &statement.kind {
                StatementKind::Case { subject, items, .. } => {
                    exprs = vec![*subject];
                    for (arm, item) in inner.iter_mut().zip(items) {
                        arm.1 = &item.labels;
                        item.labels.iter().for_each(|&label| self.add_state(contents, *subject, label));
                    }
                }
                &StatementKind::Declare(var) => exprs.extend(contents.var(var).initial),
                _ => {}
            }
            let is_block = matches!(statement.kind, StatementKind::Block { .. });
            for at in labels.iter().map(|&label| contents.expr(label).at).chain((!is_block).then_some(statement.at)) {
                self.lines.entry(at).or_default().statements.extend(process.map(|process| (process, id)));
            }
            for &expr in labels.iter().chain(&exprs) {
                mentions.extend(self.add_expr(contents, expr, process, Some(id)));
            }
            pending.extend(inner.into_iter().rev());
        }
        mentions
    }

    fn add_expr(
        &mut self,
        contents: &Contents,
        root: ExprId,
        process: Option<u32>,
        statement: Option<StatementId>,
    ) -> Vec<Mention> {
        let port = process.and_then(|process| inner_port(contents, process));
        let (mut pending, mut mentions, mut targets) = (vec![(root, false)], Vec::new(), Vec::new());
        while let Some((expr, is_written)) = pending.pop() {
            // `a += b` has its target among the operands too.
            if Some(expr) == port || !is_written && targets.contains(&expr) {
                continue;
            }
            let (kind, name) = (&contents.expr(expr).kind, contents.expr(contents.name_within(expr)));
            if let ExprKind::Var(_) | ExprKind::Outer { .. } = name.kind {
                mentions.push(Mention { expr, process, statement, is_written });
                self.lines.entry(name.at).or_default().mentions.extend(mentions.last());
                let selects = std::iter::successors(Some(expr), |&outer| contents.selected_from(outer));
                let indices =
                    selects.flat_map(|select| contents.expr(select).kind.operands().into_iter().skip(1).rev());
                pending.extend(indices.map(|index| (index, false)));
                continue;
            }
            let written = match *kind {
                ExprKind::Assign { target, value, .. } => {
                    self.add_state(contents, target, value);
                    targets.push(target);
                    1
                }
                ExprKind::Concat(_) | ExprKind::Stream { .. } | ExprKind::Convert { .. } if is_written => usize::MAX,
                _ => 0,
            };
            pending.extend(kind.operands().into_iter().enumerate().rev().map(|(at, operand)| (operand, at < written)));
        }
        mentions
    }

    fn add_state(&mut self, contents: &Contents, holder: ExprId, state: ExprId) {
        let named = |expr| match contents.expr(unconverted(contents, expr)).kind {
            ExprKind::Var(var) => Some(var),
            _ => None,
        };
        if let Some((holder, state)) = named(holder).zip(named(state).filter(|&it| contents.var(it).is_constant())) {
            let states = self.states.entry(holder).or_default();
            states.extend((!states.contains(&state)).then_some(state));
        }
    }

    pub(super) fn line(&self, at: Place) -> Option<&IndexedLine> {
        self.lines.get(&at)
    }

    pub fn has_line(&self, at: Place) -> bool {
        self.lines.contains_key(&at)
    }

    pub(super) fn lines(&self, file: u32, lines: Range<u32>) -> impl Iterator<Item = &IndexedLine> {
        self.lines.range(Place { file, line: lines.start }..Place { file, line: lines.end }).map(|(_, line)| line)
    }

    pub(super) fn named(&self, leaf: &str) -> &[VarId] {
        self.by_leaf.get(leaf).map_or(&[], Vec::as_slice)
    }

    /// A value with its enum member, or with the one parameter of `instance` that names this state.
    pub fn labelled(
        &self,
        history: &SignalHistory,
        instance: InstanceId,
        part: Part,
        value: &Evaluated,
    ) -> SignalValue {
        let (model, mut held) = (history.model, SignalValue::of(history, part, value));
        let is_own = part.variable.instance == instance && part == Part::whole(model, part.variable);
        let number = |bits: &Vector| operators::integer(bits, false);
        if let Some(states) = self.states.get(&part.variable.var).filter(|_| is_own)
            && let Some(wanted) = value.as_ref().ok().and_then(number)
        {
            let states = states.iter().map(|&var| Variable { instance, var });
            let mut equal = states.filter(|&state| model.parameter_value(state).and_then(number) == Some(wanted));
            if let (Some(only), None) = (equal.next(), equal.next()) {
                held.label = Some(split_path(&model.var(only).name).1.to_owned());
            }
        }
        held
    }

    pub(super) fn is_state(&self, constant: VarId) -> bool {
        self.states.values().any(|states| states.contains(&constant))
    }

    pub fn block_of(&self, process: u32) -> &str {
        &self.blocks[process as usize]
    }

    /// Whether `block` is in the passes of its loops that `chosen` is in, and in the first pass of any other loop.
    pub(super) fn is_shown(&self, block: &str, chosen: &str) -> bool {
        passes(block).all(|(path, index)| {
            let own = passes(chosen).find(|pass| pass.0 == path).map(|pass| pass.1);
            own.or_else(|| Some(self.loops.get(path)?.first()?)).is_none_or(|wanted| wanted == index)
        })
    }

    /// Every pass of the loops around a line, in order.
    pub fn blocks_at<'a>(&'a self, model: &'a Model, instance: InstanceId, at: Place) -> Vec<&'a str> {
        let Some(line) = self.line(at) else { return Vec::new() };
        let processes = line.mentions.iter().filter_map(|it| it.process).chain(line.statements.iter().map(|it| it.0));
        let vars = line.declared.iter().map(|&var| split_path(&model.contents(instance).var(var).name).0);
        let children = line.children.iter().map(|&child| model.body(instance).children[child].name.as_str());
        let (all, mut seen) = (processes.map(|it| self.block_of(it)).chain(vars).chain(children), FxHashSet::default());
        all.map(loop_block).filter(|block| !block.is_empty() && seen.insert(*block)).collect()
    }
}

/// The model does not say where a process is declared, but the names in it do. A loop's index is proof. Any other name
/// might reach into a loop from outside, so it counts only for a process that has copies.
fn block_named_by<'a>(contents: &'a Contents, mentions: &[Mention], has_copies: bool) -> &'a str {
    let evidence = mentions.iter().filter_map(|mention| {
        let ExprKind::Var(var) = contents.expr(contents.name_within(mention.expr)).kind else { return None };
        let var = contents.var(var);
        let (block, is_proof) = (loop_block(split_path(&var.name).0), var.kind == VarKind::LocalParameter);
        (is_proof || has_copies).then(|| (passes(block).count(), is_proof, mention.is_written, block))
    });
    evidence.max().map_or("", |best| best.3)
}

fn unconverted(contents: &Contents, mut expr: ExprId) -> ExprId {
    while let ExprKind::Convert { operand, .. } = contents.expr(expr).kind {
        expr = operand;
    }
    expr
}

/// If the process is a port connection, the name of the child's port in it.
pub(super) fn inner_port(contents: &Contents, process: u32) -> Option<ExprId> {
    let process = &contents.processes[process as usize];
    let (ProcessKind::Connection { .. }, &StatementKind::Expr(assignment)) =
        (process.kind, &contents.statement(process.body).kind)
    else {
        return None;
    };
    // The shim writes the port before anything else of the connection.
    contents.expr(assignment).kind.operands().into_iter().map(|side| unconverted(contents, side)).min()
}
