//! Versions of the log's format.

/// The version of the stored format that this program writes.
pub const FORMAT: u64 = 1;
