//! The names of a store's database files.

pub const DATABASE_FILE: &str = "batonlog.sqlite3";

pub(super) const WAL_FILE: &str = "batonlog.sqlite3-wal";

/// This file exists from just before a redaction's commit until the store's files have been cleared. It
/// is empty, unless an attempt to clear them has failed.
pub(super) const UNSCRUBBED_FILE: &str = "unfinished-redaction";
