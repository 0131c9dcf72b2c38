//! The values of some signals at the end of each clock cycle, which are those that the next edge samples.

use std::ops::RangeInclusive;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::NamedTrace;
use crate::base::cycles::Cycles;
use crate::base::time::Timescale;
use crate::session::json::{ByName, LazyRows};
use crate::wave::Value;

/// One clock cycle.
#[derive(Serialize, JsonSchema)]
pub struct CycleValues {
    /// Its number, unless the counter is unknown then.
    pub cycle: Option<u64>,
    /// When it starts.
    pub time: u64,
    /// As they are at its end, just before the next rising edge.
    pub values: ByName<Value>,
    /// The enum member of each of the `values` that is one.
    pub labels: ByName<String>,
}

/// The cycles that `window` touches.
pub fn by_cycle(
    columns: Vec<NamedTrace>,
    cycles: Arc<Cycles>,
    window: &RangeInclusive<u64>,
) -> LazyRows<'static, CycleValues> {
    let scale = cycles.timescale().unwrap_or(Timescale::NANOSECOND);
    let [first, last] = [window.start(), window.end()].map(|&tick| cycles.edges_through(scale.time(tick)));
    let count = if scale.time(*window.start()) <= cycles.end() { last - first + 1 } else { 0 };
    LazyRows::new(count as usize, move |nth| {
        let span = cycles.span(first + nth as u64);
        let (mut values, mut labels) = (Vec::new(), Vec::new());
        for column in &columns {
            let value = column.trace.value_at(scale.ticks(*span.end()));
            labels.extend(column.label(&value).map(|label| (column.name.clone(), label)));
            values.push((column.name.clone(), value));
        }
        let (cycle, time) = (cycles.number_at(*span.end()), scale.ticks(*span.start()));
        CycleValues { cycle, time, values: ByName(values), labels: ByName(labels) }
    })
}
