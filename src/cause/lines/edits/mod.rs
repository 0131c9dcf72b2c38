//! Small changes of the RTL that might undo a fault.
//!
//! `propose` lists them for a statement, with `choices` for the names and constants to use. `apply` makes one in a copy of
//! the circuit's logic, and `text` in the source, which `files` reads.

mod apply;
mod choices;
mod files;
mod propose;
mod text;

pub use apply::{Patch, blocking_assignments};
pub use choices::Scopes;
pub use files::SourceFiles;
pub use propose::Proposer;
pub use text::neighbour_in_arm;

use crate::rtl::circuit::{ActionId, Bits, BlockId, NetIndex, NodeId};
use crate::rtl::model::{BinaryOp, TriggerEdge, TypeId, UnaryOp, Variable};

/// It is described on one copy of the text, and made in all of them.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    Expression(NodeId, ExpressionEdit),
    Statement(ActionId, StatementEdit),
    Block(BlockId, BlockEdit),
    /// Another value for the parameter that this node names.
    Parameter(NodeId, Bits),
}

#[derive(Clone, Copy, Debug)]
pub enum ExpressionEdit {
    Constant(Constant),
    Name(NetIndex),
    Operator(BinaryOp),
    Reduction(UnaryOp),
    /// Keeps only the operand at this position.
    Keep(usize),
    /// Swaps the operand at this position with the next.
    Swap(usize),
    Invert,
    Add(i8),
    /// Adds to the last index of a constant select.
    Move(i8),
    /// Takes the operands as signed, or if they are, as unsigned.
    Sign,
    /// Adds a term with `&&` or `||`.
    Join(BinaryOp, Term),
}

#[derive(Clone, Copy, Debug)]
pub enum StatementEdit {
    Delete,
    Guard(Term),
    /// Swaps the target at this position of a concatenation with the next.
    SwapTargets(usize),
    /// Turns the `else if` of this `if` into an `if` of its own.
    Unchain,
    /// Adds an assignment of a whole net to an arm of this decision.
    Insert {
        arm: u32,
        net: NetIndex,
        value: Constant,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum BlockEdit {
    /// Another edge for the trigger at this position.
    Edge(usize, TriggerEdge),
    AddEdge(TriggerEdge, NetIndex),
    DropEdge(usize),
    /// `@*` in place of the list.
    AnyInput,
    /// Makes the assignments of a clocked block non-blocking.
    NonBlocking,
}

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub value: Bits,
    /// The parameter or enum member to write in place of a number.
    pub name: Option<ConstantName>,
}

#[derive(Clone, Copy, Debug)]
pub enum ConstantName {
    Parameter(Variable),
    /// By its position in this enum.
    Member(TypeId, usize),
}

/// A one-bit signal or its inverse.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub net: NetIndex,
    pub is_inverted: bool,
}

impl Constant {
    pub fn number(level: u64) -> Constant {
        Constant { value: Bits::known(level), name: None }
    }
}
