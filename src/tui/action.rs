//! Everything a user can ask for. Keymaps, help, hints, the palette and `docs/keys.md` all come from this table.

use super::panes::PaneId::{self, Buckets, Divergence, Log, Metrics};
use super::replay::{self, Edit};
use super::timeline::Direction::{self, Back, Forward};
use super::widgets::list::Motion;
use crate::config::Decision;
use crate::report::export::viewer::Viewer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Quit,
    Help,
    Command,
    CyclePane(Direction),
    Focus(PaneId),
    Maximise,
    Move(Motion),
    Open,
    Leave,
    Details,
    Search,
    Match(Direction),
    Step(Direction),
    Leap(Direction),
    Edge(Direction),
    Difference(Direction),
    SignalToPart(Direction),
    Error(Direction),
    GoToFailure,
    ZoomIn,
    ZoomOut,
    ZoomToFit,
    Pan(Direction),
    Mark,
    ClearMark,
    EditRules,
    Proposals,
    Merge,
    Unmerge,
    Assign,
    Settle,
    Settled(Decision),
    Undo,
    CopyRerun,
    Filter,
    Severity,
    ScrollSideways(Direction),
    RawLines,
    NextFile,
    FoldRepeats,
    ShowFields,
    Transaction,
    FollowGrowth,
    Bookmark,
    ListBookmarks,
    NextBookmark(Direction),
    /// Chosen from the list.
    GoToBookmark(usize),
    /// Chosen from a list too.
    Recover(Recovery),
    Explain,
    NameRtl,
    Pivot,
    TurnFace,
    Story(Direction),
    ToggleOrder,
    Dismiss,
    Radix,
    IgnoreTime,
    Export(Viewer),
    CopyTwinReruns,
    Replay,
    Plan(Edit),
    AddSignal,
    RemoveSignal,
    Copy,
    CopyCommand,
    EditSource,
    EditLog,
    ToggleMouse,
    Reload,
    StopLoading,
    Redraw,
    Suspend,
}

/// What becomes of edits that an earlier dvlens left unsaved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    Restore,
    Discard,
}

pub struct Spec {
    pub action: Action,
    /// What keymaps and the palette call it.
    pub name: &'static str,
    pub help: &'static str,
    /// Its word in the hint bar, and the panes that show it there.
    pub hint: (&'static str, &'static [PaneId]),
}

pub(super) const fn spec(action: Action, name: &'static str, help: &'static str) -> Spec {
    Spec { action, name, help, hint: ("", &[]) }
}

impl Spec {
    pub(super) const fn hint(self, word: &'static str, panes: &'static [PaneId]) -> Spec {
        Spec { hint: (word, panes), ..self }
    }
}

/// Hints appear in this order, as many as fit.
#[rustfmt::skip]
pub const GROUPS: &[(&str, &[Spec])] = &[
    ("General", &[
        spec(Action::Help, "help", "List the keys").hint("help", &PaneId::EVERY),
        spec(Action::Quit, "quit", "Quit").hint("quit", &PaneId::EVERY),
        spec(Action::Command, "command", "Run a command, go to a time, or mark FROM..TO"),
        spec(Action::CyclePane(Forward), "next-pane", "Focus the next pane").hint("pane", &PaneId::EVERY),
        spec(Action::CyclePane(Back), "previous-pane", "Focus the previous pane"),
        spec(Action::Focus(Buckets), "focus-buckets", "Focus Buckets"),
        spec(Action::Focus(Metrics), "focus-metrics", "Focus Metrics"),
        spec(Action::Focus(Divergence), "focus-divergence", "Focus Divergence"),
        spec(Action::Focus(Log), "focus-log", "Focus Log"),
        spec(Action::Maximise, "maximise", "Give the pane the whole screen, or undo that"),
    ]),
    ("Rows", &[
        spec(Action::Move(Motion::Up), "up", "Select the row above"),
        spec(Action::Move(Motion::Down), "down", "Select the row below"),
        spec(Action::Move(Motion::PageUp), "page-up", "Go up a page"),
        spec(Action::Move(Motion::PageDown), "page-down", "Go down a page"),
        spec(Action::Move(Motion::Top), "top", "Select the first row"),
        spec(Action::Move(Motion::Bottom), "bottom", "Select the last row"),
        spec(Action::Open, "open", "Open the bucket, run, chart, waveforms or message").hint("open", &[Buckets, Metrics, Divergence]),
        spec(Action::Leave, "back", "Go back, or clear the search, filter and mark").hint("back", &[Buckets]),
        spec(Action::Details, "details", "Show all that is known of the row").hint("why", &[Buckets]),
        spec(Action::Search, "search", "Search the pane by regex").hint("search", &[Log]),
        spec(Action::Match(Forward), "next-match", "Go to the next match"),
        spec(Action::Match(Back), "previous-match", "Go to the previous match"),
    ]),
    ("Cause", &[
        spec(Action::Explain, "explain", "Explain the run; each line leads to its pane")
            .hint("explain", &[Buckets, Divergence]),
        spec(Action::EditSource, "edit-source", "Open the line that printed or assigned this in $EDITOR")
            .hint("source", &[Divergence, Log]),
        spec(Action::NameRtl, "name-rtl", "Name the RTL and its defines, and rank the suspects by it"),
        spec(Action::Replay, "replay", "Replay the run's waveform, or its marked window").hint("replay", &[Divergence]),
        spec(Action::Pivot, "pivot", "Go on: bend, window, transaction, log lines, waveform").hint("pivot", &[Metrics]),
        spec(Action::TurnFace, "transactions", "Show transactions in place of curves or signals")
            .hint("transactions", &[Metrics]),
        spec(Action::Story(Forward), "next-step", "Walk the suspect's story towards the failure")
            .hint("story", &[Divergence]),
        spec(Action::Story(Back), "previous-step", "Walk the story back towards its cause"),
        spec(Action::ToggleOrder, "toggle-order", "List signals by rank and realigned, or as they part"),
        spec(Action::Dismiss, "dismiss", "Dismiss the signal as noise, into the ignore file"),
        spec(Action::IgnoreTime, "ignore-time", "Compare transactions without their times, or with"),
        spec(Action::CopyTwinReruns, "copy-twin-reruns", "Copy the commands that dump a good and a bad run"),
    ]),
    ("Cursor", &[
        spec(Action::Step(Back), "step-back", "Move back one column"),
        spec(Action::Step(Forward), "step-forward", "Move forward one column").hint("step", &[Metrics]),
        spec(Action::Leap(Back), "leap-back", "Move back ten columns"),
        spec(Action::Leap(Forward), "leap-forward", "Move forward ten columns"),
        spec(Action::Difference(Forward), "next-difference", "Go to where this signal next differs")
            .hint("difference", &[Divergence]),
        spec(Action::Difference(Back), "previous-difference", "Go to where this signal last began to differ"),
        spec(Action::Edge(Back), "previous-edge", "Go to the row's previous change or sample"),
        spec(Action::Edge(Forward), "next-edge", "Go to the row's next change or sample")
            .hint("edge", &[Metrics, Divergence]),
        spec(Action::SignalToPart(Forward), "next-signal-to-part", "Go to the next signal's first difference"),
        spec(Action::SignalToPart(Back), "previous-signal-to-part", "Go to the previous signal's first difference"),
        spec(Action::Error(Forward), "next-error", "Go to the next error").hint("error", &[Log]),
        spec(Action::Error(Back), "previous-error", "Go to the previous error"),
        spec(Action::GoToFailure, "go-to-failure", "Go to the run's first error"),
    ]),
    ("Timeline", &[
        spec(Action::ZoomIn, "zoom-in", "Zoom in on the cursor").hint("zoom", &[Metrics, Divergence]),
        spec(Action::ZoomOut, "zoom-out", "Zoom out"),
        spec(Action::ZoomToFit, "zoom-to-fit", "Fit the marked window, or the whole run"),
        spec(Action::Pan(Back), "pan-back", "Show earlier times"),
        spec(Action::Pan(Forward), "pan-forward", "Show later times"),
        spec(Action::AddSignal, "add-signal", "Add any signal, by fuzzy name").hint("add", &[Divergence]),
        spec(Action::Radix, "radix", "Show the signal in hex, binary, decimal or ASCII"),
        spec(Action::RemoveSignal, "remove-signal", "Take the signal off the list"),
        spec(Action::Mark, "mark", "Start or end the window that the log is cut to")
            .hint("mark", &[Metrics, Divergence, Log]),
        spec(Action::ClearMark, "clear-mark", "Clear the marked window"),
    ]),
    ("Buckets and rules", &[
        spec(Action::EditRules, "edit-rules", "Edit the bucket's rule, with a live preview").hint("rule", &[Buckets]),
        spec(Action::Proposals, "proposals", "Accept a proposed merge or split").hint("proposals", &[Buckets]),
        spec(Action::Merge, "merge", "Merge the bucket into another").hint("merge", &[Buckets]),
        spec(Action::Unmerge, "unmerge", "Take apart what is merged into the bucket"),
        spec(Action::Assign, "assign-owner", "Give the bucket an owner").hint("owner", &[Buckets]),
        spec(Action::Settle, "settle", "Decide for good whether the undecided line is a failure"),
        spec(Action::Undo, "undo", "Undo the last change to the rules"),
        spec(Action::CopyRerun, "copy-rerun", "Copy the command that repeats this run"),
    ]),
    ("Log", &[
        spec(Action::Filter, "filter", "Filter by sev: id: comp: txn: FIELD: context: and a regex").hint("filter", &[Log]),
        spec(Action::Severity, "severity", "Show warnings and worse, errors, or all").hint("severity", &[Log]),
        spec(Action::ScrollSideways(Back), "scroll-left", "Scroll the messages left"),
        spec(Action::ScrollSideways(Forward), "scroll-right", "Scroll the messages right"),
        spec(Action::RawLines, "raw-lines", "Show lines as written, or in columns"),
        spec(Action::NextFile, "next-file", "Show the run's files one at a time, or merged"),
        spec(Action::FoldRepeats, "fold-repeats", "Fold messages that differ only in numbers").hint("fold", &[Log]),
        spec(Action::ShowFields, "show-fields", "Show each record's fields after its message"),
        spec(Action::Transaction, "show-transaction", "Show only this message's transaction"),
        spec(Action::FollowGrowth, "follow", "Follow the files as they grow, or stop"),
        spec(Action::Bookmark, "bookmark", "Set or clear a bookmark"),
        spec(Action::ListBookmarks, "bookmarks", "List the bookmarks"),
        spec(Action::NextBookmark(Forward), "next-bookmark", "Go to the next bookmark"),
        spec(Action::NextBookmark(Back), "previous-bookmark", "Go to the previous bookmark"),
    ]),
    ("Outside dvlens", &[
        spec(Action::EditLog, "edit-log", "Open the log at this line in $EDITOR"),
        spec(Action::Copy, "copy", "Copy the row").hint("copy", &PaneId::ALL),
        spec(Action::CopyCommand, "copy-command", "Copy the command that prints this pane"),
        spec(Action::Export(Viewer::GtkWave), "export-gtkwave", "Write the listed signals and the cursor for GTKWave"),
        spec(Action::Export(Viewer::Surfer), "export-surfer", "Write the listed signals and the cursor for Surfer"),
        spec(Action::ToggleMouse, "toggle-mouse", "Leave the mouse to the terminal, or take it back"),
        spec(Action::Reload, "reload", "Read everything again"),
        spec(Action::StopLoading, "stop-loading", "Cancel whatever is loading"),
        spec(Action::Redraw, "redraw", "Draw the screen again"),
        spec(Action::Suspend, "suspend", "Go to the shell; fg comes back"),
    ]),
];

pub fn specs() -> impl Iterator<Item = &'static Spec> {
    GROUPS.iter().chain(replay::GROUPS).flat_map(|(_, specs)| specs.iter())
}
