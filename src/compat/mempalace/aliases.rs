//! MemPalace's names for things that batonlog has under names of its own.

/// `--palace` is `--store`.
pub const STORE_OPTION: &str = "palace";
/// `batonlog logstream` is `batonlog event`.
pub const EVENT_COMMAND: &str = "logstream";
/// The route of a hub's stream of events.
pub const STREAM_ROUTE: &str = "/logstream/stream";
