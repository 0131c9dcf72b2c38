//! Recognises a four-phase handshake, which holds request and acknowledge for several cycles of one transfer.

/// What the clock edges of one interface have shown so far.
#[derive(Clone, Debug, Default)]
pub struct FourPhaseCheck {
    /// Valid and ready at the last edge at which both were known.
    levels: [bool; 2],
    /// A hash of the last transfer's payload.
    payload: u64,
    has_violation: bool,
    has_returned_to_zero: bool,
    /// How many transfers there were if it is four-phase, and when the last began.
    pub transfers: u64,
    pub last_transfer: Option<u64>,
    /// Valid and ready were both high at the previous edge too.
    is_held: bool,
}

impl FourPhaseCheck {
    /// The only legal steps are request up, acknowledge up, request down and acknowledge down, one at a time.
    pub fn sample(&mut self, levels: [bool; 2], time: u64) {
        let [valid, ready] = std::mem::replace(&mut self.levels, levels);
        self.has_violation |= levels != [valid, ready] && levels != [!ready, valid];
        self.has_returned_to_zero |= [valid, ready] == [false, true] && levels == [false, false];
        self.is_held = valid && ready && levels == [true, true];
        if levels == [true, true] && !self.is_held {
            (self.transfers, self.last_transfer) = (self.transfers + 1, Some(time));
        }
    }

    /// Returns whether this edge repeats the previous transfer. A burst has the same levels, but its payload changes.
    pub fn note_payload(&mut self, payload: u64) -> bool {
        let is_same = std::mem::replace(&mut self.payload, payload) == payload;
        self.has_violation |= self.is_held && !is_same;
        self.is_held && is_same
    }

    pub fn is_four_phase(&self) -> bool {
        self.has_returned_to_zero && !self.has_violation
    }
}
