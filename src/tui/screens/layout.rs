//! Ways to divide a screen among its panes, and the columns that plots share so that their cursors line up.

use ratatui::layout::Rect;

/// Below this height there are too few rows to share, so the focused pane takes most of them.
const ROOMY_HEIGHT: u16 = 34;
/// Below this height a screen of many panes shows one at a time.
const MANY_PANES_HEIGHT: u16 = 16;

/// What a pane asks of the layout.
pub struct Demand {
    /// The rows that it could fill, without its title line.
    pub rows: usize,
    pub weight: u32,
    pub is_focused: bool,
}

pub fn focused_only(area: Rect, panes: &[Demand]) -> Vec<Rect> {
    panes.iter().map(|pane| if pane.is_focused { area } else { Rect { height: 0, ..area } }).collect()
}

/// Deals out rows by weight among the panes that can still use one. The last pane with content gets the rest.
pub fn stacked(area: Rect, panes: &[Demand]) -> Vec<Rect> {
    let weight =
        |pane: &Demand| if area.height < ROOMY_HEIGHT { 1 + 5 * u32::from(pane.is_focused) } else { pane.weight };
    let mut given = vec![0u16; panes.len()];
    let last = panes.iter().rposition(|pane| pane.rows > 0).unwrap_or(panes.len() - 1);
    for _ in 0..area.height.saturating_sub(panes.len() as u16) {
        let wanting = (0..panes.len()).filter(|&at| usize::from(given[at]) < panes[at].rows);
        let next = wanting.min_by_key(|&at| u32::from(given[at]) * 60 / weight(&panes[at]));
        given[next.unwrap_or(last)] += 1;
    }
    let mut below = area.y;
    let place = |rows: u16| {
        below += rows + 1;
        Rect { y: below - (rows + 1), height: rows + 1, ..area }
    };
    given.into_iter().map(place).collect()
}

pub fn stacked_if_tall(area: Rect, panes: &[Demand]) -> Vec<Rect> {
    if area.height < MANY_PANES_HEIGHT { focused_only(area, panes) } else { stacked(area, panes) }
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

    /// For rows with one value, which leave more to the plot.
    pub fn with_one_value(width: u16) -> Columns {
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
