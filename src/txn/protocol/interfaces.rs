//! Finds a waveform's valid/ready interfaces, with their clocks and payloads, by name and scope.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::wave::{SignalId, Wave, is_clock_name, is_reset_name};

/// Each word for valid, with the words for ready that pair with it.
const PARTNERS: [(&str, &[&str]); 4] = [
    ("valid", &["ready", "rdy", "ack", "accept"]),
    ("vld", &["rdy", "ready", "ack"]),
    ("req", &["gnt", "grant", "ack", "rdy", "ready"]),
    ("stb", &["ack"]),
];

/// A prefix or suffix that gives a port's direction. It is ignored when names are matched.
static DIRECTION: LazyLock<Regex> = LazyLock::new(|| Regex::new("^[io]_|_(?:i|o|in|out)$").expect("a valid pattern"));
/// A short stem such as AXI's `r`, or an empty one, starts many names. Only these usual fields then count as payload.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let data = "[rw]?(?:data?|addr|adr|id|strb|mask|user)";
    let axi = "len|size|burst|lock|cache|prot|qos|region|last|resp|keep|dest";
    let others = "write|we|be|sel|tag|op|opcode|cmd|err|error|sop|eop|payload|bits";
    Regex::new(&format!(r"^(?:{data}|{axi}|{others})(?:$|[_\d\[])")).expect("a valid pattern")
});

#[derive(Clone, Debug)]
pub struct Interface {
    /// The scope and the stem, such as `tb.dut.job`.
    pub name: String,
    pub clock: SignalId,
    pub valid: SignalId,
    /// `None` for read data that cannot be refused, such as `rvalid` beside `req` and `gnt`.
    pub ready: Option<SignalId>,
    pub payload: Vec<(String, SignalId)>,
    /// A request and its acknowledge make one transfer, however long they are held. This is set after sampling.
    pub is_four_phase: bool,
}

impl Interface {
    pub fn signals(&self) -> impl Iterator<Item = SignalId> {
        [self.clock, self.valid].into_iter().chain(self.ready).chain(self.payload.iter().map(|field| field.1))
    }

    pub fn is_named_req_and_ack(&self, wave: &Wave) -> bool {
        let has = |signal, word| wave.hierarchy().leaf(signal).to_ascii_lowercase().contains(word);
        has(self.valid, "req") && self.ready.is_some_and(|ready| has(ready, "ack"))
    }

    /// The same interface in another waveform.
    pub fn in_other_wave(&self, counterpart: impl Fn(SignalId) -> Option<SignalId>) -> Option<Interface> {
        let ready = self.ready.map_or(Some(None), |ready| counterpart(ready).map(Some))?;
        let payload = self.payload.iter().map(|(name, signal)| Some((name.clone(), counterpart(*signal)?)));
        let (clock, valid, payload) =
            (counterpart(self.clock)?, counterpart(self.valid)?, payload.collect::<Option<_>>()?);
        Some(Interface { name: self.name.clone(), clock, valid, ready, payload, is_four_phase: self.is_four_phase })
    }
}

/// A handshake within one scope. Its signals are named `{stem}{word}{suffix}`.
struct Channel<'a> {
    stem: &'a str,
    suffix: &'a str,
    valid: SignalId,
    ready: Option<SignalId>,
    payload: Vec<(String, SignalId)>,
}

pub struct FoundInterfaces {
    pub interfaces: Vec<Interface>,
    /// The valid signals of handshakes that have no clock in or above their scope.
    pub unclocked: Vec<SignalId>,
}

/// Finds the interfaces among `signals`. If several share their valid and ready nets, the outermost one with a payload
/// is kept.
pub fn find(wave: &Wave, signals: impl Iterator<Item = SignalId>, clock: Option<SignalId>) -> FoundInterfaces {
    let hierarchy = wave.hierarchy();
    let mut members = vec![Vec::new(); hierarchy.scopes().len()];
    signals.for_each(|signal| members[hierarchy.scope_of(signal) as usize].push(signal));
    let mut candidates = Vec::new();
    for (scope, signals) in (0..).zip(&members) {
        let plain = |&signal: &SignalId| (undirected(hierarchy.leaf(signal)), signal);
        let names: Vec<_> = signals.iter().map(plain).collect();
        for Channel { stem, suffix, valid, ready, payload } in channels(wave, &names) {
            let own = format!("{}{suffix}", stem.trim_end_matches('_'));
            let parts = [hierarchy.scope_path(scope), own].into_iter().filter(|part| !part.is_empty());
            let name = parts.collect::<Vec<_>>().join(".");
            let name = if ready.is_some() && !name.is_empty() { name } else { wave.name(valid) };
            let clock = clock.or_else(|| wave.nearest_clock(&members, scope, stem));
            let rank = (clock.is_none(), payload.is_empty(), hierarchy.ancestry(scope).count());
            let interface = clock.map(|clock| Interface { name, clock, valid, ready, payload, is_four_phase: false });
            candidates.push((rank, interface, valid, ready));
        }
    }
    candidates.sort_by_key(|candidate| candidate.0);
    let mut found = FoundInterfaces { interfaces: Vec::new(), unclocked: Vec::new() };
    let (mut seen_nets, mut seen_names) = (FxHashSet::default(), FxHashSet::default());
    for (_, interface, valid, ready) in candidates {
        if !seen_nets.insert((hierarchy.parts(valid), ready.map(|ready| hierarchy.parts(ready)))) {
            continue;
        }
        match interface {
            Some(interface) if seen_names.insert(interface.name.clone()) => found.interfaces.push(interface),
            Some(interface) => found.interfaces.push(Interface { name: wave.name(valid), ..interface }),
            None => found.unclocked.push(valid),
        }
    }
    found
}

/// A port's name in lower case, without the prefix or suffix that gives its direction.
pub fn undirected(leaf: &str) -> String {
    DIRECTION.replace_all(&leaf.to_ascii_lowercase(), "").into_owned()
}

fn channels<'a>(wave: &Wave, names: &'a [(String, SignalId)]) -> Vec<Channel<'a>> {
    let single_bits = || names.iter().filter(|(_, signal)| wave.width(*signal) == 1);
    let mut by_name = FxHashMap::<&str, Vec<SignalId>>::default();
    single_bits().for_each(|(name, signal)| by_name.entry(name).or_default().push(*signal));
    // A stage's `valid_i` goes with its `ready_o`, and its `valid_o` with its `ready_i`.
    let direction = |signal| {
        let leaf = wave.hierarchy().leaf(signal).to_ascii_lowercase();
        DIRECTION.find(&leaf).map(|affix| affix.as_str().contains('i'))
    };
    let mut channels = Vec::new();
    for (name, valid) in single_bits() {
        let channel = PARTNERS.iter().find_map(|(offer, accepts)| {
            let (stem, suffix) = name.rsplit_once(offer)?;
            let named = accepts.iter().filter_map(|accept| by_name.get(format!("{stem}{accept}{suffix}").as_str()));
            let is_opposite =
                |ready: &&SignalId| direction(*valid).is_none() || direction(**ready) != direction(*valid);
            let ready = named.flatten().find(is_opposite)?;
            Some(Channel { stem, suffix, valid: *valid, ready: Some(*ready), payload: Vec::new() })
        });
        channels.extend(channel);
    }
    if channels.is_empty() {
        return channels;
    }
    for (name, valid) in single_bits() {
        let Some((stem, suffix)) = name.rsplit_once("rvalid") else { continue };
        let answers = channels.iter().any(|channel| (channel.stem, channel.suffix) == (stem, suffix));
        if answers && channels.iter().all(|channel| channel.valid != *valid) {
            let stem = &name[..=stem.len()];
            channels.push(Channel { stem, suffix, valid: *valid, ready: None, payload: Vec::new() });
        }
    }
    for (name, signal) in names {
        let is_control = |channel: &Channel| channel.valid == *signal || channel.ready == Some(*signal);
        if channels.iter().any(is_control) || is_clock_name(name) || is_reset_name(name) {
            continue;
        }
        let claims = channels.iter_mut().filter_map(|channel| Some((channel.field(name)?, channel)));
        let best = claims
            .max_by_key(|(field, channel)| (name.len() - field.len(), direction(channel.valid) == direction(*signal)));
        if let Some((field, channel)) = best {
            channel.payload.push((field.to_owned(), *signal));
        }
    }
    channels.iter_mut().for_each(|channel| channel.payload.sort());
    channels
}

impl Channel<'_> {
    /// The signal's field name within this channel, or `None` if it does not belong to the channel.
    fn field<'n>(&self, name: &'n str) -> Option<&'n str> {
        let field = name.strip_prefix(self.stem)?.strip_suffix(self.suffix).filter(|field| !field.is_empty())?;
        (self.stem.ends_with('_') || FIELD.is_match(field)).then_some(field)
    }
}
