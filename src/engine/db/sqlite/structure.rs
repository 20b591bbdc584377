//! Checking and mending the indexes and triggers of a SQLite store.

use std::{path::PathBuf, thread};

use rusqlite::Connection;

use super::{
    explain::explain,
    files::{connect, initialise},
    layout::DATABASE_FILE,
};
use crate::{
    domain::error::{Code, Error},
    engine::db::interface::{ContentCheck, flaw_in_index, flaw_in_trigger},
};

const MOST_FLAWS: usize = 10;

#[derive(PartialEq)]
struct Definition {
    /// `index` or `trigger`.
    kind: String,
    name: String,
    sql: String,
}

pub fn definition_flaws(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let found = definitions(connection)?;
    let flaw = |Definition { kind, name, .. }| match &*kind {
        "index" => flaw_in_index(&name),
        _ => flaw_in_trigger(&name),
    };
    Ok(of_new_log()?.into_iter().filter(|wanted| !found.contains(wanted)).map(flaw).collect())
}

/// Runs SQLite's own check of every page and index, on a thread and a connection of its own.
pub fn check_contents(dir: PathBuf) -> ContentCheck {
    let check = move || {
        let run = || {
            let (connection, _) = connect(&dir.join(DATABASE_FILE))?;
            connection.execute_batch("PRAGMA cache_size = -16000")?;
            let mut check = connection.prepare(&format!("PRAGMA integrity_check({MOST_FLAWS})"))?;
            check.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()
        };
        let worded = |flaw: &str| format!("SQLite finds a flaw: {}", flaw.replace('\n', " "));
        match run().map_err(|cause| explain(&cause, Some(&dir))) {
            Ok(flaws) => Ok(flaws.iter().filter(|it| *it != "ok").map(|it| worded(it)).collect()),
            Err(error) if error.code == Code::Damaged => {
                Ok(vec![worded(&error.damage().to_string())])
            }
            Err(fault) => Err(fault),
        }
    };
    let running = thread::Builder::new().spawn(check);
    Box::new(|| {
        let running = running.map_err(|cause| Error::io("check the store's indexes", &cause))?;
        running.join().unwrap_or_else(|bug| std::panic::resume_unwind(bug))
    })
}

pub fn mend(connection: &Connection) -> rusqlite::Result<()> {
    let found = definitions(connection)?;
    connection.execute_batch("REINDEX")?;
    of_new_log()?.iter().filter(|wanted| !found.contains(wanted)).try_for_each(
        |Definition { kind, name, sql }| {
            connection.execute_batch(&format!("DROP {kind} IF EXISTS main.{name}; {sql}"))
        },
    )
}

fn of_new_log() -> rusqlite::Result<Vec<Definition>> {
    let connection = Connection::open_in_memory()?;
    initialise(&connection).and_then(|()| definitions(&connection))
}

/// An index that belongs to a table's constraint has no statement of its own, and cannot be dropped.
fn definitions(connection: &Connection) -> rusqlite::Result<Vec<Definition>> {
    let query = "SELECT type, name, sql FROM main.sqlite_schema \
                 WHERE type IN ('index', 'trigger') AND sql IS NOT NULL";
    let read = |row: &rusqlite::Row| {
        let sql = row.get::<_, String>(2)?.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Definition { kind: row.get(0)?, name: row.get(1)?, sql })
    };
    connection.prepare(query)?.query_map([], read)?.collect()
}
