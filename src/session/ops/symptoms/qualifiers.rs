//! Finds the signals that say when a checker looks at a bus: its valid, its ready, and its write enable or strobes.

use super::candidates::{Candidate, Standing};
use super::scene::Scene;
use super::wording::{has_word, is_among};
use crate::base::vector::{Bit, Vector};
use crate::rtl::eval::Part;
use crate::txn::undirected;
use crate::wave::split_path;

/// The words that mark a bus's values as meant, the surest first. A slave marks its read data with `ready` or `ack`.
const OFFERS: [&str; 8] = ["valid", "vld", "stb", "ack", "ready", "rdy", "req", "done"];
const WRITE_ENABLES: &str = "we wen wr write";
const STROBES: &str = "strb wstrb strobe be wbe ben byteen keep sel mask wmask";

#[derive(Default)]
pub struct Qualifiers<'s> {
    pub valid: Option<&'s Candidate>,
    ready: Option<&'s Candidate>,
    write: Option<&'s Candidate>,
    strobe: Option<&'s Candidate>,
}

impl Scene<'_> {
    /// The two sides of the handshake that `side` belongs to: its valid and its ready.
    pub fn handshake_of(&self, side: &Candidate) -> Option<[&Candidate; 2]> {
        let nets = |signal| self.case.wave.hierarchy().parts(signal);
        let mut pairs = self.interfaces.iter().filter_map(|interface| Some([interface.valid, interface.ready?]));
        let pair = pairs.find(|pair| pair.iter().any(|&signal| nets(signal) == nets(side.signal)))?;
        // The candidates are in order, so of the names of one net the port comes first.
        let [valid, ready] = pair
            .map(|signal| self.candidates.iter().find(|it| nets(it.signal) == nets(signal) && self.is_eligible(it)));
        Some([valid?, ready?])
    }

    pub fn qualifiers(&self, bus: &Candidate) -> Qualifiers<'_> {
        let scope = split_path(&bus.name).0;
        let own = undirected(bus.leaf().split('[').next().unwrap_or_default()) + "_";
        if bus.width() == 1 && OFFERS.iter().any(|word| own.contains(word)) {
            return Qualifiers::default();
        }
        let beside = self.candidates.iter().filter(|it| it.name != bus.name && split_path(&it.name).0 == scope);
        let siblings: Vec<_> = beside.map(|it| (undirected(it.leaf()), it)).collect();
        let goes_along =
            |it: &Candidate| it.standing == bus.standing || !bus.standing.is_port() && it.standing != Standing::Input;
        let offers = siblings.iter().filter(|(_, it)| it.width() == 1 && goes_along(it)).filter_map(|(name, it)| {
            let (rank, (stem, suffix)) =
                OFFERS.iter().enumerate().find_map(|(rank, word)| Some((rank, name.rsplit_once(word)?)))?;
            let fits = own.starts_with(stem) && own.trim_end_matches('_').ends_with(suffix);
            fits.then_some((stem, std::cmp::Reverse(rank), *it))
        });
        let Some((stem, _, valid)) = offers.max_by_key(|&(stem, rank, _)| (stem.len(), rank)) else {
            return Qualifiers::default();
        };
        let field = |words: &str, fits: &dyn Fn(&Candidate) -> bool| {
            let is_field = |name: &str| name.strip_prefix(stem).is_some_and(|field| is_among(field, words));
            siblings.iter().find(|(name, it)| is_field(name) && fits(it)).map(|found| found.1)
        };
        let nets = |it: &Candidate| self.case.wave.hierarchy().parts(it.signal);
        let partner =
            self.handshake_of(valid).and_then(|sides| sides.into_iter().find(|side| nets(side) != nets(valid)));
        Qualifiers {
            valid: Some(valid),
            ready: partner,
            write: field(WRITE_ENABLES, &|it| it.width() == 1),
            strobe: field(STROBES, &|it| it.width() > 1 && goes_along(it)),
        }
    }
}

impl Qualifiers<'_> {
    /// Whether the bus is valid then, and whether it is taken too. It is `None` if it has no valid.
    pub fn state(&self, scene: &Scene, time: u64) -> Option<[bool; 2]> {
        let is_valid = scene.level(self.valid?, time)?;
        Some([is_valid, is_valid && self.ready.is_none_or(|ready| scene.level(ready, time) != Some(false))])
    }

    /// One bit for each byte of `bus` that is meant, if it is data with strobes and some are set.
    pub fn lanes(&self, scene: &Scene, bus: &Candidate, time: u64) -> Option<Vector> {
        let is_address = has_word(bus.leaf(), "addr adr address awaddr paddr");
        let strobe = self.strobe.filter(|strobe| strobe.width() * 8 == bus.width() && !is_address)?;
        scene.value(strobe, time).filter(|lanes| lanes.is_known() && lanes.digits().contains('1'))
    }

    /// The levels at the failure. If the bus was not valid then, its checker looks in every cycle.
    pub fn checked_when(&self, scene: &Scene, bus: &Candidate, time: u64) -> Vec<(Part, bool)> {
        let Some([true, is_taken]) = self.state(scene, time) else { return Vec::new() };
        let controls = [self.valid, self.ready.filter(|_| is_taken), self.write].into_iter().flatten();
        let mut levels: Vec<_> = controls.filter_map(|it| Some((it.part?, scene.level(it, time)?))).collect();
        if let Some(strobe) = self.strobe
            && let Some((part, value)) = strobe.part.zip(scene.value(strobe, time))
        {
            // Data is checked in its own lanes. For the other fields, any one lane shows that this is a write.
            let count = match self.lanes(scene, bus, time) {
                Some(_) => usize::MAX,
                None => scene.case.wording.is_about_a_write().into(),
            };
            let set = (0..part.width).filter(|&bit| Bit::at(value.words(), bit as usize) == Bit::One);
            levels.extend(set.take(count).map(|bit| (part.inner(bit..bit + 1), true)));
        }
        levels
    }
}
