//! Finds, from the source alone, what in a process can affect one of the variables that it writes.
//!
//! One `always` block may drive a whole processor. Without this, working out one undumped value would work out them all.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::rtl::model::{ExprKind, Model, ProcessRef, StatementId, StatementKind, Variable};

pub(super) struct Slice {
    pub reads: FxHashSet<Variable>,
    /// The statements that assign the variable, and all those around them.
    pub around_writes: FxHashSet<StatementId>,
    /// Whether every assignment of the variable is non-blocking.
    pub is_non_blocking: bool,
}

#[derive(Default)]
pub(super) struct Slices {
    outlines: FxHashMap<ProcessRef, Outline>,
    slices: FxHashMap<(ProcessRef, Variable), Rc<Slice>>,
}

/// The statements of a process. Each is described without the statements inside it.
#[derive(Default)]
struct Outline {
    statements: Vec<Outlined>,
    writers: FxHashMap<Variable, Vec<usize>>,
    /// A jump or a wait can affect any statement after it.
    jumps: Vec<usize>,
}

struct Outlined {
    id: StatementId,
    parent: Option<usize>,
    reads: Vec<Variable>,
    /// Whether later statements do not see what it writes.
    is_non_blocking: bool,
}

impl Slices {
    pub fn of(&mut self, model: &Model, process: ProcessRef, variable: Variable) -> Rc<Slice> {
        let outline = self.outlines.entry(process).or_insert_with(|| Outline::of(model, process));
        self.slices.entry((process, variable)).or_insert_with(|| Rc::new(outline.slice(variable))).clone()
    }

    /// All that the process reads, and the variables that it writes.
    pub fn whole(&mut self, model: &Model, process: ProcessRef) -> (Rc<Slice>, Vec<Variable>) {
        let outline = self.outlines.entry(process).or_insert_with(|| Outline::of(model, process));
        let reads = outline.statements.iter().flat_map(|statement| &statement.reads).copied().collect();
        (
            Rc::new(Slice { reads, around_writes: FxHashSet::default(), is_non_blocking: false }),
            outline.writers.keys().copied().collect(),
        )
    }
}

impl Outline {
    fn of(model: &Model, process: ProcessRef) -> Outline {
        use StatementKind::{Break, Continue, Disable, Expr, Return, Timed};
        let (contents, mut outline) = (model.contents(process.instance), Outline::default());
        let mut pending = vec![(model.process(process).body, None)];
        while let Some((id, parent)) = pending.pop() {
            let (kind, index, mut reads) = (&contents.statement(id).kind, outline.statements.len(), Vec::new());
            for (variable, is_write) in model.named_by(process.instance, id) {
                if is_write { outline.writers.entry(variable).or_default().push(index) } else { reads.push(variable) }
            }
            let is_non_blocking = matches!(kind, &Expr(expr) if matches!(contents.expr(expr).kind, ExprKind::Assign { is_blocking: false, .. }));
            if matches!(kind, Break | Continue | Disable { .. } | Return(_) | Timed { .. }) {
                outline.jumps.push(index);
            }
            outline.statements.push(Outlined { id, parent, reads, is_non_blocking });
            pending.extend(kind.parts().1.into_iter().map(|inner| (inner, Some(index))));
        }
        outline
    }

    fn slice(&self, variable: Variable) -> Slice {
        let writers_of = |variable| self.writers.get(&variable).into_iter().flatten().copied();
        let outwards = |index| std::iter::successors(Some(index), |&inner: &usize| self.statements[inner].parent);
        let mut around_writes = FxHashSet::default();
        for writer in writers_of(variable) {
            _ = outwards(writer).all(|index| around_writes.insert(self.statements[index].id));
        }
        let mut pending: Vec<_> = writers_of(variable).chain(self.jumps.iter().copied()).collect();
        let (mut is_kept, mut reads) = (vec![false; self.statements.len()], FxHashSet::default());
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut is_kept[index], true) {
                continue;
            }
            pending.extend(self.statements[index].parent);
            for &read in self.statements[index].reads.iter().filter(|&&read| reads.insert(read)) {
                pending.extend(writers_of(read).filter(|&writer| !self.statements[writer].is_non_blocking));
            }
        }
        let is_non_blocking = writers_of(variable).all(|writer| self.statements[writer].is_non_blocking);
        Slice { reads, around_writes, is_non_blocking }
    }
}
