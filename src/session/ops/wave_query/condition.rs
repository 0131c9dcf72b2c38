//! A SystemVerilog expression over the names in a waveform.
//!
//! It is compiled as a small module that declares each of its names, so slang sizes and signs it as a simulator would.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::probes::{Probe, ProbeSource, Prober};
use super::reading::value_of;
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::rtl::Model;
use crate::rtl::eval::{self, Part, Unknown};
use crate::rtl::model::{
    BodyKind, Contents, ExprId, ExprKind, InstanceId, Type, TypeId, TypeShape, UnaryOp, VarId, VarKind, Variable,
};
use crate::session::SessionError;
use crate::wave::limits::MAX_WIDTH;
use crate::wave::{Value, WaveError};

/// What is not a name but has letters, or else a name with its constant selects.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let identifier = r"(?:[A-Za-z_][\w$]*|\\\S+\s?)";
    let other =
        r#"//.*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'[sS]?[bodhBODH]\s*[\w?]+|'[01xXzZ]|\d[\w.]*|[$.]\w+|inside\b|[a-z]+'\("#;
    let name = format!(r"(?:\w+::)?{identifier}(?:\.{identifier}|\[\s*-?\d+\s*(?:[+-]?:\s*-?\d+\s*)?\])*");
    Regex::new(&format!("{other}|({name})")).expect("a valid pattern")
});

/// No name in an expression is spelled like this.
const RESULT: &str = "=result";

/// What is wanted of an expression.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// Whether it is true, for `--find`.
    Find,
    /// Its value, in its own width.
    Value,
}

impl Purpose {
    fn subject(self) -> &'static str {
        match self {
            Purpose::Find => "the expression of --find",
            Purpose::Value => "the expression",
        }
    }

    pub fn unevaluated(self, unknown: &Unknown) -> SessionError {
        SessionError::refusal(format!("{} cannot be evaluated: {}", self.subject(), unknown.reason))
    }
}

/// `text` with each of its names replaced by what `rename` makes of it.
pub fn with_names(text: &str, mut rename: impl FnMut(&str) -> String) -> String {
    let replace =
        |token: &regex::Captures| token.get(1).map_or_else(|| token[0].to_owned(), |name| rename(name.as_str()));
    TOKEN.replace_all(text, replace).into_owned()
}

pub struct Condition {
    /// The names whose values change.
    pub operands: Vec<Probe>,
    /// The variable that stands for each operand.
    vars: Vec<Option<VarId>>,
    model: Model,
    top: InstanceId,
    expr: ExprId,
}

/// A value that never changes, such as an enum member or a parameter.
#[derive(PartialEq)]
struct NamedConstant {
    bits: String,
    is_signed: bool,
}

impl Condition {
    /// A name is looked for in `scope`, which is empty or ends with a dot, then as a full path, and then among constants.
    pub fn compile(
        text: &str,
        scope: &str,
        purpose: Purpose,
        prober: &mut Prober,
        progress: &Progress,
    ) -> Result<Condition, SessionError> {
        let invalid = |why: &str| SessionError::refusal(format!("{} is not valid: {why}", purpose.subject()));
        if text.contains([';', '`']) || text.trim().is_empty() {
            return Err(invalid("give one expression, without semicolons or macros"));
        }
        let mut names = Vec::new();
        let rewritten = with_names(text, |name| {
            let name = name.replace(char::is_whitespace, "");
            if !names.contains(&name) {
                names.push(name.clone());
            }
            format!("\\{name} ")
        });
        let probes: Vec<_> = names.iter().map(|name| prober.named_within(scope, name)).collect();
        let (mut source, mut known) = (Declarations::default(), Vec::new());
        for (name, probe) in names.iter().zip(&probes) {
            match probe {
                Ok(probe) if let Some(parameter) = parameter(prober, probe) => source.constant(name, &parameter),
                Ok(probe) => source.variable(name, probe, prober, progress)?,
                Err(cause) => match constant(name, scope, prober, &probes)? {
                    Some(constant) => source.constant(name, &constant),
                    None => return Err(unknown_name(cause, purpose, prober)),
                },
            }
        }
        for (name, probe) in names.iter().zip(probes) {
            known.extend(probe.ok().filter(|probe| parameter(prober, probe).is_none()).map(|probe| (name, probe)));
        }

        let result = match purpose {
            Purpose::Find => format!("logic \\{RESULT} = ({rewritten}\n) ? 1'b1 : 1'b0"),
            Purpose::Value => format!("var type({rewritten}\n) \\{RESULT} = ({rewritten}\n)"),
        };
        let model = Model::of_text(&format!("module find;\n{}{result};\nendmodule\n", source.text), progress)?;
        if let Some(error) = model.errors.first() {
            return Err(invalid(&error.message));
        }
        let top = model.tops().next().ok_or_else(|| invalid("it is no expression"))?;
        let contents = model.contents(top);
        let expr = contents.find(RESULT).and_then(|result| contents.var(result).initial);
        let expr = expr.ok_or_else(|| invalid("it is no expression"))?;
        if assigns(contents, expr) {
            return Err(invalid("it assigns a value; compare with =="));
        }
        let ty = model.ty(contents.expr(expr).ty);
        if !(1..=u64::from(MAX_WIDTH)).contains(&ty.width) {
            return Err(invalid("its value is neither a real nor a vector that a waveform can hold"));
        }
        let (vars, operands) = known.into_iter().map(|(name, probe)| (contents.find(name), probe)).unzip();
        Ok(Condition { operands, vars, model, top, expr })
    }

    fn ty(&self) -> &Type {
        self.model.ty(self.model.contents(self.top).expr(self.expr).ty)
    }

    /// The width of its value, which is 0 for a real.
    pub fn width(&self) -> u32 {
        if matches!(self.ty().shape, TypeShape::Real) { 0 } else { self.ty().width as u32 }
    }

    pub fn is_signed(&self) -> bool {
        self.ty().is_signed
    }

    /// Whether it is true when the operands have these values. It is not if it is x. `None` if it needs a missing value.
    pub fn holds(&self, values: &[Value]) -> Result<Option<bool>, Unknown> {
        Ok(self.evaluate(values)?.map(|bits| bits.level() == Some(true)))
    }

    /// Its value when the operands have these. It has none if it needs one that is missing.
    pub fn value(&self, values: &[Value]) -> Result<Value, Unknown> {
        Ok(self.evaluate(values)?.map_or(Value::NotRecorded, |bits| value_of(&bits, self.width())))
    }

    fn evaluate(&self, values: &[Value]) -> Result<Option<Vector>, Unknown> {
        let mut lacks_a_value = false;
        let mut read = |Part { variable, low, width }| {
            let operand = self.vars.iter().position(|&var| var == Some(variable.var));
            match operand.map(|operand| &values[operand]) {
                Some(Value::Real(number)) => Ok(Vector::number(u64::BITS, number.to_bits())),
                Some(Value::Bits(bits)) if let Some(start) = bits.len().checked_sub((low + width) as usize) => {
                    Ok(Vector::of_digits(&bits.as_bytes()[start..][..width as usize]))
                }
                _ => {
                    lacks_a_value = true;
                    Err(Unknown::new("an operand has no value", None))
                }
            }
        };
        match eval::evaluate(&self.model, self.top, self.expr, &mut read) {
            Err(_) if lacks_a_value => Ok(None),
            result => result.map(Some),
        }
    }
}

fn assigns(contents: &Contents, expr: ExprId) -> bool {
    use UnaryOp::{PostDecrement, PostIncrement, PreDecrement, PreIncrement};
    let mut waiting = vec![expr];
    while let Some(expr) = waiting.pop() {
        match &contents.expr(expr).kind {
            ExprKind::Assign { .. }
            | ExprKind::Unary(PreIncrement | PreDecrement | PostIncrement | PostDecrement, _) => {
                return true;
            }
            other => waiting.extend(other.operands()),
        }
    }
    false
}

fn unknown_name(cause: &WaveError, purpose: Purpose, prober: &Prober) -> SessionError {
    let advice = if prober.binding.is_some() { "" } else { "\nEnum members, fields and parameters may need --rtl." };
    SessionError::refusal(format!("in {}, {cause}{advice}", purpose.subject()))
}

/// The value of a probe that is a parameter. It is declared as one, since the bounds of a slice must be constant.
fn parameter(prober: &Prober, probe: &Probe) -> Option<NamedConstant> {
    let (model, selection) = (prober.binding?.model(), probe.selection?);
    let whole = declared_constant(model, selection.variable)?;
    let end = whole.bits.len().checked_sub(selection.low as usize)?;
    let bits = whole.bits.get(end.checked_sub(selection.width as usize)?..end)?.to_owned();
    let is_plain = selection.ty.is_none_or(|ty| is_vector(model, model.ty(ty)));
    is_plain.then(|| NamedConstant { bits, is_signed: selection.ty.is_some_and(|ty| model.ty(ty).is_signed) })
}

/// Whether its bits are numbered from 0 on the right, and it has no parts but those.
fn is_vector(model: &Model, ty: &Type) -> bool {
    match ty.shape {
        TypeShape::Array { element, right, left, is_packed } => {
            is_packed && right == 0 && left >= 0 && model.ty(element).width == 1
        }
        TypeShape::Enum { base, .. } => is_vector(model, model.ty(base)),
        TypeShape::Bit => true,
        _ => false,
    }
}

fn declared_constant(model: &Model, variable: Variable) -> Option<NamedConstant> {
    let (var, ty) = (model.var(variable), model.type_of(variable));
    let ExprKind::Constant(value) = &model.contents(variable.instance).expr(var.initial?).kind else { return None };
    (var.is_constant() && ty.is_packed()).then(|| NamedConstant { bits: value.digits(), is_signed: ty.is_signed })
}

/// An enum member or a package's parameter. The enums of the other operands come first, then what the scope's module
/// uses, and then every package and enum.
fn constant(
    typed: &str,
    scope: &str,
    prober: &Prober,
    probes: &[Result<Probe, WaveError>],
) -> Result<Option<NamedConstant>, SessionError> {
    let (package, name) = typed.split_once("::").map_or((None, typed), |(package, name)| (Some(package), name));
    let model = prober.binding.map(|binding| &**binding.model());
    if let Some((model, package)) = model.zip(package) {
        return only_constant(name, in_packages(model, name, |own| own == package));
    }
    let padded = |bits: &str, width: usize, is_signed| NamedConstant { bits: format!("{bits:0>width$}"), is_signed };
    let of_operand = |probe: &Probe| {
        let ty = model.zip(probe.selection.and_then(|selection| selection.ty)).map(|(model, ty)| model.ty(ty));
        Some(padded(probe.labels.as_ref()?.bits(name)?, probe.width as usize, ty.is_some_and(|ty| ty.is_signed)))
    };
    let mut found: Vec<_> = probes.iter().flatten().filter_map(of_operand).collect();
    if let (true, Some(binding)) = (found.is_empty(), prober.binding) {
        let (model, instance) = (binding.model(), binding.instance_around(scope).unwrap_or(binding.root()));
        let vars = (0..).zip(&model.contents(instance).vars);
        let imported = vars.filter(|(_, var)| var.kind == VarKind::ImportedConstant && var.name == name);
        found.extend(imported.filter_map(|(var, _)| declared_constant(model, Variable { instance, var })));
    }
    if let (true, Some(model)) = (found.is_empty(), model) {
        found = in_packages(model, name, |_| true);
        for ty in model.types() {
            let TypeShape::Enum { members, .. } = &ty.shape else { continue };
            let member = members.iter().find(|member| member.name == name);
            found.extend(member.map(|member| NamedConstant { bits: member.value.digits(), is_signed: ty.is_signed }));
        }
    }
    if found.is_empty() {
        let tables = prober.wave.hierarchy().enum_tables().iter();
        found.extend(tables.filter_map(|table| Some(padded(table.bits(name)?, 1, false))));
    }
    only_constant(name, found)
}

fn in_packages(model: &Model, name: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<NamedConstant> {
    let mut found = Vec::new();
    for instance in model.instances().take_while(|&root| model.parent(root).is_none()) {
        let body = model.body(instance);
        if body.kind == BodyKind::Package && is_wanted(&body.module) {
            let contents = model.contents(instance);
            // A package's enum members are listed among the constants that it uses.
            let named = (0..).zip(&contents.vars).filter(|(_, var)| var.name == name).map(|(var, _)| var);
            let vars = contents.find(name).map_or_else(|| named.collect(), |own| vec![own]);
            found.extend(vars.into_iter().filter_map(|var| declared_constant(model, Variable { instance, var })));
        }
    }
    found
}

fn only_constant(name: &str, mut found: Vec<NamedConstant>) -> Result<Option<NamedConstant>, SessionError> {
    if found.iter().any(|other| other.bits.trim_start_matches('0') != found[0].bits.trim_start_matches('0')) {
        return Err(SessionError::refusal(format!("several constants are named {name}; write its value")));
    }
    Ok(found.pop())
}

/// The declarations of the small module.
#[derive(Default)]
struct Declarations {
    text: String,
    type_count: usize,
}

impl Declarations {
    fn constant(&mut self, name: &str, NamedConstant { bits, is_signed }: &NamedConstant) {
        _ = writeln!(self.text, "localparam \\{name} = {}'{}b{bits};", bits.len(), if *is_signed { "s" } else { "" });
    }

    fn variable(
        &mut self,
        name: &str,
        probe: &Probe,
        prober: &Prober,
        progress: &Progress,
    ) -> Result<(), SessionError> {
        let typed = prober.binding.zip(probe.selection.and_then(|selection| selection.ty));
        let ty = match (typed, &probe.source) {
            (Some((binding, ty)), _) if matches!(binding.model().ty(ty).shape, TypeShape::Real) => "real".to_owned(),
            (Some((binding, ty)), _) if probe.width > 0 && binding.model().ty(ty).width > 0 => {
                self.packed(binding.model(), ty)
            }
            (None, &ProbeSource::Signal(signal))
                if probe.width == 0
                    && matches!(prober.wave.opening_values(&[signal], progress)?[..], [Value::Real(_)]) =>
            {
                "real".to_owned()
            }
            _ if probe.width == 0 => {
                return Err(SessionError::refusal(format!("an expression cannot compare {name}, which is text")));
            }
            (_, &ProbeSource::Signal(signal)) => {
                let range = prober.range(signal);
                format!("logic [{}:{}]", range.left, range.right)
            }
            _ => format!("logic [{}:0]", probe.width - 1),
        };
        _ = writeln!(self.text, "{ty} \\{name} ;");
        Ok(())
    }

    /// Declares a packed four-state type with the same indices and fields, and returns its name.
    fn packed(&mut self, model: &Model, ty: TypeId) -> String {
        let ty = model.ty(ty);
        let sign = if ty.is_signed { "signed" } else { "" };
        let definition = match &ty.shape {
            &TypeShape::Enum { base, .. } => return self.packed(model, base),
            &TypeShape::Array { element, left, right, .. } => match model.ty(element).shape {
                TypeShape::Bit => format!("logic {sign} [{left}:{right}]"),
                _ => format!("{} [{left}:{right}]", self.packed(model, element)),
            },
            TypeShape::Struct { fields, .. } => {
                let is_union = fields.iter().map(|field| model.ty(field.ty).width).sum::<u64>() > ty.width;
                let fields: String =
                    fields.iter().map(|it| format!("{} \\{} ; ", self.packed(model, it.ty), it.name)).collect();
                format!("{} packed {sign} {{{fields}}}", if is_union { "union" } else { "struct" })
            }
            _ => format!("logic {sign} [{}:0]", ty.width.saturating_sub(1)),
        };
        self.type_count += 1;
        _ = writeln!(self.text, "typedef {definition} \\={} ;", self.type_count);
        format!("\\={} ", self.type_count)
    }
}
