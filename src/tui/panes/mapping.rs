//! Mapping: for each port, the recorded signal that feeds it, what it drives in a testbench, and what is wrong.

use crate::replay::{Link, MatchedBy, Patch, Plan, Port};
use crate::report::replay::{link_text, word};
use crate::session::planning::{self, OpenPlan};
use crate::tui::overlays::pick_signal;
use crate::tui::prelude::*;
use crate::wave::Direction;

pub const NAME: &str = "Mapping";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |cx| Some(Box::new(MappingPane::new(&cx.plan.as_ref()?.open_plan))),
    actions: &[
        action("focus-mapping", "Focus Mapping", |s| s.focus(NAME)),
        prompting("map-signal", "Choose the recorded signal that feeds the port", |s| s.with(MappingPane::ask_signal)),
        prompting("hold-port", "Drive the port with a constant", |s| s.with(MappingPane::ask_constant)),
        prompting("set-target", "Name the testbench signal to drive", |s| s.with(MappingPane::ask_target)),
        action("next-fault", "Go to the next port with a fault", |s| s.with(MappingPane::next_fault)),
        action("drive-port", "Drive the port, or only compare it", |s| edit_plan(s, planning::toggle_drive)),
        prompting("declare-port", "Change the port's name and width", |s| s.with(MappingPane::ask_declaration)),
        action("remove-port", "Remove the port from the plan", |s| edit_plan(s, remove_port)),
        when_focused("open", |s| s.run("map-signal")),
    ],
    hints: &[
        ("map-signal", "signal"), ("hold-port", "hold"), ("set-target", "target"), ("next-fault", "fault"),
        ("drive-port", "drive"),
    ],
    weight: 2,
    focused_weight: 4,
};

/// The width of all but the three columns of names.
const FIXED_WIDTH: u16 = 35;
const HEADINGS: [&str; 3] = ["recorded signal", "port", "target"];

pub struct MappingPane {
    open_plan: OpenPlan,
    /// The longest name in each column.
    longest: [u16; 3],
    list: List,
}

fn names(port: &Port) -> [String; 3] {
    let source = port.hold.as_ref().map(|value| format!("= {value}")).or(port.recorded.clone());
    let patches = if port.patches.is_empty() { String::new() } else { format!(" +{}", port.patches.len()) };
    [source.unwrap_or("not recorded".to_owned()) + &patches, port.name.clone(), port.target.clone().unwrap_or_default()]
}

fn usage(port: &Port) -> &'static str {
    match port.direction {
        Direction::Inout if port.drive => "both",
        _ if port.drive => "drive",
        _ => "compare",
    }
}

impl MappingPane {
    fn new(open_plan: &OpenPlan) -> MappingPane {
        let mut mapping = MappingPane { open_plan: open_plan.clone(), longest: [0; 3], list: List::default() };
        mapping.show(open_plan);
        mapping.go_to_fault(0).ok();
        mapping
    }

    fn show(&mut self, open_plan: &OpenPlan) {
        self.open_plan = open_plan.clone();
        self.longest = [0; 3];
        for names in open_plan.plan.ports.iter().map(names) {
            self.longest = [0, 1, 2].map(|column| self.longest[column].max(columns(&names[column])));
        }
        // A column that no port uses, as most plans leave the targets, is left out with its heading.
        for (longest, heading) in self.longest.iter_mut().zip(HEADINGS).filter(|(longest, _)| **longest > 0) {
            *longest = columns(heading).max(*longest);
        }
        self.list.set_len(open_plan.plan.ports.len());
    }

    fn selected(&self) -> ActionResult<usize> {
        Ok(self.list.selected().ok_or("the plan has no port; tick some signals")?)
    }

    /// The first from row `start` on, wrapping around at the end.
    fn go_to_fault(&mut self, start: usize) -> ActionResult {
        let ports = &self.open_plan.plan.ports;
        let mut rows = (0..ports.len()).map(|turn| (start + turn) % ports.len());
        self.list.jump_to(rows.find(|&row| self.open_plan.fault(&ports[row]).is_some()).ok_or("no port has a fault")?);
        Ok(())
    }

    fn next_fault(&mut self, cx: &mut Context) -> ActionResult {
        self.go_to_fault(self.selected()? + 1)?;
        cx.focus = NAME;
        Ok(())
    }

    fn selected_port(&self) -> ActionResult<&Port> {
        Ok(&self.open_plan.plan.ports[self.selected()?])
    }

    fn ask_signal(&mut self, cx: &mut Context) -> ActionResult {
        let waves = self.open_plan.waves.clone();
        let prompt = pick_signal(self.open_plan.waves.clone(), move |screen, signal| {
            let name = Some(waves.name(signal));
            edit_port(screen, |port| {
                port.matched = if port.recorded == name { port.matched } else { MatchedBy::User };
                (port.recorded, port.hold) = (name, None);
                Ok(())
            })
        });
        cx.show(prompt.with_default(&self.selected_port()?.name))
    }

    fn ask_constant(&mut self, cx: &mut Context) -> ActionResult {
        let port = self.selected_port()?;
        if !port.drive {
            return Err(format!("{} is not driven", port.name));
        }
        let prompt =
            Prompt::new("hold at: ", "a number such as 0 or 'h1f; empty plays the recording", |screen, typed| {
                edit_port(screen, |port| {
                    (port.hold, port.patches) = (non_empty(typed), Vec::new());
                    let fits = port.hold.is_none() || port.held().is_some();
                    fits.then_some(()).ok_or(format!("that is not a number of {}", counted(port.width as usize, "bit")))
                })
            });
        cx.show(prompt.with_default(port.hold.as_deref().unwrap_or_default()))
    }

    fn ask_target(&mut self, cx: &mut Context) -> ActionResult {
        let prompt =
            Prompt::new("target: ", "the testbench's signal to drive, such as tb.bus.valid", |screen, typed| {
                edit_port(screen, |port| {
                    port.target = non_empty(typed);
                    Ok(())
                })
            });
        cx.show(prompt.with_text(self.selected_port()?.target.as_deref().unwrap_or_default()))
    }

    fn ask_declaration(&mut self, cx: &mut Context) -> ActionResult {
        let prompt = Prompt::new("port: ", "its name in the RTL, and its width", |screen, typed| {
            let (name, width) = typed.rsplit_once(' ').unwrap_or((typed, ""));
            let width = width.parse().map_err(|_| "type a name and a width, such as data_i 32")?;
            edit_port(screen, |port| {
                (port.name, port.width, port.matched) = (name.trim().to_owned(), width, MatchedBy::User);
                Ok(())
            })
        });
        let port = self.selected_port()?;
        cx.show(prompt.with_text(&format!("{} {}", port.name, port.width)))
    }

    /// The longest names are shortened first.
    fn widths(&self, line: u16) -> [u16; 3] {
        let room = line.saturating_sub(FIXED_WIDTH);
        let cut_at = |most: u16| self.longest.map(|longest| longest.min(most));
        (4..=room).rev().map(cut_at).find(|widths| widths.iter().sum::<u16>() <= room).unwrap_or([4; 3])
    }

    /// The port's width, after the recorded signal's if they differ.
    fn width_text(&self, port: &Port) -> String {
        match self.open_plan.signal(port).map(|signal| self.open_plan.wave().width(signal)) {
            _ if port.real => "real".to_owned(),
            Some(recorded) if recorded != port.width => format!("{recorded}≠{}", port.width),
            _ => port.width.to_string(),
        }
    }
}

fn non_empty(typed: &str) -> Option<String> {
    (!typed.is_empty()).then(|| typed.to_owned())
}

/// `edit` is given the row of the selected port.
fn edit_plan(screen: &mut Screen, edit: impl FnOnce(&mut Plan, usize) -> ActionResult) -> ActionResult {
    let row = screen.panes.get::<MappingPane>()?.selected()?;
    screen.cx.editor()?.try_edit(|plan| edit(plan, row))
}

fn edit_port(screen: &mut Screen, edit: impl FnOnce(&mut Port) -> ActionResult) -> ActionResult {
    edit_plan(screen, |plan, row| edit(&mut plan.ports[row]))
}

fn remove_port(plan: &mut Plan, row: usize) -> ActionResult {
    plan.ports.remove(row);
    Ok(())
}

impl Pane for MappingPane {
    list_in!(list);

    fn offers(&self, action: &str, _: &Context) -> bool {
        match action {
            "next-fault" => self.open_plan.review.fault_count() > 0,
            "map-signal" | "hold-port" | "set-target" | "drive-port" => self.selected().is_ok(),
            _ => true,
        }
    }

    fn has_headings(&self) -> bool {
        true
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(open_plan) = cx.editor()?.changed_since(&self.open_plan) {
            if Arc::ptr_eq(&open_plan.waves, &self.open_plan.waves) {
                self.show(open_plan)
            } else {
                *self = MappingPane::new(open_plan)
            }
        }
        Ok(())
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        let (plan, faults) = (&self.open_plan.plan, self.open_plan.review.fault_count());
        let guessed = plan.ports.iter().filter(|port| port.matched == MatchedBy::Guess).count();
        vec![
            if faults > 0 { format!("✗ {}", counted(faults, "fault")) } else { String::new() },
            format!("{} driven", grouped(&plan.driven().count())),
            format!("{} compared", grouped(&(plan.ports.len() - plan.driven().count()))),
            if guessed > 0 { format!("{} guessed", grouped(&guessed)) } else { String::new() },
        ]
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        let port = &self.open_plan.plan.ports[self.list.selected()?];
        let fault = match self.open_plan.fault(port) {
            Some(_) if port.drive && port.recorded.is_none() && port.hold.is_none() => {
                "this input was not recorded: choose its signal, hold it at a constant, or leave it undriven"
            }
            fault => fault.unwrap_or_default(),
        };
        // The line is reserved, so that the rows do not jump as the selection moves.
        (self.open_plan.review.fault_count() > 0).then(|| fault.to_owned())
    }

    fn draw_headings(&self, out: &mut LineWriter, _: Columns) {
        let widths = self.widths(out.room());
        out.skip(3);
        for (heading, width) in HEADINGS.into_iter().zip(widths).filter(|(_, width)| *width > 0) {
            out.left(heading, width, Role::Faint).skip(2);
        }
        out.right("width", 7, Role::Faint).skip(2).left("use", 9, Role::Faint).put("matched", Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        let port = &self.open_plan.plan.ports[row];
        let (mark, role) = match self.open_plan.fault(port) {
            Some(_) => ("✗", Role::Error),
            None if port.recorded.is_none() && port.hold.is_none() => ("?", Role::Warning),
            None => ("", Role::Text),
        };
        let mut out = view.row_writer(frame, line);
        out.left(mark, 2, role);
        for (name, width) in names(port).iter().zip(self.widths(line.width)).filter(|(_, width)| *width > 0) {
            out.left(&clip_start(name, width), width, role).skip(2);
        }
        out.right(&self.width_text(port), 7, role).skip(2);
        out.left(usage(port), 9, if port.drive { Role::Pass } else { Role::Faint });
        out.put(&word(port.matched), if port.matched == MatchedBy::Guess { Role::Warning } else { Role::Faint });
    }

    fn text(&self, row: usize) -> String {
        names(&self.open_plan.plan.ports[row]).join(" ").trim_end().to_owned()
    }

    fn details(&self, row: usize, _: &Timeline) -> Details {
        port_details(&self.open_plan, &self.open_plan.plan.ports[row])
    }
}

pub fn port_details(open_plan: &OpenPlan, port: &Port) -> Details {
    let matched = match port.matched {
        MatchedBy::Rtl => "the RTL declares a port of this name",
        MatchedBy::Waveform => "the waveform gives its direction",
        MatchedBy::Guess => "its direction is guessed from names and connections",
        MatchedBy::User => "you set it",
    };
    let patch =
        |patch: &Patch| format!("{} from {}", patch.value, link_text(&Link::Window { from: patch.from, to: patch.to }));
    let first_edge = port.first_edge.map(|is_edge| if is_edge { "an edge" } else { "no edge" });
    vec![
        ("port", format!("{}, {} of {}", port.name, word(port.direction), counted(port.width as usize, "bit"))),
        ("fault", open_plan.fault(port).unwrap_or_default().to_owned()),
        ("recorded", port.recorded.clone().unwrap_or("not recorded".to_owned())),
        ("held at", port.hold.clone().unwrap_or_default()),
        ("patched", port.patches.iter().map(patch).collect::<Vec<_>>().join("\n")),
        ("target", port.target.clone().unwrap_or_default()),
        ("matched", matched.to_owned()),
        ("use", usage(port).to_owned()),
        ("role", if port.drive { word(port.role) } else { String::new() }),
        ("evidence", port.evidence.clone().unwrap_or_default()),
        ("timing", if port.drive { word(open_plan.timing(port)) } else { String::new() }),
        ("first value", first_edge.unwrap_or_default().to_owned()),
    ]
}
