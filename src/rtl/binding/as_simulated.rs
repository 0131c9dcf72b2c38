//! Elaborates the design as it was in one simulation: with the simulator's macro, and the parameters in the waveform.

use std::sync::Arc;

use super::{Binding, Piece};
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::rtl::model::{ExprKind, Model, TypeShape, VarKind, Variable};
use crate::rtl::{CompileJob, DesignError, DesignOptions, setting_name};
use crate::wave::{Radix, Value, Wave};

/// A parameter's default may depend on another one, and shows as different only once that has been set.
const MAX_ROUNDS: usize = 3;

fn is_set(settings: &[String], name: &str) -> bool {
    settings.iter().any(|setting| setting_name(setting) == name)
}

impl CompileJob {
    /// Adds the macro of the simulator that wrote `wave`.
    pub(crate) fn simulated_like(mut self, wave: &Wave) -> CompileJob {
        for (applies, name) in [(wave.is_from_verilator(), "VERILATOR"), (wave.is_from_icarus(), "__ICARUS__")] {
            if applies && !is_set(&self.defines, name) {
                self.defines.push(format!("{name}=1"));
            }
        }
        self
    }
}

impl Binding {
    /// Loads the design and binds it, like [`Binding::preferring`]. A parameter of the root that `job` does not set
    /// gets the value that the waveform records.
    pub fn load(
        job: &CompileJob,
        wave: &Wave,
        options: &DesignOptions,
        preferred: &[(&str, u64)],
        progress: &Progress,
    ) -> Result<Binding, DesignError> {
        let mut job = job.clone().simulated_like(wave);
        let model = Arc::new(Model::load(&job, progress)?);
        let mut binding = Binding::preferring(model, wave, options, preferred.iter().copied())?;
        let there = DesignOptions { dut: Some(binding.scope().to_owned()), ..options.clone() };
        let given = job.params.len();
        for _ in 0..MAX_ROUNDS {
            let mut others = binding.differing_params(wave, progress)?;
            others.retain(|setting| !is_set(&job.params, setting_name(setting)));
            if others.is_empty() {
                break;
            }
            job.params.extend(others);
            match Model::load(&job, progress).and_then(|model| Binding::new(Arc::new(model), wave, &there)) {
                Ok(next) if next.bound_count() >= binding.bound_count() => {
                    binding = Binding { dumped_params: job.params[given..].to_vec(), ..next };
                }
                Err(DesignError::Cancelled(cancelled)) => return Err(cancelled.into()),
                // The waveform may be of another version of the design. The unbound names then show that.
                _ => break,
            }
        }
        Ok(binding)
    }

    /// Each `NAME=VALUE` that [`Binding::load`] took from the waveform.
    pub fn dumped_params(&self) -> &[String] {
        &self.dumped_params
    }

    /// A `NAME=VALUE` for each parameter of the root that has another value in the waveform.
    pub(crate) fn differing_params(&self, wave: &Wave, progress: &Progress) -> Result<Vec<String>, DesignError> {
        let (model, instance, contents) = (&self.model, self.root, self.model.contents(self.root));
        let vars = (0..).zip(&contents.vars).filter(|(_, var)| var.kind == VarKind::Parameter);
        let params: Vec<_> = vars.map(|(var, _)| Variable { instance, var }).collect();
        // One whose width has changed with its value is not bound.
        let names: Vec<_> = params.iter().map(|&param| self.name(param, 0, model.type_of(param).width)).collect();
        let named = wave.find_each(&names.iter().map(|name| Some(name.as_str())).collect::<Vec<_>>());
        let holders = params.iter().zip(named).map(|(&param, named)| match (named, self.pieces(param)) {
            (Some(signal), _) => vec![signal],
            (None, pieces) if pieces.iter().map(|piece| piece.width).sum::<u64>() == model.type_of(param).width => {
                pieces.iter().rev().map(|&Piece { signal, .. }| signal).collect()
            }
            _ => Vec::new(),
        });
        let holders: Vec<_> = holders.collect();
        let mut values = wave.opening_values(&holders.concat(), progress)?.into_iter();
        let scope = model.parent(instance).map_or(String::new(), |_| model.path(instance) + ".");
        let mut settings = Vec::new();
        for (&param, holders) in params.iter().zip(&holders) {
            let (var, dumped) = (model.var(param), values.by_ref().take(holders.len()).collect::<Vec<_>>());
            if let Some(ExprKind::Constant(own)) = var.initial.map(|initial| &contents.expr(initial).kind)
                && let Some(literal) = other_literal(model, param, own, &dumped)
            {
                settings.push(format!("{scope}{}={literal}", var.name));
            }
        }
        Ok(settings)
    }
}

/// The `dumped` value of a parameter as SystemVerilog, unless it is the same as its `own`.
fn other_literal(model: &Model, param: Variable, own: &Vector, dumped: &[Value]) -> Option<String> {
    let (ty, own) = (model.type_of(param), own.digits());
    if let (TypeShape::Real, &[Value::Real(number)]) = (&ty.shape, dumped) {
        // A VCD has fewer digits than a double.
        let own = f64::from_bits(u64::from_str_radix(&own, 2).ok()?);
        return ((own - number).abs() > own.abs() * 1e-12).then(|| format!("{number:e}"));
    }
    let digits = dumped.iter().map(Value::bit_string).collect::<Option<String>>()?;
    let is_known = |digits: &str| !digits.is_empty() && digits.bytes().all(|digit| matches!(digit, b'0' | b'1'));
    if !ty.is_packed()
        || !is_known(&digits)
        || !is_known(&own)
        || digits.trim_start_matches('0') == own.trim_start_matches('0')
    {
        return None;
    }
    Some(match u32::from_str_radix(&digits, 2) {
        Ok(number) if digits.len() == 32 => (number as i32).to_string(),
        _ => {
            let hex = Value::Bits(digits.clone()).show(Radix::Hex);
            format!("{}'{}h{hex}", digits.len(), if ty.is_signed { "s" } else { "" })
        }
    })
}
