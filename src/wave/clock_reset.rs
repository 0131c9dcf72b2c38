//! Chooses a clock or a reset by its name, and reads its level.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;

use super::{Cell, Packed, ScopeId, SignalId, State, Wave, WaveError};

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

/// The level at which a reset is active: low for names such as `rst_n`, `resetn` and `nrst`.
pub fn reset_level(leaf: &str) -> bool {
    match RESET.captures(leaf) {
        Some(parts) => parts.get(1).or(parts.get(2)).is_none(),
        None => !leaf.to_ascii_lowercase().ends_with("_n"),
    }
}

impl Wave {
    /// The clock that the user named, or else the outermost signal that is named like a clock.
    pub(crate) fn clock(&self, named: Option<&str>) -> Result<SignalId, WaveError> {
        self.named_or_outermost(named, is_clock_name, "clock", "--clock")
    }

    /// The reset that the user named, or else the outermost signal that is named like a reset.
    pub(crate) fn reset(&self, named: Option<&str>) -> Result<SignalId, WaveError> {
        self.named_or_outermost(named, is_reset_name, "reset", "--x-until")
    }

    fn named_or_outermost(
        &self,
        named: Option<&str>,
        fits: fn(&str) -> bool,
        role: &str,
        option: &str,
    ) -> Result<SignalId, WaveError> {
        let refusal = |cause| WaveError::unusable(self.path(), cause);
        let Some(name) = named else {
            let depth = |&signal: &SignalId| self.hierarchy().ancestry(self.hierarchy().scope_of(signal)).count();
            let outermost = self.bits_named(self.signals(), fits).min_by_key(depth);
            return outermost.ok_or_else(|| refusal(format!("no {role} found; name one with {option} NAME")));
        };
        let signal = self.signal(name)?;
        match self.width(signal) {
            1 => Ok(signal),
            width => Err(refusal(format!("{option} needs a signal of one bit, but {name} has {width}"))),
        }
    }

    /// The clock of an interface in `scope`. In the innermost scope that has any clock, it is the one whose name starts
    /// most like `stem`, and then the shortest. `members` lists the signals to consider, scope by scope.
    pub(crate) fn nearest_clock(&self, members: &[Vec<SignalId>], scope: ScopeId, stem: &str) -> Option<SignalId> {
        let parent = |&scope: &ScopeId| (scope != 0).then(|| self.hierarchy().scopes()[scope as usize].parent);
        std::iter::successors(Some(scope), parent).find_map(|scope| {
            self.bits_named(members[scope as usize].iter().copied(), is_clock_name).min_by_key(|&clock| {
                let leaf = self.hierarchy().leaf(clock).to_ascii_lowercase();
                let shared = leaf.split('_').zip(stem.split('_')).take_while(|(ours, theirs)| ours == theirs).count();
                (Reverse(shared), leaf.len())
            })
        })
    }

    /// Up to `count` one-bit signals to check for a period. Up to half are chosen because they are named like clocks.
    pub(crate) fn clock_candidates(&self, count: usize) -> Vec<SignalId> {
        let named = self.bits_named(self.signals(), is_clock_name).take(count / 2);
        named.chain(self.bits_named(self.signals(), |_| true)).take(count).collect()
    }

    fn bits_named(
        &self,
        all: impl Iterator<Item = SignalId>,
        fits: fn(&str) -> bool,
    ) -> impl Iterator<Item = SignalId> {
        all.filter(move |&signal| self.width(signal) == 1 && fits(self.hierarchy().leaf(signal)))
    }

    pub(crate) fn active_level(&self, reset: SignalId) -> bool {
        reset_level(self.hierarchy().leaf(reset))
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
