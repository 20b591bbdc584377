//! The least that any program could do: open SQLite, commit one row durably, and exit.

use rusqlite::{Connection, Result};

fn main() -> Result<()> {
    let connection = Connection::open(std::env::args_os().nth(1).expect("a database"))?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    connection.execute("INSERT INTO events (body) VALUES (?1)", ["x".repeat(500)]).map(drop)
}
