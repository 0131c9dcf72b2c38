//! Where each pane goes, and the columns that the two timeline panes share so that their cursors line up.

use ratatui::layout::{Position, Rect, Size};

use super::panes::PaneId;

pub const SMALLEST: Size = Size::new(40, 10);
/// Below this height there is not enough room to share, so the focused pane takes most of it.
const ROOMY_HEIGHT: u16 = 36;
/// Below this height the Replay screen shows one pane at a time.
const FIVE_PANES_HEIGHT: u16 = 18;

#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub header: Rect,
    pub footer: Rect,
    /// Each starts with its title line. Empty for a pane that is hidden.
    panes: [Rect; PaneId::EVERY.len()],
}

impl Layout {
    /// `wanted` has the screen's panes, each with the number of rows that it could fill.
    pub fn new(size: Size, wanted: &[(PaneId, usize)], focus: PaneId, maximised: Option<PaneId>) -> Layout {
        let body = size.height.saturating_sub(2);
        let maximised = maximised.or((focus.is_on_replay() && size.height < FIVE_PANES_HEIGHT).then_some(focus));
        let rows = share(body.saturating_sub(wanted.len() as u16), wanted, |pane| weight(pane, size, focus));
        let (mut y, mut panes) = (1, [Rect::ZERO; PaneId::EVERY.len()]);
        for (&(pane, _), rows) in wanted.iter().zip(rows) {
            let height = maximised.map_or(rows + 1, |alone| if pane == alone { body } else { 0 });
            panes[pane as usize] = Rect::new(0, y, size.width, height);
            y += height;
        }
        Layout { header: Rect::new(0, 0, size.width, 1), footer: Rect::new(0, body + 1, size.width, 1), panes }
    }

    pub fn pane(&self, pane: PaneId) -> Rect {
        self.panes[pane as usize]
    }

    /// The pane without its title line.
    pub fn body(&self, pane: PaneId) -> Rect {
        let area = self.pane(pane);
        Rect { y: area.y + 1, height: area.height.saturating_sub(1), ..area }
    }

    pub fn pane_at(&self, position: Position) -> Option<PaneId> {
        PaneId::EVERY.into_iter().find(|&pane| self.pane(pane).contains(position))
    }
}

fn weight(pane: PaneId, size: Size, focus: PaneId) -> u32 {
    match pane {
        _ if size.height < ROOMY_HEIGHT => 1 + 5 * u32::from(pane == focus),
        _ if pane.is_on_replay() => 2 + 2 * u32::from(pane == focus),
        // A chart or a waterfall is of little use in part.
        PaneId::Metrics if pane == focus => 10,
        PaneId::Divergence => 5,
        PaneId::Log => 4,
        _ => 3,
    }
}

/// Deals rows out by weight among the panes that can still use one; the last pane with content keeps the rest.
fn share(rows: u16, wanted: &[(PaneId, usize)], weight: impl Fn(PaneId) -> u32) -> Vec<u16> {
    let mut given = vec![0u16; wanted.len()];
    let last = wanted.iter().rposition(|&(_, rows)| rows > 0).unwrap_or(wanted.len() - 1);
    for _ in 0..rows {
        let hungry = (0..wanted.len()).filter(|&at| usize::from(given[at]) < wanted[at].1);
        let next = hungry.min_by_key(|&at| u32::from(given[at]) * 60 / weight(wanted[at].0));
        given[next.unwrap_or(last)] += 1;
    }
    given
}

/// Widths, from the left: a name, two values and the plot. A wide screen has a note after them.
#[derive(Clone, Copy)]
pub struct Columns {
    pub name: u16,
    pub value: u16,
    pub plot: u16,
}

impl Columns {
    pub fn new(width: u16) -> Columns {
        let (name, value, note) = match width {
            ..70 => (width / 4, 4, 0),
            70..110 => (width * 3 / 10, 8, 0),
            110..150 => (width / 4, 8, 0),
            150.. => ((width / 5).min(48), 10, 27),
        };
        let mut columns = Columns { name, value, plot: 0 };
        columns.plot = width.saturating_sub(columns.plot_start() + note + 1);
        columns
    }

    /// The Replay screen shows one value, and gives the rest to the plot.
    pub fn for_replay(width: u16) -> Columns {
        let mut columns = Columns { name: (width / 4).min(32), value: (width / 20).min(5), plot: 0 };
        columns.plot = width.saturating_sub(columns.plot_start() + 1);
        columns
    }

    /// Both values and the sign between them.
    pub fn values(&self) -> u16 {
        2 * self.value + 3
    }

    pub fn plot_start(&self) -> u16 {
        self.name + 1 + self.values() + 1
    }
}
