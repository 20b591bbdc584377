//! Reading a MemPalace `logstream.sqlite3`, of any version, without touching it.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use rusqlite::{Connection, OptionalExtension, types::ValueRef};
use tempfile::TempDir;

use crate::domain::{
    error::{Code, Error, Result},
    foreign::{History, Row},
};

const COPY_ATTEMPTS: usize = 20;

pub struct MemPalace {
    connection: Connection,
    source: PathBuf,
    _copy: TempDir,
}

impl MemPalace {
    /// Opens a private copy. Even a read-only connection would write files beside the original.
    pub fn open(source: &Path) -> Result<Self> {
        let failed = |cause| Error::io(format!("copy {}", source.display()), &cause);
        let copy = tempfile::tempdir().map_err(failed)?;
        let path = copy.path().join("copy");
        copy_while_still(&source.canonicalize().map_err(failed)?, &path).map_err(failed)?;
        let connection = Connection::open(path).map_err(|cause| unreadable(source, &cause))?;
        let needed = "SELECT id, type, stream, room, from_agent, created_at FROM events LIMIT 0; \
                      SELECT id, content FROM artifacts LIMIT 0; SELECT event_id, artifact_id FROM event_artifacts LIMIT 0";
        connection.execute_batch(needed).map_err(|cause| unreadable(source, &cause))?;
        Ok(Self { connection, source: source.to_owned(), _copy: copy })
    }

    fn ids(&self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<String>> {
        let read = || {
            self.connection
                .prepare_cached(sql)?
                .query_map(params, |row| row.get(0))?
                .collect::<Result<_, _>>()
        };
        read().map_err(|cause: rusqlite::Error| unreadable(&self.source, &cause))
    }
}

impl History for MemPalace {
    fn event_count(&self) -> Result<u64> {
        self.connection
            .query_row("SELECT count(*) FROM events", [], |row| row.get(0))
            .map_err(|cause| unreadable(&self.source, &cause))
    }

    fn events(&self, each: &mut dyn FnMut(Row, Vec<String>) -> Result<()>) -> Result<()> {
        let failed = |cause| unreadable(&self.source, &cause);
        // Every column, by name, since older versions have fewer.
        let mut statement =
            self.connection.prepare("SELECT * FROM events ORDER BY rowid").map_err(failed)?;
        for row in statement.query_map([], by_name).map_err(failed)? {
            let row = row.map_err(failed)?;
            let artifacts = self.ids(
                "SELECT artifact_id FROM event_artifacts WHERE event_id = ?1 ORDER BY rowid",
                [row.get("id")],
            )?;
            each(row, artifacts)?;
        }
        Ok(())
    }

    fn artifact_ids(&self) -> Result<Vec<String>> {
        self.ids("SELECT id FROM artifacts ORDER BY rowid", [])
    }

    fn artifact(&self, id: &str) -> Result<Option<(Row, Vec<u8>)>> {
        let read = |row: &rusqlite::Row| {
            Ok((by_name(row)?, row.get_ref("content")?.as_bytes().unwrap_or_default().to_vec()))
        };
        let found = self.connection.query_row("SELECT * FROM artifacts WHERE id = ?1", [id], read);
        found.optional().map_err(|cause| unreadable(&self.source, &cause))
    }
}

fn by_name(row: &rusqlite::Row) -> rusqlite::Result<Row> {
    let mut columns = Row::new();
    for (place, name) in row.as_ref().column_names().enumerate() {
        if let ValueRef::Text(bytes @ [_, ..]) | ValueRef::Blob(bytes @ [_, ..]) =
            row.get_ref(place)?
        {
            columns.insert(name.to_owned(), String::from_utf8_lossy(bytes).into_owned());
        }
    }
    Ok(columns)
}

/// Copies a database and its write-ahead log, again and again until neither changed meanwhile.
fn copy_while_still(from: &Path, to: &Path) -> io::Result<()> {
    let files = |path: &Path| {
        ["", "-wal"]
            .map(|ending| PathBuf::from([path.as_os_str(), ending.as_ref()].join("".as_ref())))
    };
    let stamp = |path: &PathBuf| -> Option<(u64, SystemTime)> {
        path.metadata().ok().and_then(|about| Some((about.len(), about.modified().ok()?)))
    };
    let (from, to) = (files(from), files(to));
    for _ in 0..COPY_ATTEMPTS {
        let before = from.each_ref().map(stamp);
        for (from, to) in from.iter().zip(&to) {
            // Not `fs::copy`, which would make the copy of a read-only file read-only.
            let mut copy = fs::File::create(to)?;
            match fs::File::open(from) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                file => drop(io::copy(&mut file?, &mut copy)?),
            }
        }
        if from.each_ref().map(stamp) == before {
            return Ok(());
        }
    }
    Err(io::Error::other("it keeps changing; stop what writes to it"))
}

fn unreadable(source: &Path, cause: &rusqlite::Error) -> Error {
    Error::new(
        Code::InvalidExport,
        format!(
            "{} is not a readable MemPalace logstream: {}",
            source.display(),
            cause.to_string().split(" in SELECT").next().unwrap_or_default()
        ),
        "Give a palace's logstream.sqlite3. To copy a batonlog store, export it or back it up.",
    )
}
