//! A design with its hierarchy flattened: every variable of every instance, and what assigns it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Bits, Direction, Op};

pub type VarId = u32;
pub type ExprId = u32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Design {
    pub vars: Vec<Var>,
    pub exprs: Vec<Expr>,
    /// Every file that Verilator read.
    pub files: Vec<PathBuf>,
    /// The clock of each clocked process.
    pub clocks: Vec<VarId>,
    /// The dotted path of each parameter that an instantiation can set, and its value as a literal.
    pub parameters: Vec<(String, String)>,
    /// Maps the path of each interface, and of each port connected to one, to the interface's path.
    pub interfaces: Vec<(String, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Var {
    /// The dotted path, starting with the name of the top module.
    pub path: String,
    pub module: String,
    pub port: Option<Direction>,
    pub shape: VarShape,
    /// Whether a process of the instance that declares it assigns it. An interface's users assign its other members.
    pub is_set_by_owner: bool,
    /// The number of an array's first element.
    pub first_element: i64,
    pub declared: Option<SourceLine>,
    /// The assignments, in execution order within each process. Initial values are left out.
    pub assignments: Vec<Assignment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VarShape {
    /// Anything packed, by its width.
    Bits(u32),
    Real,
    /// An unpacked array of packed elements, with its range as declared.
    Array {
        width: u32,
        left: i64,
        right: i64,
    },
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    /// An index into [`Design::files`].
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// The conjunction of the conditions around the assignment.
    pub guard: Option<ExprId>,
    pub value: ExprId,
    /// Which element of an array it writes, counted from 0.
    pub element: Option<ExprId>,
    /// Whether it certainly replaces all of the variable or element, so that earlier assignments do not count.
    pub is_whole: bool,
    pub timing: AssignmentTiming,
    pub place: Option<SourceLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AssignmentTiming {
    /// The variable follows its operands at once.
    Immediate,
    /// The variable takes its value at a clock edge, and holds it.
    Clocked,
}

/// Which of a variable's values is read at a time step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ReadTime {
    /// The value that it settles to.
    Now,
    /// The value that a clock edge samples.
    Before,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Read {
    pub var: VarId,
    pub when: ReadTime,
    pub element: Option<ExprId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    Constant(Bits),
    Read(Read),
    Apply { op: Op, width: u32, operands: Vec<ExprId> },
}

impl Design {
    pub fn var(&self, id: VarId) -> &Var {
        &self.vars[id as usize]
    }

    pub(crate) fn expr(&self, id: ExprId) -> &Expr {
        &self.exprs[id as usize]
    }

    /// The name and value of each parameter of an instance.
    pub(crate) fn parameters_of(&self, instance: &str) -> impl Iterator<Item = (&str, &str)> {
        let all = self.parameters.iter().filter_map(|(path, value)| Some((path.rsplit_once('.')?, value)));
        all.filter(move |((owner, _), _)| *owner == instance).map(|((_, name), value)| (name, value.as_str()))
    }

    /// Everything that `roots` read, in the order written.
    pub(crate) fn reads(&self, roots: impl DoubleEndedIterator<Item = ExprId>) -> Vec<Read> {
        let (mut pending, mut reads): (Vec<_>, _) = (roots.rev().collect(), Vec::new());
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(id) = pending.pop() {
            match self.expr(id) {
                _ if !seen.insert(id) => {}
                Expr::Constant(_) => {}
                Expr::Read(read) => {
                    reads.push(*read);
                    pending.extend(read.element);
                }
                Expr::Apply { operands, .. } => pending.extend(operands.iter().rev()),
            }
        }
        reads
    }

    /// Everything that any assignment of `var` reads.
    pub fn drivers(&self, var: VarId) -> Vec<Read> {
        self.reads(self.var(var).assignments.iter().flat_map(Assignment::operands))
    }

    /// `var`, what it is a copy of, what that is a copy of, and so on.
    pub(crate) fn with_originals(&self, var: VarId) -> impl Iterator<Item = VarId> {
        // Copies can form a loop.
        const LONGEST: usize = 256;
        std::iter::successors(Some(var), |&var| self.copied_from(var)).take(LONGEST)
    }

    /// The variable that `var` is only another name for, through a port or a plain `assign`.
    pub(crate) fn copied_from(&self, var: VarId) -> Option<VarId> {
        match self.var(var).assignments.as_slice() {
            &[
                Assignment {
                    guard: None,
                    element: None,
                    is_whole: true,
                    timing: AssignmentTiming::Immediate,
                    value,
                    ..
                },
            ] => match self.expr(value) {
                &Expr::Read(Read { var, element: None, .. }) => Some(var),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Var {
    pub(crate) fn is_clocked(&self) -> bool {
        self.assignments.iter().any(|assignment| assignment.timing == AssignmentTiming::Clocked)
    }
}

impl Assignment {
    pub(crate) fn operands(&self) -> impl DoubleEndedIterator<Item = ExprId> + use<> {
        [Some(self.value), self.element, self.guard].into_iter().flatten()
    }
}

/// Splits `data[3]` into its array and index.
pub(crate) fn array_element(name: &str) -> Option<(&str, i64)> {
    let (array, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    Some((array, index.parse().ok()?))
}
