//! What one body declares, and the processes that drive it.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Expr, ExprId, Place, Statement, StatementId, TypeId, VarId};
use crate::wave::Direction;

#[derive(Debug, Deserialize)]
pub struct Contents {
    pub vars: Vec<Var>,
    /// The ports that are not interfaces, in order.
    pub ports: Vec<VarId>,
    pub processes: Vec<Process>,
    /// A copy of each function and task that the body calls, wherever that is declared.
    pub functions: Vec<Function>,
    /// The paths of its genvars, functions, tasks, modports and clocking blocks, which some simulators dump.
    pub other_names: Vec<String>,
    /// An operand comes before the expression that uses it.
    pub(super) exprs: Vec<Expr>,
    pub(super) statements: Vec<Statement>,
    #[serde(skip)]
    by_name: OnceLock<FxHashMap<String, VarId>>,
    #[serde(skip)]
    pub(super) uses: OnceLock<super::uses::BodyUses>,
}

#[derive(Debug, Deserialize)]
pub struct Var {
    /// The path within the body, such as `g_lane[2].count`. An escaped name has no backslash, and may hold dots. An
    /// unnamed generate block is `genblk1`, and any other unnamed block is left out.
    pub name: String,
    pub kind: VarKind,
    pub ty: TypeId,
    pub port: Option<Direction>,
    pub at: Place,
    /// The value in its declaration. That of a net is a continuous process instead, and that of a parameter a constant.
    pub initial: Option<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum VarKind {
    /// A `wire` or `tri`. It is z where nothing drives it.
    Wire,
    /// A net that resolves in another way, such as `wand`, `tri1` or `supply0`.
    SpecialNet,
    /// A static variable of the body, or of a block in it.
    Variable,
    /// An automatic variable, or one of a function or task. It lives only while its process runs.
    Local,
    /// A parameter that an instantiation can set.
    Parameter,
    /// A `localparam`, or the index of a generate loop.
    LocalParameter,
    /// An enum member, or a parameter of a package or of another instance.
    ImportedConstant,
}

#[derive(Debug, Deserialize)]
pub struct Process {
    pub kind: ProcessKind,
    pub at: Place,
    /// The event list that opens it. It is empty for `@*`, and where there is none.
    pub triggers: Vec<Trigger>,
    pub body: StatementId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum ProcessKind {
    /// An `assign`, the value in a net's declaration, or a gate.
    Continuous,
    /// A port connection of the child with this index, written as an assignment in the parent. An inout has one for
    /// each way.
    Connection {
        child: u32,
        direction: Direction,
    },
    /// What is connected to the black box with this index among the children. It may read or drive any of it.
    BlackBox {
        child: u32,
    },
    /// `always_comb`, `always_latch` or `always @*`.
    Combinational,
    /// `always_ff`, or `always` with an event list.
    Triggered,
    /// An `always` that does not open with an event list, such as a clock generator.
    FreeRunning,
    Initial,
    Final,
    /// A concurrent assertion, which only reads.
    Assertion,
}

#[derive(Debug, Deserialize)]
pub struct Trigger {
    pub edge: TriggerEdge,
    pub signal: ExprId,
    pub only_if: Option<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum TriggerEdge {
    AnyChange,
    Rising,
    Falling,
    Either,
}

#[derive(Debug, Deserialize)]
pub struct Function {
    pub name: String,
    /// Each is [`VarKind::Local`], with its direction in [`Var::port`]. A `ref` argument is an inout.
    pub arguments: Vec<VarId>,
    pub result: Option<VarId>,
    /// Whether its variables start afresh at each call.
    pub is_automatic: bool,
    pub body: StatementId,
}

impl Contents {
    pub fn var(&self, id: VarId) -> &Var {
        &self.vars[id as usize]
    }

    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.exprs[id as usize]
    }

    pub fn statement(&self, id: StatementId) -> &Statement {
        &self.statements[id as usize]
    }

    /// Finds a signal or a parameter that the body declares, by its [`Var::name`].
    pub fn find(&self, name: &str) -> Option<VarId> {
        let index = || {
            let declared = (0..).zip(&self.vars).filter(|(_, var)| var.is_declared_here());
            declared.map(|(id, var)| (var.name.clone(), id)).collect()
        };
        self.by_name.get_or_init(index).get(name).copied()
    }
}

impl Var {
    /// Whether a waveform or a hierarchical name can refer to it.
    pub fn is_declared_here(&self) -> bool {
        !matches!(self.kind, VarKind::Local | VarKind::ImportedConstant)
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.kind, VarKind::Parameter | VarKind::LocalParameter | VarKind::ImportedConstant)
    }
}
