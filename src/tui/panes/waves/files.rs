//! The rows as files: signal lists, GTKWave's save files, the rows that a waveform was left with, and exports.

use std::cell::RefCell;
use std::io;

use super::adding::Arrival;
use super::{NAME, WavesPane};
use crate::compare::MatchId;
use crate::io::with_home;
use crate::report::export::viewer::{View, Viewer};
use crate::session::Awaited;
use crate::session::signal_list::{ListRow, LoadedList, RememberedRows, list_path, lists_on_offer};
use crate::tui::prelude::*;
use crate::wave::SignalId;

/// Keeps the rows for the next time that this waveform is opened.
#[derive(Default)]
pub struct Remembering {
    dump: Option<PathBuf>,
    /// The rows of the run that was shown before, until this waveform's own have been asked for.
    inherited: Option<Vec<ListRow>>,
    /// Nothing is written until those have come, or ever if they could not be read.
    is_restored: bool,
    pub has_changed: bool,
    writing: Task<()>,
}

impl Remembering {
    fn file(&self, cx: &Context) -> Option<RememberedRows> {
        Some(RememberedRows { state_folder: cx.autosave.folder.clone()?, dump: self.dump.clone()? })
    }
}

impl WavesPane {
    /// Each waveform has its own rows, so the pane starts afresh if the session has another one.
    pub(super) fn follow_dump(&mut self, cx: &Context) {
        let dump = cx.session.wave_files().map(|files| files.bad().clone());
        if dump != self.remembering.dump {
            let inherited = self.remembering.inherited.take().unwrap_or_else(|| self.outline.listed());
            let remembering = Remembering { dump, inherited: Some(inherited), ..Remembering::default() };
            *self = WavesPane { remembering, ..WavesPane::default() };
        }
    }

    /// Brings back the rows of a waveform that has just been opened, and keeps each change to them. One that has never
    /// had any takes those of the run before, if that was of the same design.
    pub(super) fn remember(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(inherited) = self.remembering.inherited.take_if(|_| self.store.basis.ready().is_some()) {
            let (file, list) = (self.remembering.file(cx), cx.request.waves.signal_list.clone());
            self.start(Awaited::Dump, cx, move |basis, _| {
                let remembered = file.map(|file| file.read()).transpose()?.flatten();
                let rows = remembered.map_or_else(|| basis.inherited(inherited), |list| list.rows);
                let load = |path: PathBuf| Ok((path.clone(), basis.load_list(&path).map_err(|why| why.to_string())?));
                Ok(Arrival::Opening(rows, list.map(load)))
            });
        }
        if let Some(Err(why)) = self.remembering.writing.take() {
            self.remembering.is_restored = false;
            return Err(format!("the rows of the Waves pane cannot be kept for next time: {why}"));
        }
        let Remembering { is_restored, has_changed, writing, .. } = &self.remembering;
        if let Some(file) = self.remembering.file(cx).filter(|_| *is_restored && *has_changed && !writing.is_pending())
        {
            let rows = self.outline.listed();
            self.remembering.has_changed = false;
            self.remembering.writing =
                cx.jobs.start(JobKind::QUIET.on_stop(OnStop::Finish), move |_| Ok(file.write(rows)?));
        }
        Ok(())
    }

    /// The rows that were added in the meantime follow. A list takes the place of the remembered rows, as a step that
    /// can be undone.
    pub(super) fn take_opening(
        &mut self,
        remembered: Vec<ListRow>,
        list: Option<ActionResult<(PathBuf, LoadedList)>>,
        cx: &mut Context,
    ) -> ActionResult {
        let (added, chosen) = (self.outline.listed(), self.selected().ok().map(|index| self.row(index).item.clone()));
        let put_first = |pane: &mut WavesPane, mut rows: Vec<ListRow>| {
            let mut is_new = false;
            for row in &added {
                is_new = if row.depth == 0 { rows.iter().all(|known| known.item != row.item) } else { is_new };
                rows.extend(is_new.then(|| row.clone()));
            }
            pane.edit(|outline| {
                let position = rows.iter().position(|row| Some(&row.item) == chosen.as_ref());
                outline.rows.clear();
                outline.insert(0, rows);
                Ok(position)
            })
        };
        if !remembered.is_empty() {
            put_first(self, remembered)?;
            self.outline.forget_edits();
        }
        (self.remembering.is_restored, self.remembering.has_changed) = (true, !added.is_empty());
        if let Some((path, mut loaded)) = list.transpose()? {
            put_first(self, std::mem::take(&mut loaded.rows))?;
            show_times_and_notes(&path, loaded, cx);
        }
        Ok(())
    }

    /// Its rows are added at the end, and replace any outermost rows that show the same.
    pub(super) fn take_list(&mut self, path: &Path, mut loaded: LoadedList, cx: &mut Context) -> ActionResult {
        let rows = std::mem::take(&mut loaded.rows);
        let first = rows.first().ok_or_else(|| format!("{} lists no signal", path.display()))?.depth;
        self.edit(|outline| {
            let mut is_kept = true;
            outline.rows.retain(|old| {
                if old.listed.depth == first {
                    is_kept = !rows.iter().any(|new| new.depth == first && new.item == old.listed.item);
                }
                is_kept
            });
            let at = outline.rows.len();
            outline.insert(at, rows);
            Ok(Some(at))
        })?;
        show_times_and_notes(path, loaded, cx);
        Ok(())
    }

    pub(super) fn ask_to_save(&mut self, cx: &mut Context) -> ActionResult {
        self.selected()?;
        let advice = "a name, or a path such as tb/fifo.signals.toml";
        // The list that is open may be replaced at once, and any other after a second Enter.
        let replaceable = RefCell::new(self.list_name.clone());
        let prompt = Prompt::new("save the rows as: ", advice, move |screen, typed| {
            let pane = screen.panes.get::<WavesPane>()?;
            let name = Some(typed.to_owned()).filter(|name| !name.is_empty()).ok_or("type a name or a path")?;
            let (path, rows) = (list_path(&with_home(typed)), pane.outline.listed());
            if replaceable.replace(name.clone()) != name && path.extension() == Some("toml".as_ref()) && path.exists() {
                return Err("that list exists; Enter replaces it".to_owned());
            }
            pane.list_name = name;
            let basis = pane.store.basis.ready().ok_or("no waveform is open")?.clone();
            pane.arrivals.push(screen.cx.jobs.start(
                JobKind::shown(NAME, "writing").on_stop(OnStop::Finish),
                move |progress| {
                    basis.save_list(rows, &path, progress)?;
                    Ok(Arrival::Message(format!("wrote {}", path.display())))
                },
            ));
            Ok(())
        });
        cx.show(prompt.with_default(&self.list_name))
    }

    pub(super) fn ask_to_load(&mut self, cx: &mut Context) -> ActionResult {
        let dump = self.store.basis.ready().ok_or("no waveform is open")?.wave().path().to_owned();
        let finding = cx.jobs.start(JobKind::QUIET, move |_| Ok(lists_on_offer(&dump)));
        let question = ListChoice { finding, ..ListChoice::default() };
        cx.show(Prompt::asking("load: ", "the name of a signal list, or the path of one or of a .gtkw file", question))
    }

    fn load(&mut self, typed: &str, cx: &mut Context) {
        let path = list_path(&with_home(typed));
        self.list_name =
            if crate::session::signal_list::is_save_file(&path) { String::new() } else { typed.to_owned() };
        self.start(Awaited::Dump, cx, move |basis, _| Ok(Arrival::List(path.clone(), basis.load_list(&path)?)));
    }

    pub(super) fn export(&mut self, viewer: Viewer, cx: &mut Context) -> ActionResult {
        self.selected()?;
        let sources: Vec<_> = self.outline.rows.iter().filter_map(|row| row.listed.source().cloned()).collect();
        let cursor = cx.timeline.cursor();
        self.start(Awaited::Rtl, cx, move |basis, progress| {
            let (dumped, pair) = (basis.dumped_signals(&sources, progress), basis.waves.pair());
            let number = |&signal: &SignalId| pair.map_or(Some(signal.0), |pair| Some(pair.match_of(signal)?.0));
            let unmatched = dumped.iter().filter(|signal| number(signal).is_none());
            let left_out: String =
                unmatched.map(|&signal| format!("; left out {}", basis.wave().name(signal))).collect();
            let written = write_for_viewer(viewer, &basis.waves, dumped.iter().filter_map(number).collect(), cursor)?;
            Ok(Arrival::Message(written + &left_out))
        });
        Ok(())
    }
}

/// Writes `signals` and the cursor for `viewer` into the current folder, and returns a message that says so.
pub fn write_for_viewer(viewer: Viewer, waves: &Waves, signals: Vec<u32>, cursor: Time) -> io::Result<String> {
    let path = Path::new(if viewer == Viewer::GtkWave { "dvlens.gtkw" } else { "dvlens.sucl" });
    let (signals, cursor) = (signals.into_iter(), Some(waves.scale().ticks(cursor)));
    let written = match waves {
        Waves::Lone(wave) => {
            vec![viewer.export(&View { wave, signals: signals.map(SignalId).collect(), cursor }, path)?]
        }
        Waves::Pair(pair) => viewer.export_pair(pair, &signals.map(MatchId).collect::<Vec<_>>(), cursor, path)?.into(),
    };
    let names: Vec<_> = written.iter().map(|export| export.path.display().to_string()).collect();
    let left_out = written[0].left_out.iter().map(|name| format!("; left out {name}"));
    Ok(format!("wrote {}{}", names.join(" and "), left_out.collect::<String>()))
}

/// A save file may come from any run, so its cursor does not take the place of this run's failure.
fn show_times_and_notes(path: &Path, LoadedList { cursor, markers, mut notes, .. }: LoadedList, cx: &mut Context) {
    if let Some(cursor) = cursor.filter(|_| cx.timeline.failure.is_none()) {
        cx.timeline.move_to(cursor);
    }
    notes.extend(markers.into_iter().filter_map(|(name, time)| cx.timeline.markers.set(&name, time).err()));
    let notes: String = notes.iter().map(|note| format!("; {note}")).collect();
    cx.tell(format!("loaded {}{notes}", path.file_name().unwrap_or_default().display()));
}

/// Offers the lists that are at hand, and takes any other path too.
#[derive(Default)]
struct ListChoice {
    finding: Task<Vec<String>>,
    offered: Vec<String>,
    typed: String,
    matching: Vec<String>,
}

impl Question for ListChoice {
    fn accept(&mut self, typed: &str, chosen: Option<usize>, screen: &mut Screen) -> ActionResult {
        let name = Some(chosen.map_or(typed, |row| &self.matching[row])).filter(|name| !name.is_empty());
        screen.panes.get::<WavesPane>()?.load(name.ok_or("type a name or a path")?, &mut screen.cx);
        Ok(())
    }

    fn update(&mut self, typed: Option<&str>, _: &mut Screen) -> Option<usize> {
        match (self.finding.take(), typed) {
            (None, None) => return None,
            (Some(found), _) => self.offered = found.unwrap_or_default(),
            _ => {}
        }
        self.typed = typed.map_or(self.typed.clone(), str::to_owned);
        self.matching = self.offered.iter().filter(|name| name.contains(&self.typed)).cloned().collect();
        self.matching.sort_by_key(|name| *name != self.typed);
        Some(self.matching.len())
    }

    fn is_searching(&self) -> bool {
        self.finding.is_pending()
    }

    fn title(&self) -> Option<String> {
        (!self.matching.is_empty()).then(|| "Signal lists".to_owned())
    }

    fn draw_choice(&self, row: usize, out: &mut LineWriter) {
        out.put(&clip_start(&self.matching[row], out.room()), Role::Text);
    }
}
