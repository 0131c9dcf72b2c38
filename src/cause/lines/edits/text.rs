//! Writes an edit as a change of the source. An edit whose text is not what the model expects is not written at all.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::apply::{blocking_assignments, timing_of};
use super::{BlockEdit, Constant, ConstantName, Edit, ExpressionEdit, SourceFiles, StatementEdit, Term};
use crate::cause::lines::Fix;
use crate::rtl::circuit::{Action, ActionId, BlockId, Circuit, NetIndex, NodeId, Op};
use crate::rtl::model::{BinaryOp, ExprKind, Span, TriggerEdge, TypeShape, UnaryOp};

static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:([0-9]*)\s*'(s?)([bodh])\s*[0-9a-fxz?_]+|[0-9_]+)$"));
pub(super) static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-z_][a-z0-9_$]*"));
static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s):]*begin\b(?:\s*:\s*\w+)?"));
static EDGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:(?:pos|neg)?edge\s+)?$"));

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("a pattern in the source")
}

type Replacement = (Range<usize>, String);

struct Writer<'a> {
    circuit: &'a Circuit<'a>,
    text: &'a [u8],
}

/// Its symbol, and how tightly it binds.
fn symbol(op: BinaryOp) -> (&'static str, u8) {
    use BinaryOp::*;
    match op {
        Power => ("**", 12),
        Multiply => ("*", 11),
        Divide => ("/", 11),
        Modulo => ("%", 11),
        Add => ("+", 10),
        Subtract => ("-", 10),
        ShiftLeft => ("<<", 9),
        ShiftRight => (">>", 9),
        ArithmeticShiftLeft => ("<<<", 9),
        ArithmeticShiftRight => (">>>", 9),
        Less => ("<", 8),
        LessOrEqual => ("<=", 8),
        Greater => (">", 8),
        GreaterOrEqual => (">=", 8),
        Equal => ("==", 7),
        NotEqual => ("!=", 7),
        CaseEqual => ("===", 7),
        CaseNotEqual => ("!==", 7),
        WildcardEqual => ("==?", 7),
        WildcardNotEqual => ("!=?", 7),
        And => ("&", 6),
        Xor => ("^", 5),
        Xnor => ("~^", 5),
        Or => ("|", 4),
        LogicalAnd => ("&&", 3),
        LogicalOr => ("||", 2),
        Implies => ("->", 0),
        Equivalent => ("<->", 0),
    }
}

pub(super) fn range(span: Span) -> Option<Range<usize>> {
    (span.start < span.end).then_some(span.start as usize..span.end as usize)
}

/// The statement of an arm beside which an assignment of `net` belongs, and whether it belongs after that. Registers are
/// mostly reset in the order in which they are declared.
pub fn neighbour_in_arm(circuit: &Circuit, arm: ActionId, net: NetIndex) -> Option<(ActionId, bool)> {
    let (logic, own) = (&circuit.logic, circuit.nets[net as usize].variable.var);
    let mut list = arm;
    while let (Action::Sequence(_) | Action::Labelled { .. }, &[only]) =
        (logic.action(list), logic.action(list).inner())
    {
        list = only;
    }
    let statements = if let Action::Sequence(inner) = logic.action(list) { inner } else { std::slice::from_ref(&list) };
    let declared =
        |statement: ActionId| Some(circuit.net_at(circuit.targets_within(statement).first()?.start).variable.var);
    let mut placed: Vec<_> =
        statements.iter().copied().filter(|&statement| circuit.sites.of_action(statement).is_some()).collect();
    if placed.iter().any(|&statement| !logic.action(statement).targets().is_empty()) {
        placed.retain(|&statement| !logic.action(statement).targets().is_empty());
    }
    let nearest = placed
        .into_iter()
        .min_by_key(|&each| declared(each).map_or((u32::MAX, true), |var| (var.abs_diff(own), var > own)))?;
    Some((nearest, declared(nearest).is_some_and(|var| var <= own)))
}

impl SourceFiles<'_> {
    pub fn fix(&mut self, circuit: &Circuit, edit: Edit) -> Option<Fix> {
        let (sites, model) = (&circuit.sites, circuit.model);
        let parameter = |node| {
            let name = *sites.named_constants.get(&node)?;
            Some(model.contents(name.instance).expr(model.var(name).initial?))
        };
        let at = match edit {
            Edit::Expression(node, _) => sites.site(sites.of_node(node)?).at,
            Edit::Statement(action, _) => sites.site(sites.of_action(action)?).at,
            Edit::Block(block, _) => circuit.logic.block(block).at,
            Edit::Parameter(node, _) => parameter(node)?.at,
        };
        let text = self.text(at);
        let writer = Writer { circuit, text: &text };
        let mut replacements = match edit {
            Edit::Expression(node, edit) => writer.expression(node, edit)?,
            Edit::Statement(action, edit) => writer.statement(action, edit)?,
            Edit::Block(block, edit) => writer.block(block, edit)?,
            Edit::Parameter(node, value) => {
                let (initial, constant) = (parameter(node)?, Constant { value, name: None });
                let ExprKind::Constant(old) = &initial.kind else { return None };
                vec![(range(initial.span)?, writer.literal(range(initial.span)?, constant, old.width())?)]
            }
        };
        replacements.sort_by_key(|(range, _)| (range.start, range.end));
        replacements.dedup();
        let (start, end) = (replacements.first()?.0.start, replacements.last()?.0.end);
        text.get(start..end).filter(|_| replacements.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start))?;
        let first = memchr::memrchr(b'\n', &text[..start]).map_or(0, |newline| newline + 1);
        let rest = text.len() - memchr::memchr(b'\n', &text[end..]).map_or(text.len(), |newline| end + newline);
        let lines = |text: &[u8]| {
            String::from_utf8_lossy(&text[first..text.len() - rest])
                .lines()
                .map(|line| line.trim_end().to_owned())
                .collect()
        };
        let mut fix = Fix {
            file: model.file(at).clone(),
            line: memchr::memchr_iter(b'\n', &text[..first]).count() as u32 + 1,
            before: lines(&text),
            after: Vec::new(),
            replacements: replacements.into_iter().map(|(range, text)| (range, text.into_bytes())).collect(),
        };
        fix.after = lines(&fix.applied_to(&text));
        Some(fix)
    }
}

impl Writer<'_> {
    fn at(&self, range: Range<usize>) -> Option<&str> {
        str::from_utf8(self.text.get(range)?).ok()
    }

    fn node_range(&self, node: NodeId) -> Option<Range<usize>> {
        let sites = &self.circuit.sites;
        let own = sites.of_node(node).and_then(|site| range(sites.site(site).span));
        own.filter(|own| own.end <= self.text.len())
    }

    fn action_range(&self, action: ActionId) -> Option<Range<usize>> {
        range(self.circuit.sites.site(self.circuit.sites.of_action(action)?).span)
            .filter(|own| own.end <= self.text.len())
    }

    /// The range with one more pair of brackets, if it has any.
    fn bracketed(&self, inner: &Range<usize>) -> Option<Range<usize>> {
        let (before, after) = (self.text[..inner.start].trim_ascii_end(), self.text[inner.end..].trim_ascii_start());
        (before.ends_with(b"(") && after.starts_with(b")")).then(|| before.len() - 1..self.text.len() - after.len() + 1)
    }

    /// An operand with its brackets.
    fn operand_range(&self, node: NodeId, within: &Range<usize>) -> Option<Range<usize>> {
        let wider =
            |inner: &Range<usize>| self.bracketed(inner).filter(|it| within.start <= it.start && it.end <= within.end);
        std::iter::successors(self.node_range(node), wider).last()
    }

    /// The text of a node as an operand of an operator that binds this tightly.
    fn operand(&self, node: NodeId, range: Range<usize>, tightness: u8) -> Option<String> {
        let logic = &self.circuit.logic;
        let is_looser = match logic.node(logic.unresized(node)).op {
            _ if Some(&range) != self.node_range(node).as_ref() => false,
            Op::Binary(op, ..) => symbol(op).1 < tightness,
            Op::Choice { .. } => true,
            Op::Unary(..) => tightness == u8::MAX,
            _ => false,
        };
        self.at(range).map(|text| if is_looser { format!("({text})") } else { text.to_owned() })
    }

    /// Brackets a new compound expression, unless it is all of its statement's or has them already.
    fn in_place_of(&self, node: NodeId, own: Range<usize>, compound: String) -> Vec<Replacement> {
        let logic = &self.circuit.logic;
        let roots = self.circuit.wiring.action_of[node as usize].map(|action| logic.roots(action)).unwrap_or_default();
        let is_bare =
            roots.iter().any(|&root| logic.unresized(root) == logic.unresized(node)) || self.bracketed(&own).is_some();
        vec![(own, if is_bare { compound } else { format!("({compound})") })]
    }

    /// A constant in the style of the literal that it replaces.
    fn literal(&self, old: Range<usize>, constant: Constant, width: u32) -> Option<String> {
        if let Some(name) = constant.name {
            let package = self.at(old)?.rsplit_once("::").map_or(String::new(), |(package, _)| format!("{package}::"));
            let model = self.circuit.model;
            return match name {
                ConstantName::Parameter(name) => Some(package + &model.var(name).name),
                ConstantName::Member(ty, position) if let TypeShape::Enum { members, .. } = &model.ty(ty).shape => {
                    Some(package + &members[position].name)
                }
                ConstantName::Member(..) => None,
            };
        }
        let (level, needed) = (constant.value.level, 64 - constant.value.level.leading_zeros());
        let Some(parts) = LITERAL.captures(self.text.get(old)?) else {
            return Some(if width == 1 { format!("1'b{level}") } else { format!("{width}'h{level:x}") });
        };
        let Some(radix) = parts.get(3).map(|radix| radix.as_bytes()[0].to_ascii_lowercase()) else {
            return Some(if needed < 32 { level.to_string() } else { format!("{width}'h{level:x}") });
        };
        let size = str::from_utf8(&parts[1]).ok()?.parse::<u32>().ok().map(|size| size.max(needed));
        let digits = match (radix, size.unwrap_or(0) as usize) {
            (b'b', size) => format!("b{level:0size$b}"),
            (b'd', _) => format!("d{level}"),
            (_, size) => format!("h{level:0count$x}", count = size.div_ceil(4)),
        };
        Some(format!(
            "{}'{}{digits}",
            size.map_or(String::new(), |size| size.to_string()),
            str::from_utf8(&parts[2]).ok()?
        ))
    }

    fn term(&self, term: Term) -> String {
        format!("{}{}", if term.is_inverted { "!" } else { "" }, self.circuit.leaf_name(term.net))
    }

    fn expression(&self, id: NodeId, edit: ExpressionEdit) -> Option<Vec<Replacement>> {
        let (logic, own) = (&self.circuit.logic, self.node_range(id)?);
        let (node, operands) = (logic.node(id), logic.node(id).operands());
        let range_of = |position: usize| self.operand_range(*operands.get(position)?, &own);
        let whole = |tightness| self.operand(id, own.clone(), tightness);
        // In `.name`, the text is also the port's.
        if self.text[..own.start].trim_ascii_end().ends_with(b".") || self.at(own.clone())?.starts_with('.') {
            return None;
        }
        let text = match (edit, &node.op) {
            (ExpressionEdit::Constant(constant), _) => self.literal(own.clone(), constant, node.width)?,
            (ExpressionEdit::Name(net), Op::Read(_)) => {
                let name = NAME.find(&self.text[own.clone()])?;
                return Some(vec![(own.start..own.start + name.end(), self.circuit.leaf_name(net).to_owned())]);
            }
            (ExpressionEdit::Name(net), _) => self.circuit.leaf_name(net).to_owned(),
            (ExpressionEdit::Operator(new), &Op::Binary(old, left, right)) => {
                let ((old, old_tightness), (new, tightness)) = (symbol(old), symbol(new));
                let between = range_of(0)?.end..range_of(1)?.start;
                if tightness == old_tightness {
                    let start = between.start + self.at(between)?.find(old)?;
                    return Some(vec![(start..start + old.len(), new.to_owned())]);
                }
                let (left, right) =
                    (self.operand(left, range_of(0)?, tightness)?, self.operand(right, range_of(1)?, tightness + 1)?);
                return Some(self.in_place_of(
                    id,
                    own,
                    format!("{left}{}{right}", self.at(between)?.replacen(old, new, 1)),
                ));
            }
            (ExpressionEdit::Reduction(op), _) => {
                let symbol =
                    [(UnaryOp::ReduceAnd, '&'), (UnaryOp::ReduceOr, '|')].into_iter().find(|each| each.0 == op);
                format!("{}{}", symbol.map_or('^', |each| each.1), self.at(range_of(0)?)?)
            }
            (ExpressionEdit::Keep(position), _) if node.width == 1 && logic.node(operands[position]).width > 1 => {
                format!("(|{})", self.operand(operands[position], range_of(position)?, u8::MAX)?)
            }
            (ExpressionEdit::Keep(position), _) => self.at(range_of(position)?)?.to_owned(),
            (ExpressionEdit::Swap(position), op) => {
                let tightness = if let &Op::Binary(op, ..) = op { symbol(op).1 + 1 } else { 0 };
                let [first, second] = [range_of(position)?, range_of(position + 1)?];
                let texts = [
                    self.operand(operands[position], first.clone(), tightness)?,
                    self.operand(operands[position + 1], second.clone(), tightness)?,
                ];
                return Some([second, first].into_iter().zip(texts).collect());
            }
            (ExpressionEdit::Invert, _) => format!("{}{}", if node.width == 1 { '!' } else { '~' }, whole(u8::MAX)?),
            (ExpressionEdit::Add(amount), _) => {
                let sum = format!("{} {} 1'b1", whole(symbol(BinaryOp::Add).1)?, if amount < 0 { '-' } else { '+' });
                return Some(self.in_place_of(id, own, sum));
            }
            (ExpressionEdit::Move(amount), _) => {
                let moved = |end: Range<usize>| {
                    let old = self.at(end.clone())?;
                    let sum = || format!("{old}{}", if amount < 0 { " - 1" } else { " + 1" });
                    Some((
                        end,
                        old.parse::<i64>().map_or_else(|_| sum(), |number| (number + i64::from(amount)).to_string()),
                    ))
                };
                return self.circuit.sites.strides.get(&id)?.1.into_iter().filter_map(range).map(moved).collect();
            }
            (ExpressionEdit::Sign, &Op::Resize { extends_sign, .. }) => {
                format!("${}signed({})", if extends_sign { "un" } else { "" }, self.at(own.clone())?)
            }
            (ExpressionEdit::Sign, &Op::Binary(op, left, _)) => {
                let cast = if logic.node(left).is_signed { "$unsigned" } else { "$signed" };
                let (left, right) = (self.at(range_of(0)?)?, self.at(range_of(1)?)?);
                match op {
                    BinaryOp::ShiftRight => format!("{cast}({left}) >>> {right}"),
                    _ => format!("{cast}({left}) {} {cast}({right})", symbol(op).0),
                }
            }
            (ExpressionEdit::Join(op, term), _) => {
                format!("{} {} {}", whole(symbol(op).1)?, symbol(op).0, self.term(term))
            }
            _ => return None,
        };
        Some(vec![(own, text)])
    }

    /// Whether a statement can be followed by another, or left out, with no `begin` and `end` added.
    fn is_in_list(&self, action: ActionId, own: &Range<usize>) -> bool {
        let is_list =
            |each: &Action| matches!(each, Action::Sequence(inner) if inner.len() > 1 && inner.contains(&action));
        let before = self.text[..own.start].trim_ascii_end();
        before.ends_with(b"begin") || !before.ends_with(b")") && self.circuit.logic.actions.iter().any(is_list)
    }

    fn statement(&self, id: ActionId, edit: StatementEdit) -> Option<Vec<Replacement>> {
        let (logic, own) = (&self.circuit.logic, self.action_range(id)?);
        let (action, text) = (logic.action(id), self.at(own.clone())?);
        Some(vec![match edit {
            StatementEdit::Delete => (own.clone(), if self.is_in_list(id, &own) { "" } else { ";" }.to_owned()),
            StatementEdit::Guard(term) if self.is_in_list(id, &own) => {
                (own, format!("if ({}) {text}", self.term(term)))
            }
            StatementEdit::Guard(term) => (own, format!("begin if ({}) {text} end", self.term(term))),
            StatementEdit::SwapTargets(position) => {
                let [first, second] =
                    [self.node_range(action.targets()[position])?, self.node_range(action.targets()[position + 1])?];
                return Some(vec![
                    (first.clone(), self.at(second.clone())?.to_owned()),
                    (second, self.at(first)?.to_owned()),
                ]);
            }
            StatementEdit::Unchain => {
                let second = self.action_range(action.inner()[1]).filter(|_| self.is_in_list(id, &own))?.start;
                (self.text[..second].trim_ascii_end().strip_suffix(b"else")?.len()..second, String::new())
            }
            StatementEdit::Insert { arm, net, value } => {
                let (is_blocking, _) = timing_of(self.circuit, self.circuit.wiring.block_of[id as usize]?, net);
                let value = self.literal(0..0, value, self.circuit.nets[net as usize].width() as u32)?;
                let added =
                    format!("{} {} {value};", self.circuit.leaf_name(net), if is_blocking { "=" } else { "<=" });
                self.insertion(id, own, arm, net, added)?
            }
        }])
    }

    fn insertion(
        &self,
        id: ActionId,
        own: Range<usize>,
        arm: u32,
        net: NetIndex,
        added: String,
    ) -> Option<Replacement> {
        let (logic, arms) = (&self.circuit.logic, self.circuit.logic.action(id).inner());
        let new_line = |at: usize| {
            let line = &self.text[memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |newline| newline + 1)..at];
            let ending = if memchr::memmem::find(self.text, b"\r\n").is_some() { "\r\n" } else { "\n" };
            format!("{ending}{}", String::from_utf8_lossy(&line[..line.len() - line.trim_ascii_start().len()]))
        };
        if let Some((neighbour, is_after)) = neighbour_in_arm(self.circuit, arms[arm as usize], net) {
            let beside = self.action_range(neighbour)?;
            let mut pair = [self.at(beside.clone())?, &added];
            pair.rotate_left(usize::from(!is_after));
            let is_in_list = self.is_in_list(neighbour, &beside);
            return Some((
                beside.clone(),
                if is_in_list { pair.join(&new_line(beside.start)) } else { format!("begin {} end", pair.join(" ")) },
            ));
        }
        // An empty arm may have no text of its own in the model, so its `begin` is looked for after its condition or label.
        let before_arm = match logic.action(id) {
            &Action::If { condition, .. } if arm == 0 => Some(condition),
            Action::Case { labels, .. } => labels.iter().rfind(|label| label.1 == arm).map(|label| label.0),
            _ => None,
        };
        if let Some(after) = before_arm.and_then(|node| self.node_range(node)).map(|before| before.end) {
            let end = after + OPENING.find(&self.text[after..])?.end();
            return Some((end..end, format!("{}  {added}", new_line(after))));
        }
        let is_absent = arm as usize + 1 == arms.len() && self.circuit.sites.of_action(arms[arm as usize]).is_none();
        match logic.action(id) {
            // After another `if`, the `else` would be that one's.
            Action::If { .. }
                if is_absent
                    && (self.at(own.clone())?.ends_with("end") || !logic.action(arms[0]).targets().is_empty()) =>
            {
                Some((own.end..own.end, format!("{}else {added}", new_line(own.start))))
            }
            Action::Case { .. } if is_absent => {
                let end = own.start + self.at(own.clone())?.strip_suffix("endcase")?.len();
                Some((end..end, format!("default: {added}{}", new_line(end))))
            }
            _ => None,
        }
    }

    fn block(&self, id: BlockId, edit: BlockEdit) -> Option<Vec<Replacement>> {
        let triggers = &self.circuit.logic.block(id).triggers;
        let signal = |position: usize| self.node_range(triggers.get(position)?.signal);
        let keyword = |edge| if edge == TriggerEdge::Rising { "posedge" } else { "negedge" };
        let last = signal(triggers.len().checked_sub(1)?)?;
        Some(vec![match edit {
            BlockEdit::Edge(position, edge) => {
                let start = signal(position)?.start;
                let near = start.saturating_sub(32);
                (near + EDGE.find(&self.text[near..start])?.start()..start, format!("{} ", keyword(edge)))
            }
            BlockEdit::AddEdge(edge, net) => {
                (last.end..last.end, format!(" or {} {}", keyword(edge), self.circuit.leaf_name(net)))
            }
            BlockEdit::DropEdge(position) => (signal(position - 1)?.end..last.end, String::new()),
            BlockEdit::AnyInput => (signal(0)?.start..last.end, "*".to_owned()),
            BlockEdit::NonBlocking => {
                let operator = |action: ActionId| {
                    let after = self.node_range(*self.circuit.logic.action(action).targets().last()?)?.end;
                    let start =
                        after + memchr::memchr(b'=', &self.text[after..self.action_range(action)?.end.max(after)])?;
                    self.text[after..start]
                        .iter()
                        .all(|byte| b" \t}".contains(byte))
                        .then(|| (start..start, "<".to_owned()))
                };
                return blocking_assignments(self.circuit, id).into_iter().map(operator).collect();
            }
        }])
    }
}
