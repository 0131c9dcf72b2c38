//! Draws a row of the Hierarchy pane, and lists its details.

use super::TreeView;
use super::readings::{Readings, has_differed};
use crate::session::{MemberKind, MemberValue, TreeNode};
use crate::tui::prelude::*;
use crate::tui::widgets::waveform::value_role;
use crate::wave::{Direction, Radix};

/// Values end at this column at the latest, so that they stay near their names. A search needs more for its paths.
const VALUES_END: u16 = 52;
const MATCHES_END: u16 = 96;
/// A value is cut to leave this much of a longer name.
const LEAST_NAME: u16 = 10;
/// After the values of a search, this share of the line is kept for the reference run's.
const REFERENCE_SHARE: u16 = 6;
/// The mark of a difference, with a blank on each side.
const MARK_COLUMNS: u16 = 3;

pub struct HierarchyRows<'a> {
    pub view: &'a TreeView,
    pub readings: &'a Readings,
    pub timeline: &'a Timeline,
}

impl HierarchyRows<'_> {
    pub fn draw(&self, row: usize, out: &mut LineWriter) {
        let node = self.view.node(row);
        let end = if self.view.query().is_some() { MATCHES_END } else { VALUES_END };
        let after = out.room().saturating_sub(end).max(match self.view.tree.waves().pair() {
            None => 1,
            Some(_) if self.view.query().is_some() => (out.room() / REFERENCE_SHARE).max(MARK_COLUMNS),
            Some(_) => MARK_COLUMNS,
        });
        self.view.draw_indent(row, out);
        match node {
            TreeNode::Scope(scope) if self.view.tree.scope(scope).packed.is_some() => {
                self.draw_packed(row, scope, after, out)
            }
            TreeNode::Scope(scope) => self.draw_scope(row, scope, after, out),
            TreeNode::Member(member) => self.draw_member(row, member, after, out),
        }
        out.skip(out.room().saturating_sub(after) + 1);
        match node {
            _ if !has_differed(&self.view.tree, node, self.timeline.cursor()) => {}
            TreeNode::Scope(_) => _ = out.put("≠", Role::Differs),
            TreeNode::Member(member) => match self.readings.reference(member).filter(|good| good.doubt.is_none()) {
                Some(good) => {
                    out.put("≠", Role::Differs);
                    if out.room() > 2 {
                        out.skip(1).put(&good.text(), Role::Good);
                    }
                }
                None => _ = out.put("·", Role::Faint),
            },
        }
    }

    /// `after` columns of the line are left free.
    fn draw_scope(&self, row: usize, scope: u32, after: u16, out: &mut LineWriter) {
        let (scope, room) = (self.view.tree.scope(scope), |out: &LineWriter| out.room().saturating_sub(after));
        out.put(&self.view.label(row, room(out)), if scope.dumped > 0 { Role::Component } else { Role::Faint });
        let words = scope.is_array.then(|| counted(scope.members.len(), "word"));
        if let Some(note) = words.as_deref().or(scope.module.as_deref()).filter(|_| room(out) > 3) {
            out.skip(1);
            out.put(&clip_end(&printable(note), room(out)), Role::Faint);
        }
        let note = " · not dumped";
        if scope.dumped == 0 && columns(note) <= room(out) {
            out.put(note, Role::Faint);
        }
    }

    fn draw_packed(&self, row: usize, scope: u32, after: u16, out: &mut LineWriter) {
        let (value, role) = shown(self.readings.packed_value(scope));
        let room = out.room().saturating_sub(after);
        let name = self.view.label(row, room.saturating_sub(columns(&value) + 1).max(LEAST_NAME.min(room)));
        let room = room.saturating_sub(columns(&name));
        out.put(&name, Role::Text).right(&clip_start(&value, room.saturating_sub(1)), room, role);
    }

    fn draw_member(&self, row: usize, member: u32, after: u16, out: &mut LineWriter) {
        let tree = &self.view.tree;
        let is_dumped = tree.dumped_signal(member).is_some();
        let is_integer_parameter = tree.member(member).kind == MemberKind::Parameter && tree.width(member) >= 32;
        out.left(self.kind(member).0, 4, Role::Faint);
        let (value, role) = match (tree.aggregate(member), self.readings.value(member)) {
            (Some(aggregate), _) => (aggregate, Role::Faint),
            (None, Some(read)) if is_integer_parameter && let Some(count) = as_count(read) => (count, Role::Id),
            (None, read) => shown(read),
        };
        let room = out.room().saturating_sub(after);
        let name = self.view.label(row, room.saturating_sub(columns(&value) + 1).max(LEAST_NAME.min(room)));
        out.put(&name, if is_dumped { Role::Text } else { Role::Faint });
        let mut room = room.saturating_sub(columns(&name));
        let range = tree.dumped_signal(member).and_then(|signal| tree.wave().select(signal));
        if let Some(range) = range.filter(|range| range.left != range.right) {
            let range = format!(" [{}:{}]", range.left, range.right);
            // Whether the range shows must not depend on the value, or it would come and go with the cursor.
            if columns(&range) + (tree.width(member).div_ceil(4).clamp(12, 32) as u16) < room {
                out.put(&range, Role::Faint);
                room -= columns(&range);
            }
        }
        // The low digits of a number say more than its leading zeros.
        let is_number =
            self.readings.value(member).is_some_and(|read| read.label.is_none() && read.value.bit_string().is_some());
        let clip = if is_number { clip_start } else { clip_end };
        out.right(&clip(&value, room.saturating_sub(1)), room, role);
    }

    /// A tag of three letters, and the same in full.
    fn kind(&self, member: u32) -> (&'static str, &'static str) {
        let tree = &self.view.tree;
        let is_variable =
            || tree.dumped_signal(member).is_some_and(|signal| tree.wave().hierarchy().is_variable(signal));
        match (tree.member(member).kind, self.readings.is_register(member)) {
            (MemberKind::Port(Direction::Input), _) => ("in", "input"),
            (MemberKind::Port(Direction::Output), _) => ("out", "output"),
            (MemberKind::Port(Direction::Inout), _) => ("io", "inout"),
            (MemberKind::Parameter, _) => ("par", "parameter"),
            (MemberKind::Signal, Some(true)) => ("reg", "register, assigned on a clock edge"),
            (MemberKind::Signal, Some(false)) => ("net", "not assigned on a clock edge"),
            // Some simulators declare every signal as a wire, so that says nothing.
            (MemberKind::Signal, None) if !tree.has_rtl() && is_variable() => ("var", "variable"),
            (MemberKind::Signal, None) => ("sig", ""),
        }
    }

    pub fn details(&self, row: usize) -> Details {
        let (tree, node) = (&self.view.tree, self.view.node(row));
        let first = tree.first_difference(node).map(|tick| self.timeline.show(tree.waves().scale().time(tick)));
        let mut details = match node {
            TreeNode::Scope(scope) => {
                let (value, scope) = (self.readings.packed_value(scope), tree.scope(scope));
                vec![
                    (if scope.is_array { "array" } else { "scope" }, tree.path(node)),
                    ("module", scope.module.as_deref().unwrap_or_default().to_owned()),
                    ("value", value.map(in_every_radix).unwrap_or_default()),
                    ("dumped", counted(scope.dumped as usize, "signal")),
                ]
            }
            TreeNode::Member(member) => {
                let undumped = tree.dumped_signal(member).is_none();
                let bits = Some(tree.width(member) as usize).filter(|&bits| bits > 0);
                vec![
                    ("signal", tree.path(node)),
                    ("kind", self.kind(member).1.to_owned()),
                    ("width", bits.map(|bits| counted(bits, "bit")).unwrap_or_default()),
                    ("declared", tree.declaration(member).unwrap_or_default()),
                    ("dumped", if undumped { "no; values are worked out from the RTL" } else { "" }.to_owned()),
                    ("value", self.readings.value(member).map(in_every_radix).unwrap_or_default()),
                    ("good run", self.readings.reference(member).map(in_every_radix).unwrap_or_default()),
                ]
            }
        };
        details.push(("differs from", first.unwrap_or_default()));
        details
    }
}

/// `None` is a value that is still being read.
fn shown(read: Option<&MemberValue>) -> (String, Role) {
    match read {
        None => ("…".to_owned(), Role::Faint),
        Some(read) if read.doubt.is_some() => ("?".to_owned(), Role::Faint),
        Some(read) => (printable(&read.text()).into_owned(), value_role(&read.value, Role::Id)),
    }
}

/// An integer parameter that fits 16 bits is most likely a count, and so is shown in decimal.
fn as_count(read: &MemberValue) -> Option<String> {
    let digits = read.value.bit_string().filter(|_| read.label.is_none())?;
    let count = u16::from_str_radix(digits, 2).ok()?;
    Some(if count < 10 { count.to_string() } else { format!("'d{count}") })
}

fn in_every_radix(read: &MemberValue) -> String {
    let mut forms: Vec<_> = read.label.iter().cloned().collect();
    match (&read.doubt, read.value.bit_string()) {
        (Some(why), _) => forms.push(format!("unknown: {why}")),
        (None, Some(bits)) if bits.len() > 1 => {
            let radixes = [("'h", Radix::Hex), ("'d", Radix::Unsigned), ("'b", Radix::Binary)];
            // Decimal takes time that grows with the square of the width.
            let shown = if bits.len() > 256 { 1 } else { radixes.len() };
            forms.extend(radixes[..shown].iter().map(|&(prefix, radix)| format!("{prefix}{}", read.value.show(radix))));
        }
        (None, _) => forms.push(read.value.to_string()),
    }
    forms.join("  ")
}
