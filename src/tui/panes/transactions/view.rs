//! Draws each transaction's good side at the left and its bad side at the right.

use super::TransactionsPane;
use crate::base::long_values::LongPair;
use crate::report::transactions::tally;
use crate::tui::prelude::*;
use crate::txn::{DiffRow, DiffSide};

/// Narrower than this, a log's row leaves out its stream, which the caption names.
const STREAM_FROM_WIDTH: u16 = 130;
/// How many matching characters stay visible before the first word that differs.
const LEAD: usize = 12;

impl Pane for TransactionsPane {
    list_in!(list);

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(result) = self.comparing.take() {
            self.compared = result.into();
            self.list = List::new(self.rows().len());
            self.list.jump_to(self.compared.ready().and_then(|compared| compared.diff.first_wrong).unwrap_or(0));
            self.selection_moved(cx);
        }
        let cursor = cx.timeline.cursor();
        if std::mem::replace(&mut self.followed, cursor) != cursor {
            self.list.jump_to(self.rows().partition_point(|row| row.time() <= Some(cursor)).saturating_sub(1));
        }
        Ok(())
    }

    /// The cursor takes the bad run's time, if that run has the transaction.
    fn selection_moved(&mut self, cx: &mut Context) {
        let row = self.list.selected().map(|row| &self.rows()[row]);
        if let Some(time) = row.and_then(|row| row.bad.as_ref().and_then(|side| side.time).or(row.time())) {
            cx.timeline.move_to(time);
        }
        self.followed = cx.timeline.cursor();
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        let origin = if self.is_of_logs() { "logs" } else { "handshakes" };
        let found = self.compared.summary(|compared| {
            let (diff, mut parts) = (&compared.diff, tally(compared.counts));
            if parts.is_empty() {
                let transactions = counted(diff.logs[1].transactions as usize, "transaction");
                parts.push(if compared.equal {
                    format!("equal in {transactions}")
                } else {
                    "none differs where both could be read".to_owned()
                });
            }
            parts.extend(self.request.ignore_time.then(|| "ignoring time".to_owned()));
            parts.extend(compared.notes.first().filter(|_| diff.rows.is_empty()).cloned());
            parts
        });
        [format!("{origin}, good │ bad")].into_iter().chain(found).collect()
    }

    fn offers(&self, action: &str, _: &Context) -> bool {
        action != "next-difference" || self.rows().iter().any(DiffRow::is_wrong)
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        let (compared, row) = (self.compared.ready()?, self.list.selected()?);
        let stuck = compared.notes.first().filter(|_| !self.is_of_logs());
        Some(stuck.unwrap_or(&self.rows()[row].stream).clone())
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        let (row, mut out) = (&self.rows()[row], view.row_writer(frame, line));
        if line.width >= STREAM_FROM_WIDTH || !self.is_of_logs() {
            out.left(&clip_start(&row.stream, line.width / 6 - 1), line.width / 6, Role::Component);
        }
        let half = out.room().saturating_sub(3) / 2;
        let sign = match (&row.good, &row.bad) {
            (Some(_), None) => " - ",
            (None, Some(_)) => " + ",
            _ if row.changed => " ≠ ",
            _ => " │ ",
        };
        self.draw_side(row, row.good.as_ref(), row.bad.as_ref(), &mut out, half);
        out.put(sign, if row.is_wrong() { Role::Differs } else { Role::Rule });
        self.draw_side(row, row.bad.as_ref(), row.good.as_ref(), &mut out, half);
    }

    fn text(&self, row: usize) -> String {
        let row = &self.rows()[row];
        let sides = [("good", &row.good), ("bad", &row.bad)].into_iter();
        let lines: Vec<_> =
            sides.filter_map(|(word, side)| Some(format!("{word}: {} {}", row.stream, side.as_ref()?.text))).collect();
        lines.join("\n")
    }

    fn details(&self, row: usize, _: &Timeline) -> Details {
        let (Some(compared), row) = (self.compared.ready(), &self.rows()[row]) else { return Vec::new() };
        let describe = |side: &Option<DiffSide>, file: &Path| match side {
            Some(side) if self.is_of_logs() => {
                format!("{}  {}:{}\n{}", when(side), file.display(), side.line, side.text)
            }
            Some(side) => format!("{}\n{}", when(side), side.text),
            None => "this run has no such transaction".to_owned(),
        };
        vec![
            ("stream", row.stream.clone()),
            ("good", describe(&row.good, &compared.diff.logs[0].path)),
            ("bad", describe(&row.bad, &compared.diff.logs[1].path)),
            ("note", compared.notes.join("\n")),
        ]
    }

    fn command(&self, _: &Context) -> Option<Vec<OsString>> {
        Some(self.compared.ready()?.command.clone())
    }
}

impl TransactionsPane {
    /// Marks the words that `other` lacks, and starts near the first of them if the text does not fit.
    fn draw_side(
        &self,
        row: &DiffRow,
        own: Option<&DiffSide>,
        other: Option<&DiffSide>,
        out: &mut LineWriter,
        width: u16,
    ) {
        let after = out.room() - width;
        let Some(own) = own else {
            out.skip(width);
            return;
        };
        let plain = if row.is_wrong() { Role::Text } else { Role::Faint };
        let widest = self
            .compared
            .ready()
            .map(|compared| &compared.diff.logs[1])
            .and_then(|log| Some(log.end?.text(log.is_unitless)));
        let is_moved = row.changed && !self.request.ignore_time && other.is_some_and(|other| other.time != own.time);
        let time_width = widest.map_or(0, |widest| columns(&widest).max(columns(when(own)))).min(width / 2);
        out.right(when(own), time_width, if is_moved { Role::Differs } else { Role::Faint }).skip(1);
        let mut theirs = other.filter(|_| row.changed).map(|other| other.text.split_inclusive(' '));
        let mut differs = |word: &str| {
            theirs.as_mut().is_some_and(|theirs| theirs.next().map(str::trim_end) != Some(word.trim_end()))
        };
        let own_words = own.text.split_inclusive(' ').map(|word| (word, differs(word)));
        let their_words = other.into_iter().flat_map(|other| other.text.split(' ')).chain(std::iter::repeat(""));
        let shortened: Vec<_> =
            own_words.zip(their_words).map(|((word, differs), theirs)| (shorten(word, theirs), differs)).collect();
        let words: Vec<(&str, bool)> = shortened.iter().map(|(word, differs)| (word.as_str(), *differs)).collect();
        let room = usize::from(out.room().saturating_sub(after));
        let first_wrong = words.iter().position(|(_, differs)| *differs);
        let length = |words: &[(&str, bool)]| words.iter().map(|(word, _)| word.len()).sum::<usize>();
        let hidden = first_wrong.filter(|&at| length(&words[..=at]) > room).map_or(0, |at| {
            (0..at).find(|&start| length(&words[start..at]) <= LEAD && length(&words[start..=at]) < room).unwrap_or(at)
        });
        let pieces = (hidden > 0).then_some(("…", false)).into_iter().chain(words[hidden..].iter().copied());
        for (word, differs) in pieces {
            let room = out.room().saturating_sub(after);
            out.left(word, columns(word).min(room), if differs { Role::Differs } else { plain });
        }
        out.skip(out.room().saturating_sub(after));
    }
}

/// Cuts a long value down to where it first differs from the other run's.
fn shorten(word: &str, theirs: &str) -> String {
    let both = format!("{word} {theirs}");
    let shortened = LongPair::find(&both).map(|pair| pair.shortened());
    let own = shortened.as_ref().and_then(|both| Some(both.rsplit_once(' ')?.0));
    own.unwrap_or(word).to_owned()
}

fn when(side: &DiffSide) -> &str {
    side.time_text.as_deref().unwrap_or_default()
}
