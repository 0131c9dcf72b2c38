//! The sizes past which a waveform is refused.

/// The bits of one signal.
pub const MAX_WIDTH: u32 = 1 << 20;
/// The bits of all declarations together.
pub const MAX_TOTAL_BITS: u64 = 1 << 30;
/// Scopes within one another.
pub const MAX_DEPTH: usize = 256;
/// Variables, and likewise scopes. Net numbers must fit 24 bits.
pub const MAX_DECLARATIONS: usize = 16_000_000;
/// One name, with the scopes around it.
pub const MAX_NAME_BYTES: usize = 16 << 10;
/// All names together, without their scopes.
pub const MAX_TOTAL_NAME_BYTES: usize = 1 << 30;
/// A token of a VCD, a command in its header, or a text value of an FST.
pub const MAX_TOKEN_BYTES: usize = 4 << 20;
/// The hierarchy of an FST, or the changes in one of its blocks, once unpacked. Writers end a block by this size.
pub const MAX_FST_BLOCK_BYTES: u64 = 2 << 30;
/// The times in one block of an FST.
pub const MAX_FST_BLOCK_TIMES: u64 = 1 << 27;
/// The names, types and declarations of a GHW, once spelled out.
pub const MAX_GHW_HEADER_BYTES: usize = 512 << 20;
