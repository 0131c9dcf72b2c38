//! Where the Debug screen puts its panes, and which of the actions that span them its hints offer.

use crate::run::Verdict;
use crate::tui::panes::divergence::DivergencePane;
use crate::tui::panes::log::LogPane;
use crate::tui::panes::metrics::MetricsPane;
use crate::tui::prelude::*;
use crate::tui::screens::layout::{self, Demand};

/// From this width on, a log line still has 100 columns beside the buckets.
const SIDE_BY_SIDE_WIDTH: u16 = 160;
/// So few buckets cost the log less above it than beside it.
const FEW_ROWS: usize = 2;
const BUCKETS: usize = 0;
const LOG: usize = 3;

/// The buckets end where the plots begin, so the log's strip beside them still lines up with the plots below.
pub fn arrange(area: Rect, panes: &[Demand]) -> Vec<Rect> {
    match area.width >= SIDE_BY_SIDE_WIDTH && panes[BUCKETS].rows > FEW_ROWS {
        true => layout::stacked_with_pair(area, panes, [BUCKETS, LOG], Columns::new(area.width).plot_start() - 2),
        false => layout::stacked(area, panes),
    }
}

pub fn offers(action: &str, panes: &PaneSet, cx: &Context) -> bool {
    let divergence = panes.find::<DivergencePane>();
    match action {
        "explain" => cx.session.run().is_some_and(|run| run.verdict != Verdict::Pass),
        "open-source" if panes.find::<LogPane>().is_some_and(LogPane::may_name_source) => true,
        "replay" | "open-source" => divergence.is_some_and(|pane| pane.waves().is_some()),
        "faulty-lines" => crate::tui::screens::source::can_rank_lines(cx),
        "pivot" => {
            cx.timeline.window().is_some() || panes.find::<MetricsPane>().is_some_and(|it| it.has_change_point())
        }
        _ => true,
    }
}
