//! MemPalace's names for batonlog's options, commands and routes.

/// `--palace` is an alias of `--store`.
pub const STORE_OPTION: &str = "palace";
/// `batonlog logstream` is an alias of `batonlog event`.
pub const EVENT_COMMAND: &str = "logstream";
/// The route of a hub's stream of events.
pub const STREAM_ROUTE: &str = "/logstream/stream";
