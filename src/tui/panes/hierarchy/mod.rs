//! Hierarchy: the design's scopes, and the signals in them with their values at the cursor.

mod following;
mod readings;
mod rows;
mod tree_view;

pub use tree_view::{FindInTree, TreeView};

use crate::base::glob::has_wildcard;
use crate::session::{MOST_UNDUMPED_NAMES, NameTree, Picked, TreeNode};
use crate::tui::prelude::*;
use following::Following;
use readings::Readings;
use rows::HierarchyRows;

pub const NAME: &str = "Hierarchy";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<HierarchyPane>::default()),
    actions: &[
        action("focus-hierarchy", "Focus Hierarchy", |s| s.focus(NAME)),
        prompting("find-signal", "Find a signal or scope by fuzzy name or glob", |s| s.with(HierarchyPane::find)),
        action("fold-scope", "Fold the scope that the row is in", |s| s.panes.get::<HierarchyPane>()?.view().map(TreeView::fold)),
        action("reload", "Read the waveform and the RTL again", |s| s.with(HierarchyPane::reload)),
        when_focused("open", open),
        when_focused("search", |s| s.run("find-signal")),
        when_focused("back", |s| if listed(&mut s.panes).is_some_and(TreeView::clear_search) { Ok(()) } else { s.back() }),
    ],
    hints: &[("open", "open"), ("fold-scope", "fold")],
    weight: 3,
    focused_weight: 4,
};

/// A tree, and the matches in it of the search that was on view when it was asked for.
type LoadedTree = (NameTree, Option<Picked>);

#[derive(Default)]
pub struct HierarchyPane {
    view: Load<TreeView>,
    /// What was on view before the waveform became unreadable, to go on from when it is back.
    lost_view: Option<TreeView>,
    /// The session that the view's tree is from. It is `None` while the tree of a newer one is being built.
    session: Option<Arc<Session>>,
    /// The waveform's names alone show until the RTL has been read.
    loading_dump: Task<LoadedTree>,
    loading_design: Task<LoadedTree>,
    /// Those names, while an older tree with the RTL's is on view. They replace it if the RTL can no longer be read.
    spare: Option<LoadedTree>,
    /// Why the RTL that was named is not in the tree.
    design_problem: Option<String>,
    /// What to select once a tree has it.
    wanted: Option<String>,
    cursor: Time,
    readings: Readings,
    following: Following,
    no_rows: List,
}

fn listed(panes: &mut PaneSet) -> Option<&mut TreeView> {
    panes.get::<HierarchyPane>().ok()?.view().ok()
}

/// Goes to a signal's declaration, folds or unfolds a scope, or shows a match of a search in the tree.
fn open(screen: &mut Screen) -> ActionResult {
    let view = screen.panes.get::<HierarchyPane>()?.view()?;
    match view.selected().ok_or("no name matches")? {
        TreeNode::Member(_) if view.query().is_none() => return screen.run("declaration"),
        _ => view.toggle(),
    }
    Ok(())
}

impl HierarchyPane {
    /// Opens the tree down to a scope or a signal, and selects it. It may be called before the waveform is read.
    pub fn reveal(&mut self, path: &str, _cx: &mut Context) {
        self.wanted = Some(path.to_owned());
        self.reveal_wanted();
    }

    fn reveal_wanted(&mut self) {
        let is_final = !self.is_loading();
        let (Load::Ready(view), Some(path)) = (&mut self.view, &self.wanted) else { return };
        let found = view.tree.find(path);
        if let Some(node) = found {
            view.reveal(node);
        }
        // What the waveform lacks may still come with the RTL.
        if is_final || found.is_some_and(|node| view.tree.path(node) == *path) {
            self.wanted = None;
        }
    }

    /// The selected row, if it is a scope.
    pub fn scope(&self) -> Option<String> {
        self.selected_path(true)
    }

    /// An array or a packed struct counts as a signal.
    fn selected_path(&self, wants_scope: bool) -> Option<String> {
        let view = self.view.ready()?;
        let node = view.selected()?;
        let is_scope = matches!(node, TreeNode::Scope(scope) if !view.tree.scope(scope).is_array && view.tree.scope(scope).packed.is_none());
        (is_scope == wants_scope).then(|| view.tree.path(node))
    }

    fn view(&mut self) -> ActionResult<&mut TreeView> {
        match &mut self.view {
            Load::Ready(view) => Ok(view),
            Load::Missing(why) => Err(why.clone()),
            Load::Waiting => Err("the waveform is still being read".to_owned()),
        }
    }

    /// Lists the matches as the user types. Enter goes to the selected one, and after a glob it leaves them all listed.
    pub fn find(&mut self, cx: &mut Context) -> ActionResult {
        let accept = |screen: &mut Screen, typed: &str| if has_wildcard(typed) { Ok(()) } else { open(screen) };
        let advice = "letters of a name, or a glob such as *.state_q; tab adds to the waves";
        let prompt = Prompt::asking("find: ", advice, FindInTree::new(listed, "add-to-waves", accept));
        let prompt = prompt.with_default(self.view()?.query().unwrap_or_default());
        (cx.focus, self.wanted) = (NAME, None);
        cx.show(prompt)
    }

    fn reload(&mut self, cx: &mut Context) -> ActionResult {
        self.following = Following::default();
        cx.open_session(cx.session.unloaded());
        Ok(())
    }

    fn load(&self, with_rtl: bool, cx: &mut Context) -> Task<LoadedTree> {
        let (session, query) = (cx.session.clone(), self.view.ready().and_then(TreeView::query).map(str::to_owned));
        // Only the first tree is worth waiting for: keys work on it while a better or a newer one is built.
        let kind = match &self.view {
            Load::Ready(view) if view.tree.has_rtl() == with_rtl && session.has_open_waves() => JobKind::QUIET,
            Load::Ready(_) => JobKind::shown(NAME, if with_rtl { "elaborating" } else { "reading" }),
            _ => JobKind::reading(NAME),
        };
        cx.jobs.start(kind, move |progress| {
            let tree = if with_rtl { session.design_names(progress)? } else { session.dumped_names(progress)? };
            let found = query.map(|query| Picked::find_among(&tree, query, None, progress)).transpose()?;
            Ok((tree, found))
        })
    }

    fn show(&mut self, (tree, found): LoadedTree, cx: &mut Context) {
        let waves = tree.waves().clone();
        let end = |waves: &Waves| waves.scale().time(waves.end(Side::Bad));
        let mut view = TreeView::new(tree.into());
        self.lose_view();
        if let Some(old) = self.lost_view.take() {
            let is_at_start = old.selected() == Some(TreeNode::Scope(old.tree.dut()));
            let knows_better = view.tree.has_rtl() && !old.tree.has_rtl() && self.session.is_some();
            // The RTL may show that the design under test is another scope than was guessed.
            if !(is_at_start && knows_better) {
                view.continue_from(&old, found);
            }
            if end(&waves) < end(old.tree.waves()) {
                cx.timeline.shorten_to(end(&waves));
            }
            discard(old);
        }
        (self.view, self.session) = (Load::Ready(view), Some(cx.session.clone()));
        cx.timeline.extend_to(end(&waves), waves.timescale());
        self.following.start_index(&waves, &mut cx.jobs);
    }

    fn lose_view(&mut self) {
        if let Load::Ready(view) = std::mem::take(&mut self.view) {
            self.lost_view = Some(view);
        }
        discard(std::mem::take(&mut self.readings));
    }

    fn rows<'a>(&'a self, timeline: &'a Timeline) -> Option<HierarchyRows<'a>> {
        Some(HierarchyRows { view: self.view.ready()?, readings: &self.readings, timeline })
    }
}

impl Pane for HierarchyPane {
    fn list(&self) -> &List {
        self.view.ready().map_or(&self.no_rows, |view| &view.list)
    }

    fn list_mut(&mut self) -> &mut List {
        if let Load::Ready(view) = &mut self.view { &mut view.list } else { &mut self.no_rows }
    }

    /// The old names stay on view until the new ones are ready, but their values go at once.
    fn run_changed(&mut self, cx: &mut Context) {
        self.following.forget_jobs();
        discard((self.session.take(), self.spare.take(), std::mem::take(&mut self.readings)));
        (self.loading_dump, self.loading_design, self.design_problem) = Default::default();
        if cx.session.is_bound() {
            self.loading_design = self.load(true, cx);
        } else {
            self.loading_dump = self.load(false, cx);
        }
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(loaded) = self.loading_dump.take() {
            match loaded {
                Ok(loaded) => {
                    // A view that has the RTL's names keeps them until they have been read again.
                    let has_rtl = cx.session.design_options().names_rtl();
                    if has_rtl && self.view.ready().is_some_and(|view| view.tree.has_rtl()) {
                        self.following.start_index(loaded.0.waves(), &mut cx.jobs);
                        self.spare = Some(loaded);
                    } else {
                        self.show(loaded, cx);
                    }
                    if has_rtl {
                        self.loading_design = self.load(true, cx);
                    }
                }
                Err(why) => {
                    self.lose_view();
                    self.view = Load::Missing(why);
                }
            }
        }
        if let Some(loaded) = self.loading_design.take() {
            match (loaded, self.spare.take()) {
                (Ok(loaded), spare) => {
                    discard(spare);
                    self.show(loaded, cx);
                }
                (Err(why), Some(spare)) => {
                    self.show(spare, cx);
                    self.design_problem = Some(why);
                }
                (Err(why), None) if self.view.ready().is_none() => self.view = Load::Missing(why),
                (Err(why), None) => self.design_problem = Some(why),
            }
        }
        if self.wanted.is_some() && self.session.is_some() {
            self.reveal_wanted();
        }
        self.cursor = cx.timeline.cursor();
        self.readings.update();
        self.following.update(cx)
    }

    fn is_loading(&self) -> bool {
        self.loading_dump.is_pending() || self.loading_design.is_pending()
    }

    fn selection_moved(&mut self, _: &mut Context) {
        self.wanted = None;
    }

    fn request_visible(&mut self, jobs: &mut Jobs) {
        if let (Load::Ready(view), Some(session)) = (&self.view, &self.session) {
            self.readings.request(view, session, self.cursor, jobs);
        }
    }

    fn offers(&self, action: &str, _: &Context) -> bool {
        let selected = self.view.ready().and_then(|view| Some((view, view.selected()?)));
        match action {
            "fold-scope" => selected.is_some_and(|(view, node)| view.query().is_none() && view.tree.parent(node) != 0),
            "open" => selected.is_some(),
            _ => true,
        }
    }

    fn is_following(&self) -> bool {
        true
    }

    fn look_for_growth(&mut self, cx: &mut Context) {
        if !self.is_loading() {
            self.following.look(cx);
        }
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        self.view.summary(|view| {
            let cut_short = format!("only {} names from the RTL", grouped(&MOST_UNDUMPED_NAMES));
            let notes = [self.following.summary().map(str::to_owned), view.tree.is_cut_short.then_some(cut_short)];
            notes.into_iter().flatten().chain([view.summary()]).collect()
        })
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        if let Some(rows) = self.rows(view.timeline) {
            rows.draw(row, &mut view.row_writer(frame, line));
        }
    }

    fn text(&self, row: usize) -> String {
        self.view.ready().map(|view| view.tree.path(view.node(row))).unwrap_or_default()
    }

    fn signal(&self) -> Option<String> {
        self.selected_path(false)
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Details {
        let mut details = self.rows(timeline).map(|rows| rows.details(row)).unwrap_or_default();
        details.push(("no RTL", self.design_problem.clone().unwrap_or_default()));
        details.push(("new dump", self.following.problem().unwrap_or_default().to_owned()));
        details
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        let view = self.view.ready()?;
        let line = CommandLine::new("wave").words([view.tree.wave().path()]);
        let line = match view.selected()? {
            TreeNode::Member(member) if view.tree.dumped_signal(member).is_none() => line.words(self.signal()),
            _ => line.option(
                "scope",
                view.selected_scope().filter(|&it| it != 0).map(|it| view.tree.path(TreeNode::Scope(it))),
            ),
        };
        let line = line.option("at", [cx.timeline.argument(cx.timeline.cursor())]);
        Some(line.words(cx.session.design_options().arguments()).0)
    }
}
