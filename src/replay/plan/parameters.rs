//! Compares the design's parameters with those that a waveform recorded.

use crate::base::vector::Vector;
use crate::io::Progress;
use crate::replay::{Plan, PlanRtl, ReplayError, verilog};
use crate::rtl::setting_name;
use crate::wave::Wave;

impl Plan {
    /// Lists as `NAME=VALUE` each parameter that has another value in the recording, unless the plan sets it.
    pub(crate) fn other_parameters(
        &self,
        wave: &Wave,
        rtl: &PlanRtl,
        progress: &Progress,
    ) -> Result<Vec<String>, ReplayError> {
        let Some(dut) = &self.design.dut else { return Ok(Vec::new()) };
        let members = wave.members(wave.scope(dut)?);
        let is_set = |name: &str| self.design.params.iter().any(|param| setting_name(param) == name);
        let open = rtl.design.parameters_of(rtl.path).filter(|(name, _)| !is_set(name));
        let (declared, signals): (Vec<_>, Vec<_>) = open.filter_map(|own| Some((own, *members.get(own.0)?))).unzip();
        let recorded = wave.values_at(&signals, 0, progress)?;
        let other = declared.into_iter().zip(recorded).filter_map(|((name, literal), recorded)| {
            let (digits, (width, rest)) = (recorded.bit_string()?, literal.split_once('\'')?);
            let own = Vector::parse(&format!("'{}", rest.trim_start_matches('s')), width.parse().ok()?)?;
            let found = Vector::parse(&format!("'b{digits}"), digits.len() as u32)?;
            let is_signed = rest.starts_with('s') && own.width() == found.width();
            let value = match (recorded.to_u64(), is_signed) {
                (Some(number), true) if own.width() == 32 => (number as i32).to_string(),
                (_, true) => verilog::literal(&found).replace('\'', "'s"),
                (_, false) => verilog::literal(&found),
            };
            (own.digits().trim_start_matches('0') != digits.trim_start_matches('0')).then(|| format!("{name}={value}"))
        });
        Ok(other.collect())
    }
}
