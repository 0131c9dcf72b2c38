//! The elaborated design: its instances, and the variables and logic of each.
//!
//! Instances with the same module and parameters share one [`Body`], whose [`Contents`] are decoded on first use. So
//! work follows what is asked, and not the size of the design.
//!
//! The shim in `slang/` writes these types in postcard's wire format. That format has no names, so the order of fields
//! and variants here must stay the same as there.

mod contents;
mod instances;
mod logic;
mod types;
mod uses;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Deserialize;

pub use contents::{Contents, Function, Process, ProcessKind, Trigger, TriggerEdge, Var, VarKind};
pub use instances::{InstanceId, MAX_INSTANCES, Variable};
pub use logic::{
    BinaryOp, CaseItem, CaseKind, Delay, Expr, ExprKind, LoopIndex, SliceKind, Statement, StatementKind, UnaryOp,
};
pub use types::{EnumMember, Field, Type, TypeShape};
pub use uses::{Access, ProcessRef};

use super::DesignError;
use instances::Instances;

pub type BodyId = u32;
pub type TypeId = u32;
/// These four count within one body's [`Contents`].
pub type VarId = u32;
pub type ExprId = u32;
pub type StatementId = u32;
pub type FunctionId = u32;

#[derive(Debug, Deserialize)]
pub struct Model {
    /// Every file that was read, with an absolute path.
    pub files: Vec<PathBuf>,
    pub errors: Vec<CompileError>,
    /// The finest time precision of any module, in femtoseconds. It is `None` if no source has a timescale.
    pub precision_fs: Option<u64>,
    types: Vec<Type>,
    bodies: Vec<Body>,
    /// The top modules, and then the packages. One that has classes is left out unless the design uses its variables.
    roots: Vec<Child>,
    /// The encoded contents of all bodies, followed by the fields above.
    #[serde(skip)]
    encoded: Vec<u8>,
    #[serde(skip)]
    instances: Instances,
    #[serde(skip)]
    visitors: OnceLock<uses::Visitors>,
}

/// Where something is written. Within a macro, it is where the macro is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Place {
    /// An index into [`Model::files`].
    pub file: u32,
    /// From 1. It is 0 for what is written nowhere, such as an error in an option.
    pub line: u32,
}

/// Some bytes of the file that a [`Place`] names. It is empty for what has no text of its own. Whatever a macro expands
/// to has the bytes of the macro's use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Debug, Deserialize)]
pub struct CompileError {
    pub at: Place,
    pub message: String,
}

/// A module with its parameters set and its generate blocks unrolled.
#[derive(Debug, Deserialize)]
pub struct Body {
    pub module: String,
    pub kind: BodyKind,
    pub at: Place,
    pub children: Vec<Child>,
    /// An array of interfaces has an entry for each element, such as `bus[1]`.
    pub interface_ports: Vec<InterfacePort>,
    /// The type parameters that the instantiation sets.
    pub given_types: Vec<(String, TypeId)>,
    /// The other instances whose variables this body names. See [`ExprKind::Outer`].
    reaches: Vec<Reach>,
    encoded: Range<usize>,
    #[serde(skip)]
    contents: OnceLock<Contents>,
    /// The position in [`Model::errors`] of the first error in its text.
    #[serde(skip)]
    first_error: OnceLock<Option<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum BodyKind {
    Module,
    Interface,
    Program,
    Package,
    /// A module that is missing or encrypted. What it drives is unknown.
    BlackBox,
}

/// An instantiation. Each element of an instance array is one.
#[derive(Debug, Deserialize)]
pub struct Child {
    /// The path within the parent's body, such as `g_lane[2].u_fifo`.
    pub name: String,
    pub body: BodyId,
    pub at: Place,
    /// What each of the body's [`Body::interface_ports`] is connected to, as seen from the parent.
    interfaces: Vec<InstancePath>,
}

#[derive(Debug, Deserialize)]
pub struct InterfacePort {
    pub name: String,
    pub modport: Option<Modport>,
}

#[derive(Debug, Deserialize)]
pub struct Modport {
    pub name: String,
    pub members: Vec<(String, crate::wave::Direction)>,
}

#[derive(Debug, Deserialize)]
enum Reach {
    /// The child at this position, whose ports the body connects.
    Child(u32),
    Path(InstancePath),
}

/// The way from one instance to another. Each step names a child or an interface port.
#[derive(Debug, Deserialize)]
struct InstancePath {
    /// Whether the first step names a top module or a package.
    is_absolute: bool,
    steps: Vec<String>,
}

impl Model {
    /// `encoded` ends with eight bytes that say where the model's own fields start.
    pub(super) fn decode(encoded: Vec<u8>) -> Result<Model, DesignError> {
        let fields = encoded.split_last_chunk().and_then(|(rest, &start)| rest.get(usize::from_le_bytes(start)..));
        let fields = postcard::from_bytes::<Model>(fields.unwrap_or_default());
        let mut model = fields.map_err(|cause| DesignError::Unusable(cause.to_string()))?;
        model.instances = Instances::expand(&model)?;
        model.encoded = encoded;
        Ok(model)
    }

    pub(super) fn encoded(&self) -> &[u8] {
        &self.encoded
    }

    /// Whether every id means the same in both.
    pub fn is_same_as(&self, other: &Model) -> bool {
        self.encoded == other.encoded
    }

    /// The message, after its file and line if it has them.
    pub fn error_text(&self, error: &CompileError) -> String {
        match error.at.line {
            0 => error.message.clone(),
            line => format!("{}:{line}: {}", self.file(error.at).display(), error.message),
        }
    }

    /// The first error in the text of the instance's module, which is taken to reach up to the next one in its file.
    pub fn error_within(&self, instance: InstanceId) -> Option<&CompileError> {
        let body = self.body(instance);
        let find = || {
            let is_later = |place: &Place| place.file == body.at.file && place.line >= body.at.line;
            let first = self
                .errors
                .iter()
                .enumerate()
                .filter(|(_, error)| is_later(&error.at))
                .min_by_key(|(_, error)| error.at)?;
            let mut others = self.bodies.iter().filter(|other| other.kind != BodyKind::BlackBox);
            (!others.any(|other| body.at < other.at && other.at <= first.1.at)).then_some(first.0)
        };
        body.first_error.get_or_init(find).map(|first| &self.errors[first])
    }

    pub fn ty(&self, id: TypeId) -> &Type {
        &self.types[id as usize]
    }

    pub fn types(&self) -> &[Type] {
        &self.types
    }

    pub fn body(&self, instance: InstanceId) -> &Body {
        &self.bodies[self.instantiation(instance).body as usize]
    }

    pub fn contents(&self, instance: InstanceId) -> &Contents {
        let body = self.body(instance);
        let decode = || postcard::from_bytes(&self.encoded[body.encoded.clone()]);
        body.contents.get_or_init(|| decode().expect("the shim writes what the model reads"))
    }

    pub fn var(&self, variable: Variable) -> &Var {
        self.contents(variable.instance).var(variable.var)
    }

    pub fn type_of(&self, variable: Variable) -> &Type {
        self.ty(self.var(variable).ty)
    }

    /// The value of a parameter or an enum member.
    pub fn parameter_value(&self, variable: Variable) -> Option<&crate::base::vector::Vector> {
        let initial = self.var(variable).initial.filter(|_| self.var(variable).is_constant())?;
        if let ExprKind::Constant(value) = &self.contents(variable.instance).expr(initial).kind {
            Some(value)
        } else {
            None
        }
    }

    pub fn file(&self, place: Place) -> &PathBuf {
        &self.files[place.file as usize]
    }
}
