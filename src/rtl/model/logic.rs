//! Expressions and statements, as they are written. slang has sized them, so each change of width or sign is explicit.

use serde::Deserialize;

use super::{ExprId, FunctionId, Place, Span, StatementId, TypeId, VarId};
use crate::base::vector::Vector;

#[derive(Debug, Deserialize)]
pub struct Expr {
    pub ty: TypeId,
    pub at: Place,
    /// It leaves out the brackets around it.
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Debug, Deserialize)]
pub enum ExprKind {
    Constant(#[serde(deserialize_with = "super::types::vector")] Vector),
    Var(VarId),
    /// A variable of another instance. [`super::Model::variable`] finds it.
    Outer {
        reach: u32,
        name: String,
    },
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Conditional {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    /// A concatenation or an assignment pattern, highest bits first.
    Concat(Vec<ExprId>),
    /// Its operand, as many times as fills its type.
    Replicate(ExprId),
    /// `{<< size {parts}}`, or with a size of 0 `{>> {parts}}`. Its type is [`super::TypeShape::Other`].
    Stream {
        size: u64,
        parts: Vec<ExprId>,
    },
    /// The index is in the declared range of `of`.
    Element {
        of: ExprId,
        index: ExprId,
    },
    /// `of[left:right]`, `of[left +: right]` or `of[left -: right]`.
    Slice {
        of: ExprId,
        kind: SliceKind,
        left: ExprId,
        right: ExprId,
    },
    /// The field with this index.
    Member {
        of: ExprId,
        field: u32,
    },
    /// Changes the operand to this expression's type.
    Convert {
        operand: ExprId,
        extends_sign: bool,
    },
    Inside {
        subject: ExprId,
        set: Vec<ExprId>,
    },
    /// `[low:high]` in a set. A bound of `$` is `None`.
    ValueRange {
        low: Option<ExprId>,
        high: Option<ExprId>,
    },
    /// `a += b` is written as `a = a + b`.
    Assign {
        target: ExprId,
        value: ExprId,
        is_blocking: bool,
        delay: Delay,
    },
    /// The argument for an output or an inout is its target.
    Call {
        function: FunctionId,
        arguments: Vec<ExprId>,
    },
    /// A system function such as `$countones`, or a gate such as `nand` with its inputs.
    Builtin {
        name: String,
        arguments: Vec<ExprId>,
    },
    /// What the model cannot express, with all that it reads and writes.
    Unsupported {
        what: String,
        reads: Vec<ExprId>,
        writes: Vec<ExprId>,
    },
}

/// In slang's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    ReduceAnd,
    ReduceOr,
    ReduceXor,
    ReduceNand,
    ReduceNor,
    ReduceXnor,
    LogicalNot,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
}

/// In slang's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    And,
    Or,
    Xor,
    Xnor,
    Equal,
    NotEqual,
    CaseEqual,
    CaseNotEqual,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
    Less,
    WildcardEqual,
    WildcardNotEqual,
    LogicalAnd,
    LogicalOr,
    Implies,
    Equivalent,
    ShiftLeft,
    ShiftRight,
    ArithmeticShiftLeft,
    ArithmeticShiftRight,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum SliceKind {
    Range,
    Upwards,
    Downwards,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Delay {
    None,
    /// If the design has no timescale, this counts the simulation's ticks instead.
    Femtoseconds(u64),
    /// An event, a delay that is not constant, or one that differs for rising and falling.
    Unknown,
}

#[derive(Debug, Deserialize)]
pub struct Statement {
    pub at: Place,
    pub span: Span,
    pub kind: StatementKind,
}

#[derive(Debug, Deserialize)]
pub enum StatementKind {
    /// `label` is what a `disable` calls it.
    Block {
        label: Option<u32>,
        statements: Vec<StatementId>,
    },
    Expr(ExprId),
    /// Gives a local variable its initial value.
    Declare(VarId),
    If {
        condition: ExprId,
        then: StatementId,
        otherwise: Option<StatementId>,
    },
    Case {
        kind: CaseKind,
        subject: ExprId,
        items: Vec<CaseItem>,
        default: Option<StatementId>,
    },
    /// `for`, `while`, `do` and `forever`. The variables that a `for` declares come before it in its block.
    Loop {
        start: Vec<ExprId>,
        condition: Option<ExprId>,
        steps: Vec<ExprId>,
        tests_first: bool,
        body: StatementId,
    },
    Repeat {
        count: ExprId,
        body: StatementId,
    },
    /// The first index is the outermost loop.
    Foreach {
        indices: Vec<LoopIndex>,
        body: StatementId,
    },
    Return(Option<ExprId>),
    Break,
    Continue,
    Disable {
        label: u32,
    },
    /// A delay or an event before `body`.
    Timed {
        delay: Delay,
        reads: Vec<ExprId>,
        body: StatementId,
    },
    /// An assertion or a system task such as `$display`. It changes no signal.
    Observe {
        reads: Vec<ExprId>,
    },
    /// What the model cannot express, such as `fork` or `force`, with all that it reads and writes.
    Unsupported {
        what: String,
        reads: Vec<ExprId>,
        writes: Vec<ExprId>,
    },
}

/// In slang's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum CaseKind {
    Exact,
    Casex,
    Casez,
    Inside,
}

#[derive(Debug, Deserialize)]
pub struct CaseItem {
    pub labels: Vec<ExprId>,
    pub body: StatementId,
}

#[derive(Debug, Deserialize)]
pub struct LoopIndex {
    pub var: VarId,
    pub from: i32,
    pub to: i32,
}

impl UnaryOp {
    /// Whether it is `++` or `--`.
    pub fn is_assignment(self) -> bool {
        self as u8 >= UnaryOp::PreIncrement as u8
    }
}

impl ExprKind {
    /// The expressions directly within this one, in the order written.
    pub fn operands(&self) -> Vec<ExprId> {
        use ExprKind::*;
        match self {
            Constant(_) | Var(_) | Outer { .. } => Vec::new(),
            &Unary(_, operand) | &Replicate(operand) | &Convert { operand, .. } => vec![operand],
            &Member { of, .. } => vec![of],
            &Binary(_, left, right) => vec![left, right],
            &Element { of, index } => vec![of, index],
            &Assign { target, value, .. } => vec![target, value],
            &Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
            &Slice { of, left, right, .. } => vec![of, left, right],
            Concat(parts) | Stream { parts, .. } => parts.clone(),
            Call { arguments, .. } | Builtin { arguments, .. } => arguments.clone(),
            Inside { subject, set } => [&[*subject][..], set].concat(),
            ValueRange { low, high } => low.iter().chain(high).copied().collect(),
            Unsupported { reads, writes, .. } => [&writes[..], reads].concat(),
        }
    }
}

impl StatementKind {
    /// The expressions and the statements directly within this one.
    pub fn parts(&self) -> (Vec<ExprId>, Vec<StatementId>) {
        use StatementKind::*;
        match self {
            Declare(_) | Break | Continue | Disable { .. } => Default::default(),
            Block { statements, .. } => (Vec::new(), statements.clone()),
            &Expr(expr) => (vec![expr], Vec::new()),
            &If { condition, then, otherwise } => (vec![condition], [then].into_iter().chain(otherwise).collect()),
            Case { subject, items, default, .. } => (
                [subject].into_iter().chain(items.iter().flat_map(|item| &item.labels)).copied().collect(),
                items.iter().map(|item| item.body).chain(*default).collect(),
            ),
            Loop { start, condition, steps, body, .. } => ([start, condition.as_slice(), steps].concat(), vec![*body]),
            &Repeat { count, body } => (vec![count], vec![body]),
            &Foreach { body, .. } => (Vec::new(), vec![body]),
            Return(value) => (value.as_slice().to_vec(), Vec::new()),
            Timed { reads, body, .. } => (reads.clone(), vec![*body]),
            Observe { reads } => (reads.clone(), Vec::new()),
            Unsupported { reads, writes, .. } => ([&writes[..], reads].concat(), Vec::new()),
        }
    }
}
