//! The names of a store's database files.

pub const DATABASE_FILE: &str = "batonlog.sqlite3";

pub(super) const WAL_FILE: &str = "batonlog.sqlite3-wal";
