//! Turns Verilator's expressions into the few forms that the netlist has.

use super::statements::Process;
use super::tree::Node;
use super::{AssignmentTiming, Bits, Expr, ExprId, Op, Read, ReadTime, VarId};

impl<'a> Process<'a, '_> {
    pub fn push(&mut self, expr: Expr) -> ExprId {
        self.builder.design.exprs.push(expr);
        self.builder.design.exprs.len() as ExprId - 1
    }

    pub fn apply(&mut self, op: Op, width: u32, operands: Vec<ExprId>) -> ExprId {
        self.push(Expr::Apply { op, width, operands })
    }

    pub fn truth(&mut self, node: Node<'a>) -> ExprId {
        let value = self.expr(node);
        self.apply(Op::Any, 1, vec![value])
    }

    /// Something that depends on all that `node` reads.
    pub fn opaque(&mut self, node: Node<'a>) -> ExprId {
        let references = self.builder.tree.references(node).into_iter().filter(|node| node.text("access") != "WR");
        let vars: Vec<_> = references.filter_map(|node| self.resolve(node)).collect();
        let operands = vars.into_iter().map(|var| self.read(var, None)).collect();
        self.apply(Op::Opaque, self.builder.tree.width(node), operands)
    }

    pub fn expr(&mut self, node: Node<'a>) -> ExprId {
        let array = node.child("fromp").filter(|_| node.kind() == "ARRAYSEL").and_then(|from| self.resolve(from));
        if let Some(var) = self.resolve(node).or(array) {
            let element = node.child("bitp").map(|index| self.expr(index));
            return self.read(var, element);
        }
        let width = self.builder.tree.width(node);
        let op = match node.kind() {
            "CONST" => return self.push(Expr::Constant(Bits::of_literal(node.text("name")).unwrap_or(Bits::UNKNOWN))),
            "FUNCREF" => return self.opaque(node),
            "NOT" | "LOGNOT" => Op::Not,
            "AND" | "LOGAND" => Op::And,
            "OR" | "LOGOR" => Op::Or,
            "XOR" => Op::Xor,
            "REDOR" => Op::Any,
            "REDAND" => Op::All,
            "EQ" | "EQCASE" | "NEQ" | "NEQCASE" => Op::Equal,
            "LT" | "GTE" | "GT" | "LTE" => Op::Less,
            "ADD" => Op::Add,
            "SUB" => Op::Subtract,
            "EXTEND" => Op::Extend,
            "SEL" => Op::Select,
            "CONCAT" => Op::Concat,
            "COND" => Op::Choose,
            _ => Op::Opaque,
        };
        let mut operands: Vec<_> = match op {
            Op::Opaque => node.children().map(|operand| self.expr(operand)).collect(),
            _ => ["condp", "thenp", "elsep", "fromp", "lsbp", "lhsp", "rhsp"]
                .into_iter()
                .filter_map(|field| node.child(field))
                .map(|operand| if node.kind().starts_with("LOG") { self.truth(operand) } else { self.expr(operand) })
                .collect(),
        };
        if matches!(node.kind(), "GT" | "LTE") {
            operands.reverse();
        }
        let result = self.apply(op, width, operands);
        match node.kind() {
            "NEQ" | "NEQCASE" | "GTE" | "LTE" => self.apply(Op::Not, 1, vec![result]),
            _ => result,
        }
    }

    fn read(&mut self, var: VarId, element: Option<ExprId>) -> ExprId {
        let is_sampled = self.timing == AssignmentTiming::Clocked && !self.triggers.contains(&var);
        let when = if is_sampled { ReadTime::Before } else { ReadTime::Now };
        let mut operands = vec![self.push(Expr::Read(Read { var, when, element }))];
        if !self.temporaries.contains(&var) {
            return operands[0];
        }
        if is_sampled {
            operands.push(self.push(Expr::Read(Read { var, when: ReadTime::Now, element })));
        }
        self.apply(Op::Opaque, 0, operands)
    }
}
