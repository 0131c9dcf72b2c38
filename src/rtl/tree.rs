//! Verilator's syntax tree, as it writes it in JSON.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{Bits, SourceLine, VarShape};

#[derive(Clone, Copy)]
pub struct Node<'a>(pub &'a Value);

impl<'a> Node<'a> {
    pub fn kind(self) -> &'a str {
        self.text("type")
    }

    /// The text of a field, or an empty string if there is no such field.
    pub fn text(self, field: &str) -> &'a str {
        self.0[field].as_str().unwrap_or_default()
    }

    /// A module's name in the source. Verilator writes an odd character, and a second underscore, as `__0` and its code.
    pub fn module_name(self) -> String {
        static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new("__0([0-9a-fA-F]{2})").expect("a valid pattern"));
        let decoded = |code: &Captures| u8::from_str_radix(&code[1], 16).map_or('_', char::from).to_string();
        CODE.replace_all(self.text("origName"), decoded).into_owned()
    }

    pub fn flag(self, field: &str) -> bool {
        self.0[field] == true
    }

    pub fn list(self, field: &str) -> impl DoubleEndedIterator<Item = Node<'a>> + use<'a> {
        self.0[field].as_array().into_iter().flatten().map(Node)
    }

    pub fn child(self, field: &str) -> Option<Node<'a>> {
        self.list(field).next()
    }

    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        self.0
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .filter_map(Value::as_array)
            .flatten()
            .map(Node)
    }

    /// This node and all below it.
    pub fn subtree(self) -> Vec<Node<'a>> {
        let (mut subtree, mut next) = (vec![self], 0);
        while let Some(&node) = subtree.get(next) {
            subtree.extend(node.children());
            next += 1;
        }
        subtree
    }

    /// The value of a constant.
    pub fn number(self) -> Option<usize> {
        Bits::of_literal(self.text("name")).filter(|_| self.kind() == "CONST")?.number()?.try_into().ok()
    }

    pub fn is_reference(self) -> bool {
        matches!(self.kind(), "VARREF" | "VARXREF")
    }

    pub fn is_written(self) -> bool {
        self.is_reference() && self.text("access") != "RD"
    }

    /// The two ends of a range such as `[7:0]` in `field`.
    fn ends(self, field: &str) -> Option<(i64, i64)> {
        let (left, right) = self.text(field).trim_matches(['[', ']']).split_once(':')?;
        Some((left.parse().ok()?, right.parse().ok()?))
    }

    /// Like `ends`, with the lower one first.
    fn range(self, field: &str) -> Option<(i64, i64)> {
        self.ends(field).map(|(left, right)| (left.min(right), left.max(right)))
    }
}

/// Follows the pointers between nodes.
pub struct Tree<'a> {
    pub root: Node<'a>,
    targets: FxHashMap<&'a str, Node<'a>>,
    /// Maps each of Verilator's file letters to an index into [`super::Design::files`].
    files: FxHashMap<&'a str, u32>,
}

impl<'a> Tree<'a> {
    pub fn new(root: &'a Value, files: FxHashMap<&'a str, u32>) -> Tree<'a> {
        let is_target = |node: &Node| {
            matches!(node.kind(), "MODULE" | "IFACE" | "VAR" | "FUNC" | "TASK") || node.kind().ends_with("DTYPE")
        };
        let targets =
            Node(root).subtree().into_iter().filter(is_target).map(|node| (node.text("addr"), node)).collect();
        Tree { root: Node(root), targets, files }
    }

    pub fn target(&self, node: Node, pointer: &str) -> Option<Node<'a>> {
        self.targets.get(node.text(pointer)).copied()
    }

    pub fn place(&self, node: Node) -> Option<SourceLine> {
        let (file, rest) = node.text("loc").split_once(',')?;
        Some(SourceLine { file: *self.files.get(file)?, line: rest.split(':').next()?.parse().ok()? })
    }

    /// The width in bits, or 0 for a type that is not a vector.
    pub fn width(&self, node: Node) -> u32 {
        self.target(node, "dtypep").and_then(|kind| self.type_width(kind)).unwrap_or(0)
    }

    fn type_width(&self, kind: Node) -> Option<u32> {
        let count = |field| kind.range(field).and_then(|(low, high)| u32::try_from(high - low + 1).ok());
        let inner = || self.type_width(self.target(kind, "refDTypep")?);
        match kind.kind() {
            "BASICDTYPE" => count("range").or(matches!(kind.text("keyword"), "logic" | "bit").then_some(1)),
            "PACKARRAYDTYPE" => count("declRange")?.checked_mul(inner()?),
            "STRUCTDTYPE" => kind.list("membersp").map(|member| self.type_width(member)).sum(),
            "UNIONDTYPE" => kind.list("membersp").map(|member| self.type_width(member)).max()?,
            "REFDTYPE" | "ENUMDTYPE" | "MEMBERDTYPE" => inner(),
            "PARAMTYPEDTYPE" => self.type_width(self.target(kind, "dtypep").filter(|own| own.kind() != kind.kind())?),
            _ => None,
        }
    }

    pub fn shape(&self, var: Node) -> VarShape {
        let Some(kind) = self.target(var, "dtypep") else { return VarShape::Other };
        let array = || {
            let (left, right) = kind.ends("declRange")?;
            Some(VarShape::Array { width: self.type_width(self.target(kind, "refDTypep")?)?, left, right })
        };
        match kind.text("keyword") {
            "real" => VarShape::Real,
            _ => self.type_width(kind).map(VarShape::Bits).or_else(array).unwrap_or(VarShape::Other),
        }
    }

    /// The left and right index of an unpacked array.
    pub fn array_range(&self, node: Node) -> Option<(i64, i64)> {
        self.target(node, "dtypep").filter(|kind| kind.kind() == "UNPACKARRAYDTYPE")?.ends("declRange")
    }

    /// The left and right index of a plain vector.
    pub fn vector_range(&self, node: Node) -> Option<(i64, i64)> {
        self.target(node, "dtypep").filter(|kind| kind.kind() == "BASICDTYPE")?.ends("range")
    }

    /// Whether one array's indices rise and the other's fall. Whole arrays are still paired from the left.
    pub fn run_opposite(&self, one: Node, other: Node) -> bool {
        let rises = |node| self.array_range(node).map(|(left, right)| left < right);
        rises(one).zip(rises(other)).is_some_and(|(one, other)| one != other)
    }

    pub fn first_element(&self, var: Node) -> i64 {
        self.array_range(var).map_or(0, |(left, right)| left.min(right))
    }

    /// Every variable that `node` reads or writes, including in the functions and tasks that it calls.
    pub fn references(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let (mut subtree, mut called, mut next) = (node.subtree(), Vec::new(), 0);
        while let Some(&member) = subtree.get(next) {
            if let Some(callee) = self.target(member, "taskp").filter(|_| !called.contains(&member.text("taskp"))) {
                called.push(member.text("taskp"));
                subtree.extend(callee.subtree());
            }
            next += 1;
        }
        subtree.retain(|member| member.is_reference());
        subtree
    }
}
