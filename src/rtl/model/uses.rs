//! Finds the processes that write or read a variable, in its own instance and in any other.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Contents, ExprId, ExprKind, InstanceId, Model, Place, Process, StatementId, StatementKind, VarId, Variable,
};
use crate::wave::Direction;

/// A process of one instance, by its index in [`Contents::processes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessRef {
    pub instance: InstanceId,
    pub process: u32,
}

/// One place where a process, or a function that it calls, names a variable.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub process: ProcessRef,
    pub is_write: bool,
    /// The name with the selects around it, such as `lanes[2].valid`.
    pub expr: ExprId,
    /// The statement or condition that holds it.
    pub at: Place,
}

/// For each instance, the others that name its variables, each with the index of its way there.
pub(super) type Visitors = FxHashMap<InstanceId, Vec<(InstanceId, u32)>>;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Named {
    Own(VarId),
    Outer(u32, String),
}

/// The instance of each [`Access`] here is a placeholder, because a body serves many.
pub(super) type BodyUses = FxHashMap<Named, Vec<Access>>;

impl Model {
    pub fn process(&self, process: ProcessRef) -> &Process {
        &self.contents(process.instance).processes[process.process as usize]
    }

    /// Does ahead of time what makes the first call of [`Model::accesses`] slow in a large design.
    pub fn prepare_accesses(&self) {
        self.visitors.get_or_init(|| self.find_visitors());
    }

    /// Every place that writes or reads `variable`.
    pub fn accesses(&self, variable: Variable) -> Vec<Access> {
        let visitors = self.visitors.get_or_init(|| self.find_visitors()).get(&variable.instance);
        let name = &self.var(variable).name;
        let outer = visitors.into_iter().flatten().map(|&(from, reach)| (from, Named::Outer(reach, name.clone())));
        let mut found = Vec::new();
        for (instance, named) in [(variable.instance, Named::Own(variable.var))].into_iter().chain(outer) {
            let contents = self.contents(instance);
            for access in contents.uses.get_or_init(|| UseFinder::all(contents)).get(&named).into_iter().flatten() {
                found.push(Access { process: ProcessRef { instance, ..access.process }, ..*access });
            }
        }
        found
    }

    /// Each variable that a statement names, and whether it writes it. This includes the functions that it calls, and
    /// not the statements inside it.
    pub fn named_by(&self, instance: InstanceId, statement: StatementId) -> Vec<(Variable, bool)> {
        let mut finder = UseFinder::new(self.contents(instance));
        finder.own_exprs(statement);
        finder.walk_statements();
        let mut named = Vec::new();
        for (name, accesses) in finder.found {
            let variable = match name {
                Named::Own(var) => Some(Variable { instance, var }),
                Named::Outer(reach, name) => self.outer_variable(instance, reach, &name),
            };
            named.extend(accesses.iter().filter_map(|access| Some((variable?, access.is_write))));
        }
        named
    }

    fn find_visitors(&self) -> Visitors {
        let mut visitors = Visitors::default();
        for from in self.instances() {
            for reach in 0..self.body(from).reaches.len() as u32 {
                if let Some(reached) = self.reached(from, reach) {
                    visitors.entry(reached).or_default().push((from, reach));
                }
            }
        }
        visitors
    }
}

impl Contents {
    /// What `exprs` and `statements` name, also in the functions that they call. [`Access::process`] is a placeholder.
    pub fn accesses_within(&self, exprs: &[ExprId], statements: &[StatementId]) -> Vec<Access> {
        let mut finder = UseFinder::new(self);
        exprs.iter().for_each(|&expr| finder.expr(expr, false, self.expr(expr).at));
        finder.statements.extend(statements);
        finder.walk_statements();
        let mut accesses: Vec<_> = finder.found.into_values().flatten().collect();
        accesses.sort_by_key(|access| access.expr);
        accesses
    }

    /// What an element, a slice or a member is taken from.
    pub fn selected_from(&self, select: ExprId) -> Option<ExprId> {
        match self.expr(select).kind {
            ExprKind::Element { of, .. } | ExprKind::Slice { of, .. } | ExprKind::Member { of, .. } => Some(of),
            _ => None,
        }
    }

    /// `expr` without the selects around it.
    pub fn name_within(&self, expr: ExprId) -> ExprId {
        std::iter::successors(Some(expr), |&outer| self.selected_from(outer)).last().unwrap_or(expr)
    }
}

/// Walks with work lists, since expressions and `else if` chains can nest very deeply.
struct UseFinder<'a> {
    contents: &'a Contents,
    process: ProcessRef,
    statements: Vec<StatementId>,
    called: FxHashSet<super::FunctionId>,
    found: BodyUses,
}

impl UseFinder<'_> {
    fn new(contents: &Contents) -> UseFinder<'_> {
        let (statements, called, found) = Default::default();
        UseFinder { contents, process: ProcessRef { instance: InstanceId(0), process: 0 }, statements, called, found }
    }

    fn all(contents: &Contents) -> BodyUses {
        let mut finder = UseFinder::new(contents);
        for (index, process) in (0..).zip(&contents.processes) {
            finder.process.process = index;
            finder.called.clear();
            for expr in process.triggers.iter().flat_map(|trigger| [Some(trigger.signal), trigger.only_if]).flatten() {
                finder.expr(expr, false, process.at);
            }
            finder.statements.push(process.body);
            finder.walk_statements();
        }
        finder.found
    }

    fn walk_statements(&mut self) {
        while let Some(statement) = self.statements.pop() {
            let inner = self.own_exprs(statement);
            self.statements.extend(inner.into_iter().rev());
        }
    }

    /// Returns the statements inside it.
    fn own_exprs(&mut self, id: StatementId) -> Vec<StatementId> {
        let statement = self.contents.statement(id);
        let (mut exprs, inner) = statement.kind.parts();
        let mut written = 0;
        match &statement.kind {
            StatementKind::Unsupported { writes, .. } => written = writes.len(),
            &StatementKind::Declare(var) => {
                let initial = self.contents.var(var).initial;
                let write = |expr| Access { process: self.process, is_write: true, expr, at: statement.at };
                self.found.entry(Named::Own(var)).or_default().extend(initial.map(write));
                exprs.extend(initial);
            }
            _ => {}
        }
        let is_case = matches!(statement.kind, StatementKind::Case { .. });
        for (index, expr) in exprs.into_iter().enumerate() {
            self.expr(expr, index < written, if is_case { self.contents.expr(expr).at } else { statement.at });
        }
        inner
    }

    fn expr(&mut self, root: ExprId, is_write: bool, at: Place) {
        // Each entry has the expression, the outermost select around it, and whether it is written.
        let mut pending = vec![(root, root, is_write)];
        while let Some((id, selected, is_write)) = pending.pop() {
            let kind = &self.contents.expr(id).kind;
            let access = Access { process: self.process, is_write, expr: selected, at };
            let mut operands: Vec<_> = kind.operands().into_iter().map(|operand| (operand, operand, false)).collect();
            let mut write_first = |count| operands.iter_mut().take(count).for_each(|operand| operand.2 = true);
            match kind {
                &ExprKind::Var(var) => self.found.entry(Named::Own(var)).or_default().push(access),
                ExprKind::Outer { reach, name } => {
                    self.found.entry(Named::Outer(*reach, name.clone())).or_default().push(access)
                }
                &(ExprKind::Element { of, .. } | ExprKind::Slice { of, .. } | ExprKind::Member { of, .. }) => {
                    operands[0] = (of, selected, is_write)
                }
                ExprKind::Concat(_) | ExprKind::Stream { .. } | ExprKind::Convert { .. } if is_write => {
                    write_first(usize::MAX)
                }
                ExprKind::Assign { .. } => write_first(1),
                ExprKind::Unsupported { writes, .. } => write_first(writes.len()),
                &ExprKind::Unary(op, operand) if op.is_assignment() => operands.push((operand, operand, true)),
                ExprKind::Call { function, arguments } => {
                    let called = &self.contents.functions[*function as usize];
                    operands.clear();
                    for (&argument, &formal) in arguments.iter().zip(&called.arguments) {
                        let direction = self.contents.var(formal).port;
                        operands.extend((direction != Some(Direction::Output)).then_some((argument, argument, false)));
                        operands.extend((direction != Some(Direction::Input)).then_some((argument, argument, true)));
                    }
                    self.statements.extend(self.called.insert(*function).then_some(called.body));
                }
                _ => {}
            }
            pending.extend(operands.into_iter().rev());
        }
    }
}
