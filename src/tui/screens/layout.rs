//! Ways to divide a screen among its panes, and the columns that plots share so that their cursors line up.

use ratatui::layout::Rect;

/// Below this height there are too few rows to share, so the focused pane takes most of them.
pub const ROOMY_HEIGHT: u16 = 34;
/// Below this height a screen of many panes shows one at a time.
const MANY_PANES_HEIGHT: u16 = 16;

/// What a pane asks of the layout.
#[derive(Clone, Copy)]
pub struct Demand {
    /// The rows that it could fill, without its title line.
    pub rows: usize,
    pub weight: u32,
    pub is_focused: bool,
    /// With no rows, the width of the title that says why. It is 0 if there is nothing to say.
    pub title_width: u16,
}

impl Demand {
    pub const HIDDEN: Demand = Demand { rows: 0, weight: 1, is_focused: false, title_width: 0 };

    fn is_in_use(&self) -> bool {
        self.rows > 0 || self.is_focused
    }
}

pub fn focused_only(area: Rect, panes: &[Demand]) -> Vec<Rect> {
    panes.iter().map(|pane| if pane.is_focused { area } else { Rect { height: 0, ..area } }).collect()
}

/// Deals out rows by weight among the panes that can still use one. The last pane with content gets the rest. The
/// titles of the empty panes go below, on one line unless there are rows to spare.
pub fn stacked(area: Rect, panes: &[Demand]) -> Vec<Rect> {
    let mut areas = vec![Rect { height: 0, ..area }; panes.len()];
    let (used, mut idle): (Vec<usize>, Vec<usize>) = (0..panes.len()).partition(|&at| panes[at].is_in_use());
    idle.retain(|&at| panes[at].title_width > 0);
    let wanted = used.iter().map(|&at| panes[at].rows.saturating_add(1)).fold(idle.len(), usize::saturating_add);
    let fits_one_line = idle.iter().map(|&at| usize::from(panes[at].title_width)).sum::<usize>() <= area.width.into();
    let titles_per_line = if fits_one_line || wanted > area.height.into() { idle.len().max(1) } else { 1 };
    let mut rest = area;
    for line in idle.chunks(titles_per_line).rev() {
        if usize::from(rest.height) > used.len() {
            rest.height -= 1;
            share_line(Rect { y: rest.bottom(), height: 1, ..area }, line, panes, &mut areas);
        }
    }
    let weight =
        |pane: &Demand| if area.height < ROOMY_HEIGHT { 1 + 5 * u32::from(pane.is_focused) } else { pane.weight };
    let mut given = vec![0u16; panes.len()];
    let last = used.iter().rfind(|&&at| panes[at].rows > 0).or(used.last());
    for _ in 0..rest.height.saturating_sub(used.len() as u16) {
        let wanting = used.iter().filter(|&&at| usize::from(given[at]) < panes[at].rows);
        if let Some(&next) = wanting.min_by_key(|&&at| u32::from(given[at]) * 60 / weight(&panes[at])).or(last) {
            given[next] += 1;
        }
    }
    let mut below = area.y;
    for at in used {
        areas[at] = Rect { y: below, height: given[at] + 1, ..area };
        below = areas[at].bottom();
    }
    areas
}

/// A short title gets all that it needs, and the long ones share the rest.
fn share_line(line: Rect, sharing: &[usize], panes: &[Demand], areas: &mut [Rect]) {
    let (mut shortest_first, mut room) = (sharing.to_vec(), line.width);
    shortest_first.sort_by_key(|&at| panes[at].title_width);
    for (done, &at) in shortest_first.iter().enumerate() {
        areas[at] = Rect { width: panes[at].title_width.min(room / (sharing.len() - done) as u16), ..line };
        room -= areas[at].width;
    }
    let mut x = line.x;
    for &at in sharing {
        areas[at].x = x;
        areas[at].width += if Some(&at) == sharing.last() { room } else { 0 };
        x = areas[at].right();
    }
}

/// Like [`stacked`], with two of the panes side by side in the place of the `left` one, if both have something to show.
pub fn stacked_with_pair(area: Rect, panes: &[Demand], [left, right]: [usize; 2], left_width: u16) -> Vec<Rect> {
    let (one, other, mut bands) = (panes[left], panes[right], panes.to_vec());
    if one.rows == 0 || other.rows == 0 || left_width + 1 >= area.width {
        return stacked(area, panes);
    }
    let (rows, weight) = (one.rows.max(other.rows), one.weight + other.weight);
    bands[left] = Demand { rows, weight, is_focused: one.is_focused || other.is_focused, title_width: 0 };
    bands[right] = Demand::HIDDEN;
    let mut areas = stacked(area, &bands);
    let band = areas[left];
    areas[left] = Rect { width: left_width, ..band };
    areas[right] = Rect { x: band.x + left_width + 1, width: band.width - left_width - 1, ..band };
    areas
}

pub fn stacked_if_tall(area: Rect, panes: &[Demand]) -> Vec<Rect> {
    if is_tall(area) { stacked(area, panes) } else { focused_only(area, panes) }
}

pub fn is_tall(area: Rect) -> bool {
    area.height >= MANY_PANES_HEIGHT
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
