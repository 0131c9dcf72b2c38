//! Where each pane goes, and the columns that the two timeline panes share so that their cursors line up.

use ratatui::layout::{Position, Rect, Size};

use super::panes::PaneId;

pub const SMALLEST: Size = Size::new(40, 10);
/// Below this height there is not enough room to share, so the focused pane takes most of it.
const ROOMY_HEIGHT: u16 = 36;

#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub header: Rect,
    pub footer: Rect,
    /// Each starts with its title line. Empty for a pane that is hidden.
    panes: [Rect; 4],
}

impl Layout {
    /// `wanted` is the number of rows that each pane could fill.
    pub fn new(size: Size, wanted: [usize; 4], focus: PaneId, maximised: Option<PaneId>) -> Layout {
        let body = size.height.saturating_sub(2);
        let heights = match maximised {
            Some(alone) => PaneId::ALL.map(|pane| if pane == alone { body } else { 0 }),
            None => share(body.saturating_sub(4), wanted, weights(size, focus)).map(|rows| rows + 1),
        };
        let mut y = 1;
        let panes = heights.map(|height| {
            y += height;
            Rect::new(0, y - height, size.width, height)
        });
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
        PaneId::ALL.into_iter().find(|&pane| self.pane(pane).contains(position))
    }
}

fn weights(size: Size, focus: PaneId) -> [u32; 4] {
    PaneId::ALL.map(|pane| match pane {
        _ if size.height < ROOMY_HEIGHT => 1 + 5 * u32::from(pane == focus),
        // A chart or a waterfall is of little use in part.
        PaneId::Metrics if pane == focus => 10,
        PaneId::Buckets | PaneId::Metrics => 3,
        PaneId::Divergence => 5,
        PaneId::Log => 4,
    })
}

/// Deals rows out by weight among the panes that can still use one; the last pane with content keeps the rest.
fn share(rows: u16, wanted: [usize; 4], weights: [u32; 4]) -> [u16; 4] {
    let mut given = [0u16; 4];
    let last = wanted.iter().rposition(|&rows| rows > 0).unwrap_or(3);
    for _ in 0..rows {
        let hungry = (0..4).filter(|&pane| usize::from(given[pane]) < wanted[pane]);
        given[hungry.min_by_key(|&pane| u32::from(given[pane]) * 60 / weights[pane]).unwrap_or(last)] += 1;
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

    /// Both values and the sign between them.
    pub fn values(&self) -> u16 {
        2 * self.value + 3
    }

    pub fn plot_start(&self) -> u16 {
        self.name + 1 + self.values() + 1
    }
}
