//! A bar of intervals for each signal, and waveforms for those that are open.

use super::{DivergencePane, SignalLine};
use crate::session::OpenWaves;
use crate::tui::prelude::*;
use crate::tui::widgets::waveform::{Cover, Waveform, cover};

impl DivergencePane {
    /// A run's last tick, on the bad run's clock.
    pub(super) fn end(&self, waves: &Waves, side: Side) -> u64 {
        if side == Side::Good { self.drifts().bad_time_at_end(waves.end(side)) } else { waves.end(side) }
    }

    pub(super) fn strip(&self, line: SignalLine, side: Option<Side>, open: &OpenWaves, axis: Axis) -> Strip {
        let (scale, until) = (open.waves.scale(), open.compared_until().min(self.end(&open.waves, Side::Good)));
        let Some(traces) = self.traces.get(line.signal) else {
            // Until the signal has been read, all that is known is where the differences begin and end.
            let outline =
                self.difference(line).map(|known| known.first..known.healed.unwrap_or(until.saturating_add(1)));
            let strip = bar(outline.as_slice(), until, scale, axis);
            return strip
                .into_iter()
                .map(|(glyph, _)| if glyph == '▇' { ('▒', Role::Faint) } else { (glyph, Role::Faint) })
                .collect();
        };
        let differs = bar(traces.intervals(), until, scale, axis);
        let Some(side) = side else { return differs };
        let role = if side == Side::Good || open.comparison.is_none() { Role::Good } else { Role::Bad };
        let waveform = Waveform::new(traces.trace(side), scale, self.end(&open.waves, side));
        let mut strip = waveform.strip(axis, role, &self.format(line));
        for ((_, role), (_, verdict)) in strip.iter_mut().zip(differs) {
            if side == Side::Bad && matches!(role, Role::Bad | Role::Faint) && verdict == Role::Differs {
                *role = Role::Differs;
            }
        }
        strip
    }
}

/// A bar where the whole column differs and half of one where part of it does, however brief.
fn bar(intervals: &[Range<u64>], compared_until: u64, scale: Timescale, axis: Axis) -> Strip {
    let cell = |column| {
        let times = axis.times(column);
        match cover(intervals, scale, times.clone()) {
            Cover::Whole => ('▇', Role::Differs),
            Cover::Part => ('▌', Role::Differs),
            _ if scale.ticks(times.start) <= compared_until => ('·', Role::Rule),
            _ => BLANK,
        }
    };
    (0..axis.columns).map(cell).collect()
}
