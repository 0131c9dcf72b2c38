//! Mapping: for each port, the recorded signal that feeds it, what it drives in a testbench, and what is wrong.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::base::text::counted;
use crate::base::time::grouped;
use crate::replay::{Link, Matched, Patch, Port};
use crate::report::replay::{link_text, word};
use crate::session::planning::Sheet;
use crate::tui::layout::Columns;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::Timeline;
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, clip_start, columns};
use crate::wave::Direction;

/// Of the marks, the gaps, the width, the use and the match.
const FIXED_WIDTH: u16 = 35;
const HEADINGS: [&str; 3] = ["recorded signal", "port", "target"];

pub struct Mapping {
    sheet: Sheet,
    /// Of each column of names.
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

impl Mapping {
    pub fn new(sheet: &Sheet) -> Mapping {
        let mut mapping = Mapping { sheet: sheet.clone(), longest: [0; 3], list: List::default() };
        mapping.show(sheet);
        mapping.go_to_fault(0).ok();
        mapping
    }

    pub fn show(&mut self, sheet: &Sheet) {
        self.sheet = sheet.clone();
        self.longest = HEADINGS.map(columns);
        for names in sheet.plan.ports.iter().map(names) {
            self.longest = [0, 1, 2].map(|column| self.longest[column].max(columns(&names[column])));
        }
        self.list.set_len(sheet.plan.ports.len());
    }

    pub fn selected(&self) -> Result<usize, String> {
        Ok(self.list.selected().ok_or("the plan has no port; tick some signals")?)
    }

    /// The first from row `start` on, going round at the end.
    pub fn go_to_fault(&mut self, start: usize) -> Result<(), String> {
        let ports = &self.sheet.plan.ports;
        let mut rows = (0..ports.len()).map(|turn| (start + turn) % ports.len());
        self.list.jump_to(rows.find(|&row| self.sheet.fault(&ports[row]).is_some()).ok_or("no port has a fault")?);
        Ok(())
    }

    /// The longest names give way first.
    fn widths(&self, line: u16) -> [u16; 3] {
        let room = line.saturating_sub(FIXED_WIDTH);
        let cut_at = |most: u16| self.longest.map(|longest| longest.min(most));
        (4..=room).rev().map(cut_at).find(|widths| widths.iter().sum::<u16>() <= room).unwrap_or([4; 3])
    }

    /// The port's, after that of the recorded signal if they differ.
    fn width_text(&self, port: &Port) -> String {
        match self.sheet.signal(port).map(|signal| self.sheet.wave().width(signal)) {
            _ if port.real => "real".to_owned(),
            Some(recorded) if recorded != port.width => format!("{recorded}≠{}", port.width),
            _ => port.width.to_string(),
        }
    }
}

impl Pane for Mapping {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn has_headings(&self) -> bool {
        true
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        let (plan, faults) = (&self.sheet.plan, self.sheet.review.fault_count());
        let guessed = plan.ports.iter().filter(|port| port.matched == Matched::Guess).count();
        vec![
            if faults > 0 { format!("✗ {}", counted(faults, "fault")) } else { String::new() },
            format!("{} driven", grouped(&plan.driven().count())),
            format!("{} compared", grouped(&(plan.ports.len() - plan.driven().count()))),
            if guessed > 0 { format!("{} guessed", grouped(&guessed)) } else { String::new() },
        ]
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        let port = &self.sheet.plan.ports[self.list.selected()?];
        let fault = match self.sheet.fault(port) {
            Some(_) if port.drive && port.recorded.is_none() && port.hold.is_none() => {
                "this input was not recorded: choose its signal, hold it at a constant, or leave it undriven"
            }
            fault => fault.unwrap_or_default(),
        };
        // The room is kept, so that the rows do not jump as the selection moves.
        (self.sheet.review.fault_count() > 0).then(|| fault.to_owned())
    }

    fn draw_headings(&self, pen: &mut Pen, _: Columns) {
        let widths = self.widths(pen.room());
        pen.skip(3);
        for (heading, width) in HEADINGS.into_iter().zip(widths) {
            pen.left(heading, width, Role::Faint).skip(2);
        }
        pen.right("width", 7, Role::Faint).skip(2).left("use", 9, Role::Faint).put("matched", Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, look: &Look) {
        let port = &self.sheet.plan.ports[row];
        let (mark, role) = match self.sheet.fault(port) {
            Some(_) => ("✗", Role::Error),
            None if port.recorded.is_none() && port.hold.is_none() => ("?", Role::Warning),
            None => ("", Role::Text),
        };
        let mut pen = look.row_pen(frame, line);
        pen.left(mark, 2, role);
        for (name, width) in names(port).iter().zip(self.widths(line.width)) {
            pen.left(&clip_start(name, width), width, role).skip(2);
        }
        pen.right(&self.width_text(port), 7, role).skip(2);
        pen.left(usage(port), 9, if port.drive { Role::Pass } else { Role::Faint });
        pen.put(&word(port.matched), if port.matched == Matched::Guess { Role::Warning } else { Role::Faint });
    }

    fn text(&self, row: usize) -> String {
        names(&self.sheet.plan.ports[row]).join(" ").trim_end().to_owned()
    }

    fn details(&self, row: usize, _: &Timeline) -> Vec<(&'static str, String)> {
        port_facts(&self.sheet, &self.sheet.plan.ports[row])
    }
}

pub fn port_facts(sheet: &Sheet, port: &Port) -> Vec<(&'static str, String)> {
    let matched = match port.matched {
        Matched::Rtl => "the RTL declares a port of this name",
        Matched::Waveform => "the waveform gives its direction",
        Matched::Guess => "its direction is guessed from names and connections",
        Matched::User => "by hand",
    };
    let patch =
        |patch: &Patch| format!("{} from {}", patch.value, link_text(&Link::Window { from: patch.from, to: patch.to }));
    let first_edge = port.first_edge.map(|is_edge| if is_edge { "an edge" } else { "no edge" });
    vec![
        ("port", format!("{}, {} of {}", port.name, word(port.direction), counted(port.width as usize, "bit"))),
        ("fault", sheet.fault(port).unwrap_or_default().to_owned()),
        ("recorded", port.recorded.clone().unwrap_or("not recorded".to_owned())),
        ("held at", port.hold.clone().unwrap_or_default()),
        ("patched", port.patches.iter().map(patch).collect::<Vec<_>>().join("\n")),
        ("target", port.target.clone().unwrap_or_default()),
        ("matched", matched.to_owned()),
        ("use", usage(port).to_owned()),
        ("role", if port.drive { word(port.role) } else { String::new() }),
        ("evidence", port.evidence.clone().unwrap_or_default()),
        ("timing", if port.drive { word(sheet.timing(port)) } else { String::new() }),
        ("first value", first_edge.unwrap_or_default().to_owned()),
    ]
}
