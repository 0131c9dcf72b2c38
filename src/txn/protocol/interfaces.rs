//! Finds a waveform's valid/ready interfaces, with their clocks and payloads, by name and scope.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::wave::{NetId, SignalId, Wave, is_clock_name, is_reset_name};

/// The words for an offer, each with those that accept it.
const PARTNERS: [(&str, &[&str]); 4] = [
    ("valid", &["ready", "rdy", "ack", "accept"]),
    ("vld", &["rdy", "ready", "ack"]),
    ("req", &["gnt", "grant", "ack", "rdy", "ready"]),
    ("stb", &["ack"]),
];

/// A port's direction is no part of its name.
static DIRECTION: LazyLock<Regex> = LazyLock::new(|| pattern("^[io]_|_(?:i|o|in|out)$"));
/// A stem such as AXI's `r`, or none at all, starts many names. Of those, only the usual fields are payload.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^(?:[rw]?(?:data?|addr|adr|id|strb|mask|user)|len|size|burst|lock|cache|prot|qos|region|last|resp|keep|dest|write|we|be|sel|tag|op|opcode|cmd|err|error|sop|eop|payload|bits)(?:$|[_\\d\\[])",
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a pattern in the source")
}

#[derive(Clone, Debug)]
pub struct Interface {
    /// The scope and the stem, such as `tb.dut.job`.
    pub name: String,
    pub clock: SignalId,
    pub valid: SignalId,
    /// `None` for read data that cannot be refused, such as `rvalid` beside `req` and `gnt`.
    pub ready: Option<SignalId>,
    pub payload: Vec<(String, SignalId)>,
    /// A request and its acknowledge make one transfer however long they are held. Known once the waveform is read.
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
    pub fn translated(&self, twin: impl Fn(SignalId) -> Option<SignalId>) -> Option<Interface> {
        let ready = self.ready.map_or(Some(None), |ready| twin(ready).map(Some))?;
        let payload = self.payload.iter().map(|(name, signal)| Some((name.clone(), twin(*signal)?)));
        let (clock, valid, payload) = (twin(self.clock)?, twin(self.valid)?, payload.collect::<Option<_>>()?);
        Some(Interface { name: self.name.clone(), clock, valid, ready, payload, is_four_phase: self.is_four_phase })
    }
}

/// A handshake within one scope. Its signals are named `{stem}{word}{ending}`.
struct Channel<'a> {
    stem: &'a str,
    ending: &'a str,
    valid: SignalId,
    ready: Option<SignalId>,
    payload: Vec<(String, SignalId)>,
}

pub struct Found {
    pub interfaces: Vec<Interface>,
    /// The valid signals of handshakes that have no clock in or above their scope.
    pub unclocked: Vec<SignalId>,
}

/// Looks only at `signals`. Of the ports that share one valid and one ready net, the outermost with a payload stands.
pub fn find(wave: &Wave, signals: impl Iterator<Item = SignalId>, clock: Option<SignalId>) -> Found {
    let hierarchy = wave.hierarchy();
    let mut members = vec![Vec::new(); hierarchy.scopes().len()];
    signals.for_each(|signal| members[hierarchy.scope_of(signal) as usize].push(signal));
    let mut candidates = Vec::new();
    for (scope, signals) in (0..).zip(&members) {
        let plain = |&signal: &SignalId| {
            (DIRECTION.replace_all(&hierarchy.leaf(signal).to_ascii_lowercase(), "").into_owned(), signal)
        };
        let names: Vec<_> = signals.iter().map(plain).collect();
        for Channel { stem, ending, valid, ready, payload } in channels(wave, &names) {
            let own = format!("{}{ending}", stem.trim_end_matches('_'));
            let parts = [hierarchy.scope_path(scope), own].into_iter().filter(|part| !part.is_empty());
            let name = parts.collect::<Vec<_>>().join(".");
            let name = if ready.is_some() && !name.is_empty() { name } else { wave.name(valid) };
            let clock = clock.or_else(|| wave.nearest_clock(&members, scope, stem));
            let rank = (clock.is_none(), payload.is_empty(), hierarchy.ancestry(scope).count());
            candidates.push((
                rank,
                clock.map(|clock| Interface { name, clock, valid, ready, payload, is_four_phase: false }).ok_or(valid),
                (valid, ready),
            ));
        }
    }
    candidates.sort_by_key(|candidate| candidate.0);
    let mut found = Found { interfaces: Vec::new(), unclocked: Vec::new() };
    let mut seen = rustc_hash::FxHashSet::<(&[NetId], Option<&[NetId]>)>::default();
    let mut namesakes = FxHashMap::<String, usize>::default();
    for (_, candidate, (valid, ready)) in candidates {
        match candidate {
            _ if !seen.insert((hierarchy.parts(valid), ready.map(|ready| hierarchy.parts(ready)))) => {}
            Ok(mut interface) => {
                if *namesakes.entry(interface.name.clone()).and_modify(|count| *count += 1).or_insert(1) > 1 {
                    interface.name = wave.name(valid);
                }
                found.interfaces.push(interface);
            }
            Err(valid) => found.unclocked.push(valid),
        }
    }
    found
}

fn channels<'a>(wave: &Wave, names: &'a [(String, SignalId)]) -> Vec<Channel<'a>> {
    let flags = || names.iter().filter(|(_, signal)| wave.width(*signal) == 1);
    let mut by_name = FxHashMap::<&str, Vec<SignalId>>::default();
    flags().for_each(|(name, signal)| by_name.entry(name).or_default().push(*signal));
    // A stage's `valid_i` goes with its `ready_o`, and its `valid_o` with its `ready_i`.
    let direction = |signal| {
        let leaf = wave.hierarchy().leaf(signal).to_ascii_lowercase();
        DIRECTION.find(&leaf).map(|affix| affix.as_str().contains('i'))
    };
    let mut channels = Vec::new();
    for (name, valid) in flags() {
        let channel = PARTNERS.iter().find_map(|(offer, accepts)| {
            let (stem, ending) = name.rsplit_once(offer)?;
            let named = accepts.iter().filter_map(|accept| by_name.get(format!("{stem}{accept}{ending}").as_str()));
            let faces = |ready: &&SignalId| direction(*valid).is_none() || direction(**ready) != direction(*valid);
            let ready = named.flatten().find(faces)?;
            Some(Channel { stem, ending, valid: *valid, ready: Some(*ready), payload: Vec::new() })
        });
        channels.extend(channel);
    }
    for (name, valid) in flags() {
        let Some((stem, ending)) = name.rsplit_once("rvalid") else { continue };
        let answers = channels.iter().any(|channel| (channel.stem, channel.ending) == (stem, ending));
        if answers && channels.iter().all(|channel| channel.valid != *valid) {
            channels.push(Channel {
                stem: &name[..=stem.len()],
                ending,
                valid: *valid,
                ready: None,
                payload: Vec::new(),
            });
        }
    }
    for (name, signal) in names.iter().filter(|_| !channels.is_empty()).collect::<Vec<_>>() {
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
    /// What a signal is called within this channel, if it belongs.
    fn field<'n>(&self, name: &'n str) -> Option<&'n str> {
        let field = name.strip_prefix(self.stem)?.strip_suffix(self.ending).filter(|field| !field.is_empty())?;
        (self.stem.ends_with('_') || FIELD.is_match(field)).then_some(field)
    }
}
