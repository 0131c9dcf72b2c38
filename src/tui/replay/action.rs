//! What a user can ask for on the Replay screen alone.

use crate::replay::{Role, Timing};
use crate::sim::Simulator;
use crate::tui::action::Action::{self, Focus, Plan};
use crate::tui::action::{Spec, spec};
use crate::tui::panes::PaneId::{self, Chain, Mapping, Outcome, Roles, Signals};
use crate::tui::timeline::Direction::{self, Back, Forward};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Run(Simulator),
    Shrink,
    Save,
    SaveAs,
    Export,
    NameDesign,
    NameFolder,
    Undo,
    Find,
    Tick,
    TickAll,
    EnterScope,
    ChooseInstance,
    ChooseRole,
    ConfirmRole,
    ChooseTiming,
    MapSignal,
    Drive,
    Hold,
    Target,
    Declare,
    RemovePort,
    NextFault,
    Mark,
    AddLink,
    ChangeLink,
    RemoveLink,
    MoveLink(Direction),
    Compare,
    // The rest are chosen from a list.
    SetRole(Role),
    SetTiming(Option<Timing>),
    SetFirstEdge(bool),
    SaveAndQuit,
    DiscardAndQuit,
    Stay,
}

impl Edit {
    /// What Enter, or a second click, does to a row.
    pub fn opening(pane: PaneId) -> Edit {
        match pane {
            Signals => Edit::EnterScope,
            Roles => Edit::ChooseRole,
            Mapping => Edit::MapSignal,
            Chain => Edit::ChangeLink,
            _ => Edit::Compare,
        }
    }
}

#[rustfmt::skip]
pub const GROUPS: &[(&str, &[Spec])] = &[
    ("Replay", &[
        spec(Plan(Edit::Run(Simulator::Icarus)), "run-icarus", "Build the design alone and replay, on Icarus")
            .hint("run", &PaneId::REPLAY),
        spec(Plan(Edit::Run(Simulator::Verilator)), "run-verilator", "Build the design alone and replay, on Verilator"),
        spec(Plan(Edit::Save), "save-plan", "Save the plan").hint("save", &PaneId::REPLAY),
        spec(Plan(Edit::Shrink), "shrink", "Shrink the failure to a few cycles").hint("shrink", &[Outcome]),
        spec(Plan(Edit::SaveAs), "save-plan-as", "Save the plan under another name"),
        spec(Plan(Edit::Export), "export-testbench", "Write a testbench that needs only the RTL").hint("export", &[Outcome]),
        spec(Plan(Edit::NameDesign), "name-design", "Name the RTL and its defines, and infer anew"),
        spec(Plan(Edit::NameFolder), "name-folder", "Name the folder that a replay writes into"),
        spec(Plan(Edit::Undo), "undo-edit", "Undo the last change to the plan"),
        spec(Plan(Edit::Compare), "compare-replay", "Open the replay beside its recording, in Divergence")
            .hint("compare", &[Outcome]),
        spec(Focus(Signals), "focus-signals", "Focus Signals"),
        spec(Focus(Roles), "focus-roles", "Focus Roles"),
        spec(Focus(Mapping), "focus-mapping", "Focus Mapping"),
        spec(Focus(Chain), "focus-chain", "Focus Chain"),
        spec(Focus(Outcome), "focus-outcome", "Focus Outcome"),
    ]),
    ("Signals", &[
        spec(Plan(Edit::Tick), "tick", "Drive the signal or the scope's signals, or stop").hint("tick", &[Signals]),
        spec(Plan(Edit::Find), "find-signals", "List signals by fuzzy name or glob").hint("find", &[Signals]),
        spec(Plan(Edit::TickAll), "tick-all", "Tick every listed signal, or none").hint("all", &[Signals]),
        spec(Plan(Edit::ChooseInstance), "choose-instance", "Make the scope the design, and infer anew")
            .hint("design", &[Signals]),
        spec(Plan(Edit::EnterScope), "enter-scope", "List the scope, or the one that the signal is in"),
    ]),
    ("Roles", &[
        spec(Plan(Edit::ConfirmRole), "confirm-role", "Confirm the role").hint("confirm", &[Roles]),
        spec(Plan(Edit::ChooseRole), "choose-role", "Make it a clock, a reset or data").hint("role", &[Roles]),
        spec(Plan(Edit::ChooseTiming), "choose-timing", "Say when it changes against the edge").hint("timing", &[Roles]),
    ]),
    ("Mapping", &[
        spec(Plan(Edit::MapSignal), "map-signal", "Choose the port's recorded signal").hint("signal", &[Mapping]),
        spec(Plan(Edit::Hold), "hold-port", "Drive the port with a constant").hint("hold", &[Mapping]),
        spec(Plan(Edit::Target), "set-target", "Name what is driven inside a testbench").hint("target", &[Mapping]),
        spec(Plan(Edit::NextFault), "next-fault", "Go to the next port with a fault").hint("fault", &[Mapping]),
        spec(Plan(Edit::Drive), "drive-port", "Drive the port, or only compare it").hint("drive", &[Mapping]),
        spec(Plan(Edit::Declare), "declare-port", "Change the port's name and width"),
        spec(Plan(Edit::RemovePort), "remove-port", "Take the port out of the plan"),
    ]),
    ("Chain", &[
        spec(Plan(Edit::Mark), "mark-window", "Start a window, or end it and add it to the chain").hint("mark", &[Chain]),
        spec(Plan(Edit::AddLink), "add-link", "Add a window, a reset, or idle or random cycles").hint("add", &[Chain]),
        spec(Plan(Edit::ChangeLink), "change-link", "Change the link").hint("change", &[Chain]),
        spec(Plan(Edit::RemoveLink), "remove-link", "Take the link out").hint("cut", &[Chain]),
        spec(Plan(Edit::MoveLink(Back)), "link-earlier", "Play the link earlier").hint("earlier", &[Chain]),
        spec(Plan(Edit::MoveLink(Forward)), "link-later", "Play the link later").hint("later", &[Chain]),
    ]),
];

impl Action {
    /// Whether it does anything on the screen that has `pane`.
    pub fn suits(self, pane: PaneId) -> bool {
        use Action::*;
        match self {
            Plan(_) => pane.is_on_replay(),
            Focus(other) => other.is_on_replay() == pane.is_on_replay(),
            Quit | Help | Command | CyclePane(_) | Maximise | Move(_) | Open | Leave | Details | Search | Match(_) => {
                true
            }
            Step(_) | Leap(_) | Edge(_) | ZoomIn | ZoomOut | ZoomToFit | Pan(_) | GoToFailure | ClearMark => true,
            Copy | CopyCommand | EditLog | ToggleMouse | StopLoading | Redraw | Suspend | Recover(_) => true,
            _ => !pane.is_on_replay(),
        }
    }
}
