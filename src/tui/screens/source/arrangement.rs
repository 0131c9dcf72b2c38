//! How the Source screen shares its room among the ranked lines, the hierarchy, the source, the waves and the trace.

use crate::tui::prelude::*;
use crate::tui::screens::layout::{Demand, ROOMY_HEIGHT};

/// From this width on, the hierarchy stands at the left.
const SIDE_BY_SIDE_WIDTH: u16 = 110;
/// Below this height the focused pane needs all the rows.
const SHARED_HEIGHT: u16 = 12;

/// The panes come in the screen's order.
pub fn arrange(area: Rect, panes: &[Demand]) -> Vec<Rect> {
    let &[tree, mut source, waves, trace, lines] = panes else { return vec![area; panes.len()] };
    // The ranked lines stand above the source, which shows the selected one and so needs its rows as much.
    let most_rows = match lines.is_focused {
        _ if area.height < SHARED_HEIGHT => area.height.saturating_sub(4) * u16::from(lines.is_focused),
        true => area.height * 2 / 5,
        false => area.height / 6,
    };
    let has_title = lines.rows > 0 || lines.title_width > 0;
    let (lines_area, rest) = split(area, u16::from(has_title) + lines.rows.min(most_rows.into()) as u16);
    source.is_focused |= lines.is_focused;
    [arrange_others(rest, [&tree, &source, &waves, &trace]), vec![lines_area]].concat()
}

fn arrange_others(area: Rect, [tree, source, waves, trace]: [&Demand; 4]) -> Vec<Rect> {
    let to_share = if area.height < SHARED_HEIGHT { 0 } else { area.height };
    let most = |pane: &Demand, share: u16| if pane.is_focused { u16::MAX } else { to_share / share };
    let (for_source, for_waves) = ((source.rows, most(source, 3)), (waves.rows, most(waves, 4)));
    // Until a value has been traced it has no title either. With the focus it leaves the source in sight.
    let trace_height = match trace.is_focused {
        true => 1 + trace.rows.min(usize::from(area.height / 2)) as u16,
        false => u16::from(trace.title_width > 0),
    };
    let (above, trace_area) = split(area, area.height.saturating_sub(trace_height));
    if area.width < SIDE_BY_SIDE_WIDTH || tree.rows == 0 {
        let is_crowded = area.height < ROOMY_HEIGHT && source.rows > 0 && !tree.is_focused;
        let for_tree = if is_crowded { (0, 0) } else { (tree.rows, most(tree, 4)) };
        let [source_rows, waves_rows, tree_rows] = share(above.height, [for_source, for_waves, for_tree]);
        let (tree_area, rest) = split(above, tree_rows);
        let (source_area, waves_area) = split(rest, source_rows);
        return vec![tree_area, source_area, Rect { height: waves_rows, ..waves_area }, trace_area];
    }
    let tree_width = if tree.is_focused { (area.width * 2 / 5).min(70) } else { (area.width / 4).min(45) };
    let side_by_side = |area: Rect| {
        let right = Rect { x: area.x + tree_width + 1, width: area.width - tree_width - 1, ..area };
        (Rect { width: tree_width, ..area }, right)
    };
    if source.rows == 0 {
        let (both, source_area) = split(above, above.height.saturating_sub(1));
        let (tree_area, waves_area) = side_by_side(both);
        return vec![tree_area, source_area, waves_area, trace_area];
    }
    let for_top = if waves.is_focused { (usize::MAX, area.height / 3) } else { (usize::MAX, u16::MAX) };
    let [top_rows, _] = share(above.height, [for_top, (waves.rows, most(waves, 3))]);
    let (top, waves_area) = split(above, top_rows);
    let (tree_area, source_area) = side_by_side(top);
    vec![tree_area, source_area, waves_area, trace_area]
}

fn split(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

/// The height of each pane with its title, from the rows that it could fill and the most that it gets while another
/// still wants any. Rows that nobody wants go to the first pane that has something to show.
fn share<const N: usize>(height: u16, wishes: [(usize, u16); N]) -> [u16; N] {
    let (mut given, mut left) = ([1; N], height.saturating_sub(N as u16));
    let mut give = |at: usize, up_to: usize| {
        let more = (up_to.saturating_sub(usize::from(given[at]) - 1)).min(left.into()) as u16;
        (given[at], left) = (given[at] + more, left - more);
    };
    let mut order: Vec<usize> = (0..N).collect();
    order.sort_by_key(|&at| wishes[at].1);
    order.iter().for_each(|&at| give(at, wishes[at].0.min(wishes[at].1.into())));
    (0..N).for_each(|at| give(at, wishes[at].0));
    give(wishes.iter().position(|wish| wish.0 > 0).unwrap_or(N - 1), usize::MAX);
    given
}
