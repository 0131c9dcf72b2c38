//! The ways in which rows come: from other panes, from what the user types, and from opening a row.

use rustc_hash::FxHashSet;

use super::outline::RowId;
use super::{NAME, WavesPane};
use crate::io::Progress;
use crate::session::signal_list::{ListItem, ListRow, LoadedList};
use crate::session::{Awaited, RowBasis, RowContent, RowSource, TypedName};
use crate::tui::prelude::*;
use crate::wave::{ValueMapping, split_path};

/// The result of a job that the user asked for.
pub enum Arrival {
    /// What the row opens into.
    Members(RowId, Vec<String>),
    Scope(String, Vec<String>),
    Signals(Vec<String>),
    /// An expression, and how it was typed.
    Expression(RowSource, String),
    Mapping(Vec<RowId>, PathBuf, Arc<ValueMapping>),
    List(PathBuf, LoadedList),
    /// The rows that this waveform was left with, and the list from the command line.
    Opening(Vec<ListRow>, Option<ActionResult<(PathBuf, LoadedList)>>),
    Message(String),
}

impl WavesPane {
    /// Adds the signals that are not listed yet, under `group` if one is named. It may be called before the waveform
    /// is read.
    pub fn add(&mut self, names: &[String], group: Option<&str>, cx: &mut Context) {
        let added = self.edit(|outline| {
            let mut among = 0..outline.rows.len();
            if let Some(name) = group.filter(|_| !names.is_empty()) {
                let item = ListItem::Group(name.to_owned());
                let known = outline.rows.iter().position(|row| row.listed.item == item);
                outline.insert(among.end, known.is_none().then(|| ListRow::new(0, item)));
                among = outline.extent(known.unwrap_or(among.end));
                outline.rows[among.start].listed.is_folded = false;
            }
            let depth = group.filter(|_| !names.is_empty()).map_or(0, |_| outline.depth(among.start) + 1);
            let mut listed: FxHashSet<_> =
                outline.rows[among.clone()].iter().filter_map(|row| row.listed.signal_name()).collect();
            let new: Vec<_> =
                names.iter().filter(|name| listed.insert(name)).map(|name| ListRow::signal(depth, name)).collect();
            outline.insert(among.end, new);
            let is_first =
                |index: &usize| outline.rows[*index].listed.signal_name() == names.first().map(String::as_str);
            Ok((among.start..outline.rows.len()).find(is_first).filter(|_| !names.is_empty()))
        });
        self.list.reveal_below(names.len().saturating_sub(1));
        cx.report(added);
    }

    /// Adds the signals of a scope or an interface, as a group.
    pub fn add_scope(&mut self, path: &str, cx: &mut Context) {
        let path = path.to_owned();
        self.start(Awaited::Rtl, cx, move |basis, _| Ok(Arrival::Scope(path.clone(), basis.members(&path))));
    }

    pub(super) fn start(
        &mut self,
        awaited: Awaited,
        cx: &mut Context,
        work: impl FnOnce(&RowBasis, &Progress) -> anyhow::Result<Arrival> + Send + 'static,
    ) {
        let session = cx.session.clone();
        let work = move |progress: &Progress| work(&session.row_basis(awaited, progress)?, progress);
        self.arrivals.push(cx.jobs.start(JobKind::reading(NAME), work));
    }

    pub(super) fn take_arrivals(&mut self, cx: &mut Context) {
        let arrived: Vec<_> = self.arrivals.iter_mut().filter_map(Task::take).collect();
        self.arrivals.retain(Task::is_pending);
        for arrival in arrived {
            let result = arrival.and_then(|arrival| self.receive(arrival, cx));
            cx.report(result);
        }
    }

    fn receive(&mut self, arrival: Arrival, cx: &mut Context) -> ActionResult {
        match arrival {
            Arrival::Members(id, names) => self.show_members(id, names)?,
            Arrival::Scope(path, names) if names.is_empty() => return Err(format!("{path} has no signals")),
            Arrival::Scope(path, names) => self.add(&names, Some(&path), cx),
            Arrival::Signals(names) => self.add(&names, None, cx),
            Arrival::Expression(source, typed) => {
                let mut row = ListRow::new(0, ListItem::Wave(source.clone()));
                row.style.label =
                    Some(typed).filter(|typed| !matches!(&source, RowSource::Expression { text, .. } if text == typed));
                self.edit(|outline| {
                    outline.insert(outline.rows.len(), [row]);
                    Ok(Some(outline.rows.len() - 1))
                })?;
            }
            Arrival::Mapping(ids, path, mapping) => self.apply_mapping(&ids, path, mapping, cx)?,
            Arrival::List(path, loaded) => self.take_list(&path, loaded, cx)?,
            Arrival::Opening(remembered, list) => self.take_opening(remembered, list, cx)?,
            Arrival::Message(message) => cx.tell(message),
        }
        Ok(())
    }

    /// The scope of the selected signal, in which typed names are looked for first.
    pub(super) fn selected_scope(&self) -> String {
        let outwards = std::iter::successors(self.selected().ok(), |&index| self.outline.parent(index));
        // A field's scope is that of its struct, and a group's that of its first signal.
        let outermost = outwards
            .filter(|&index| self.traces(index).is_some())
            .filter_map(|index| self.row(index).signal_name())
            .last();
        let following = || self.outline.rows[self.selected().ok()?..].iter().find_map(|row| row.listed.signal_name());
        let earlier = || self.outline.rows.iter().rev().find_map(|row| row.listed.signal_name());
        outermost.or_else(following).or_else(earlier).map_or("", |name| split_path(name).0).to_owned()
    }

    pub(super) fn listed_names(&self) -> Vec<String> {
        self.outline.rows.iter().filter_map(|row| Some(row.listed.signal_name()?.to_owned())).collect()
    }

    pub(super) fn ask_name(&mut self, cx: &mut Context) -> ActionResult {
        let scope = self.selected_scope();
        cx.show(Prompt::new(
            "add: ",
            "a name such as data[7:4], mem[3] or req.addr; a scope; or *valid*",
            move |screen, typed| {
                let (typed, scope) =
                    (Some(typed.to_owned()).filter(|it| !it.is_empty()).ok_or("type a name")?, scope.clone());
                screen.panes.get::<WavesPane>()?.start(Awaited::Rtl, &mut screen.cx, move |basis, progress| {
                    Ok(match basis.look_up(&typed, &scope, progress).map_err(on_one_line)? {
                        TypedName::Signals(names) => Arrival::Signals(names),
                        TypedName::Scope(path) => Arrival::Scope(path.clone(), basis.members(&path)),
                    })
                });
                Ok(())
            },
        ))
    }

    pub(super) fn ask_expression(&mut self, cx: &mut Context) -> ActionResult {
        let prompt =
            Prompt::new("expression: ", "SystemVerilog, such as valid && ready or wr_ptr - rd_ptr", |screen, typed| {
                let pane = screen.panes.get::<WavesPane>()?;
                let (typed, scope, listed) = (typed.to_owned(), pane.selected_scope(), pane.listed_names());
                pane.typed_expression.clone_from(&typed);
                pane.start(Awaited::Rtl, &mut screen.cx, move |basis, progress| {
                    Ok(Arrival::Expression(
                        basis.expression(&typed, &scope, &listed, progress).map_err(on_one_line)?,
                        typed,
                    ))
                });
                Ok(())
            });
        cx.show(prompt.with_default(&self.typed_expression))
    }

    /// Folds or unfolds the selected row, or opens it into its members. False if it cannot have any.
    pub(super) fn open_selected(&mut self, cx: &mut Context) -> ActionResult<bool> {
        let index = self.selected()?;
        let id = self.outline.rows[index].id;
        if self.outline.has_inner_rows(index) {
            self.outline.rows[index].listed.is_folded ^= true;
            self.show_rows(Some(id));
            self.reveal_inner_rows(index);
            return Ok(true);
        }
        let may_open = self.content(index).is_none() || self.has_members(index);
        let Some(name) = self.row(index).signal_name().filter(|_| may_open).map(str::to_owned) else {
            return Ok(false);
        };
        self.start(Awaited::Rtl, cx, move |basis, _| Ok(Arrival::Members(id, basis.members(&name))));
        Ok(true)
    }

    pub(super) fn has_members(&self, index: usize) -> bool {
        let is_vector = self.traces(index).is_some_and(|traces| traces.bad.trace.width() > 1);
        self.row(index).signal_name().is_some()
            && (is_vector || matches!(self.content(index), Some(RowContent::Container)))
    }

    fn show_members(&mut self, id: RowId, names: Vec<String>) -> ActionResult {
        let Some(index) = self.outline.position(id).filter(|&index| !self.outline.has_inner_rows(index)) else {
            return Ok(());
        };
        if names.is_empty() {
            return Err("this row has no bits, fields or words to open".to_owned());
        }
        self.edit(|outline| {
            let depth = outline.depth(index) + 1;
            outline.rows[index].listed.is_folded = false;
            outline.insert(index + 1, names.into_iter().map(|name| ListRow::signal(depth, name)));
            Ok(None)
        })?;
        self.reveal_inner_rows(index);
        Ok(())
    }

    fn reveal_inner_rows(&mut self, index: usize) {
        let extent = self.outline.extent(index);
        self.list.reveal_below(self.lines.iter().filter(|line| extent.contains(&line.row)).count().saturating_sub(1));
    }
}

/// For the footer, which has one line.
pub(super) fn on_one_line(error: impl ToString) -> anyhow::Error {
    anyhow::anyhow!("{}", error.to_string().replace('\n', " "))
}
