//! An alternate view of Divergence: the good and the bad run's transactions side by side.

mod view;

use super::divergence::{DivergencePane, NAME};
use crate::session::{TransactionDiff, TransactionRequest, TransactionSource};
use crate::tui::prelude::*;
use crate::txn::DiffRow;

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| None,
    actions: &[
        action("transactions", "Show transactions in place of curves or signals", next_view),
        action("ignore-time", "Compare transactions without their times, or with them", toggle_time),
        when_focused("next-difference", |s| s.with_value(TransactionsPane::go_to_wrong, Forward)),
        when_focused("previous-difference", |s| s.with_value(TransactionsPane::go_to_wrong, Back)),
    ],
    hints: &[
        ("open", "open"), ("explain", "explain"), ("transactions", "view"), ("next-difference", "difference"),
        ("ignore-time", "times"), ("copy", "copy"),
    ],
    weight: 5,
    focused_weight: 5,
};

#[derive(Default)]
pub struct TransactionsPane {
    request: TransactionRequest,
    compared: Load<TransactionDiff>,
    comparing: Task<TransactionDiff>,
    /// The cursor as this pane last saw it.
    followed: Time,
    list: List,
}

pub fn show(source: TransactionSource, panes: &mut PaneSet, cx: &mut Context) {
    let mut pane = TransactionsPane::default();
    pane.request.source = source;
    pane.compare(cx);
    panes.set_alternate(NAME, Some(Box::new(pane)));
}

/// Goes from signals to logs to handshakes and back, and skips what the two runs lack.
fn next_view(Screen { panes, cx, .. }: &mut Screen) -> ActionResult {
    let logs = cx.session.pair().map(|_| TransactionSource::Logs);
    let handshakes = panes.get::<DivergencePane>()?.is_pair().then_some(TransactionSource::Handshakes);
    let next = match panes.get::<TransactionsPane>().map(|shown| shown.request.source) {
        Ok(TransactionSource::Logs) => handshakes,
        Ok(TransactionSource::Handshakes) => None,
        Err(_) => Some(logs.or(handshakes).ok_or("transactions need a reference run; --baseline finds one")?),
    };
    match next {
        Some(source) => show(source, panes, cx),
        None => panes.close_alternate(NAME)?,
    }
    cx.focus = NAME;
    Ok(())
}

fn toggle_time(screen: &mut Screen) -> ActionResult {
    let pane = screen.panes.get::<TransactionsPane>().or(Err("no transactions are being compared"))?;
    pane.request.ignore_time = !pane.request.ignore_time;
    pane.compare(&mut screen.cx);
    Ok(())
}

impl TransactionsPane {
    fn compare(&mut self, cx: &mut Context) {
        let (session, request, kind) = (cx.session.clone(), self.request.clone(), JobKind::shown(NAME, "comparing"));
        self.comparing = cx.jobs.start(kind, move |progress| Ok(session.diff_transactions(&request, progress)?));
    }

    fn is_of_logs(&self) -> bool {
        self.request.source == TransactionSource::Logs
    }

    fn rows(&self) -> &[DiffRow] {
        self.compared.ready().map_or(&[], |compared| &compared.diff.rows)
    }

    fn go_to_wrong(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let wrong: Vec<usize> = (0..self.rows().len()).filter(|&row| self.rows()[row].is_wrong()).collect();
        let next = direction.nearest(&wrong, self.list.selected().unwrap_or(0), |&row| row);
        self.list.jump_to(*next.ok_or(format!("no {} transaction differs", direction.word()))?);
        self.selection_moved(cx);
        Ok(())
    }
}
