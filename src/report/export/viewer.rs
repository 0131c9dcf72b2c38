//! Files that open a waveform in GTKWave or Surfer, with chosen signals shown and the cursor set.
//!
//! Neither format can quote, so a name that would be read as anything but a name is left out.

use std::io;
use std::path::{Path, PathBuf};

use crate::base::time::Timescale;
use crate::compare::{MatchId, Pair};
use crate::io::OutputKind;
use crate::wave::{Select, SignalId, Wave};

/// GTKWave's flags for the traces that follow: right-justified hex.
const HEX_TRACES: &str = "@22";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Viewer {
    GtkWave,
    Surfer,
}

/// What to show of one dump.
pub struct View<'a> {
    pub wave: &'a Wave,
    pub signals: Vec<SignalId>,
    /// In the dump's own ticks.
    pub cursor: Option<u64>,
}

/// A file that was written.
pub struct Export {
    pub path: PathBuf,
    /// The signals whose names the viewer's format cannot hold.
    pub left_out: Vec<String>,
}

impl Viewer {
    fn output_kind(self) -> OutputKind {
        match self {
            Viewer::GtkWave => OutputKind::GtkWaveFile,
            Viewer::Surfer => OutputKind::SurferFile,
        }
    }

    pub fn export(self, view: &View, path: &Path) -> io::Result<Export> {
        let (mut lines, mut left_out) = (self.opening(view)?, Vec::new());
        for &signal in &view.signals {
            let shown = match self {
                Viewer::GtkWave => gtkwave_traces(view.wave, signal),
                Viewer::Surfer => surfer_variable(view.wave, signal).map(|name| format!("variable_add {name}")),
            };
            left_out.extend(shown.is_none().then(|| view.wave.name(signal)));
            lines.extend(shown);
        }
        self.output_kind().write(path, (lines.join("\n") + "\n").as_bytes())?;
        Ok(Export { path: path.to_owned(), left_out })
    }

    /// Writes a file for each dump, with `.good` and `.bad` before the extension of `path`. `cursor` is in the pair's
    /// ticks.
    pub fn export_pair(
        self,
        pair: &Pair,
        ids: &[MatchId],
        cursor: Option<u64>,
        path: &Path,
    ) -> io::Result<[Export; 2]> {
        let extension = path.extension().unwrap_or_default();
        let paths = ["good", "bad"].map(|word| path.with_extension(word).with_added_extension(extension));
        for path in &paths {
            let named = |cause: io::Error| io::Error::new(cause.kind(), format!("{}: {cause}", path.display()));
            self.output_kind().check(path).map_err(named)?;
        }
        let [good, bad] = [(0, pair.good()), (1, pair.bad())].map(|(side, wave)| {
            let own =
                |tick| pair.timescale().zip(wave.timescale()).map_or(tick, |(from, to)| to.ticks(from.time(tick)));
            let cursor = cursor.map(|tick| tick.saturating_add_signed([-pair.terms().offset, 0][side]));
            let signals = ids.iter().map(|&id| pair.signals(id)[side]).collect();
            self.export(&View { wave, signals, cursor: cursor.map(own) }, &paths[side])
        });
        Ok([good?, bad?])
    }

    /// The lines that name the dump, if its path can be written, and set the cursor.
    fn opening(self, view: &View) -> io::Result<Vec<String>> {
        let dump = std::path::absolute(view.wave.viewable_path())?;
        let dump = dump
            .to_str()
            .filter(|dump| self.can_hold(dump) && !(self == Viewer::GtkWave && would_run_as_command(dump)));
        let cursor = view.cursor.map(|tick| view.wave.written_time(tick));
        let lines = match self {
            Viewer::GtkWave => {
                // It counts in the timescale's unit, and not in ticks.
                let timescale = view.wave.timescale().unwrap_or(Timescale::NANOSECOND).to_string();
                let units: u64 = timescale.trim_end_matches(char::is_alphabetic).parse().unwrap_or(1);
                let centre = cursor.unwrap_or(0).saturating_mul(units);
                // A tenth of the run, around the cursor, in about 800 pixels. The zoom is a power of two.
                let span = (view.wave.end_time().saturating_mul(units) / 10).max(100 * units);
                let marker = cursor.map_or("-1".to_owned(), |_| centre.to_string());
                vec![
                    dump.map(|dump| format!("[dumpfile] \"{dump}\"")),
                    Some(format!("[timestart] {}", centre.saturating_sub(span / 2))),
                    Some(format!("*-{}.0 {marker}", span.ilog2() - 2)),
                    Some(HEX_TRACES.to_owned()),
                ]
            }
            Viewer::Surfer => {
                vec![dump.map(|dump| format!("load_file {dump}")), cursor.map(|tick| format!("cursor_set {tick}"))]
            }
        };
        Ok(lines.into_iter().flatten().collect())
    }

    /// Surfer ends a command at `;` and starts a comment at `#`. GTKWave takes `"` as a quote and `*` as a wildcard.
    fn can_hold(self, text: &str) -> bool {
        let special = if self == Viewer::Surfer { [';', '#'] } else { ['"', '*'] };
        !text.contains(special) && !text.contains(char::is_control)
    }
}

/// Older GTKWaves give the path of a dump that they take for compressed to a shell, unquoted.
fn would_run_as_command(dump: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+=,:@".contains(c);
    // Whether a GHW is compressed is told by its content.
    let may_be_compressed = [".gz", ".zip", ".bz2", ".ghw"].iter().any(|end| dump.to_lowercase().ends_with(end));
    may_be_compressed && !dump.chars().all(is_plain)
}

/// The index that dvlens drops from a single bit, such as that of `flag [0]`.
fn dropped_index(wave: &Wave, signal: SignalId) -> String {
    match wave.select(signal) {
        Some(Select { left, right })
            if left == right && !wave.hierarchy().leaf(signal).ends_with(&format!("[{left}]")) =>
        {
            format!("[{left}]")
        }
        _ => String::new(),
    }
}

fn gtkwave_traces(wave: &Wave, signal: SignalId) -> Option<String> {
    let (name, hierarchy) = (wave.hierarchy().written_name(signal), wave.hierarchy());
    // Any other start makes the line a directive, and one of those runs a program.
    let starts_as_name = name.starts_with(|first: char| first.is_alphanumeric() || "_$\\".contains(first));
    // A `#` marks a repeated name, which GTKWave has no way to pick.
    if !starts_as_name || name.contains([' ', '#']) || !Viewer::GtkWave.can_hold(&name) {
        return None;
    }
    let Some(top @ 1..) = wave.width(signal).checked_sub(1) else { return Some(name + &dropped_index(wave, signal)) };
    let Select { left, right } = wave.select(signal).unwrap_or(Select { left: top as i32, right: 0 });
    // GTKWave names an integer without its range, and passes over a name that it does not know.
    let may_be_integer = hierarchy.is_variable(signal) && hierarchy.parts(signal).len() == 1;
    Some(format!("{name}[{left}:{right}]") + &if may_be_integer { format!("\n{name}") } else { String::new() })
}

fn surfer_variable(wave: &Wave, signal: SignalId) -> Option<String> {
    let (name, leaf) = (wave.hierarchy().written_name(signal), wave.hierarchy().leaf(signal));
    // Surfer splits a path at every dot.
    if leaf.contains('.') || !Viewer::Surfer.can_hold(&name) {
        return None;
    }
    // It makes a scope of an array of vectors.
    let is_vector = wave.select(signal).is_some_and(|select| select.left != select.right);
    let own = if is_vector { leaf.replace('[', ".[") } else { leaf.to_owned() + &dropped_index(wave, signal) };
    Some(name.strip_suffix(leaf)?.to_owned() + &own)
}
