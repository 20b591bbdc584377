//! The least that any program could do: open SQLite, commit one row durably, and exit.
//!
//! It is this benchmark's own executable, which links the same SQLite and none of batonlog.

use std::{path::Path, process::Command};

use rusqlite::Connection;

pub const MODE: &str = "bare";

pub fn prepare(database: &Path) {
    let schema =
        "PRAGMA journal_mode = WAL; CREATE TABLE events (seq INTEGER PRIMARY KEY, body TEXT)";
    Connection::open(database).unwrap().execute_batch(schema).unwrap();
}

/// The command that commits a row to a prepared database.
pub fn command(database: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env_clear().arg(MODE).arg(database);
    command
}

pub fn commit_one_row(database: &str) {
    let connection = Connection::open(database).unwrap();
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON").unwrap();
    connection.execute("INSERT INTO events (body) VALUES (?1)", ["x".repeat(500)]).unwrap();
}
