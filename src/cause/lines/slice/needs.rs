//! The bits of the store that later values depend on, and how strongly.

use std::ops::Range;

use crate::rtl::circuit::{Circuit, NetIndex, words_under};

/// For more words than this, the need of some bits is taken to be that of their whole net.
const MOST_WORDS_SCANNED: u64 = 8;

/// What a value leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Right,
    Wrong,
}

/// How a value leads to one that was checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lead {
    /// From 0 to 1: how likely another value here would have changed that one.
    pub weight: f32,
    /// The next step towards it, as a position in [`super::Evidence::hops`].
    pub hop: Option<u32>,
    /// Whether it is passed on unchanged, or is an x that is passed on.
    pub is_direct: bool,
}

/// Each half has its own lead, since two words of a memory often share a word of the store.
#[derive(Clone, Copy, Default)]
struct WordNeed {
    mask: u64,
    leads: [Lead; 2],
}

const HALVES: [u64; 2] = [u32::MAX as u64, !(u32::MAX as u64)];

pub struct Needs<'a> {
    circuit: &'a Circuit<'a>,
    words: Vec<WordNeed>,
    /// For each net, how many of its words are needed, and the strongest lead since none was.
    nets: Vec<(u32, Lead)>,
    /// The nets that have been added to since the caller last emptied this.
    pub fresh: Vec<NetIndex>,
}

impl Lead {
    pub fn start(weight: f32) -> Lead {
        Lead { weight, hop: None, is_direct: true }
    }

    /// Through something that changes the value, and does so with this likelihood.
    #[inline]
    pub fn through(self, factor: f32) -> Lead {
        Lead { weight: self.weight * factor, is_direct: false, ..self }
    }

    #[inline]
    pub fn keep_stronger(&mut self, other: Lead) {
        if (other.weight, other.is_direct) > (self.weight, self.is_direct) {
            *self = other;
        }
    }
}

impl<'a> Needs<'a> {
    pub fn new(circuit: &'a Circuit<'a>) -> Needs<'a> {
        let (words, nets) =
            (vec![WordNeed::default(); circuit.word_count()], vec![Default::default(); circuit.nets.len()]);
        Needs { circuit, words, nets, fresh: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, word: usize, mask: u64, lead: Lead) {
        if mask == 0 {
            return;
        }
        let (need, net) = (&mut self.words[word], &mut self.nets[self.circuit.net_index(word as u64 * 64) as usize]);
        self.fresh.push(self.circuit.net_index(word as u64 * 64));
        net.0 += u32::from(need.mask == 0);
        net.1.keep_stronger(lead);
        need.mask |= mask;
        for (own, half) in need.leads.iter_mut().zip(HALVES) {
            if mask & half != 0 {
                own.keep_stronger(lead);
            }
        }
    }

    /// Those of the marked bits that are needed, and their lead.
    #[inline]
    pub fn of_word(&self, word: usize, mask: u64) -> (u64, Lead) {
        let (need, mut lead) = (&self.words[word], Lead::default());
        for (own, half) in need.leads.iter().zip(HALVES) {
            if need.mask & mask & half != 0 {
                lead.keep_stronger(*own);
            }
        }
        (need.mask & mask, lead)
    }

    /// Like [`Needs::of_word`], after which those bits are no longer needed.
    #[inline]
    pub fn take(&mut self, word: usize, mask: u64) -> (u64, Lead) {
        let found = self.of_word(word, mask);
        if found.0 != 0 {
            let (need, net) =
                (&mut self.words[word], &mut self.nets[self.circuit.net_index(word as u64 * 64) as usize]);
            need.mask &= !mask;
            for (own, half) in need.leads.iter_mut().zip(HALVES) {
                if need.mask & half == 0 {
                    *own = Lead::default();
                }
            }
            net.0 -= u32::from(need.mask == 0);
            if net.0 == 0 {
                net.1 = Lead::default();
            }
        }
        found
    }

    /// The strongest lead of any of these bits.
    #[inline]
    pub fn of_bits(&self, bits: &Range<u64>) -> Lead {
        let (count, of_net) = self.nets[self.circuit.net_index(bits.start) as usize];
        if count == 0 || bits.end - bits.start > MOST_WORDS_SCANNED * 64 {
            return of_net;
        }
        let mut lead = Lead::default();
        for (word, mask) in words_under(bits.clone()) {
            lead.keep_stronger(self.of_word(word, mask).1);
        }
        lead
    }
}
