//! What the names of the design's inputs say about them: which answer an address, and which qualify data. A wrong address comes back from the testbench's memory as wrong data, and the
//! design's own logic does not show that dependence.

use std::ops::Range;

use crate::rtl::circuit::{Circuit, NetIndex, Recording};
use crate::rtl::eval::Part;

const NARROWEST_DATA: u64 = 8;

pub struct Response {
    pub data: NetIndex,
    pub address: Range<u64>,
}

fn has_any(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.contains(word))
}

/// How many words two names share, such as `imem` or `axi`.
fn shared_words(one: &str, other: &str) -> usize {
    let start = one.bytes().zip(other.bytes()).take_while(|(own, theirs)| own == theirs).count();
    usize::from(start > 0)
        + one.split('_').filter(|word| word.len() > 1 && other.split('_').any(|own| own == *word)).count()
}

/// Whether some input says at that moment that data is not valid. The data may then be anything, even an x.
pub fn is_idle(circuit: &Circuit, recording: &Recording, moment: usize) -> bool {
    let is_qualifier = |index| {
        let name = circuit.leaf_name(index).to_ascii_lowercase();
        has_any(&name, &["valid", "vld", "stb", "write", "push"])
            || name.split('_').any(|word| matches!(word, "en" | "we" | "wr" | "req" | "load"))
    };
    let mut inputs =
        (0..).zip(&circuit.nets).filter(|&(index, net)| net.is_input && net.width() == 1 && is_qualifier(index));
    inputs.any(|(_, net)| recording.level_at(&net.bits, moment) == Some(false))
}

/// Each data input answers the outputs for an address whose names are most like its own.
pub fn responses(circuit: &Circuit, outputs: &[Part]) -> Vec<Response> {
    let name_of = |net| circuit.leaf_name(net).to_ascii_lowercase();
    let named = outputs
        .iter()
        .filter_map(|&part| circuit.bits_of(part))
        .map(|bits| (name_of(circuit.net_index(bits.start)), bits));
    let addresses: Vec<_> = named
        .filter(|(name, _)| has_any(name, &["addr", "adr", "pc"]) && !has_any(name, &["waddr", "wr_addr"]))
        .collect();
    let mut found = Vec::new();
    for (data, _) in (0..).zip(&circuit.nets).filter(|(_, net)| net.is_input && net.width() >= NARROWEST_DATA) {
        let own = name_of(data);
        let most = addresses
            .iter()
            .map(|(name, _)| shared_words(&own, name))
            .max()
            .filter(|_| has_any(&own, &["dat", "inst", "insn"]));
        let likest = addresses
            .iter()
            .filter(|(name, _)| Some(shared_words(&own, name)) == most && (most > Some(0) || addresses.len() == 1));
        found.extend(likest.map(|(_, address)| Response { data, address: address.clone() }));
    }
    found
}
