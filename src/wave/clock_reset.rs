//! Tells clocks and resets by their names, and reads their levels.

use std::sync::LazyLock;

use regex::Regex;

use super::{Cell, Packed, SignalId, State, Wave};

static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:clk|clock)\d*(?:_in?)?$|^(?:i_)?(?:clk|clock)_[a-z]*\d*(?:_i)?$"));
static NO_CLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"_(?:en|enable|sel|gate|ok|req|ack|valid|ready)(?:_i)?$"));
static RESET: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|_)(n)?[ahps]?(?:rst|reset)(_?[nbl])?(?:_?i|_in)?$"));

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("a pattern in the source")
}

pub fn is_clock_name(leaf: &str) -> bool {
    CLOCK.is_match(leaf) && !NO_CLOCK.is_match(leaf)
}

pub fn is_reset_name(leaf: &str) -> bool {
    RESET.is_match(leaf)
}

impl Wave {
    /// Of the one-bit signals whose own name fits, the first that is nearest the top.
    pub(crate) fn outermost(&self, fits: impl Fn(&str) -> bool) -> Option<SignalId> {
        let hierarchy = self.hierarchy();
        let found = self.signals().filter(|&signal| self.width(signal) == 1 && fits(hierarchy.leaf(signal)));
        found.min_by_key(|&signal| hierarchy.ancestry(hierarchy.scope_of(signal)).count())
    }

    /// The level at which a reset is active: low for names such as `rst_n`, `resetn` and `nrst`.
    pub(crate) fn active_level(&self, reset: SignalId) -> bool {
        let leaf = self.hierarchy().leaf(reset);
        match RESET.captures(leaf) {
            Some(parts) => parts.get(1).or(parts.get(2)).is_none(),
            None => !leaf.to_ascii_lowercase().ends_with("_n"),
        }
    }

    /// The value of a one-bit signal, if that is 0 or 1.
    #[inline]
    pub(crate) fn level(&self, state: &State, signal: SignalId) -> Option<bool> {
        state.net(*self.hierarchy().parts(signal).first()?).level()
    }
}

impl Packed<'_> {
    #[inline]
    pub fn level(self) -> Option<bool> {
        let is = |cell: Cell| self == cell.view(&[]);
        (is(Cell::ZERO) || is(Cell::ONE)).then_some(is(Cell::ONE))
    }
}
