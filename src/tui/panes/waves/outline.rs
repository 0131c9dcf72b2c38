//! The rows as a tree, their lines on the screen, and the history of changes to them.

use crate::session::signal_list::{ListItem, ListRow, MAX_ROW_DEPTH, MAX_ROWS};
use crate::session::{RowSource, shared_scope};
use crate::tui::prelude::*;

const MOST_UNDONE: usize = 100;

/// It stays with a row wherever that is moved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RowId(u32);

#[derive(Clone)]
pub struct Row {
    pub id: RowId,
    pub listed: ListRow,
    pub is_ticked: bool,
}

pub struct Line {
    /// An index into the rows.
    pub row: usize,
    pub part: LinePart,
    /// How many bytes of the signal's name go without saying.
    pub implied: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinePart {
    /// The first has the name, and an analog row has more.
    Own(u8),
    Reference,
}

/// The rows as they were, and the one that was selected.
type Earlier = (Vec<Row>, Option<RowId>);

#[derive(Default)]
pub struct Outline {
    /// Each is followed by those inside it.
    pub rows: Vec<Row>,
    ids_given: u32,
    to_undo: Vec<Earlier>,
    to_redo: Vec<Earlier>,
}

impl Outline {
    pub fn listed(&self) -> Vec<ListRow> {
        self.rows.iter().map(|row| row.listed.clone()).collect()
    }

    pub fn position(&self, id: RowId) -> Option<usize> {
        self.rows.iter().position(|row| row.id == id)
    }

    pub fn depth(&self, index: usize) -> usize {
        self.rows[index].listed.depth
    }

    /// The row and all inside it.
    pub fn extent(&self, index: usize) -> Range<usize> {
        let inner = self.rows[index + 1..].iter().take_while(|row| row.listed.depth > self.depth(index));
        index..index + 1 + inner.count()
    }

    pub fn has_inner_rows(&self, index: usize) -> bool {
        self.rows.get(index + 1).is_some_and(|next| next.listed.depth > self.depth(index))
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.rows[..index].iter().rposition(|row| row.listed.depth < self.depth(index))
    }

    /// The outermost rows among `range`, which starts with one of them.
    pub fn siblings(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let first = range.start;
        range.filter(move |&index| self.depth(index) == self.depth(first))
    }

    /// The ticked rows, or else `selected`, each with all inside it.
    pub fn targets(&self, selected: usize) -> Vec<Range<usize>> {
        let mut targets = Vec::<Range<usize>>::new();
        for index in (0..self.rows.len()).filter(|&index| self.rows[index].is_ticked) {
            if targets.last().is_none_or(|outer| !outer.contains(&index)) {
                targets.push(self.extent(index));
            }
        }
        if targets.is_empty() { vec![self.extent(selected)] } else { targets }
    }

    /// The rows that a format or a search applies to: the targets, and in place of a group or an array its rows.
    pub fn waves_among(&self, targets: Vec<Range<usize>>, has_values: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut waves = Vec::new();
        for Range { mut start, end } in targets {
            while start < end {
                let is_wave = has_values(start);
                waves.extend(is_wave.then_some(start));
                start = if is_wave { self.extent(start).end } else { start + 1 };
            }
        }
        waves
    }

    /// False if none was ticked.
    pub fn clear_ticks(&mut self) -> bool {
        let had_any = self.rows.iter().any(|row| row.is_ticked);
        self.rows.iter_mut().for_each(|row| row.is_ticked = false);
        had_any
    }

    pub fn unfold_around(&mut self, mut index: usize) {
        while let Some(parent) = self.parent(index) {
            (self.rows[parent].listed.is_folded, index) = (false, parent);
        }
    }

    /// Leaves the rows as they were if `change` fails or takes them past a limit.
    pub fn edit<T>(
        &mut self,
        selected: Option<RowId>,
        change: impl FnOnce(&mut Outline) -> ActionResult<T>,
    ) -> ActionResult<T> {
        let before = self.rows.clone();
        let result = change(self).and_then(|result| self.check_limits().map(|()| result));
        if result.is_err() {
            self.rows = before;
        } else if !before.iter().map(|row| &row.listed).eq(self.rows.iter().map(|row| &row.listed)) {
            self.to_undo.drain(..self.to_undo.len().saturating_sub(MOST_UNDONE - 1));
            self.to_undo.push((before, selected));
            self.to_redo.clear();
        }
        result
    }

    pub fn forget_edits(&mut self) {
        self.to_undo.clear();
    }

    fn check_limits(&self) -> ActionResult {
        if self.rows.len() > MAX_ROWS {
            return Err(format!(
                "that makes {} rows, and the limit is {}",
                grouped(&self.rows.len()),
                grouped(&MAX_ROWS)
            ));
        }
        if self.rows.iter().any(|row| row.listed.depth > MAX_ROW_DEPTH) {
            return Err(format!("a row can lie at most {MAX_ROW_DEPTH} levels deep"));
        }
        Ok(())
    }

    /// Returns the row that was selected then.
    pub fn undo(&mut self, direction: TimeDirection, selected: Option<RowId>) -> ActionResult<Option<RowId>> {
        let (from, to, word) = match direction {
            Back => (&mut self.to_undo, &mut self.to_redo, "undo"),
            Forward => (&mut self.to_redo, &mut self.to_undo, "redo"),
        };
        let (rows, chosen) = from.pop().ok_or(format!("there is nothing to {word}"))?;
        to.push((std::mem::replace(&mut self.rows, rows), selected));
        Ok(chosen)
    }

    pub fn insert(&mut self, at: usize, listed: impl IntoIterator<Item = ListRow>) {
        let rows = listed.into_iter().map(|listed| {
            self.ids_given += 1;
            Row { id: RowId(self.ids_given), listed, is_ticked: false }
        });
        let rows: Vec<_> = rows.collect();
        self.rows.splice(at..at, rows);
    }

    pub fn set_depth(&mut self, block: Range<usize>, depth: usize) {
        let old = self.depth(block.start);
        self.rows[block].iter_mut().for_each(|row| row.listed.depth = row.listed.depth - old + depth);
    }

    fn is_open_group(&self, index: usize) -> bool {
        let listed = &self.rows[index].listed;
        matches!(listed.item, ListItem::Group(_)) && !listed.is_folded && self.has_inner_rows(index)
    }

    /// Moves a row past its neighbour, into an open group or out of its own. Returns its new index.
    pub fn shift(&mut self, index: usize, direction: TimeDirection) -> ActionResult<usize> {
        let (block, depth) = (self.extent(index), self.depth(index));
        let neighbour = match direction {
            Back => self.rows[..index].iter().rposition(|row| row.listed.depth <= depth),
            Forward => Some(block.end).filter(|&next| next < self.rows.len()),
        };
        let sibling = neighbour.filter(|&neighbour| self.depth(neighbour) == depth);
        // Where it goes once it has been taken out, and how deep.
        let (to, depth) = match (direction, sibling) {
            (Back, Some(group)) if self.is_open_group(group) => (index, depth + 1),
            (Forward, Some(group)) if self.is_open_group(group) => (index + 1, depth + 1),
            (Back, Some(sibling)) => (sibling, depth),
            (Forward, Some(sibling)) => (index + self.extent(sibling).len(), depth),
            (_, None) if depth == 0 => return Err("the row can move no further".to_owned()),
            (Back, None) => (neighbour.unwrap_or(0), depth - 1),
            (Forward, None) => (index, depth - 1),
        };
        self.set_depth(block.clone(), depth);
        let moved: Vec<_> = self.rows.drain(block).collect();
        self.rows.splice(to..to, moved);
        Ok(to)
    }

    /// Gathers the `blocks` in a new group where the first of them is. Returns the group's index.
    pub fn group(&mut self, blocks: Vec<Range<usize>>, name: &str) -> usize {
        let (at, mut gathered) = (blocks[0].start, Vec::new());
        let depth = self.depth(at);
        for block in blocks.into_iter().rev() {
            self.set_depth(block.clone(), depth + 1);
            gathered.splice(0..0, self.rows.drain(block));
        }
        self.rows.splice(at..at, gathered);
        self.insert(at, [ListRow::new(depth, ListItem::Group(name.to_owned()))]);
        self.clear_ticks();
        at
    }

    pub fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        self.add_lines(0..self.rows.len(), None, &mut lines);
        lines
    }

    /// A member is named within `outer`, and other rows within the scope that they share with those beside them.
    fn add_lines(&self, range: Range<usize>, outer: Option<&str>, lines: &mut Vec<Line>) {
        let names = self.siblings(range.clone()).filter_map(|index| self.rows[index].listed.signal_name());
        let shared = shared_scope(names).len();
        for row in self.siblings(range) {
            let listed = &self.rows[row].listed;
            let name = listed.signal_name();
            let within = outer.filter(|outer| {
                name.and_then(|name| name.strip_prefix(outer)).is_some_and(|rest| rest.starts_with(['.', '[']))
            });
            let implied = within.map_or(shared, str::len);
            let is_wave = matches!(listed.item, ListItem::Wave(_));
            let own = (0..listed.style.analog.filter(|_| is_wave).unwrap_or(1)).map(LinePart::Own);
            let reference = (is_wave && listed.style.shows_reference).then_some(LinePart::Reference);
            lines.extend(own.chain(reference).map(|part| Line { row, part, implied }));
            if !listed.is_folded {
                self.add_lines(row + 1..self.extent(row).end, name, lines);
            }
        }
    }

    /// The name of a row as its `line` shows it.
    pub fn short_name(&self, line: &Line) -> &str {
        let listed = &self.rows[line.row].listed;
        match (&listed.style.label, &listed.item) {
            (Some(name), _) | (_, ListItem::Group(name) | ListItem::Wave(RowSource::Expression { text: name, .. })) => {
                name
            }
            (_, ListItem::Wave(RowSource::Signal(name))) => &name[line.implied..],
        }
    }
}
