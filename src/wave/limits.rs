//! The sizes past which a waveform is refused.

/// The most bits in one signal.
pub const MAX_WIDTH: u32 = 1 << 20;
/// The most bits in all declarations together.
pub const MAX_TOTAL_BITS: u64 = 1 << 30;
/// The deepest nesting of scopes.
pub const MAX_DEPTH: usize = 256;
/// The most variables, and the most scopes. Net numbers must fit 24 bits.
pub const MAX_DECLARATIONS: usize = 16_000_000;
/// The longest name, including its scopes.
pub const MAX_NAME_BYTES: usize = 16 << 10;
/// The total length of all names, without their scopes.
pub const MAX_TOTAL_NAME_BYTES: usize = 1 << 30;
/// The longest token or header command of a VCD, and the longest text value of an FST.
pub const MAX_TOKEN_BYTES: usize = 4 << 20;
/// The largest unpacked hierarchy or block of changes in an FST. Writers end a block before this size.
pub const MAX_FST_BLOCK_BYTES: u64 = 2 << 30;
/// The most times in one block of an FST.
pub const MAX_FST_BLOCK_TIMES: u64 = 1 << 27;
/// The total size of the expanded names, types and declarations of a GHW.
pub const MAX_GHW_HEADER_BYTES: usize = 512 << 20;
