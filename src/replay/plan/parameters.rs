//! The parameters of an instance as a plan spells them, and those that a recording has set differently.

use crate::base::vector::Vector;
use crate::io::Progress;
use crate::replay::{Plan, PlanRtl, ReplayError, verilog};
use crate::rtl::eval::operators;
use crate::rtl::model::{InstanceId, Type, TypeShape, VarKind, Variable};
use crate::rtl::{DesignError, Model, setting_name};
use crate::wave::Wave;

impl Plan {
    /// Lists as `NAME=VALUE` each parameter that has another value in the recording, unless the plan sets it.
    pub(crate) fn other_parameters(
        &self,
        wave: &Wave,
        rtl: &PlanRtl,
        progress: &Progress,
    ) -> Result<Vec<String>, ReplayError> {
        // The plan sets every parameter of an instance that is not a top module.
        if rtl.model().parent(rtl.instance).is_some() {
            return Ok(Vec::new());
        }
        let mut others = rtl.binding.differing_params(wave, progress).map_err(|cause| match cause {
            DesignError::Cancelled(cancelled) => cancelled.into(),
            cause => ReplayError::Plan(cause.to_string()),
        })?;
        others.retain(|other| self.design.params.iter().all(|own| setting_name(own) != setting_name(other)));
        Ok(others)
    }
}

/// A `NAME=VALUE` for each parameter that an instantiation can set.
pub fn values(model: &Model, instance: InstanceId) -> Vec<String> {
    let declared = (0..).zip(&model.contents(instance).vars).filter(|(_, var)| var.kind == VarKind::Parameter);
    let setting = |(var, declared): (u32, &crate::rtl::model::Var)| {
        let value = model.parameter_value(Variable { instance, var })?;
        Some(format!("{}={}", declared.name, literal(model, model.ty(declared.ty), value)?))
    };
    declared.filter_map(setting).collect()
}

/// A `NAME=TYPE` for each type parameter that the instantiation sets to a packed type.
pub fn types(model: &Model, instance: InstanceId) -> Vec<String> {
    let packed = model.body(instance).given_types.iter().filter(|(_, ty)| model.ty(*ty).is_packed());
    packed.map(|(name, ty)| format!("{name}={}", packed_type(model, model.ty(*ty)))).collect()
}

fn literal(model: &Model, ty: &Type, value: &Vector) -> Option<String> {
    let inner = |ty, low: u64| {
        let ty: &Type = model.ty(ty);
        literal(model, ty, &operators::slice(value, low as i64, ty.width as u32))
    };
    let pattern = |items: Option<Vec<String>>| Some(format!("'{{{}}}", items?.join(",")));
    match &ty.shape {
        TypeShape::Real => Some(format!("{:e}", f64::from_bits(u64::from_str_radix(&value.digits(), 2).ok()?))),
        TypeShape::Other => {
            let bytes = value.words().iter().rev().flat_map(|word| word[0].to_be_bytes()).filter(|&byte| byte != 0);
            Some(format!("\"{}\"", String::from_utf8_lossy(&bytes.collect::<Vec<_>>())))
        }
        &TypeShape::Array { element, is_packed: false, .. } => {
            let width = model.ty(element).width;
            pattern((0..ty.width / width).rev().map(|position| inner(element, position * width)).collect())
        }
        TypeShape::Struct { fields, is_packed: false } => {
            pattern(fields.iter().map(|it| inner(it.ty, it.low)).collect())
        }
        _ if !ty.is_signed => Some(verilog::literal(value)),
        _ => Some(match operators::integer(value, true).filter(|_| ty.width == 32) {
            Some(number) => number.to_string(),
            None => verilog::literal(value).replace('\'', "'s"),
        }),
    }
}

/// A type with the same bits and fields, which needs no package. An enum becomes its base type.
fn packed_type(model: &Model, ty: &Type) -> String {
    let (mut inner, mut ranges) = (ty, String::new());
    loop {
        match inner.shape {
            TypeShape::Array { element, left, right, .. } => {
                ranges += &format!("[{left}:{right}]");
                inner = model.ty(element);
            }
            TypeShape::Enum { base, .. } => inner = model.ty(base),
            _ => break,
        }
    }
    let sign = if ty.is_signed { " signed" } else { "" };
    let text = match &inner.shape {
        TypeShape::Struct { fields, .. } => {
            let keyword = if fields.len() > 1 && fields[0].low == 0 { "union" } else { "struct" };
            let fields = fields.iter().map(|it| format!("{} {}; ", packed_type(model, model.ty(it.ty)), it.name));
            format!("{keyword} packed{sign} {{ {}}} {ranges}", fields.collect::<String>())
        }
        _ => format!("{}{sign} {ranges}", if inner.is_four_state { "logic" } else { "bit" }),
    };
    text.trim_end().to_owned()
}
